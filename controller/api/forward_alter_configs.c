#include "controller/api/apis.h"
#include "controller/decide/alteration.h"
#include "metadata/overrides.h"

struct planning {
    struct office *office;
    struct batch *batch;
    bool validate_only;
    struct error err;
};

/* They change in the topic's own commit, so no partition is ever left with the old values. */
static void plan_partitions(const struct planning *planning, const struct image_topic *topic,
                            const struct topic_record *next)
{
    struct elections *elections = &planning->office->elections;
    for (int32_t index = 0; index < next->partition_count; index++) {
        struct arena arena = {0};
        const struct partition_record *record = &topic->partitions[index];
        const struct partition_facts facts = elections_facts(elections, record, &arena);
        const struct partition_change change = alter_partition(&facts, next, &arena);
        if (change.is_needed) {
            batch_change_partition(planning->batch, &change);
        } else if (next->unclean_election != topic->record.unclean_election) {
            /* Nothing is decided before this batch has committed. */
            elections_review(elections, partition_key(next->topic_id, index));
        }
        arena_deinit(&arena);
    }
}

static void announce(struct batch *batch, struct bytes subject, struct setting_change_array changes,
                     struct setting_array outcome)
{
    const struct bytes text = alteration_describe(changes, outcome, &batch->arena);
    batch_say(batch, DIAG_INFO,
              arena_format(&batch->arena, "changed the settings of %.*s: %.*s", BYTES_ARG(subject),
                           BYTES_ARG(text)));
}

static enum kafka_error plan_topic(struct planning *planning, struct bytes subject,
                                   const struct forward_alter_configs_request_resource *wish)
{
    struct batch *batch = planning->batch;
    const struct image_topic *topic = image_topic_by_name(&batch->state->image, wish->topic_name);
    if (topic == NULL) {
        error_set(&planning->err, "%.*s does not exist", BYTES_ARG(subject));
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    const struct topic_record *old = &topic->record;
    struct topic_record next = *old;
    if (!alter_topic(&next, wish->changes, &batch->arena, &planning->err)) {
        return KAFKA_INVALID_CONFIG;
    }
    if (planning->validate_only || overrides_equal(next.settings, old->settings)) {
        return KAFKA_NONE;
    }
    batch_put_topic(batch, &next);
    announce(batch, subject, wish->changes, next.settings);
    if (next.min_isr != old->min_isr || next.durability != old->durability ||
        next.unclean_election != old->unclean_election) {
        plan_partitions(planning, topic, &next);
    }
    return KAFKA_NONE;
}

static enum kafka_error plan_broker(struct planning *planning, struct bytes subject,
                                    const struct forward_alter_configs_request_resource *wish)
{
    struct batch *batch = planning->batch;
    const struct image *image = &batch->state->image;
    if (wish->broker_id != ALL_BROKERS && image_broker(image, wish->broker_id) == NULL) {
        error_set(&planning->err, "%.*s is not registered", BYTES_ARG(subject));
        return KAFKA_BROKER_ID_NOT_REGISTERED;
    }
    const struct setting_array old = image_broker_overrides(image, wish->broker_id);
    struct broker_overrides next = {wish->broker_id, old};
    if (!alter_broker(&next, wish->changes, &batch->arena, &planning->err)) {
        return KAFKA_INVALID_REQUEST;
    }
    if (!planning->validate_only && !overrides_equal(next.settings, old)) {
        batch_put_broker_overrides(batch, &next);
        announce(batch, subject, wish->changes, next.settings);
    }
    return KAFKA_NONE;
}

static struct bytes subject_of(const struct forward_alter_configs_request_resource *wish,
                               struct arena *arena)
{
    if (!bytes_is_null(wish->topic_name)) {
        return arena_format(arena, "topic %.*s", BYTES_ARG(wish->topic_name));
    }
    return wish->broker_id == ALL_BROKERS ? BYTES("all brokers")
                                          : arena_format(arena, "broker %d", wish->broker_id);
}

static bool plan(struct office *office, struct petition *petition, struct batch *batch)
{
    const struct forward_alter_configs_request *in = petition->in;
    const struct forward_alter_configs_response *out = petition->out;
    struct planning planning = {
        .office = office, .batch = batch, .validate_only = in->validate_only};
    for (size_t *at = &petition->planned_count; *at < in->resources.count; (*at)++) {
        const struct forward_alter_configs_request_resource *wish = &in->resources.items[*at];
        const struct bytes subject = subject_of(wish, &batch->arena);
        if (!batch_has_room_for(batch, subject)) {
            return false;
        }
        struct forward_alter_configs_response_result *result = &out->results.items[*at];
        result->error_code = bytes_is_null(wish->topic_name) ? plan_broker(&planning, subject, wish)
                                                             : plan_topic(&planning, subject, wish);
        if (result->error_code != KAFKA_NONE) {
            result->error_message =
                arena_copy(request_arena(petition->request), bytes_of(planning.err.message));
        }
    }
    return true;
}

static void answer(struct office *office, struct petition *petition)
{
    struct forward_alter_configs_response *out = petition->out;
    out->metadata_version = office->state.metadata_version;
}

static const struct petition_type type = {plan, answer};

enum api_outcome api_forward_alter_configs(const struct desk *desk, struct request *request,
                                           const struct forward_alter_configs_request *in,
                                           struct forward_alter_configs_response *out)
{
    forward_alter_configs_response_result_array_alloc(&out->results, request_arena(request),
                                                      in->resources.count);
    return desk_submit(desk, in->controller_epoch, PETITION(&type, request, in, out));
}
