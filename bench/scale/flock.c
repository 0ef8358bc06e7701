#include "bench/scale/flock.h"

#include <unistd.h>

#include "protocol/messages/create_topics.h"
#include "protocol/messages/delete_topics.h"
#include "tests/client/writes.h"

#define CREATE_TOPICS ((struct dialect){&create_topics_api, 5})
#define DELETE_TOPICS ((struct dialect){&delete_topics_api, 4})

/* A broker takes only so many in one CreateTopics. */
#define TOPICS_PER_CREATION 1000

struct progress {
    int64_t acknowledged_end;
    bool is_unwritten;
};

void flock_init(struct flock *flock, struct pool *pool, const char *name, int32_t topic_count,
                int32_t partition_count)
{
    *flock = (struct flock){.pool = pool, .partition_count = partition_count};
    for (int32_t i = 0; i < topic_count; i++) {
        map_put(&flock->topics, arena_format(&flock->arena, "loadgen-%d-%s-%d", getpid(), name, i),
                arena_alloc(&flock->arena, (size_t)partition_count, sizeof(struct progress)));
    }
}

void flock_deinit(struct flock *flock)
{
    map_deinit(&flock->topics);
    arena_deinit(&flock->arena);
}

static size_t size_of(const struct flock *flock)
{
    return flock->topics.count * (size_t)flock->partition_count;
}

/* NULL for a partition that is not the flock's. */
static struct progress *progress_of(const struct flock *flock, struct bytes topic, int32_t index)
{
    struct progress *partitions = map_get(&flock->topics, topic);
    return partitions != NULL && index >= 0 && index < flock->partition_count ? &partitions[index]
                                                                              : NULL;
}

/* Takes `*next` past the topics that it has asked for. */
static bool create_some(struct flock *flock, const struct map_entry **next, bool validate_only,
                        struct error *err)
{
    struct arena arena = {0};
    struct create_topics_request_config min_isr = {BYTES("min.insync.replicas"), BYTES("2")};
    struct create_topics_request request = {.timeout_ms = PATIENCE_MS,
                                            .validate_only = validate_only};
    for (; *next != NULL && request.topics.count < TOPICS_PER_CREATION; *next = (*next)->next) {
        *create_topics_request_topic_array_push(&request.topics, &arena) =
            (struct create_topics_request_topic){.name = (*next)->key,
                                                 .num_partitions = flock->partition_count,
                                                 .replication_factor = BROKER_COUNT,
                                                 .configs = {.items = &min_isr, .count = 1}};
    }
    const struct create_topics_response *response =
        pool_ask_any(flock->pool, CREATE_TOPICS, &request, &arena, err);
    bool ok = response != NULL;
    for (size_t i = 0; ok && i < response->topics.count; i++) {
        ok = accepts(response->topics.items[i].error_code, "CreateTopics", err);
    }
    arena_deinit(&arena);
    return ok;
}

bool flock_create(struct flock *flock, bool validate_only, struct error *err)
{
    bool ok = true;
    for (const struct map_entry *next = flock->topics.first; ok && next != NULL;) {
        ok = create_some(flock, &next, validate_only, err);
    }
    return ok;
}

/* Writing */

static struct produce_request request_for(const struct flock *flock, int32_t broker,
                                          const struct metadata_response *metadata,
                                          struct arena *arena)
{
    struct produce_request request =
        writes_make_request(&(struct topic){.name = ""}, writes_one_partition(0, arena),
                            (struct batch_shape){.record_count = 1, .value_size = 16}, arena);
    const struct records batch = request.topics.items->partitions.items->records;
    request.topics.count = 0;
    EACH (topic, metadata->topics) {
        struct produce_request_topic wanted = {.name = topic->name};
        EACH (partition, topic->partitions) {
            const int32_t index = partition->partition_index;
            const struct progress *progress =
                partition->leader_id == broker ? progress_of(flock, topic->name, index) : NULL;
            if (progress != NULL && progress->is_unwritten) {
                *produce_request_partition_array_push(&wanted.partitions, arena) =
                    (struct produce_request_partition){index, batch};
            }
        }
        if (wanted.partitions.count > 0) {
            *produce_request_topic_array_push(&request.topics, arena) = wanted;
        }
    }
    return request;
}

