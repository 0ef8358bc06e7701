#include "tests/sim/clients/keyer.h"

#include "protocol/acks.h"
#include "protocol/deflater.h"
#include "protocol/messages/delete_records.h"
#include "protocol/messages/fetch.h"
#include "protocol/messages/list_offsets.h"
#include "protocol/messages/produce.h"
#include "tests/sim/clients/router.h"

enum {
    ASK_EARLIEST = -2,
    TIMEOUT_MS = 1000,
    BATCH_MAX_RECORDS = 5,
    LIVE_KEYS = 8, /* The others are never written again, so nothing hides a mistake about them. */
    DELETION_MAX_RECORDS = 40,
};

struct keyer {
    struct router router;
    struct key_ledger *keys;
    struct keyer_habits habits;
    struct timer next;
    struct route route; /* Of the request in flight. */
    bool is_finishing;

    uint32_t first_live_key;
    uint32_t last_serial;
    struct keyed_write writes[BATCH_MAX_RECORDS];
    int32_t write_count;

    int64_t deleting_end;
    int64_t asked_deleted_end;
    int64_t deleted_end; /* No leader that the router can still name may start before it. */

    /* The answer to DeleteRecords names no epoch, so it counts once that broker has given one. */
    int64_t answered_deleted_end;
    int32_t answering_broker;

    int64_t position; /* -1 while the start must be asked for. */
    struct sweep sweep;
    bool is_sweep_final;
    struct sweep final_sweep;
    bool has_final_sweep;
};

static void send_request(struct keyer *keyer, const struct api *api, const void *request,
                         void (*done)(void *context, const void *response))
{
    channel_send(router_channel(&keyer->router, keyer->route.leader),
                 (struct exchange){.api = api,
                                   .version = api->max_version,
                                   .request = request,
                                   .timeout_ms = 2 * TIMEOUT_MS,
                                   .done = done,
                                   .context = keyer});
}

/* Ends a request, and returns whether it succeeded. */
static bool conclude(struct keyer *keyer, bool is_success)
{
    if (!is_success) {
        router_doubt(&keyer->router, 0);
    }
    timer_start(&keyer->next, site_pick(keyer->router.site, 1, keyer->habits.pause_max_ms));
    return is_success;
}

static void on_written(void *context, const void *response)
{
    struct keyer *keyer = context;
    const struct produce_response *out = response;
    const struct produce_response_partition *answer =
        out != NULL ? out->topics.items[0].partitions.items : NULL;
    const bool is_written = answer != NULL && answer->error_code == KAFKA_NONE;
    for (int32_t i = 0; i < keyer->write_count; i++) {
        if (is_written) {
            key_ledger_acknowledge(keyer->keys, keyer->writes[i], answer->base_offset + i);
        } else {
            key_ledger_doubt(keyer->keys, keyer->writes[i]);
        }
    }
    conclude(keyer, is_written);
}

static struct bytes draw_batch(struct keyer *keyer, struct buffer *packed)
{
    struct site *site = keyer->router.site;
    struct batch_builder builder = {0};
    keyer->first_live_key += site_chance(site, 30);
    keyer->write_count = site_pick(site, 1, BATCH_MAX_RECORDS);
    for (int32_t i = 0; i < keyer->write_count; i++) {
        keyer->writes[i].key = keyer->first_live_key + (uint32_t)site_pick(site, 1, LIVE_KEYS);
        keyer->writes[i].serial = site_chance(site, 30) ? 0 : ++keyer->last_serial;
        keyed_write_build(&builder, keyer->writes[i],
                          (size_t)site_pick(site, 0, keyer->habits.padding_max_bytes),
                          loop_wall_ms(site->loop));
    }
    const struct bytes plain = batch_builder_finish(&builder, NO_PRODUCER).bytes;
    struct deflater *deflater = deflater_open();
    const struct compression compression = {.codec =
                                                site_chance(site, 20) ? CODEC_SNAPPY : CODEC_NONE};
    deflater_pack(deflater, compression, plain, bytes_range(plain, BATCH_HEADER_SIZE, plain.size),
                  packed);
    deflater_close(&deflater);
    batch_builder_deinit(&builder);
    return buffer_bytes(packed);
}

static void write_records(struct keyer *keyer)
{
    struct buffer packed = {0};
    struct produce_request_partition partition = {.records.bytes = draw_batch(keyer, &packed)};
    struct produce_request_topic topic = {.topic_id = keyer->keys->ledger->topic_id,
                                          .partitions = {.items = &partition, .count = 1}};
    const struct produce_request request = {
        .acks = ACKS_ALL, .timeout_ms = TIMEOUT_MS, .topics = {.items = &topic, .count = 1}};
    send_request(keyer, &produce_api, &request, on_written);
    buffer_deinit(&packed);
}

static void on_deleted(void *context, const void *response)
{
    struct keyer *keyer = context;
    const struct delete_records_response *out = response;
    if (conclude(keyer, out != NULL &&
                            out->topics.items[0].partitions.items[0].error_code == KAFKA_NONE)) {
        keyer->router.site->counts.deletions_acknowledged++;
        keyer->answered_deleted_end = keyer->deleting_end;
        keyer->answering_broker = keyer->route.leader;
        keyer->position = -1;
        timer_start(&keyer->next, 0);
    }
}

