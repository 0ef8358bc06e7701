/* The target assignment: when a group needs a new one, and making it. */
#include <stdlib.h>

#include "broker/group/consumer/assignor.h"
#include "broker/group/consumer/consumer.h"
#include "common/crc32c.h"
#include "metadata/group_settings.h"

/* For regular expressions, in one heartbeat: some milliseconds at the worst. */
#define SEARCH_STEPS 1000000

/*
 * After a survey, the next waits a millisecond for so many members, partitions and subscribed
 * topics. Members that come in a burst then share a few targets, and those take little of the loop.
 */
#define ITEMS_PER_MS 50

/* The subscribed topics that exist. */
struct survey {
    struct map topics; /* By id: struct surveyed_topic. */
    struct arena arena;
    int64_t hash;
    size_t partition_count;
    size_t mention_count;
};

struct surveyed_topic {
    const struct image_topic *topic;
    struct int32_array cohorts; /* A subscription's place in the group's map is its cohort. */
    struct shared_topic *shared;
};

static void survey_topic(struct survey *survey, const struct image_topic *topic, int32_t cohort)
{
    const struct bytes id = uuid_bytes(&topic->record.topic_id);
    struct surveyed_topic *surveyed = map_get(&survey->topics, id);
    if (surveyed == NULL) {
        surveyed = ARENA_NEW(&survey->arena, struct surveyed_topic);
        surveyed->topic = topic;
        map_put(&survey->topics, id, surveyed);
        survey->partition_count += (size_t)topic->record.partition_count;
    }
    if (surveyed->cohorts.count == 0 || ARRAY_LAST(surveyed->cohorts) != cohort) {
        *int32_array_push(&surveyed->cohorts, &survey->arena) = cohort;
        survey->mention_count++;
    }
}

static struct survey take_survey(const struct consumer_group *group)
{
    struct survey survey = {0};
    struct image_topics topics = {0};
    int32_t cohort = 0;
    MAP_EACH (entry, &group->subscriptions) {
        struct subscription *subscription = entry->value;
        subscription->cohort = cohort++;
        topics.count = 0;
        subscription_list(subscription, group->parts.image, &topics);
        EACH (topic, topics) {
            survey_topic(&survey, *topic, subscription->cohort);
        }
    }
    ARRAY_DEINIT(topics);

    /* Partitions are only ever added, so their total tells of any growth. The mentions tell of a
     * search that has found what others subscribe to already. */
    uint32_t crc = (uint32_t)survey.mention_count;
    MAP_EACH (entry, &survey.topics) {
        crc = crc32c_extend(crc, entry->key);
    }
    survey.hash = (int64_t)(survey.partition_count << 32 | crc);
    return survey;
}

static void end_survey(struct survey *survey)
{
    map_deinit(&survey->topics);
    arena_deinit(&survey->arena);
}

/* Making a target */

struct consumers {
    ARRAY_OF(struct consumer *);
};

/* Static members go first, by instance id, so that their ranges outlast their member ids. */
static struct consumers number_consumers(const struct consumer_group *group)
{
    struct consumers consumers = {0};
    MAP_EACH (entry, &group->roster.instances) {
        ARRAY_PUSH(consumers, consumer_of(entry->value));
    }
    MAP_EACH (entry, &group->roster.members) {
        const struct member *member = entry->value;
        if (member->instance_id.data == NULL) {
            ARRAY_PUSH(consumers, member->consumer);
        }
    }
    return consumers;
}

static void keep_holding(const struct survey *survey, const struct holding *holding, int32_t cohort,
                         int32_t member)
{
    const struct surveyed_topic *surveyed =
        map_get(&survey->topics, uuid_bytes(&holding->topic_id));
    if (surveyed != NULL && image_partition(surveyed->topic, holding->partition) != NULL &&
        bsearch(&cohort, surveyed->cohorts.items, surveyed->cohorts.count, sizeof cohort,
                compare_indexes) != NULL) {
        surveyed->shared->owners.items[holding->partition] = member;
    }
}

static struct share_out pose(const struct consumer_group *group, struct survey *survey,
                             const struct consumers *consumers)
{
    struct arena *arena = &survey->arena;
    struct share_out share_out = {
        .topics = arena_alloc(arena, survey->topics.count, sizeof *share_out.topics),
        .cohorts = arena_alloc(arena, group->subscriptions.count, sizeof *share_out.cohorts),
        .cohort_count = group->subscriptions.count,
        .member_count = consumers->count,
        .arena = arena,
    };
    MAP_EACH (entry, &survey->topics) {
        struct surveyed_topic *surveyed = entry->value;
        surveyed->shared = &share_out.topics[share_out.topic_count++];
        surveyed->shared->cohorts = surveyed->cohorts;
        int32_array_alloc(&surveyed->shared->owners, arena,
                          (size_t)surveyed->topic->record.partition_count);
        EACH (owner, surveyed->shared->owners) {
            *owner = NOBODY;
        }
    }
    for (size_t i = 0; i < consumers->count; i++) {
        const struct consumer *consumer = consumers->items[i];
        const int32_t cohort = consumer->subscription->cohort;
        *int32_array_push(&share_out.cohorts[cohort], arena) = (int32_t)i;
        EACH (holding, consumer->target) {
            keep_holding(survey, holding, cohort, (int32_t)i);
        }
    }
    return share_out;
}

