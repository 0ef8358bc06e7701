/*
 * Members with the consumer protocol (KIP-848), which Debian's librdkafka lacks. Like Java's, they
 * send a heartbeat when the coordinator has told them to, and at once when their partitions change.
 */
#include "bench/groups/crowd.h"
#include "protocol/messages/consumer_group_heartbeat.h"
#include "tests/client/clock.h"

#define HEARTBEAT ((struct dialect){&consumer_group_heartbeat_api, 0})

enum {
    REBALANCE_TIMEOUT_MS = 300000
};

struct member {
    const struct trial *trial;
    struct connection connection;
    struct string id;
    int32_t epoch;
    struct instant due;

    struct uuid topic_id;
    int32_t partitions[TRIAL_PARTITIONS];
    size_t partition_count;
    bool owes_acknowledgement;
};

static void close_member(void *context)
{
    struct member *member = context;
    connection_deinit(&member->connection);
    string_deinit(&member->id);
    memory_free(member);
}

static void *open_member(const struct trial *trial, struct error *err)
{
    struct member *member = NEW(struct member);
    member->trial = trial;
    if (!trial_connect(trial, trial->group, &member->connection, err)) {
        close_member(member);
        return NULL;
    }
    return member;
}

static void hear(struct member *member, const struct consumer_group_heartbeat_response *response)
{
    if (!bytes_is_null(response->member_id)) {
        string_set(&member->id, response->member_id);
    }
    member->epoch = response->member_epoch;
    member->owes_acknowledgement = response->has_assignment;
    member->due =
        instant_after(clock_now(), response->has_assignment ? 0 : response->heartbeat_interval_ms);
    if (response->has_assignment) {
        member->partition_count = 0;
    }
    EACH (topic, response->assignment.topic_partitions) {
        member->topic_id = topic->topic_id;
        member->partition_count = MIN(topic->partitions.count, TRIAL_PARTITIONS);
        for (size_t i = 0; i < member->partition_count; i++) {
            member->partitions[i] = topic->partitions.items[i];
        }
    }
}

static bool beat(struct member *member, struct arena *arena, struct error *err)
{
    struct consumer_group_heartbeat_request *request = message_new(HEARTBEAT.api->request, arena);
    request->group_id = bytes_of(member->trial->group);
    request->member_id = string_bytes(member->id);
    request->member_epoch = member->epoch;
    if (member->epoch == 0) {
        request->rebalance_timeout_ms = REBALANCE_TIMEOUT_MS;
        *string_array_push(&request->subscribed_topic_names, arena) =
            bytes_of(member->trial->topic->name);
    }
    request->topic_partitions.is_null = member->epoch > 0 && !member->owes_acknowledgement;
    if (member->owes_acknowledgement && member->partition_count > 0) {
        *topic_partitions_array_push(&request->topic_partitions, arena) = (struct topic_partitions){
            member->topic_id, {.items = member->partitions, .count = member->partition_count}};
    }
    struct consumer_group_heartbeat_response response;
    if (!connection_call(&member->connection, HEARTBEAT, request, arena, &response, err) ||
        !trial_accepts(response.error_code, "ConsumerGroupHeartbeat", err)) {
        return false;
    }
    hear(member, &response);
    return true;
}

static bool step(void *context, size_t *owned, struct error *err)
{
    struct member *member = context;
    struct arena arena = {0};
    const bool ok = instant_before(clock_now(), member->due) || beat(member, &arena, err);
    arena_deinit(&arena);
    *owned = member->partition_count;
    return ok;
}

bool trial_consumer_crowd(const struct trial *trial, struct error *err)
{
    static const struct member_kind kind = {"consumer-start", "consumer-join", open_member, step,
                                            close_member};
    return crowd_run(trial, &kind, err);
}