/* False if an acknowledged write is gone. A refusal only fills `err`. */
static bool take_receipts(struct flock *flock, const struct produce_response *response,
                          struct error *err)
{
    EACH (topic, response->topics) {
        EACH (partition, topic->partitions) {
            struct progress *progress = progress_of(flock, topic->name, partition->index);
            if (progress == NULL || !progress->is_unwritten) {
                return error_set(err, "an answer names a partition that was not written to");
            }
            if (!accepts(partition->error_code, "Produce", err)) {
                continue;
            }
            if (partition->base_offset < progress->acknowledged_end) {
                return error_set(err, "%.*s-%d has lost an acknowledged record",
                                 BYTES_ARG(topic->name), partition->index);
            }
            *progress = (struct progress){.acknowledged_end = partition->base_offset + 1};
            flock->unwritten_count--;
        }
    }
    return true;
}

static enum attempt try_writing(void *context, struct arena *arena, struct error *err)
{
    struct flock *flock = context;
    const struct metadata_request all = metadata_of_all();
    const struct metadata_response *metadata =
        pool_ask_any(flock->pool, METADATA, &all, arena, err);
    if (metadata == NULL) {
        return ATTEMPT_AGAIN;
    }
    error_set(err, "%zu partitions have no leader", flock->unwritten_count);
    struct int32_array asked = {0};
    for (int32_t broker = 1; broker <= BROKER_COUNT; broker++) {
        const struct produce_request request = request_for(flock, broker, metadata, arena);
        if (request.topics.count > 0 &&
            pool_send(flock->pool, (struct lane){.broker = broker}, PRODUCE, &request, err)) {
            *int32_array_push(&asked, arena) = broker;
        }
    }
    EACH (broker, asked) {
        const struct produce_response *response =
            pool_await(flock->pool, (struct lane){.broker = *broker}, PRODUCE, arena, err);
        if (response != NULL && !take_receipts(flock, response, err)) {
            return ATTEMPT_FAILED;
        }
    }
    return flock->unwritten_count == 0 ? ATTEMPT_DONE : ATTEMPT_AGAIN;
}

bool flock_write(struct flock *flock, struct error *err)
{
    MAP_EACH (entry, &flock->topics) {
        struct progress *partitions = entry->value;
        for (int32_t index = 0; index < flock->partition_count; index++) {
            partitions[index].is_unwritten = true;
        }
    }
    flock->unwritten_count = size_of(flock);
    return persist(try_writing, flock, err);
}

/* Waiting for the brokers' lists */

struct census {
    struct flock *flock;
    size_t least_isr; /* Of the partitions that count. */
    size_t wanted;
};

static size_t count_listed(const struct census *census, const struct metadata_response *metadata)
{
    size_t count = 0;
    EACH (topic, metadata->topics) {
        if (map_get(&census->flock->topics, topic->name) != NULL) {
            EACH (partition, topic->partitions) {
                count += partition->isr_nodes.count >= census->least_isr;
            }
        }
    }
    return count;
}

static enum attempt try_census(void *context, struct arena *arena, struct error *err)
{
    const struct census *census = context;
    const struct metadata_request all = metadata_of_all();
    for (int32_t broker = 1; broker <= BROKER_COUNT; broker++) {
        const struct metadata_response *metadata =
            pool_ask(census->flock->pool, broker, METADATA, &all, arena, err);
        if (metadata == NULL) {
            return ATTEMPT_AGAIN;
        }
        const size_t count = count_listed(census, metadata);
        if (count != census->wanted) {
            error_set(err, "broker %d lists %zu partitions with at least %zu in sync, not %zu",
                      broker, count, census->least_isr, census->wanted);
            return ATTEMPT_AGAIN;
        }
    }
    return ATTEMPT_DONE;
}

bool flock_await_whole(struct flock *flock, struct error *err)
{
    return persist(try_census, &(struct census){flock, BROKER_COUNT, size_of(flock)}, err);
}

bool flock_delete(struct flock *flock, struct error *err)
{
    struct arena arena = {0};
    struct delete_topics_request request = {.timeout_ms = PATIENCE_MS};
    MAP_EACH (entry, &flock->topics) {
        *string_array_push(&request.topic_names, &arena) = entry->key;
    }
    const struct delete_topics_response *response =
        pool_ask_any(flock->pool, DELETE_TOPICS, &request, &arena, err);
    bool ok = response != NULL;
    for (size_t i = 0; ok && i < response->topics.count; i++) {
        ok = accepts(response->topics.items[i].error_code, "DeleteTopics", err);
    }
    arena_deinit(&arena);
    return ok && persist(try_census, &(struct census){.flock = flock}, err);
}
