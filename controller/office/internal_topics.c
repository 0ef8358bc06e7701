#include "controller/office/internal_topics.h"

#include "controller/decide/move.h"

/* With enough brokers for its replicas, a topic waits only so long for the rest of them. */
#define PATIENCE_MS 3000

static void read_wishes(const struct broker_registration_request *registration,
                        struct internal_topic wished[INTERNAL_TOPIC_COUNT])
{
    wished[0] = (struct internal_topic){OFFSETS_TOPIC_NAME, registration->offsets_topic};
    wished[1] = (struct internal_topic){TRANSACTIONS_TOPIC_NAME, registration->transactions_topic};
}

static const struct image_topic *find(const struct term *term, const struct internal_topic *topic)
{
    return image_topic_by_name(&term->state->image, topic->name);
}

/* It starts with no more replicas than the cluster was formatted for. */
static struct topic_shape first_shape(const struct term *term, const struct internal_topic *topic)
{
    return (struct topic_shape){
        .partition_count = topic->wish.partition_count,
        .factor = MIN(topic->wish.replication_factor, term->identity->broker_count),
    };
}

static void on_waited(void *context)
{
    struct internal_topics *topics = context;
    topics->has_waited = true;
    task_schedule(topics->term->plan);
}

void internal_topics_init(struct internal_topics *topics, const struct term *term)
{
    *topics = (struct internal_topics){.term = term};
    timer_init(&topics->patience, term->loop, on_waited, topics);
}

void internal_topics_deinit(struct internal_topics *topics)
{
    timer_stop(&topics->patience);
}

static bool check(const struct term *term, const struct internal_topic *topic, struct error *err)
{
    if (topic->wish.min_isr < 1 && topic->wish.min_isr != -1) {
        return error_set(err, "the least number of in-sync replicas is %d", topic->wish.min_isr);
    }
    return topic_shape_check(first_shape(term, topic), SIZE_MAX, err) == KAFKA_NONE;
}

bool internal_topics_check(const struct internal_topics *topics,
                           const struct broker_registration_request *registration,
                           struct error *err)
{
    struct internal_topic wished[INTERNAL_TOPIC_COUNT];
    read_wishes(registration, wished);
    for (size_t i = 0; i < INTERNAL_TOPIC_COUNT; i++) {
        if (!check(topics->term, &wished[i], err)) {
            return error_wrap(err, "its settings for %.*s", BYTES_ARG(wished[i].name));
        }
    }
    return true;
}

void internal_topics_note(struct internal_topics *topics,
                          const struct broker_registration_request *registration)
{
    read_wishes(registration, topics->items);
    topics->may_grow = true;
    for (size_t i = 0; i < INTERNAL_TOPIC_COUNT; i++) {
        if (find(topics->term, &topics->items[i]) == NULL) {
            topics->has_waited = false;
            timer_start(&topics->patience, PATIENCE_MS);
        }
    }
    task_schedule(topics->term->plan);
}

static void create(const struct internal_topics *topics, const struct internal_topic *topic,
                   const struct members *members, struct batch *batch)
{
    const struct topic_shape shape = first_shape(topics->term, topic);
    const int32_t needed = topics->has_waited ? shape.factor : topics->term->identity->broker_count;
    if (shape.factor == 0 || (int64_t)members->by_id.count < needed) {
        return;
    }
    struct arena *arena = &batch->arena;
    struct forward_create_topics_request_topic wish = {
        .topic_id = loop_random_uuid(topics->term->loop),
        .name = topic->name,
        .min_isr = topic->wish.min_isr,
        .durability = DURABILITY_SYNC,
    };
    *setting_array_push(&wish.settings, arena) =
        (struct setting){BYTES("cleanup.policy"), BYTES("compact")};
    if (wish.min_isr != -1) {
        /* As the topic's own, so that it outlasts a change of the cluster's default. */
        *setting_array_push(&wish.settings, arena) =
            (struct setting){BYTES("min.insync.replicas"), arena_format(arena, "%d", wish.min_isr)};
    }
    *setting_array_push(&wish.settings, arena) = (struct setting){
        BYTES("segment.bytes"), arena_format(arena, "%d", topic->wish.segment_bytes)};
    const struct new_topic made =
        decide_new_topic(&wish, shape, members_sites(members, arena), arena);
    batch_create_topic(batch, &made);
}

/* Returns false if the batch had no room for all of it. */
static bool grow(const struct image_topic *topic, size_t factor, struct sites sites,
                 struct batch *batch)
{
    for (int32_t index = 0; index < topic->record.partition_count; index++) {
        if (batch_is_full(batch)) {
            return false;
        }
        const struct partition_record *record = &topic->partitions[index];
        const struct int32_array target = partition_target(record);
        const struct int32_array grown = decide_growth(sites, target, factor, &batch->arena);
        if (grown.count > target.count) {
            const struct partition_change change = move_aim(record, grown, &batch->arena);
            batch_change_partition(batch, &change);
        }
    }
    return true;
}

void internal_topics_plan(struct internal_topics *topics, const struct members *members,
                          struct batch *batch)
{
    bool is_grown = true;
    for (size_t i = 0; i < INTERNAL_TOPIC_COUNT; i++) {
        const struct internal_topic *topic = &topics->items[i];
        const struct image_topic *made = find(topics->term, topic);
        if (made == NULL) {
            create(topics, topic, members, batch);
            is_grown = false;
        } else if (topics->may_grow) {
            is_grown &= grow(made, (size_t)topic->wish.replication_factor,
                             members_sites(members, &batch->arena), batch);
        }
    }
    topics->may_grow &= !is_grown;
}
