#include "controller/api/apis.h"
#include "controller/decide/alteration.h"
#include "metadata/group_settings.h"
#include "metadata/overrides.h"

struct planning {
    struct office *office;
    struct batch *batch;
    const struct forward_alter_configs_request *in;
    size_t group_count; /* Of those that have settings, or will once the batch has committed. */

    /* The resource in hand. */
    const struct forward_alter_configs_request_resource *wish;
    struct bytes subject;
    bool needs_more_room;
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

static void put_topic(const struct planning *planning, const struct image_topic *topic,
                      const struct topic_record *next)
{
    const struct topic_record *old = &topic->record;
    batch_put_topic(planning->batch, next);
    if (next->min_isr != old->min_isr || next->durability != old->durability ||
        next->unclean_election != old->unclean_election) {
        plan_partitions(planning, topic, next);
    }
}

static struct setting_change_array changes_to(const struct planning *planning,
                                              struct setting_array overrides)
{
    const struct setting_change_array changes = planning->wish->changes;
    return planning->in->is_replacement
               ? alteration_as_replacement(changes, overrides, &planning->batch->arena)
               : changes;
}

static bool must_store(const struct planning *planning, struct setting_array old,
                       struct setting_array next)
{
    return !planning->in->validate_only && !overrides_equal(next, old);
}

static void announce(const struct planning *planning, struct setting_change_array changes,
                     struct setting_array outcome)
{
    struct batch *batch = planning->batch;
    const struct bytes text = alteration_describe(changes, outcome, &batch->arena);
    batch_say(batch, DIAG_INFO,
              arena_format(&batch->arena, "changed the settings of %.*s: %.*s",
                           BYTES_ARG(planning->subject), BYTES_ARG(text)));
}

static enum kafka_error plan_topic(struct planning *planning)
{
    struct batch *batch = planning->batch;
    const struct image *image = &batch->state->image;
    const struct image_topic *topic = image_topic_by_name(image, planning->wish->name);
    if (topic == NULL) {
        error_set(&planning->err, "%.*s does not exist", BYTES_ARG(planning->subject));
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    struct topic_record next = topic->record;
    const struct setting_change_array changes = changes_to(planning, next.settings);
    if (!alter_topic(&next, changes, planning->in->topic_defaults, &batch->arena, &planning->err)) {
        return KAFKA_INVALID_CONFIG;
    }
    topic_inherit(&next, image_broker_overrides(image, ALL_BROKERS)); /* The sender may lag. */
    if (must_store(planning, topic->record.settings, next.settings)) {
        announce(planning, changes, next.settings);
        put_topic(planning, topic, &next);
    }
    return KAFKA_NONE;
}

/*
 * Returns whether every topic has inherited already. The topics go before the defaults themselves,
 * so a request that is sent again after a failover finds the work that is left.
 */
static bool plan_heirs(const struct planning *planning, struct setting_array bequest)
{
    struct batch *batch = planning->batch;
    if (bequest.count == 0) {
        return true;
    }
    if (batch->write_count > 0) {
        return false; /* It may be changing a topic. */
    }
    MAP_EACH (entry, &batch->state->image.topics_by_id) {
        const struct image_topic *topic = entry->value;
        struct topic_record next = topic->record;
        if (topic_inherit(&next, bequest)) {
            put_topic(planning, topic, &next);
        }
        if (batch_is_full(batch)) {
            break;
        }
    }
    return batch->write_count == 0;
}

/* A broker's own settings come through that broker, so the file is its own. */
static struct setting_array broker_defaults(const struct planning *planning)
{
    struct batch *batch = planning->batch;
    const struct setting_array shared = image_broker_overrides(&batch->state->image, ALL_BROKERS);
    struct setting_array defaults = {0};
    EACH (from_file, planning->in->file_defaults) {
        const struct bytes value = overrides_find(shared, from_file->name);
        *setting_array_push(&defaults, &batch->arena) =
            (struct setting){from_file->name, bytes_is_null(value) ? from_file->value : value};
    }
    return defaults;
}

static enum kafka_error plan_broker(struct planning *planning)
{
    struct batch *batch = planning->batch;
    const struct image *image = &batch->state->image;
    const int32_t broker_id = planning->wish->broker_id;
    if (broker_id != ALL_BROKERS && image_broker(image, broker_id) == NULL) {
        error_set(&planning->err, "%.*s is not registered", BYTES_ARG(planning->subject));
        return KAFKA_BROKER_ID_NOT_REGISTERED;
    }
    const struct setting_array old = image_broker_overrides(image, broker_id);
    const struct setting_change_array changes = changes_to(planning, old);
    struct broker_overrides next = {broker_id, old};
    if (!alter_broker(&next, changes, broker_defaults(planning), &batch->arena, &planning->err)) {
        return KAFKA_INVALID_REQUEST;
    }
    if (!must_store(planning, old, next.settings)) {
        return KAFKA_NONE;
    }
    const struct setting_array bequest =
        alteration_bequest(old, next.settings, planning->in->file_defaults, &batch->arena);
    planning->needs_more_room = !plan_heirs(planning, bequest);
    if (!planning->needs_more_room) {
        batch_put_broker_overrides(batch, &next);
        announce(planning, changes, next.settings);
    }
    return KAFKA_NONE;
}

static enum kafka_error plan_group(struct planning *planning)
{
    struct batch *batch = planning->batch;
    const struct forward_alter_configs_request_resource *wish = planning->wish;
    const struct group_overrides *kept = image_group_by_name(&batch->state->image, wish->name);
    const struct group_overrides old =
        kept != NULL ? *kept
                     : (struct group_overrides){.id = wish->spare_id, .group_id = wish->name};
    const struct setting_change_array changes = changes_to(planning, old.settings);
    struct group_overrides next = old;
    if (!alter_group(&next, changes, &batch->arena, &planning->err)) {
        return KAFKA_INVALID_CONFIG;
    }
    const bool is_new = kept == NULL && next.settings.count > 0;
    if (is_new && planning->group_count >= CLUSTER_MAX_GROUPS_WITH_SETTINGS) {
        error_set(&planning->err, "at most %d groups can have settings of their own",
                  CLUSTER_MAX_GROUPS_WITH_SETTINGS);
        return KAFKA_POLICY_VIOLATION;
    }
    if (must_store(planning, old.settings, next.settings)) {
        planning->group_count += is_new;
        batch_put_group_overrides(batch, &next);
        announce(planning, changes, next.settings);
    }
    return KAFKA_NONE;
}

static struct bytes subject_of(const struct forward_alter_configs_request_resource *wish,
                               struct arena *arena)
{
    if (wish->type != RESOURCE_BROKER) {
        return arena_format(arena, "%s %.*s", wish->type == RESOURCE_TOPIC ? "topic" : "group",
                            BYTES_ARG(wish->name));
    }
    return wish->broker_id == ALL_BROKERS ? BYTES("all brokers")
                                          : arena_format(arena, "broker %d", wish->broker_id);
}

static enum kafka_error authorize(struct planning *planning, struct petition *petition)
{
    const struct forward_alter_configs_request_resource *wish = planning->wish;
    struct batch *batch = planning->batch;
    struct error *err = &planning->err;
    const struct acl_resource resource = acl_of_settings(wish->type, wish->name);
    if (!petition_may(petition, batch, ACL_ALTER_CONFIGS, resource, err)) {
        return acl_refusal(resource.type);
    }
    EACH (change, wish->changes) {
        if (wish->type == RESOURCE_BROKER &&
            !access_allows_setting(&batch->state->image.access, petition->asker, change->name,
                                   err)) {
            return KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        }
    }
    return KAFKA_NONE;
}

static enum kafka_error plan_resource(struct planning *planning)
{
    switch (planning->wish->type) {
    case RESOURCE_TOPIC:
        return plan_topic(planning);
    case RESOURCE_BROKER:
        return plan_broker(planning);
    case RESOURCE_GROUP:
        return plan_group(planning);
    default:
        error_set(&planning->err, "this controller knows no resource of type %d",
                  planning->wish->type);
        return KAFKA_INVALID_REQUEST;
    }
}

static bool plan(struct office *office, struct petition *petition, struct batch *batch)
{
    const struct forward_alter_configs_request *in = petition->in;
    const struct forward_alter_configs_response *out = petition->out;
    struct planning planning = {.office = office,
                                .batch = batch,
                                .in = in,
                                .group_count = office->state.image.groups_by_id.count};
    for (size_t *at = &petition->planned_count; *at < in->resources.count; (*at)++) {
        planning.wish = &in->resources.items[*at];
        planning.subject = subject_of(planning.wish, &batch->arena);
        if (!batch_has_room_for(batch, planning.subject)) {
            return false;
        }
        struct forward_alter_configs_response_result *result = &out->results.items[*at];
        result->error_code = authorize(&planning, petition);
        if (result->error_code == KAFKA_NONE) {
            result->error_code = plan_resource(&planning);
        }
        if (result->error_code != KAFKA_NONE) {
            result->error_message =
                arena_copy(request_arena(petition->request), bytes_of(planning.err.message));
        }

        /* The next may be a topic, which must see the new defaults. */
        const bool ends_batch = planning.wish->type == RESOURCE_BROKER && batch->write_count > 0;
        if (ends_batch) {
            *at += !planning.needs_more_room;
            return *at == in->resources.count;
        }
    }
    return true;
}

static const struct petition_type type = {.plan = plan};

enum api_outcome api_forward_alter_configs(const struct desk *desk, struct request *request,
                                           const struct forward_alter_configs_request *in,
                                           struct forward_alter_configs_response *out)
{
    forward_alter_configs_response_result_array_alloc(&out->results, request_arena(request),
                                                      in->resources.count);
    return DESK_FORWARD(desk, &type, request, in, out);
}
