/*
 * Whether a broker that has lost the controllers is the one cut off. Loop thread only.
 *
 * If the controllers are down, every broker's image is as good as any, and all go on serving. If
 * only this broker has lost them, its image is going stale. To tell which, it asks the others once
 * a second for as long as the loss lasts.
 */
#pragma once

#include "broker/cluster/view.h"
#include "common/array.h"
#include "net/link.h"

enum isolation_verdict {
    ISOLATION_NONE,
    ISOLATION_FROM_CONTROLLERS, /* Another broker has a controller. */
    ISOLATION_FROM_ALL,         /* No other broker answers, and not all are known to be dead. */
};

struct isolation {
    struct loop *loop;
    const struct cluster_view *view;
    enum isolation_verdict verdict; /* Of the last round. */
    struct timer round;
    struct {
        ARRAY_OF(struct peer_probe);
    } probes;
};

/* Borrows its arguments. `isolation` must not move. */
void isolation_init(struct isolation *isolation, struct loop *loop,
                    const struct cluster_view *view);

void isolation_begin_probing(struct isolation *isolation);

/* Resets the verdict, and frees all that it holds. Safe to repeat. */
void isolation_end_probing(struct isolation *isolation);
