#include "tests/sim/quotas/stage.h"

#include "protocol/messages/client_quotas.h"
#include "tests/sim/drill/private.h"

struct ask quota_stage(const char *settings)
{
    struct string all =
        string_format("quota.window.num=1 controller.quota.window.num=1 %s", settings);
    struct drill *drill = scene_open(1, all.data);
    string_deinit(&all);
    return ask_new_topic(drill, "orders", "");
}

void set_quota(struct ask ask, struct entity entity, enum quota_key key, double limit)
{
    struct alter_client_quotas_request_entry entry = {
        .ops =
            ITEMS(struct alter_client_quotas_request_op, {quota_key_name(key), limit, limit == 0})};
    const char *const names[] = {entity.user, entity.client_id, entity.ip};
    for (enum quota_part part = 0; part < QUOTA_PART_COUNT; part++) {
        if (names[part] != NULL) {
            *quota_entity_part_array_push(&entry.entity,
                                          drill_arena(ask.drill)) = (struct quota_entity_part){
                quota_part_name(part), *names[part] != '\0' ? bytes_of(names[part]) : BYTES_NULL};
        }
    }
    const struct alter_client_quotas_request request = {.entries = {.items = &entry, .count = 1}};
    const struct alter_client_quotas_response *response =
        drill_request(ask.broker, &alter_client_quotas_api, 1, &request);
    ck_assert_error(response->entries.items[0].error_code, NONE);
}

struct drill_connection *connect_as(struct ask ask, const char *client_id)
{
    struct drill_connection *connection = drill_connect(ask.broker);
    drill_set_client_id(connection, client_id);
    return connection;
}

int64_t stage_now_ms(struct ask ask)
{
    return loop_now(ask.drill->site.loop).us / 1000;
}

void stage_wait(struct ask ask, int64_t span_ms)
{
    sim_run_for(drill_sim(ask.drill), span_ms);
}

struct records stage_batch(struct ask ask)
{
    static const uint8_t value[90];
    struct batch_builder builder = {0};
    for (int i = 0; i < BATCH_RECORDS; i++) {
        batch_builder_add(&builder, loop_wall_ms(ask.drill->site.loop), BYTES_NULL,
                          bytes_at(value, sizeof value));
    }
    const struct bytes bytes =
        arena_copy(drill_arena(ask.drill), batch_builder_finish(&builder, NO_PRODUCER).bytes);
    batch_builder_deinit(&builder);
    return (struct records){.bytes = bytes};
}
