/* A group as a whole, and who may use its offsets. */
#include "broker/group/consumer/consumer.h"

/* As in Kafka. A member's first epoch is then never the one that stands for joining. */
#define FIRST_EPOCH 1

struct consumer_group *consumer_group_open(const struct consumer_group_parts *parts)
{
    struct consumer_group *group = NEW(struct consumer_group);
    *group = (struct consumer_group){
        .parts = *parts,
        .epoch = FIRST_EPOCH,
        .target_epoch = FIRST_EPOCH,
        .topics_version = subscription_image_version(parts->image),
        .next_target = {INT64_MIN},
        .has_new_epoch = true,
        .has_new_target_epoch = true,
    };
    return group;
}

void consumer_group_close(struct consumer_group **group)
{
    if (*group == NULL) {
        return;
    }
    MAP_EACH (entry, &(*group)->roster.members) {
        consumer_detach(*group, consumer_of(entry->value));
    }
    roster_clear(&(*group)->roster);
    memory_free(*group);
    *group = NULL;
}

const char *consumer_group_state_name(const struct consumer_group *group)
{
    if (group->roster.members.count == 0) {
        return "Empty";
    }
    if (group->epoch != group->target_epoch) {
        return "Assigning";
    }
    return consumer_group_is_stable(group) ? "Stable" : "Reconciling";
}

bool consumer_group_wants_downgrade(const struct consumer_group *group)
{
    const struct settings *settings = group->parts.settings;
    const size_t count = group->roster.members.count;
    return count > 0 && group->roster.voter_count == count &&
           count <= (size_t)settings->group_max_size &&
           (settings->group_migration_policy == MIGRATION_BIDIRECTIONAL ||
            settings->group_migration_policy == MIGRATION_DOWNGRADE);
}

/* Assignors */

struct bytes assignor_name(enum assignor assignor)
{
    static const char *const names[] = {[ASSIGNOR_UNIFORM] = "uniform", [ASSIGNOR_RANGE] = "range"};
    return bytes_of(names[assignor]);
}

enum assignor assignor_named(const struct settings *settings, struct bytes name)
{
    if (bytes_equal(name, assignor_name(ASSIGNOR_UNIFORM)) &&
        settings->group_assignors != OFFER_RANGE) {
        return ASSIGNOR_UNIFORM;
    }
    if (bytes_equal(name, assignor_name(ASSIGNOR_RANGE)) &&
        settings->group_assignors != OFFER_UNIFORM) {
        return ASSIGNOR_RANGE;
    }
    return ASSIGNOR_NONE;
}

enum assignor consumer_group_assignor(const struct consumer_group *group)
{
    const size_t for_range = group->votes[ASSIGNOR_RANGE];
    const size_t for_uniform = group->votes[ASSIGNOR_UNIFORM];
    const enum assignor_offer offer = group->parts.settings->group_assignors;
    const bool prefers_range = for_range != for_uniform
                                   ? for_range > for_uniform
                                   : offer == OFFER_RANGE || offer == OFFER_RANGE_THEN_UNIFORM;
    return prefers_range ? ASSIGNOR_RANGE : ASSIGNOR_UNIFORM;
}

/* Offsets */

static enum kafka_error wrong_epoch(const struct consumer *consumer)
{
    return consumer_is_classic(consumer) ? KAFKA_ILLEGAL_GENERATION : KAFKA_STALE_MEMBER_EPOCH;
}

static bool has_held_since(const struct consumer *consumer, const struct offset_entry *entry,
                           int32_t epoch)
{
    const struct holding wanted = {.topic_id = entry->value.topic_id,
                                   .partition = entry->key.partition};
    const struct holding *held = holdings_find(&consumer->assigned, &wanted);
    held = held != NULL ? held : holdings_find(&consumer->revoking, &wanted);
    return held != NULL && held->epoch <= epoch;
}

enum kafka_error consumer_group_permit_commit(const struct consumer_group *group,
                                              const struct member_claim *claim,
                                              const struct offset_entry *entries, size_t count)
{
    if ((claim->generation < 0 && group->roster.members.count == 0) || claim_is_exempt(claim)) {
        return KAFKA_NONE;
    }
    const struct consumer *consumer =
        consumer_of(map_get(&group->roster.members, claim->member_id));
    if (consumer == NULL) {
        return KAFKA_UNKNOWN_MEMBER_ID;
    }
    if (!consumer_is_classic(consumer) && !claim->knows_member_epochs) {
        return KAFKA_UNSUPPORTED_VERSION;
    }
    if (claim->generation > consumer->epoch) {
        return wrong_epoch(consumer);
    }
    for (size_t i = 0; i < count && claim->generation < consumer->epoch; i++) {
        if (!has_held_since(consumer, &entries[i], claim->generation)) {
            return wrong_epoch(consumer);
        }
    }
    return KAFKA_NONE;
}

enum kafka_error consumer_group_permit_fetch(const struct consumer_group *group,
                                             const struct member_claim *claim)
{
    if (bytes_is_null(claim->member_id) && claim->generation < 0) {
        return KAFKA_NONE;
    }
    const struct consumer *consumer =
        consumer_of(map_get(&group->roster.members, claim->member_id));
    if (consumer == NULL) {
        return KAFKA_UNKNOWN_MEMBER_ID;
    }
    return claim->generation == consumer->epoch ? KAFKA_NONE : wrong_epoch(consumer);
}