static void hand_out(struct consumer_group *group, struct survey *survey,
                     const struct consumers *consumers)
{
    struct holdings *targets = arena_alloc(&survey->arena, consumers->count, sizeof *targets);
    MAP_EACH (entry, &survey->topics) {
        const struct surveyed_topic *surveyed = entry->value;
        struct holding holding = {.topic_id = surveyed->topic->record.topic_id};
        EACH (owner, surveyed->shared->owners) {
            ARRAY_PUSH(targets[*owner], holding);
            holding.partition++;
        }
    }
    for (size_t i = 0; i < consumers->count; i++) {
        struct consumer *consumer = consumers->items[i];
        if (!holdings_equal(&consumer->target, &targets[i])) {
            consumer_note_change(group, consumer, RECORD_TARGET);
        }
        ARRAY_DEINIT(consumer->target);
        consumer->target = targets[i];
    }
}

static void make_target(struct consumer_group *group, struct survey *survey, struct instant now)
{
    struct consumers consumers = number_consumers(group);
    const struct share_out share_out = pose(group, survey, &consumers);
    if (consumer_group_assignor(group) == ASSIGNOR_RANGE) {
        assign_ranges(&share_out);
    } else {
        assign_uniformly(&share_out);
    }
    hand_out(group, survey, &consumers);

    group->target_epoch = group->epoch;
    group->has_new_target_epoch = true;
    group->has_new_epoch |= group->topics_hash != survey->hash;
    group->topics_hash = survey->hash;
    group->reconciled_count = 0;
    group->last_change = now;

    const struct consumer_group_parts *parts = &group->parts;
    group->next_target = instant_after(
        now,
        group_effective_settings(parts->image, parts->id, parts->settings).assignment_interval_ms);
    ARRAY_DEINIT(consumers);
}

/* Deciding when */

void target_outdate(struct consumer_group *group, const char *reason, struct instant now)
{
    group->epoch = group->epoch < INT32_MAX ? group->epoch + 1 : 1;
    group->has_new_epoch = true;
    group->rebalance_reason = reason;
    group->last_change = now;
}

enum search_outcome {
    SEARCH_DONE,
    SEARCH_DEFERRED, /* Some were left out, and the rest are done. */
    SEARCH_UNDER_WAY,
};

static enum search_outcome search_topics(struct consumer_group *group)
{
    enum search_outcome outcome = SEARCH_DONE;
    int64_t steps = SEARCH_STEPS;
    MAP_EACH (entry, &group->subscriptions) {
        struct subscription *subscription = entry->value;
        if (subscription->is_search_deferred) {
            subscription->is_search_deferred = false;
            outcome = SEARCH_DEFERRED;
        } else if (!subscription_search(subscription, group->parts.image, group->topics_version,
                                        &steps)) {
            return SEARCH_UNDER_WAY;
        }
    }
    return outcome;
}

/* The count tells of a target that a failover left only partly stored. */
static bool target_fits(const struct consumer_group *group, const struct survey *survey)
{
    size_t count = 0;
    MAP_EACH (entry, &group->roster.members) {
        count += consumer_of(entry->value)->target.count;
    }
    return count == survey->partition_count && group->topics_hash == survey->hash;
}

void target_refresh(struct consumer_group *group, struct instant now)
{
    /* A look that is under way ends first, so that a stream of new topics cannot starve it. */
    const int64_t version = subscription_image_version(group->parts.image);
    if (group->is_surveyed && group->topics_version != version) {
        group->topics_version = version;
        group->is_surveyed = false;
    }
    if ((group->is_surveyed && group->epoch == group->target_epoch) ||
        instant_before(now, group->next_target) || consumer_group_wants_downgrade(group)) {
        return;
    }
    const enum search_outcome outcome = search_topics(group);
    group->is_surveyed = outcome == SEARCH_DONE;
    if (outcome == SEARCH_UNDER_WAY) {
        group->last_change = now; /* Heartbeats drive the search, so they should come soon. */
        return;
    }
    struct survey survey = take_survey(group);
    group->mention_count = survey.mention_count;
    if (group->epoch == group->target_epoch && !target_fits(group, &survey)) {
        target_outdate(group, "its topics changed", now);
    }
    if (group->epoch != group->target_epoch) {
        make_target(group, &survey, now);
    }
    const size_t items =
        group->roster.members.count + survey.partition_count + survey.mention_count;
    const struct instant rested = instant_after(now, (int64_t)(items / ITEMS_PER_MS));
    group->next_target.us = MAX(group->next_target.us, rested.us);
    end_survey(&survey);
}
