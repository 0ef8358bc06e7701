/* What questions and markers have in common: their way to a partition's leader. See post.h. */
#pragma once

#include "broker/txn/post/post.h"
#include "protocol/internal/txn_post.h"

struct letter;

struct letter_type {
    /* Adds the letter, under its ticket, to a message. That may borrow from its owner. */
    void (*pack)(const struct letter *letter, struct txn_post_request *message,
                 struct arena *arena);

    /* Whether that answer ends it. After any other, it is sent again. */
    bool (*is_final)(enum kafka_error error);

    /*
     * It has a final answer, or UNKNOWN_TOPIC_ID if its topic was deleted. May cancel any letter.
     */
    void (*ended)(void *owner, const struct txn_post_answer *answer);
};

/* Embedded in its owner, which sets the first four members. Zeroed is idle. */
struct letter {
    const struct letter_type *type;
    void *owner;
    struct txn_partition address;
    int64_t metadata_version; /* If an image as new as this lacks the topic, it was deleted. */

    struct post *post;
    struct list_node in_post;
    struct list_node in_queue; /* To be sorted, or with a carrier. */
    int32_t leader_epoch;      /* That it was last sorted by; -1 if it found no leader. */
    struct carrier *carrier;
    int64_t ticket; /* Of the sending that awaits its answer, or 0. */
    struct timer pause;
    int64_t pause_ms;
};

/* Never ends it before returning. */
void letter_send(struct letter *letter, struct post *post);

/* Safe to repeat. */
void letter_cancel(struct letter *letter);

static inline bool letter_is_under_way(const struct letter *letter)
{
    return list_is_linked(&letter->in_post);
}
