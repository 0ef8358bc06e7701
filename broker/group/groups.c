#include "broker/group/groups.h"

#include "broker/coordinator/coordinator.h"
#include "broker/group/dispatch.h"
#include "broker/group/replay.h"
#include "metadata/topic.h"

/* A member offers several protocols, of which only one has to fit in the group's record. */
#define BATCHES_PER_GROUP 8

/* Each member has records of its own, and its profile is one. */
#define BATCHES_PER_CONSUMER_GROUP 64
#define GROUP_BYTES_CEILING (256 * MIB)

struct groups {
    const struct settings *settings;
    const struct cluster_view *view;
    struct group_budget budget;
    struct group_table blank_table;
    struct coordinator *coordinator;
};

struct groups *groups_open(struct loop *loop, const struct settings *settings,
                           const struct cluster_view *view, struct partitions *partitions)
{
    struct groups *groups = NEW(struct groups);
    groups->settings = settings;
    groups->view = view;
    groups->budget.limit = (size_t)settings->group_memory_bytes;
    const size_t batch_max_bytes = (size_t)settings->topic_defaults.message_max_bytes;
    groups->blank_table = (struct group_table){
        .loop = loop,
        .settings = settings,
        .image = &view->image,
        .limits =
            {
                .initial_delay_ms = settings->group_initial_rebalance_delay_ms,
                .max_size = (size_t)settings->group_max_size,
                .max_bytes = MIN(BATCHES_PER_GROUP * batch_max_bytes, GROUP_BYTES_CEILING),
                .member_max_bytes = SIZE_MAX,
                .budget = &groups->budget,
            },
        .consumer_limits =
            {
                .max_size = (size_t)settings->consumer_max_size,
                .max_bytes = MIN(BATCHES_PER_CONSUMER_GROUP * batch_max_bytes, GROUP_BYTES_CEILING),
                .member_max_bytes = batch_max_bytes / 2,
                .budget = &groups->budget,
            },
    };
    const struct shard_parts parts = {
        .loop = loop,
        .partitions = partitions,
        .topic_name = OFFSETS_TOPIC_NAME,
        .machine = &replay_machine,
        .context = &groups->blank_table,
        .write_timeout_ms = settings->offsets_commit_timeout_ms,
        .batch_max_bytes = batch_max_bytes,
    };
    groups->coordinator = coordinator_open(&parts, view);
    return groups;
}

void groups_close(struct groups **groups)
{
    if (*groups != NULL) {
        coordinator_close(&(*groups)->coordinator);
        memory_free(*groups);
        *groups = NULL;
    }
}

/* Looking up */

const struct image *groups_image(const struct groups *groups)
{
    return &groups->view->image;
}

bool groups_offer_consumer_protocol(const struct groups *groups)
{
    for (struct bytes rest = string_bytes(groups->settings->group_protocols);
         !bytes_is_null(rest);) {
        const struct bytes name = bytes_trim(bytes_split(&rest, ','));
        if (bytes_equal(name, BYTES("consumer")) || bytes_equal(name, BYTES("CONSUMER"))) {
            return true;
        }
    }
    return false;
}

const struct broker_record *groups_locate(const struct groups *groups, struct bytes group_id)
{
    return coordinator_locate(groups->coordinator, group_id);
}

static enum kafka_error find_table(const struct groups *groups, struct bytes group_id,
                                   struct group_table **table)
{
    void *state = NULL;
    const enum kafka_error error = coordinator_find(groups->coordinator, group_id, &state);
    if (error == KAFKA_NONE) {
        *table = replay_table(state);
    }
    return error;
}

enum kafka_error groups_find(const struct groups *groups, struct bytes group_id,
                             const struct group **group)
{
    struct group_table *table = NULL;
    const enum kafka_error error = find_table(groups, group_id, &table);
    *group = error == KAFKA_NONE ? map_get(&table->groups, group_id) : NULL;
    return error;
}

static struct group_table *found_table(const struct groups *groups, struct bytes group_id)
{
    struct group_table *table = NULL;
    const enum kafka_error error = find_table(groups, group_id, &table);
    ASSERT(error == KAFKA_NONE);
    return table;
}

const struct shard *groups_shard(const struct groups *groups, struct bytes group_id)
{
    return found_table(groups, group_id)->shard;
}

void groups_await_store(struct groups *groups, struct bytes group_id, struct group_call *call)
{
    store_await(map_get(&found_table(groups, group_id)->groups, group_id), call);
}

void groups_await_marker(struct groups *groups, struct bytes group_id, struct waiter *waiter)
{
    struct group *group = map_get(&found_table(groups, group_id)->groups, group_id);
    waitlist_add(&group->markers, waiter);
}

struct group_visitor {
    void (*visit)(void *context, const struct group *group);
    void *context;
};

static void visit_table(void *context, void *state)
{
    const struct group_visitor *visitor = context;
    MAP_EACH (entry, &replay_table(state)->groups) {
        visitor->visit(visitor->context, entry->value);
    }
}

enum kafka_error groups_visit(const struct groups *groups,
                              void (*visit)(void *context, const struct group *group),
                              void *context)
{
    struct group_visitor visitor = {visit, context};
    return coordinator_visit(groups->coordinator, visit_table, &visitor);
}

/* Membership. A group that does not exist behaves as an empty one, and settling removes it. */

static enum kafka_error obtain(struct groups *groups, struct bytes group_id, struct group **group)
{
    struct group_table *table = NULL;
    const enum kafka_error error =
        group_id.size > 0 ? find_table(groups, group_id, &table) : KAFKA_INVALID_GROUP_ID;
    if (error == KAFKA_NONE) {
        *group = group_obtain(table, group_id);
    }
    return error;
}

