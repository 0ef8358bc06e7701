/*
 * Incremental fetch sessions (KIP-227): a consumer names its partitions once, and after that only
 * what has changed. A session is a cache, so a client that loses one starts another.
 * Loop thread only.
 */
#pragma once

#include "broker/fetch/reading.h"

struct fetch_sessions;

struct fetch_session {
    int32_t id; /* 0 if it is not kept past this fetch. */
    bool is_incremental;
    struct reading reading;
    struct string principal; /* With the host: the only client that can use or close it. */
    struct string host;

    int32_t next_epoch;
    bool uses_topic_ids;
    bool is_in_use;
    size_t weight;
    struct instant used_at;
    struct list_node by_use;
};

/* Borrows its arguments. */
struct fetch_sessions *fetch_sessions_open(struct loop *loop, const struct image *image,
                                           struct partitions *partitions,
                                           const struct settings *settings);
void fetch_sessions_close(struct fetch_sessions **sessions); /* Accepts NULL. */

/*
 * The session for a fetch with that id and epoch. Without an error, fetch_sessions_put must follow.
 */
enum kafka_error fetch_sessions_take(struct fetch_sessions *sessions, const struct asker *asker,
                                     int32_t id, int32_t epoch, bool uses_topic_ids,
                                     struct fetch_session **session);

/* Of a session in use whose client will not learn its id: it is not kept past this fetch. */
void fetch_sessions_disown(struct fetch_sessions *sessions, struct fetch_session *session);

/* Ends the session's fetch. */
void fetch_sessions_put(struct fetch_sessions *sessions, struct fetch_session **session);
