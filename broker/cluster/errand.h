/*
 * Calls to the active controller, whichever that is or becomes. Loop thread only.
 *
 * An errand waits while there is no session, and is sent again when its outcome is unknown or the
 * session moves. So its request must be safe to repeat.
 */
#pragma once

#include "net/link.h"

struct errands {
    struct loop *loop;
    struct link *link; /* NULL while there is no session. */
    int32_t controller_epoch;
    struct list running;
};

enum errand_verdict {
    ERRAND_DONE,
    ERRAND_AGAIN, /* After a short pause. */
};

struct errand_type {
    const struct api *api;

    /*
     * Gives the request, for each sending. NULL ends the errand. `scratch` lasts until it is sent.
     */
    const void *(*prepare)(void *context, int32_t controller_epoch, struct arena *scratch);

    /* Borrows `response`. Must not start or free the errand: leave that to a task. */
    enum errand_verdict (*answered)(void *context, const void *response);
};

/* Embedded in its owner, which cancels it before going away. Zeroed is idle. */
struct errand {
    struct list_node node;
    struct errands *errands;
    const struct errand_type *type;
    void *context;
    struct call call;
    struct timer pause;
    unsigned send_count;
};

/* Abandons what was sent before, and sends every errand over `link`, unless that is NULL. */
void errands_redirect(struct errands *errands, struct link *link, int32_t controller_epoch);

/* Starts over if the errand is running. */
void errand_start(struct errand *errand, struct errands *errands, const struct errand_type *type,
                  void *context);

/* Safe to repeat. */
void errand_cancel(struct errand *errand);

static inline bool errand_is_running(const struct errand *errand)
{
    return list_is_linked(&errand->node);
}

static inline bool errand_is_in_flight(const struct errand *errand)
{
    return call_is_pending(&errand->call);
}
