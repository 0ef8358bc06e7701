#include "controller/decide/new_topic.h"

#include "controller/decide/partition.h"
#include "metadata/overrides.h"

struct bytes topic_name_fold(struct bytes name, struct arena *arena)
{
    uint8_t *folded = arena_alloc(arena, name.size, 1);
    for (size_t i = 0; i < name.size; i++) {
        folded[i] = name.data[i] == '.' ? '_' : name.data[i];
    }
    return bytes_at(folded, name.size);
}

bool topic_name_is_reserved(struct bytes folded_name)
{
    return bytes_equal(folded_name, OFFSETS_TOPIC_NAME) ||
           bytes_equal(folded_name, TRANSACTIONS_TOPIC_NAME);
}

static const struct site *find_site(struct sites sites, int32_t broker_id)
{
    EACH (site, sites) {
        if (site->broker_id == broker_id) {
            return site;
        }
    }
    return NULL;
}

bool replicas_check(struct int32_array replicas, struct sites sites, struct error *err)
{
    if (replicas.count == 0) {
        return error_set(err, "it has no replicas");
    }
    for (size_t i = 0; i < replicas.count; i++) {
        const int32_t id = replicas.items[i];
        if (find_site(sites, id) == NULL) {
            return error_set(err, "broker %d is not registered", id);
        }
        if (brokers_contain((struct int32_array){.items = replicas.items, .count = i}, id)) {
            return error_set(err, "it names broker %d twice", id);
        }
    }
    return true;
}

static bool check_assignment(struct int32_array replicas, size_t factor, struct sites sites,
                             struct error *err)
{
    if (!replicas_check(replicas, sites, err)) {
        return false;
    }
    if (replicas.count != factor) {
        return error_set(err, "it has %zu replicas, but partition 0 has %zu", replicas.count,
                         factor);
    }
    bool has_live_replica = false;
    EACH (site, sites) {
        has_live_replica |= site->is_live && brokers_contain(replicas, site->broker_id);
    }
    return has_live_replica || error_set(err, "all of its brokers are fenced or shutting down");
}

/* They are for the partitions from `first` on. */
static enum kafka_error check_assignments(struct assignment_array assignments, size_t first,
                                          size_t factor, struct sites sites, struct error *err)
{
    for (size_t i = 0; i < assignments.count; i++) {
        if (!check_assignment(assignments.items[i].replicas, factor, sites, err)) {
            error_wrap(err, "the assignment of partition %zu", first + i);
            return KAFKA_INVALID_REPLICA_ASSIGNMENT;
        }
    }
    return KAFKA_NONE;
}

static bool check_settings(const struct forward_create_topics_request_topic *wish,
                           struct error *err)
{
    if (wish->min_isr < 1 && wish->min_isr != -1) {
        return error_set(err, "min.insync.replicas must be at least 1, not %d", wish->min_isr);
    }
    if (wish->durability != DURABILITY_SYNC && wish->durability != DURABILITY_RELAXED) {
        return error_set(err, "this controller does not know durability %d", wish->durability);
    }
    return overrides_suit_topic(wish->settings, (enum durability)wish->durability, err);
}

enum kafka_error topic_shape_check(struct topic_shape shape, size_t broker_count, struct error *err)
{
    if (shape.partition_count < 1 || shape.partition_count > TOPIC_MAX_PARTITIONS) {
        error_set(err, "the number of partitions must be from 1 to %d, not %d",
                  TOPIC_MAX_PARTITIONS, shape.partition_count);
        return shape.partition_count < 1 ? KAFKA_INVALID_PARTITIONS : KAFKA_POLICY_VIOLATION;
    }
    if (shape.factor < 1) {
        error_set(err, "the replication factor must be at least 1, not %d", shape.factor);
        return KAFKA_INVALID_REPLICATION_FACTOR;
    }
    if ((size_t)shape.factor > broker_count) {
        error_set(err, "the replication factor %d is more than the %zu registered brokers",
                  shape.factor, broker_count);
        return KAFKA_INVALID_REPLICATION_FACTOR;
    }
    if (shape.factor > TOPIC_MAX_REPLICAS / shape.partition_count) {
        error_set(err, "a topic can have at most %d replicas in all, not %d partitions of %d",
                  TOPIC_MAX_REPLICAS, shape.partition_count, shape.factor);
        return KAFKA_POLICY_VIOLATION;
    }
    return KAFKA_NONE;
}

enum kafka_error cluster_check_room(struct sites sites, size_t wanted, struct error *err)
{
    size_t held = 0;
    EACH (site, sites) {
        held += site->replica_count;
    }
    if (held + wanted > CLUSTER_MAX_REPLICAS) {
        error_set(err,
                  "a cluster can have at most %d replicas; it has %zu, and this needs %zu more",
                  CLUSTER_MAX_REPLICAS, held, wanted);
        return KAFKA_POLICY_VIOLATION;
    }
    /* Placement gives every broker an equal part, so the smallest decides. */
    EACH (site, sites) {
        if (site->replicas_max > 0 && held + wanted > site->replicas_max * sites.count) {
            error_set(err,
                      "broker %d has room for %zu replicas (broker.max.replicas); the %zu brokers "
                      "have %zu in all, and this needs %zu more",
                      site->broker_id, site->replicas_max, sites.count, held, wanted);
            return KAFKA_POLICY_VIOLATION;
        }
    }
    return KAFKA_NONE;
}

