#include "controller/office/offsets_topic.h"

#include "controller/decide/move.h"

/* With enough brokers for its replicas, the topic waits only so long for the rest of them. */
#define PATIENCE_MS 3000

static const struct image_topic *find(const struct offsets_topic *offsets)
{
    return image_topic_by_name(&offsets->term->state->image, OFFSETS_TOPIC_NAME);
}

static void on_waited(void *context)
{
    struct offsets_topic *offsets = context;
    offsets->has_waited = true;
    task_schedule(offsets->term->plan);
}

void offsets_topic_init(struct offsets_topic *offsets, const struct term *term)
{
    *offsets = (struct offsets_topic){.term = term};
    timer_init(&offsets->patience, term->loop, on_waited, offsets);
}

void offsets_topic_deinit(struct offsets_topic *offsets)
{
    timer_stop(&offsets->patience);
}

struct topic_shape offsets_topic_shape(const struct offsets_topic *offsets,
                                       const struct broker_registration_request *registration)
{
    return (struct topic_shape){
        .partition_count = registration->offsets_partition_count,
        .factor =
            MIN(registration->offsets_replication_factor, offsets->term->identity->broker_count),
    };
}

void offsets_topic_note(struct offsets_topic *offsets,
                        const struct broker_registration_request *registration)
{
    offsets->full_factor = registration->offsets_replication_factor;
    offsets->may_grow = true;
    if (find(offsets) == NULL) {
        offsets->shape = offsets_topic_shape(offsets, registration);
        offsets->segment_bytes = registration->offsets_segment_bytes;
        offsets->has_waited = false;
        timer_start(&offsets->patience, PATIENCE_MS);
    }
    task_schedule(offsets->term->plan);
}

static void create(const struct offsets_topic *offsets, const struct members *members,
                   struct batch *batch)
{
    const int32_t needed =
        offsets->has_waited ? offsets->shape.factor : offsets->term->identity->broker_count;
    if (offsets->shape.factor == 0 || (int64_t)members->by_id.count < needed) {
        return;
    }
    struct setting settings[] = {
        {BYTES("cleanup.policy"), BYTES("compact")},
        {BYTES("segment.bytes"), arena_format(&batch->arena, "%d", offsets->segment_bytes)},
    };
    const struct forward_create_topics_request_topic wish = {
        .topic_id = loop_random_uuid(offsets->term->loop),
        .name = OFFSETS_TOPIC_NAME,
        .settings = {.items = settings, .count = COUNT_OF(settings)},
        .min_isr = -1,
        .durability = DURABILITY_SYNC,
    };
    const struct new_topic topic = decide_new_topic(
        &wish, offsets->shape, members_sites(members, &batch->arena), &batch->arena);
    batch_create_topic(batch, &topic);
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

void offsets_topic_plan(struct offsets_topic *offsets, const struct members *members,
                        struct batch *batch)
{
    const struct image_topic *topic = find(offsets);
    if (topic == NULL) {
        create(offsets, members, batch);
    } else if (offsets->may_grow) {
        offsets->may_grow = !grow(topic, (size_t)offsets->full_factor,
                                  members_sites(members, &batch->arena), batch);
    }
}