static void delete_records(struct keyer *keyer)
{
    const int64_t offset =
        keyer->sweep.start_offset + site_pick(keyer->router.site, 0, DELETION_MAX_RECORDS);
    keyer->deleting_end = MIN(offset, keyer->keys->acknowledged_end);
    keyer->asked_deleted_end = MAX(keyer->asked_deleted_end, keyer->deleting_end);
    struct delete_records_request_partition partition = {.offset = keyer->deleting_end};
    struct delete_records_request_topic topic = {string_bytes(keyer->keys->ledger->name),
                                                 {.items = &partition, .count = 1}};
    const struct delete_records_request request = {{.items = &topic, .count = 1}, TIMEOUT_MS};
    send_request(keyer, &delete_records_api, &request, on_deleted);
}

/* The records from `start` up to `shown_end` are there to be read. */
static void see_start(struct keyer *keyer, int64_t start, int64_t shown_end)
{
    if (keyer->answering_broker == keyer->route.leader) {
        keyer->deleted_end = MAX(keyer->deleted_end, keyer->answered_deleted_end);
    }
    /* Such a leader knows no start until its followers report, but shows no record either. */
    const bool is_excused = keyer->router.site->has_lost_checkpoint && start >= shown_end;
    if (start < keyer->deleted_end && !is_excused) {
        ledger_object(keyer->keys->ledger, 0, "offsets [%ld, %ld) were deleted, and are back",
                      start, keyer->deleted_end);
    }
    if (start > keyer->asked_deleted_end && !keyer->habits.has_retention) {
        ledger_object(keyer->keys->ledger, 0, "offsets [%ld, %ld) are gone unasked",
                      keyer->asked_deleted_end, start);
    }
}

static void on_start(void *context, const void *response)
{
    struct keyer *keyer = context;
    const struct list_offsets_response *out = response;
    if (conclude(keyer, out != NULL &&
                            out->topics.items[0].partitions.items[0].error_code == KAFKA_NONE)) {
        keyer->position = out->topics.items[0].partitions.items[0].offset;
        keyer->sweep = (struct sweep){.start_offset = keyer->position};
        keyer->is_sweep_final = keyer->is_finishing;
        see_start(keyer, keyer->position, keyer->position);
    }
}

static void ask_for_start(struct keyer *keyer)
{
    struct list_offsets_request_partition partition = {.current_leader_epoch = keyer->route.epoch,
                                                       .timestamp = ASK_EARLIEST};
    struct list_offsets_request_topic topic = {.name = string_bytes(keyer->keys->ledger->name),
                                               .partitions = {.items = &partition, .count = 1}};
    const struct list_offsets_request request = {.replica_id = -1,
                                                 .topics = {.items = &topic, .count = 1}};
    send_request(keyer, &list_offsets_api, &request, on_start);
}

static void on_fetched(void *context, const void *response)
{
    struct keyer *keyer = context;
    const struct fetch_response *out = response;
    const struct fetch_response_partition *answer =
        out != NULL && out->topics.count > 0 ? out->topics.items[0].partitions.items : NULL;
    if (answer == NULL || answer->error_code != KAFKA_NONE) {
        conclude(keyer, false);
        keyer->position = -1;
        return;
    }
    see_start(keyer, answer->log_start_offset, answer->high_watermark);
    const struct keyed_reading reading =
        key_ledger_read(keyer->keys, keyer->position, answer->records.bytes);
    keyer->position = keyer->sweep.end_offset = reading.next_offset;
    keyer->sweep.surplus += reading.surplus;
    if (keyer->position >= answer->high_watermark) {
        keyer->final_sweep = keyer->sweep;
        keyer->has_final_sweep = keyer->is_sweep_final;
        keyer->position = -1;
    }
    conclude(keyer, true);
}

static void fetch(struct keyer *keyer)
{
    struct arena arena = {0};
    struct fetch_request *request = message_new(fetch_api.request, &arena);
    struct fetch_request_topic *topic = fetch_request_topic_array_push(&request->topics, &arena);
    struct fetch_request_partition *partition =
        fetch_request_partition_array_push(&topic->partitions, &arena);
    topic->topic_id = keyer->keys->ledger->topic_id;
    partition->current_leader_epoch = keyer->route.epoch;
    partition->fetch_offset = keyer->position;
    partition->partition_max_bytes =
        keyer->is_finishing ? 100000 : SITE_CHOOSE(keyer->router.site, 100, 2000, 20000);
    send_request(keyer, &fetch_api, request, on_fetched);
    arena_deinit(&arena);
}

static void act(void *context)
{
    struct keyer *keyer = context;
    struct site *site = keyer->router.site;
    keyer->route = keyer->router.routes[0];
    if (keyer->route.leader < 0) {
        conclude(keyer, false);
    } else if (keyer->position < 0) {
        ask_for_start(keyer);
    } else if (keyer->is_finishing || site_chance(site, 30)) {
        fetch(keyer);
    } else if (keyer->habits.deletes && site_chance(site, 4)) {
        delete_records(keyer);
    } else {
        write_records(keyer);
    }
}

struct keyer *keyer_open(struct site *site, struct key_ledger *keys, struct keyer_habits habits)
{
    struct keyer *keyer = NEW(struct keyer);
    *keyer = (struct keyer){.keys = keys, .habits = habits, .position = -1};
    router_init(&keyer->router, site, keys->ledger);
    timer_init(&keyer->next, site->loop, act, keyer);
    timer_start(&keyer->next, 0);
    return keyer;
}

void keyer_close(struct keyer **keyer)
{
    router_deinit(&(*keyer)->router);
    timer_stop(&(*keyer)->next);
    memory_free(*keyer);
    *keyer = NULL;
}

void keyer_finish(struct keyer *keyer)
{
    keyer->is_finishing = true;
    keyer->habits.pause_max_ms = 100;
}

const struct sweep *keyer_final_sweep(const struct keyer *keyer)
{
    return keyer->has_final_sweep ? &keyer->final_sweep : NULL;
}
