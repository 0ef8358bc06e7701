#include "broker/group/consumer/subscription.h"

#include "broker/pattern.h"
#include "common/buffer.h"
#include "common/cursor.h"

#define COMPILING_STEPS_PER_BYTE 50
#define STEPS_PER_DECISION 20

/* A pass over all topics' names, which can take many calls. */
struct search {
    struct pattern *pattern;
    int64_t version;
    struct string next_name;
    struct map matches;
};

bool subscription_check_regex(struct bytes regex, struct error *err)
{
    struct pattern *compiled = pattern_open(regex, err);
    const bool is_valid = compiled != NULL;
    pattern_close(&compiled);
    return is_valid;
}

static void put_text(struct buffer *key, struct bytes text)
{
    buffer_put_int32(key, (int32_t)text.size);
    buffer_put(key, text);
}

static struct bytes take_text(struct cursor *key)
{
    return cursor_take(key, (size_t)cursor_int32(key));
}

static struct subscription *open_subscription(struct bytes key)
{
    struct subscription *subscription = NEW(struct subscription);
    subscription->key = string_copy(key);
    subscription->searched_version = -1;
    struct cursor cursor = cursor_over(string_bytes(subscription->key));
    subscription->regex = take_text(&cursor);
    while (cursor.rest.size > 0) {
        ARRAY_PUSH(subscription->names, take_text(&cursor));
        subscription->names_size += ARRAY_LAST(subscription->names).size;
    }
    return subscription;
}

/* Those with a regular expression sort last. */
static struct buffer make_key(struct string_array names, struct bytes regex)
{
    struct map sorted = {0};
    EACH (name, names) {
        map_put(&sorted, *name, name);
    }
    struct buffer key = {0};
    put_text(&key, regex);
    MAP_EACH (entry, &sorted) {
        put_text(&key, entry->key);
    }
    map_deinit(&sorted);
    return key;
}

bool subscription_has_room(const struct map *shared, struct string_array names, struct bytes regex)
{
    size_t count = 0;
    for (const struct map_entry *entry = map_seek(shared, BYTES("\0\0\0\1")); entry != NULL;
         entry = entry->next) {
        count++;
    }
    if (regex.size == 0 || count < MAX_REGEX_SUBSCRIPTIONS) {
        return true;
    }
    struct buffer key = make_key(names, regex);
    const bool exists = map_get(shared, buffer_bytes(&key)) != NULL;
    buffer_deinit(&key);
    return exists;
}

struct subscription *subscription_retain(struct map *shared, struct string_array names,
                                         struct bytes regex)
{
    struct buffer key = make_key(names, regex);
    struct subscription *subscription = map_get(shared, buffer_bytes(&key));
    if (subscription == NULL) {
        subscription = open_subscription(buffer_bytes(&key));
        map_put(shared, buffer_bytes(&key), subscription);
    }
    buffer_deinit(&key);
    subscription->member_count++;
    return subscription;
}

static void close_search(struct search **search)
{
    if (*search != NULL) {
        pattern_close(&(*search)->pattern);
        string_deinit(&(*search)->next_name);
        map_deinit(&(*search)->matches);
        memory_free(*search);
        *search = NULL;
    }
}

void subscription_release(struct map *shared, struct subscription **subscription)
{
    struct subscription *released = *subscription;
    *subscription = NULL;
    if (released == NULL || --released->member_count > 0) {
        return;
    }
    map_remove(shared, string_bytes(released->key));
    close_search(&released->search);
    map_deinit(&released->matches);
    ARRAY_DEINIT(released->names);
    string_deinit(&released->key);
    memory_free(released);
}

static void note_viewer_change(const struct viewer *viewer, const struct image *image)
{
    if (!access_is_unbounded(&image->access, &viewer->asker)) {
        close_search(&viewer->subscription->search);
        map_deinit(&viewer->subscription->matches);
        viewer->subscription->searched_version = -1;
    }
}