enum kafka_error groups_join(struct groups *groups, struct join_call *join, struct instant now)
{
    const int32_t session_timeout_ms = join->in->session_timeout_ms;
    if (session_timeout_ms < groups->settings->group_min_session_timeout_ms ||
        session_timeout_ms > groups->settings->group_max_session_timeout_ms) {
        return KAFKA_INVALID_SESSION_TIMEOUT;
    }
    struct group *group = NULL;
    const enum kafka_error error = obtain(groups, join->in->group_id, &group);
    if (error == KAFKA_NONE) {
        dispatch_join(group, join, now);
        group_settle(group);
    }
    return error;
}

enum kafka_error groups_sync(struct groups *groups, struct sync_call *sync, struct instant now)
{
    struct group *group = NULL;
    const enum kafka_error error = obtain(groups, sync->in->group_id, &group);
    if (error == KAFKA_NONE) {
        dispatch_sync(group, sync, now);
        group_settle(group);
    }
    return error;
}

enum kafka_error groups_consumer_heartbeat(struct groups *groups, struct heartbeat_call *heartbeat,
                                           struct instant now)
{
    struct group *group = NULL;
    enum kafka_error error = heartbeat_check(heartbeat, groups->settings);
    if (error == KAFKA_NONE) {
        error = obtain(groups, heartbeat->in->group_id, &group);
    }
    if (error == KAFKA_NONE) {
        dispatch_consumer_heartbeat(group, heartbeat, now);
        group_settle(group);
    }
    return error;
}

enum kafka_error groups_heartbeat(struct groups *groups, const struct member_claim *claim,
                                  struct instant now)
{
    struct group *group = NULL;
    enum kafka_error error = obtain(groups, claim->group_id, &group);
    if (error == KAFKA_NONE) {
        error = dispatch_heartbeat(group, claim, now);
        group_settle(group);
    }
    return error;
}

enum kafka_error groups_leave(struct groups *groups, struct bytes group_id,
                              struct leave_group_response_member_array members, struct instant now)
{
    struct group *group = NULL;
    const enum kafka_error error = obtain(groups, group_id, &group);
    if (error == KAFKA_NONE) {
        EACH (member, members) {
            member->error_code =
                dispatch_leave(group, member->member_id, member->group_instance_id, now);
        }
        group_settle(group);
    }
    return error;
}

bool groups_refusal_is_fatal(enum kafka_error error)
{
    return error == KAFKA_FENCED_INSTANCE_ID || error == KAFKA_UNRELEASED_INSTANCE_ID ||
           error == KAFKA_GROUP_ID_NOT_FOUND || error == KAFKA_GROUP_MAX_SIZE_REACHED ||
           error == KAFKA_INCONSISTENT_GROUP_PROTOCOL;
}

enum kafka_error groups_confirm_refusal(struct groups *groups, struct bytes group_id,
                                        enum kafka_error refusal, struct shard_write *write)
{
    struct group_table *table = NULL;
    const enum kafka_error error = find_table(groups, group_id, &table);
    if (error == KAFKA_NONE) {
        shard_confirm_refusal(table->shard, refusal, write);
    }
    return error;
}

/* Offsets */

enum kafka_error groups_check_offset(const struct groups *groups, const struct image_topic *topic,
                                     struct offset_entry *entry)
{
    if (topic == NULL || image_partition(topic, entry->key.partition) == NULL) {
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    if (entry->value.metadata.size > (size_t)groups->settings->offset_metadata_max_bytes) {
        return KAFKA_OFFSET_METADATA_TOO_LARGE;
    }
    entry->value.topic_id = topic->record.topic_id;
    return KAFKA_NONE;
}

enum kafka_error groups_commit(struct groups *groups, const struct member_claim *claim,
                               const struct offset_entry *entries, size_t count,
                               struct shard_write *write)
{
    struct group_table *table = NULL;
    enum kafka_error error = find_table(groups, claim->group_id, &table);
    if (error != KAFKA_NONE) {
        return error;
    }
    if (claim->generation >= 0 && map_get(&table->groups, claim->group_id) == NULL) {
        return KAFKA_GROUP_ID_NOT_FOUND;
    }
    struct group *group = group_obtain(table, claim->group_id);
    error = dispatch_commit(group, claim, entries, count, write);
    group_settle(group);
    return error;
}

/* Deleting */

static enum kafka_error find_existing(struct groups *groups, struct bytes group_id,
                                      struct group **group)
{
    struct group_table *table = NULL;
    const enum kafka_error error = find_table(groups, group_id, &table);
    if (error != KAFKA_NONE) {
        return error;
    }
    *group = map_get(&table->groups, group_id);
    return *group != NULL ? KAFKA_NONE : KAFKA_GROUP_ID_NOT_FOUND;
}

enum kafka_error groups_delete(struct groups *groups, struct bytes group_id,
                               struct deletion *deletion)
{
    struct group *group = NULL;
    enum kafka_error error = find_existing(groups, group_id, &group);
    if (error == KAFKA_NONE) {
        error = deletion_of_group(group, deletion);
        group_settle(group);
    }
    return error;
}

enum kafka_error groups_delete_offsets(struct groups *groups, struct bytes group_id,
                                       struct offset_delete_response_topic_array topics,
                                       struct deletion *deletion)
{
    struct group *group = NULL;
    const enum kafka_error error =
        group_id.size > 0 ? find_existing(groups, group_id, &group) : KAFKA_INVALID_GROUP_ID;
    return error == KAFKA_NONE ? deletion_of_offsets(group, topics, deletion) : error;
}
