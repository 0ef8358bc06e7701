/*
 * The topics that a member asks for: by name, by a regular expression, or both. Members that ask
 * for the same share one subscription, so that a group of alike members is handled as one.
 */
#pragma once

#include "common/error.h"
#include "metadata/image.h"

/* In one group. Each can match every topic, however few bytes it has. */
#define MAX_REGEX_SUBSCRIPTIONS 32

/* The members of a subscription with a regular expression that are one principal at one host. */
struct viewer {
    struct subscription *subscription;
    struct asker asker; /* It points into `key`. */
    size_t member_count;
    struct string key; /* In the subscription's map. */
};

struct subscription {
    struct string_array names; /* In order, and none twice. */
    size_t names_size;         /* Their bytes. */
    struct bytes regex;        /* Empty if there is none. */
    size_t member_count;
    int32_t cohort; /* Its number while a target is made. */

    /*
     * The names that `regex` matched and that all viewers may describe, in a search that began at
     * this subscription_image_version.
     */
    struct map viewers;
    struct map matches;
    int64_t searched_version; /* -1 until the first search has ended. */
    bool is_search_deferred;  /* The next target is made from `names` alone. */
    struct search *search;    /* The one under way. */

    struct string key; /* In its group's map. `names` and `regex` point into it. */
};

struct image_topics {
    ARRAY_OF(const struct image_topic *);
};

bool subscription_check_regex(struct bytes regex, struct error *err);

bool subscription_has_room(const struct map *shared, struct string_array names, struct bytes regex);

/* Finds it in `shared`, or adds it. An invalid `regex` matches nothing. */
struct subscription *subscription_retain(struct map *shared, struct string_array names,
                                         struct bytes regex);
void subscription_release(struct map *shared, struct subscription **subscription);

/* Finds or adds it. One that ACLs bind voids the matches, both when it comes and when it goes. */
struct viewer *subscription_retain_viewer(struct subscription *subscription,
                                          const struct asker *asker, const struct image *image);

/* Before its subscription is released. Accepts NULL. */
void subscription_release_viewer(struct viewer **viewer, const struct image *image);

/* Rises whenever a search could find something else. */
static inline int64_t subscription_image_version(const struct image *image)
{
    return image->topics_version + image->access_version;
}

/*
 * Whether `matches` are those of `version` of the image, or of a later one. If not, it
 * goes on searching until it has used up `*steps`.
 */
bool subscription_search(struct subscription *subscription, const struct image *image,
                         int64_t version, int64_t *steps);

/* Adds its topics that are in the image. One that it both names and matches is added twice. */
void subscription_list(const struct subscription *subscription, const struct image *image,
                       struct image_topics *topics);
