#include "bench/scale/throng.h"

#include "common/map.h"
#include "protocol/messages/consumer_group_heartbeat.h"
#include "protocol/messages/find_coordinator.h"
#include "protocol/messages/list_groups.h"
#include "protocol/messages/offset_commit.h"
#include "protocol/messages/offset_fetch.h"

#define FIND_COORDINATOR ((struct dialect){&find_coordinator_api, 4})
#define LIST_GROUPS ((struct dialect){&list_groups_api, 4})
#define OFFSET 42

/* A request that each group makes of its coordinator. */
struct chore {
    struct dialect dialect;
    void (*fill)(void *request, struct bytes group, struct bytes topic, struct arena *arena);
    enum attempt (*judge)(const void *response, struct error *err);
};

struct tour {
    const struct throng *throng;
    const struct chore *chore;
    struct map undone; /* A set of groups. */
};

static enum attempt outcome_of(enum kafka_error code, struct error *err)
{
    if (accepts(code, "a group's request", err)) {
        return ATTEMPT_DONE;
    }
    const bool may_pass = code == KAFKA_NOT_COORDINATOR ||
                          code == KAFKA_COORDINATOR_NOT_AVAILABLE ||
                          code == KAFKA_COORDINATOR_LOAD_IN_PROGRESS;
    return may_pass ? ATTEMPT_AGAIN : ATTEMPT_FAILED;
}

/* Sends a request on each lane that `groups` have use for, and then awaits them all. */
static bool send_wave(struct tour *tour, struct find_coordinator_response_coordinator_array *groups,
                      struct arena *arena, struct error *err)
{
    const struct chore *chore = tour->chore;
    struct pool *pool = tour->throng->pool;
    struct bytes sent[BROKER_COUNT][POOL_LANES] = {0};
    size_t counts[BROKER_COUNT] = {0};
    for (; groups->count > 0; groups->count--) {
        const struct find_coordinator_response_coordinator *group = &ARRAY_LAST(*groups);
        if (group->node_id < 1 || group->node_id > BROKER_COUNT) {
            continue;
        }
        const struct lane lane = {group->node_id, counts[group->node_id - 1]};
        if (lane.number == POOL_LANES) {
            break;
        }
        void *request = message_new(chore->dialect.api->request, arena);
        chore->fill(request, group->key, tour->throng->topic, arena);
        if (pool_send(pool, lane, chore->dialect, request, err)) {
            sent[lane.broker - 1][counts[lane.broker - 1]++] = group->key;
        }
    }
    for (int32_t broker = 1; broker <= BROKER_COUNT; broker++) {
        for (size_t i = 0; i < counts[broker - 1]; i++) {
            const void *response =
                pool_await(pool, (struct lane){broker, i}, chore->dialect, arena, err);
            const enum attempt outcome =
                response != NULL ? chore->judge(response, err) : ATTEMPT_AGAIN;
            if (outcome == ATTEMPT_FAILED) {
                return false;
            }
            if (outcome == ATTEMPT_DONE) {
                map_remove(&tour->undone, sent[broker - 1][i]);
            }
        }
    }
    return true;
}

static enum attempt try_tour(void *context, struct arena *arena, struct error *err)
{
    struct tour *tour = context;
    struct find_coordinator_request search = {0};
    MAP_EACH (entry, &tour->undone) {
        *string_array_push(&search.coordinator_keys, arena) = entry->key;
    }
    const struct find_coordinator_response *found =
        pool_ask_any(tour->throng->pool, FIND_COORDINATOR, &search, arena, err);
    if (found == NULL) {
        return ATTEMPT_AGAIN;
    }
    error_set(err, "%zu groups have no coordinator", tour->undone.count);
    for (struct find_coordinator_response_coordinator_array groups = found->coordinators;
         groups.count > 0;) {
        if (!send_wave(tour, &groups, arena, err)) {
            return ATTEMPT_FAILED;
        }
    }
    return tour->undone.count == 0 ? ATTEMPT_DONE : ATTEMPT_AGAIN;
}

