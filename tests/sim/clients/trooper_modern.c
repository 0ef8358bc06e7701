/* A member with the consumer protocol. It is slow to give partitions up, as an application is. */
#include "tests/sim/clients/trooper.h"

enum {
    REVOKE_PERCENT = 30,
    LEAVING = -1,
    AWAY = -2,
};

static void take_assignment(struct trooper *trooper, struct topic_partitions_array topics)
{
    struct life *life = &trooper->life;
    arena_deinit(&life->arena);
    life->told = (struct topic_partitions_array){0};
    life->allowed = 0;
    EACH (topic, topics) {
        if (uuid_equal(topic->topic_id, trooper->troop->ledger->topic_id)) {
            life->allowed = partition_bits(topic->partitions);
        } else {
            *topic_partitions_array_push(&life->told, &life->arena) = (struct topic_partitions){
                topic->topic_id, partition_list(partition_bits(topic->partitions), &life->arena)};
        }
    }
    trooper_own(trooper, life->owned | life->allowed);
    life->owes_report = true;
}

static void on_answer(void *context, const void *response)
{
    struct trooper *trooper = context;
    struct life *life = &trooper->life;
    const struct consumer_group_heartbeat_response *out = response;

    /* A join that arrives late would say that the member owns nothing. */
    if (life->epoch < 0 || (out == NULL && life->epoch == 0)) {
        trooper_restart(trooper);
        return;
    }
    if (trooper_lost_coordinator(trooper, out != NULL ? &out->error_code : NULL) || out == NULL) {
        return;
    }
    const enum kafka_error error = out->error_code;
    if (error == KAFKA_NONE) {
        life->doubtful_epochs -= life->doubtful_epochs > 0 && out->member_epoch != life->epoch;
        trooper->troop->site->counts.epochs_reached += out->member_epoch != life->epoch;
        life->epoch = out->member_epoch;
        life->owes_everything = false;
        life->owes_report = false;
        if (out->has_assignment) {
            take_assignment(trooper, out->assignment.topic_partitions);
        }
    } else if (life->epoch == 0
                   ? error == KAFKA_UNRELEASED_INSTANCE_ID
                   : error == KAFKA_FENCED_MEMBER_EPOCH || error == KAFKA_UNKNOWN_MEMBER_ID ||
                         error == KAFKA_FENCED_INSTANCE_ID || error == KAFKA_GROUP_ID_NOT_FOUND) {
        trooper_restart(trooper);
    } else {
        trooper_object(trooper, "heartbeat", error);
    }
}

static void introduce(const struct trooper *trooper, struct arena *arena,
                      struct consumer_group_heartbeat_request *request)
{
    const struct troop *troop = trooper->troop;
    request->rebalance_timeout_ms = TROOP_REBALANCE_MS;
    *string_array_push(&request->subscribed_topic_names, arena) = string_bytes(troop->ledger->name);
    request->subscribed_topic_regex = trooper->life.uses_regex ? troop->regex : BYTES_NULL;
    request->server_assignor = trooper->life.prefers_range ? BYTES("range") : BYTES_NULL;
}

static struct topic_partitions_array report(const struct trooper *trooper, struct arena *arena)
{
    struct topic_partitions_array owned = {0};
    EACH (topic, trooper->life.told) {
        *topic_partitions_array_push(&owned, arena) = *topic;
    }
    if (trooper->life.owned != 0) {
        *topic_partitions_array_push(&owned, arena) = (struct topic_partitions){
            trooper->troop->ledger->topic_id, partition_list(trooper->life.owned, arena)};
    }
    return owned;
}

void trooper_act_modern(struct trooper *trooper, bool leaves)
{
    struct site *site = trooper->troop->site;
    struct life *life = &trooper->life;
    if (leaves) {
        trooper_own(trooper, 0);
        life->epoch =
            !bytes_is_null(trooper->instance_id) && site_chance(site, 70) ? AWAY : LEAVING;
    } else if (life->owned != life->allowed &&
               (trooper->troop->finish_tick > 0 || site_chance(site, REVOKE_PERCENT))) {
        trooper_own(trooper, life->allowed);
        life->owes_report = true;
    }

    struct arena arena = {0};
    struct consumer_group_heartbeat_request request;
    consumer_group_heartbeat_request_init(&request);
    request.group_id = string_bytes(trooper->liaison.key);
    request.member_id = string_bytes(life->id);
    request.member_epoch = life->epoch;
    request.instance_id = trooper->instance_id;
    if (life->owes_everything) {
        introduce(trooper, &arena, &request);
    }
    if (life->owes_everything || life->owes_report) {
        request.topic_partitions = report(trooper, &arena);
    }
    liaison_send(&trooper->liaison, (struct exchange){.api = &consumer_group_heartbeat_api,
                                                      .version = 1,
                                                      .request = &request,
                                                      .timeout_ms = TROOP_TIMEOUT_MS,
                                                      .done = on_answer});
    arena_deinit(&arena);
}
