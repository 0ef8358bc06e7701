/* Sorts letters by the leaders of their partitions, again whenever one moves or refuses. */
#include "broker/cluster/services.h"
#include "broker/txn/post/carrier.h"

enum {
    /* Short, since a new leader hears of its role a moment after the others do. */
    PAUSE_FIRST_MS = 2,
    PAUSE_LAST_MS = 250,
    NO_LEADER_EPOCH = -1,
};

struct post {
    struct cluster *cluster;
    struct carrier_parts parts;
    struct map carriers; /* By broker id. */
    struct list letters;
    struct list unsorted;
    struct task sort;
    struct cluster_watcher watcher;
    struct task review;
};

static struct carrier *carrier_to(struct post *post, int32_t broker_id)
{
    const struct bytes key = bytes_at(&broker_id, sizeof broker_id);
    struct carrier *carrier = map_get(&post->carriers, key);
    if (carrier == NULL) {
        carrier = carrier_open(&post->parts, broker_id);
        map_put(&post->carriers, key, carrier);
    }
    return carrier;
}

static const struct image_topic *find_topic(const struct letter *letter)
{
    return image_topic_by_id(&letter->post->parts.view->image, letter->address.topic_id);
}

/* NULL while the image names no leader. */
static const struct partition_record *find_led_partition(const struct letter *letter)
{
    const struct image_topic *topic = find_topic(letter);
    const struct partition_record *record =
        topic != NULL ? image_partition(topic, letter->address.index) : NULL;
    return record != NULL && record->leader >= 0 ? record : NULL;
}

static bool was_topic_deleted(const struct letter *letter)
{
    return find_topic(letter) == NULL &&
           cluster_metadata_version(letter->post->cluster) >= MAX(letter->metadata_version, 0);
}

static void recall(struct letter *letter)
{
    carrier_withdraw(letter);
    list_remove(&letter->in_queue);
    timer_stop(&letter->pause);
}

static void resend(void *context)
{
    struct letter *letter = context;
    recall(letter);
    list_append(&letter->post->unsorted, &letter->in_queue);
    task_schedule(&letter->post->sort);
}

static void end(struct letter *letter, const struct txn_post_answer *answer)
{
    letter_cancel(letter);
    letter->type->ended(letter->owner, answer);
}

static void take_answer(struct letter *letter, const struct txn_post_answer *answer)
{
    if (letter->type->is_final(answer->error_code)) {
        end(letter, answer);
        return;
    }
    timer_start(&letter->pause, letter->pause_ms);
    letter->pause_ms = MIN(2 * letter->pause_ms, PAUSE_LAST_MS);
}

/* A letter that finds no leader lies until the image changes. */
static void sort(void *context)
{
    struct post *post = context;
    while (!list_is_empty(&post->unsorted)) {
        struct letter *letter = LIST_POP(&post->unsorted, struct letter, in_queue);
        const struct partition_record *record = find_led_partition(letter);
        letter->leader_epoch = record != NULL ? record->leader_epoch : NO_LEADER_EPOCH;
        if (record != NULL) {
            carrier_take(carrier_to(post, record->leader), letter);
        } else if (was_topic_deleted(letter)) {
            end(letter, &(struct txn_post_answer){.error_code = KAFKA_UNKNOWN_TOPIC_ID});
        }
    }
}

static void review(void *context)
{
    struct post *post = context;
    LIST_EACH (letter, &post->letters, struct letter, in_post) {
        const struct partition_record *record = find_led_partition(letter);
        if (record == NULL || record->leader_epoch != letter->leader_epoch) {
            letter->pause_ms = PAUSE_FIRST_MS;
            resend(letter);
        }
    }
    MAP_EACH (entry, &post->carriers) {
        carrier_review(entry->value);
    }
}

void letter_send(struct letter *letter, struct post *post)
{
    letter->post = post;
    letter->pause_ms = PAUSE_FIRST_MS;
    timer_init(&letter->pause, post->parts.loop, resend, letter);
    list_append(&post->letters, &letter->in_post);
    resend(letter);
}

void letter_cancel(struct letter *letter)
{
    recall(letter);
    list_remove(&letter->in_post);
}

struct post *post_open(struct cluster *cluster)
{
    const struct cluster_parts *parts = cluster_parts(cluster);
    struct post *post = NEW(struct post);
    post->cluster = cluster;
    post->parts =
        (struct carrier_parts){.loop = parts->loop, .view = parts->view, .answered = take_answer};
    task_init(&post->sort, parts->loop, sort, post);
    task_init(&post->review, parts->loop, review, post);
    cluster_watch(cluster, &post->watcher, &post->review);
    return post;
}

void post_close(struct post **post)
{
    struct post *closing = *post;
    *post = NULL;
    if (closing == NULL) {
        return;
    }
    ASSERT(list_is_empty(&closing->letters));
    MAP_EACH (entry, &closing->carriers) {
        struct carrier *carrier = entry->value;
        carrier_close(&carrier);
    }
    map_deinit(&closing->carriers);
    list_remove(&closing->watcher.node);
    task_cancel(&closing->sort);
    task_cancel(&closing->review);
    memory_free(closing);
}

void post_set_own_tray(struct post *post, struct tray *tray)
{
    post->parts.own_tray = tray;
}

const struct cluster *post_cluster(const struct post *post)
{
    return post->cluster;
}