enum kafka_error decide_topic_shape(const struct forward_create_topics_request_topic *wish,
                                    struct sites sites, int32_t default_factor,
                                    struct topic_shape *shape, struct error *err)
{
    if (!check_settings(wish, err)) {
        return KAFKA_INVALID_CONFIG;
    }
    if (wish->assignments.count > 0) {
        shape->partition_count = (int32_t)MIN(wish->assignments.count, INT32_MAX);
        shape->factor = (int32_t)wish->assignments.items[0].replicas.count;
    } else {
        shape->partition_count = wish->partition_count;
        shape->factor = wish->replication_factor == -1 ? default_factor : wish->replication_factor;
    }
    enum kafka_error error =
        check_assignments(wish->assignments, 0, (size_t)shape->factor, sites, err);
    if (error == KAFKA_NONE) {
        error = topic_shape_check(*shape, sites.count, err);
    }
    return error != KAFKA_NONE
               ? error
               : cluster_check_room(sites, (size_t)shape->partition_count * (size_t)shape->factor,
                                    err);
}

static void seat_live_replicas(struct partition_record *partition, struct sites sites,
                               struct arena *arena)
{
    EACH (id, partition->replicas) {
        const struct site *site = find_site(sites, *id);
        if (site != NULL && site->is_live) {
            brokers_add(&partition->isr, *id, arena);
        }
    }
    partition->witnesses = partition->isr;
    partition->leader = partition->isr.count > 0 ? partition->isr.items[0] : NO_LEADER;
}

/* Makes the partitions from `first` on. `placed` is NULL if there are assignments. */
static struct new_topic with_partitions(struct topic_record record, int32_t first,
                                        const struct int32_array *placed,
                                        struct assignment_array assignments, struct sites sites,
                                        struct arena *arena)
{
    const size_t count = (size_t)(record.partition_count - first);
    const struct new_topic topic = {record, arena_alloc(arena, count, sizeof *topic.partitions)};
    for (size_t i = 0; i < count; i++) {
        const struct int32_array replicas =
            placed != NULL ? placed[i] : assignments.items[i].replicas;
        topic.partitions[i] = (struct partition_record){
            .topic_id = record.topic_id,
            .index = first + (int32_t)i,
            .replicas = replicas,
            .min_isr = topic_min_isr(record.min_isr, (int32_t)replicas.count),
            .durability = record.durability,
            .is_fresh = true,
            .lossy_epoch = -1,
        };
        seat_live_replicas(&topic.partitions[i], sites, arena);
    }
    return topic;
}

struct new_topic decide_new_topic(const struct forward_create_topics_request_topic *wish,
                                  struct topic_shape shape, struct sites sites, struct arena *arena)
{
    const struct int32_array *placed =
        wish->assignments.count == 0
            ? decide_placement(sites, (size_t)shape.partition_count, (size_t)shape.factor, arena)
            : NULL;
    const struct topic_record record = {.topic_id = wish->topic_id,
                                        .name = wish->name,
                                        .partition_count = shape.partition_count,
                                        .is_internal = topic_name_is_reserved(wish->name),
                                        .unclean_election = wish->unclean_election,
                                        .durability = wish->durability,
                                        .min_isr = wish->min_isr,
                                        .settings = wish->settings};
    return with_partitions(record, 0, placed, wish->assignments, sites, arena);
}

/* Added partitions have as many replicas as the first has, or is moving to. */
static size_t factor_of(const struct image_topic *topic)
{
    return partition_target(&topic->partitions[0]).count;
}

enum kafka_error added_partitions_check(const struct image_topic *topic,
                                        const struct forward_create_partitions_request_topic *wish,
                                        struct sites sites, struct error *err)
{
    const int32_t old_count = topic->record.partition_count;
    if (wish->partition_count <= old_count) {
        error_set(err, "it has %d partitions already, so %d would be no increase", old_count,
                  wish->partition_count);
        return KAFKA_INVALID_PARTITIONS;
    }
    if (topic->record.is_internal) {
        error_set(err, "more partitions would part the groups from their committed offsets");
        return KAFKA_INVALID_REQUEST;
    }
    const size_t added = (size_t)(wish->partition_count - old_count);
    if (!wish->assignments.is_null && wish->assignments.count != added) {
        error_set(err, "%zu partitions are added, but %zu are assigned", added,
                  wish->assignments.count);
        return KAFKA_INVALID_REPLICA_ASSIGNMENT;
    }
    const size_t factor = factor_of(topic);
    enum kafka_error error =
        check_assignments(wish->assignments, (size_t)old_count, factor, sites, err);
    if (error == KAFKA_NONE) {
        const struct topic_shape shape = {wish->partition_count, (int32_t)factor};
        error = topic_shape_check(shape, sites.count, err);
    }
    return error != KAFKA_NONE ? error : cluster_check_room(sites, added * factor, err);
}

struct new_topic decide_added_partitions(const struct image_topic *topic,
                                         const struct forward_create_partitions_request_topic *wish,
                                         struct sites sites, struct arena *arena)
{
    struct topic_record record = topic->record;
    const int32_t first = record.partition_count;
    record.partition_count = wish->partition_count;
    const struct int32_array *placed =
        wish->assignments.count == 0
            ? decide_added_placement(sites, topic, (size_t)(record.partition_count - first),
                                     factor_of(topic), arena)
            : NULL;
    return with_partitions(record, first, placed, wish->assignments, sites, arena);
}