static bool visit_all(const struct throng *throng, struct chore chore, struct error *err)
{
    struct tour tour = {.throng = throng, .chore = &chore};
    for (size_t i = 0; i < throng->count; i++) {
        struct string name = string_format("throng-%zu", i);
        map_put(&tour.undone, string_bytes(name), &tour);
        string_deinit(&name);
    }
    const bool ok = persist(try_tour, &tour, err);
    map_deinit(&tour.undone);
    return ok;
}

static void fill_commit(void *message, struct bytes group, struct bytes topic, struct arena *arena)
{
    struct offset_commit_request *request = message;
    request->group_id = group;
    struct offset_commit_request_topic *entry =
        offset_commit_request_topic_array_push(&request->topics, arena);
    entry->name = topic;
    offset_commit_request_partition_array_push(&entry->partitions, arena)->committed_offset =
        OFFSET;
}

static enum attempt judge_commit(const void *message, struct error *err)
{
    const struct offset_commit_response *response = message;
    const bool has_one =
        response->topics.count == 1 && response->topics.items->partitions.count == 1;
    return outcome_of(has_one ? response->topics.items->partitions.items->error_code
                              : KAFKA_INVALID_REQUEST,
                      err);
}

bool throng_commit(const struct throng *throng, struct error *err)
{
    return visit_all(throng, (struct chore){{&offset_commit_api, 8}, fill_commit, judge_commit},
                     err);
}

static void fill_join(void *message, struct bytes group, struct bytes topic, struct arena *arena)
{
    struct consumer_group_heartbeat_request *request = message;
    request->group_id = group;
    request->rebalance_timeout_ms = PATIENCE_MS;
    request->topic_partitions.is_null = false;
    *string_array_push(&request->subscribed_topic_names, arena) = topic;
}

static enum attempt judge_join(const void *message, struct error *err)
{
    const struct consumer_group_heartbeat_response *response = message;
    return outcome_of(response->error_code, err);
}

bool throng_join(const struct throng *throng, struct error *err)
{
    return visit_all(
        throng, (struct chore){{&consumer_group_heartbeat_api, 0}, fill_join, judge_join}, err);
}

static void fill_fetch(void *message, struct bytes group, struct bytes topic, struct arena *arena)
{
    (void)topic;
    (void)arena;
    struct offset_fetch_request *request = message;
    request->group_id = group;
    request->topics.is_null = true;
}

static enum attempt judge_fetch(const void *message, struct error *err)
{
    const struct offset_fetch_response *response = message;
    const struct offset_fetch_response_topic *topic = response->topics.items;
    if (response->error_code == KAFKA_NONE &&
        (response->topics.count != 1 || topic->partitions.count != 1 ||
         topic->partitions.items->committed_offset != OFFSET)) {
        error_set(err, "a group has lost its offset");
        return ATTEMPT_FAILED;
    }
    return outcome_of(response->error_code, err);
}

bool throng_fetch_offsets(const struct throng *throng, struct error *err)
{
    return visit_all(throng, (struct chore){{&offset_fetch_api, 7}, fill_fetch, judge_fetch}, err);
}

bool throng_list(const struct throng *throng, struct error *err)
{
    struct arena arena = {0};
    size_t count = 0;
    bool ok = true;
    for (int32_t broker = 1; ok && broker <= BROKER_COUNT; broker++) {
        const struct list_groups_response *response = pool_ask(
            throng->pool, broker, LIST_GROUPS, &(struct list_groups_request){0}, &arena, err);
        ok = response != NULL && accepts(response->error_code, "ListGroups", err);
        count += ok ? response->groups.count : 0;
    }
    arena_deinit(&arena);
    return ok && (count == throng->count ||
                  error_set(err, "%zu groups of %zu are listed", count, throng->count));
}
