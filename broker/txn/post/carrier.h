/*
 * Takes letters to one broker, and brings their answers back. Loop thread only.
 *
 * While any letter lacks its answer, one request waits there to collect whichever answers are
 * ready. When a connection is lost or falls silent, all of its letters go again on the next.
 */
#pragma once

#include "broker/txn/post/letter.h"

struct carrier;

struct carrier_parts {
    struct loop *loop;
    const struct cluster_view *view;
    struct tray *own_tray; /* Letters to this broker go straight into it. */

    /* The carrier has let go of the letter. May withdraw any other. */
    void (*answered)(struct letter *letter, const struct txn_post_answer *answer);
};

/* Borrows `parts`. It connects when it has letters. */
struct carrier *carrier_open(const struct carrier_parts *parts, int32_t broker_id);

/* It has no letters. */
void carrier_close(struct carrier **carrier);

/* Borrows `letter` until it is answered or withdrawn. */
void carrier_take(struct carrier *carrier, struct letter *letter);

/* Safe on a letter that no carrier has. */
void carrier_withdraw(struct letter *letter);

/* Call it when the image has changed: the broker may have started again, and elsewhere. */
void carrier_review(struct carrier *carrier);