struct viewer *subscription_retain_viewer(struct subscription *subscription,
                                          const struct asker *asker, const struct image *image)
{
    struct buffer key = {0};
    put_text(&key, asker->principal);
    put_text(&key, asker->host);
    buffer_put_int8(&key, (int8_t)asker->is_enforced_by_file);
    buffer_put_int8(&key, (int8_t)asker->is_super_by_file);
    struct viewer *viewer = map_get(&subscription->viewers, buffer_bytes(&key));
    if (viewer == NULL) {
        viewer = NEW(struct viewer);
        *viewer = (struct viewer){
            .subscription = subscription, .asker = *asker, .key = string_copy(buffer_bytes(&key))};
        struct cursor cursor = cursor_over(string_bytes(viewer->key));
        viewer->asker.principal = take_text(&cursor);
        viewer->asker.host = take_text(&cursor);
        map_put(&subscription->viewers, buffer_bytes(&key), viewer);
        note_viewer_change(viewer, image);
    }
    buffer_deinit(&key);
    viewer->member_count++;
    return viewer;
}

void subscription_release_viewer(struct viewer **viewer, const struct image *image)
{
    struct viewer *released = *viewer;
    *viewer = NULL;
    if (released == NULL || --released->member_count > 0) {
        return;
    }
    note_viewer_change(released, image);
    map_remove(&released->subscription->viewers, string_bytes(released->key));
    string_deinit(&released->key);
    memory_free(released);
}

/* Any member can be assigned any match. */
static bool is_visible_to_all(const struct map *viewers, const struct image *image,
                              struct bytes name, int64_t *steps)
{
    MAP_EACH (entry, viewers) {
        const struct asker *asker = &((const struct viewer *)entry->value)->asker;
        *steps -= access_is_enforced(&image->access, asker) ? STEPS_PER_DECISION : 1;
        if (!access_allows(&image->access, asker, ACL_DESCRIBE, acl_topic(name))) {
            return false;
        }
    }
    return true;
}

static struct search *open_search(struct bytes source, int64_t version, int64_t *steps)
{
    struct search *search = NEW(struct search);
    struct error ignored;
    search->pattern = pattern_open(source, &ignored);
    search->version = version;
    *steps -= COMPILING_STEPS_PER_BYTE * (int64_t)source.size;
    return search;
}

/* True at the end of the topics. */
static bool continue_search(struct search *search, const struct map *viewers,
                            const struct image *image, int64_t *steps)
{
    if (search->pattern == NULL) {
        return true;
    }
    const struct map_entry *entry =
        map_seek(&image->topics_by_name, string_bytes(search->next_name));
    for (; entry != NULL && *steps > 0; entry = entry->next) {
        if (is_visible_to_all(viewers, image, entry->key, steps) &&
            pattern_matches(search->pattern, entry->key, steps)) {
            map_put(&search->matches, entry->key, search);
        }
    }
    if (entry != NULL) {
        string_set(&search->next_name, entry->key);
    }
    return entry == NULL;
}

bool subscription_search(struct subscription *subscription, const struct image *image,
                         int64_t version, int64_t *steps)
{
    while (subscription->regex.size > 0 && subscription->searched_version < version) {
        if (*steps <= 0) {
            return false;
        }
        if (subscription->search == NULL) {
            subscription->search =
                open_search(subscription->regex, subscription_image_version(image), steps);
        }
        struct search *search = subscription->search;
        if (continue_search(search, &subscription->viewers, image, steps)) {
            map_deinit(&subscription->matches);
            subscription->matches = search->matches;
            subscription->searched_version = search->version;
            search->matches = (struct map){0};
            close_search(&subscription->search);
        }
    }
    return true;
}

static void list_topic(const struct image *image, struct bytes name, struct image_topics *topics)
{
    const struct image_topic *topic = image_topic_by_name(image, name);
    if (topic != NULL) {
        ARRAY_PUSH(*topics, topic);
    }
}

void subscription_list(const struct subscription *subscription, const struct image *image,
                       struct image_topics *topics)
{
    EACH (name, subscription->names) {
        list_topic(image, *name, topics);
    }
    MAP_EACH (entry, &subscription->matches) {
        list_topic(image, entry->key, topics);
    }
}
