#include "broker/fetch/fetch_sessions.h"

enum {
    EPOCH_OPEN = 0,   /* A full fetch that asks for a session. */
    EPOCH_CLOSE = -1, /* A full fetch that wants none. */

    IDLE_MS = 120000, /* A session unused for this long gives way to a new one. */
};

struct fetch_sessions {
    struct loop *loop;
    const struct image *image;
    struct partitions *partitions;
    size_t slots;
    size_t weight_max; /* The memory that all sessions may keep between fetches. */

    struct map by_id;
    struct list by_use; /* The one that has been unused for longest is first. */
    size_t weight;
};

#define ID_KEY(id) bytes_at(&(id), sizeof(int32_t))

struct fetch_sessions *fetch_sessions_open(struct loop *loop, const struct image *image,
                                           struct partitions *partitions,
                                           const struct settings *settings)
{
    struct fetch_sessions *sessions = NEW(struct fetch_sessions);
    *sessions = (struct fetch_sessions){
        .loop = loop,
        .image = image,
        .partitions = partitions,
        .slots = (size_t)settings->fetch_session_slots,
        .weight_max = settings->budget.fetch_sessions_bytes,
    };
    return sessions;
}

/* One that is in use lasts until its fetch ends. */
static void evict(struct fetch_sessions *sessions, struct fetch_session *session)
{
    if (session->id != 0) {
        map_remove(&sessions->by_id, ID_KEY(session->id));
        list_remove(&session->by_use);
        sessions->weight -= session->weight;
        session->id = 0;
    }
    if (!session->is_in_use) {
        reading_deinit(&session->reading);
        string_deinit(&session->principal);
        string_deinit(&session->host);
        memory_free(session);
    }
}

void fetch_sessions_close(struct fetch_sessions **sessions)
{
    struct fetch_sessions *closing = *sessions;
    *sessions = NULL;
    if (closing == NULL) {
        return;
    }
    MAP_EACH (entry, &closing->by_id) {
        evict(closing, entry->value);
    }
    memory_free(closing);
}

static bool make_room(struct fetch_sessions *sessions)
{
    LIST_EACH (session, &sessions->by_use, struct fetch_session, by_use) {
        if (instant_ms_between(session->used_at, loop_now(sessions->loop)) < IDLE_MS) {
            break;
        }
        if (sessions->by_id.count >= sessions->slots ||
            sessions->weight > sessions->weight_max / 2) {
            evict(sessions, session);
        }
    }
    return sessions->by_id.count < sessions->slots;
}

static struct fetch_session *open_session(struct fetch_sessions *sessions,
                                          const struct asker *asker, bool is_wanted)
{
    struct fetch_session *session = NEW(struct fetch_session);
    reading_init(&session->reading, sessions->loop, sessions->image, sessions->partitions);
    if (is_wanted && make_room(sessions)) {
        do {
            session->id = 1 + (int32_t)loop_random_below(sessions->loop, INT32_MAX);
        } while (map_get(&sessions->by_id, ID_KEY(session->id)) != NULL);
        map_put(&sessions->by_id, ID_KEY(session->id), session);
        session->principal = string_copy(asker->principal);
        session->host = string_copy(asker->host);
    }
    return session;
}

static struct fetch_session *find_own(const struct fetch_sessions *sessions,
                                      const struct asker *asker, int32_t id)
{
    struct fetch_session *found = map_get(&sessions->by_id, ID_KEY(id));
    return found != NULL && bytes_equal(string_bytes(found->principal), asker->principal) &&
                   bytes_equal(string_bytes(found->host), asker->host)
               ? found
               : NULL;
}

enum kafka_error fetch_sessions_take(struct fetch_sessions *sessions, const struct asker *asker,
                                     int32_t id, int32_t epoch, bool uses_topic_ids,
                                     struct fetch_session **session)
{
    struct fetch_session *found = find_own(sessions, asker, id);
    const bool is_full = epoch == EPOCH_OPEN || epoch == EPOCH_CLOSE;
    if (is_full) {
        if (found != NULL) {
            evict(sessions, found);
        }
        found = open_session(sessions, asker, epoch == EPOCH_OPEN);
    } else if (found == NULL) {
        return KAFKA_FETCH_SESSION_ID_NOT_FOUND;
    } else if (found->is_in_use || epoch != found->next_epoch) {
        return KAFKA_INVALID_FETCH_SESSION_EPOCH;
    } else if (found->uses_topic_ids != uses_topic_ids) {
        return KAFKA_FETCH_SESSION_TOPIC_ID_ERROR;
    }
    found->uses_topic_ids = uses_topic_ids;
    found->is_incremental = !is_full;
    found->is_in_use = true;
    found->next_epoch = epoch == INT32_MAX ? 1 : epoch + 1;
    list_remove(&found->by_use);
    *session = found;
    return KAFKA_NONE;
}

void fetch_sessions_disown(struct fetch_sessions *sessions, struct fetch_session *session)
{
    ASSERT(session->is_in_use);
    evict(sessions, session);
}

void fetch_sessions_put(struct fetch_sessions *sessions, struct fetch_session **session)
{
    struct fetch_session *ended = *session;
    *session = NULL;
    reading_end(&ended->reading);
    ended->is_in_use = false;
    if (ended->id != 0) {
        sessions->weight += ended->reading.weight - ended->weight;
        ended->weight = ended->reading.weight;
        ended->used_at = loop_now(sessions->loop);
        list_append(&sessions->by_use, &ended->by_use);
    }
    if (ended->id == 0 || sessions->weight > sessions->weight_max) {
        evict(sessions, ended);
    }
}
