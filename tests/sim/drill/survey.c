/* What the brokers' Metadata says, and waits for it to say something. */
#include "tests/sim/drill/private.h"

enum {
    SURVEY_TIMEOUT_MS = 300
};

const struct metadata_response *survey_broker(struct drill_node *broker)
{
    const struct metadata_request request = {.topics = {.is_null = true}};
    return node_is_awake(broker) ? call_within(broker, &metadata_api, &request, SURVEY_TIMEOUT_MS)
                                 : NULL;
}

const struct metadata_response_topic *survey_topic(const struct metadata_response *metadata,
                                                   struct bytes name)
{
    if (metadata != NULL) {
        EACH (topic, metadata->topics) {
            if (bytes_equal(topic->name, name)) {
                return topic;
            }
        }
    }
    return NULL;
}

bool survey_lists_broker(const struct metadata_response *metadata, int32_t id)
{
    EACH (broker, metadata->brokers) {
        if (broker->node_id == id) {
            return true;
        }
    }
    return false;
}

bool ids_contain(struct int32_array ids, int32_t id)
{
    EACH (member, ids) {
        if (*member == id) {
            return true;
        }
    }
    return false;
}

const struct metadata_response_partition *
survey_find_ailing(const struct metadata_response_topic *topic)
{
    EACH (partition, topic->partitions) {
        if (partition->leader_id < 0 ||
            partition->isr_nodes.count < partition->replica_nodes.count) {
            return partition;
        }
    }
    return NULL;
}

struct health {
    struct drill *drill;
    const struct metadata_response *metadata;
    struct error complaint; /* Names what the wait is for, so it is kept up to date. */
};

static bool shows_health(struct health *health, struct drill_node *broker)
{
    const struct metadata_response *metadata = survey_broker(broker);
    if (metadata == NULL || metadata->brokers.count < health->drill->brokers.count) {
        return error_set(&health->complaint, "broker %d to name every broker", broker->id);
    }
    if (survey_topic(metadata, BYTES("__consumer_offsets")) == NULL) {
        return error_set(&health->complaint, "broker %d to know the offsets topic", broker->id);
    }
    EACH (topic, metadata->topics) {
        const struct metadata_response_partition *ailing = survey_find_ailing(topic);
        if (ailing != NULL) {
            return error_set(&health->complaint,
                             "%.*s-%d to be whole: broker %d shows leader %d, and %zu in sync",
                             BYTES_ARG(topic->name), ailing->partition_index, broker->id,
                             ailing->leader_id, ailing->isr_nodes.count);
        }
    }
    health->metadata = metadata;
    return true;
}

static bool is_healthy(void *context)
{
    struct health *health = context;
    EACH (broker, health->drill->brokers) {
        if (!shows_health(health, broker)) {
            return false;
        }
    }
    return true;
}

const struct metadata_response *survey_await_health(struct drill *drill, int64_t limit_ms)
{
    struct health health = {.drill = drill};
    drill_await(drill, health.complaint.message, is_healthy, &health, limit_ms);
    return health.metadata;
}

/* A wait for something to be true of one partition. */
struct watch {
    struct drill_topic *topic;
    int32_t index;
    const struct metadata_response_partition *seen;
    bool is_from_leader;

    const struct drill_node *unwanted_leader;
    size_t wanted_isr_size;
};

static bool look(void *context)
{
    struct watch *watch = context;
    struct ledger *ledger = &watch->topic->ledger;
    watch->seen = NULL;
    EACH (broker, watch->topic->drill->brokers) {
        const struct metadata_response_topic *listed =
            survey_topic(survey_broker(broker), string_bytes(ledger->name));
        if (listed == NULL || !uuid_equal(listed->topic_id, ledger->topic_id)) {
            continue;
        }
        const struct metadata_response_partition *partition =
            &listed->partitions.items[watch->index];
        const bool leads = partition->leader_id == broker->id;
        if (watch->seen == NULL || partition->leader_epoch > watch->seen->leader_epoch ||
            (partition->leader_epoch == watch->seen->leader_epoch && leads)) {
            watch->seen = partition;
            watch->is_from_leader = leads;
        }
    }
    return watch->seen != NULL;
}

const struct metadata_response_partition *drill_describe(struct drill_topic *topic)
{
    struct watch watch = {.topic = topic};
    drill_await(topic->drill, "a broker that knows the topic", look, &watch, DRILL_PATIENCE_MS);
    return watch.seen;
}

static bool has_leader(void *context)
{
    struct watch *watch = context;
    return look(watch) && watch->is_from_leader &&
           drill_broker(watch->topic->drill, watch->seen->leader_id) != watch->unwanted_leader;
}

static struct drill_node *await_leader(struct watch watch, const char *what)
{
    drill_await(watch.topic->drill, what, has_leader, &watch, DRILL_PATIENCE_MS);
    return drill_broker(watch.topic->drill, watch.seen->leader_id);
}

struct drill_node *survey_await_leader(struct drill_topic *topic, int32_t partition)
{
    return await_leader((struct watch){.topic = topic, .index = partition}, "a leader");
}

struct drill_node *drill_leader(struct drill_topic *topic)
{
    return survey_await_leader(topic, 0);
}

struct drill_node *drill_await_leader_other_than(struct drill_topic *topic, struct drill_node *old)
{
    return await_leader((struct watch){.topic = topic, .unwanted_leader = old}, "another leader");
}

static bool has_isr_size(void *context)
{
    struct watch *watch = context;
    return look(watch) && watch->seen->isr_nodes.count == watch->wanted_isr_size;
}

void drill_await_isr_size(struct drill_topic *topic, size_t size)
{
    struct watch watch = {.topic = topic, .wanted_isr_size = size};
    const struct bytes what = arena_format(&topic->drill->arena, "an ISR of %zu", size);
    drill_await(topic->drill, (const char *)what.data, has_isr_size, &watch, DRILL_PATIENCE_MS);
}
