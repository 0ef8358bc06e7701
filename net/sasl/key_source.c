#include "net/sasl/key_source.h"

#include "net/named_file.h"
#include "platform/job.h"
#include "platform/web.h"

enum {
    FETCH_TIMEOUT_SECONDS = 5,
    DEMAND_INTERVAL_MS = 10000, /* Anybody can send a token, so this bounds what they can cause. */
};

struct key_source {
    struct loop *loop;
    const struct key_source_settings *settings;
    struct key_set *keys;

    struct lane *lane;
    struct timer next_load; /* Stopped while one is under way. */
    int64_t backoff_ms;     /* 0 unless the last load failed. */
    struct instant next_demand_at;
    struct list waiters;

    /* The job's, while it runs. */
    struct job job;
    struct key_set *loaded;
    struct error failure;
};

/* NULL unless the URL is file:PATH or file://PATH. */
static const char *path_of(const struct key_source *source)
{
    const struct bytes url = string_bytes(source->settings->url);
    if (!bytes_start_with(url, BYTES("file:"))) {
        return NULL;
    }
    return source->settings->url.data +
           strlen(bytes_start_with(url, BYTES("file://")) ? "file://" : "file:");
}

static void load(void *context)
{
    struct key_source *source = context;
    struct error *err = &source->failure;
    struct buffer text = {0};
    const char *path = path_of(source);
    const bool is_read =
        path != NULL ? named_file_load_up_to(source->loop, path, KEY_SET_MAX_SIZE, &text, err)
                     : web_get(source->loop, source->settings->url.data, KEY_SET_MAX_SIZE,
                               FETCH_TIMEOUT_SECONDS, &text, err);
    source->loaded = is_read ? key_set_parse(buffer_bytes(&text), err) : NULL;
    buffer_deinit(&text);
}

/* Without its query, which can hold a secret. */
static struct bytes shown_url(const struct key_source *source)
{
    struct bytes rest = string_bytes(source->settings->url);
    return bytes_split(&rest, '?');
}

static void note_failure(struct key_source *source)
{
    if (source->backoff_ms == 0) {
        diag_warn(loop_diag(source->loop), "cannot load the key set %.*s, so %s: %s",
                  BYTES_ARG(shown_url(source)),
                  source->keys != NULL ? "the last one stays in force" : "tokens are refused",
                  source->failure.message);
    }
    const struct key_source_settings *settings = source->settings;
    source->backoff_ms =
        MIN(MAX(2 * source->backoff_ms, settings->backoff_ms), settings->backoff_max_ms);
    timer_start(&source->next_load, source->backoff_ms);
}

static void install(struct key_source *source)
{
    const size_t count = key_set_count(source->loaded);
    if (source->keys == NULL || source->backoff_ms > 0 || count != key_set_count(source->keys)) {
        diag_write(loop_diag(source->loop), count > 0 ? DIAG_INFO : DIAG_WARN,
                   "loaded the key set %.*s; keys that can sign tokens: %zu",
                   BYTES_ARG(shown_url(source)), count);
    }
    key_set_release(&source->keys);
    source->keys = source->loaded;
    source->loaded = NULL;
    source->backoff_ms = 0;
    timer_start(&source->next_load, source->settings->refresh_ms);
}

static void end_load(void *context)
{
    struct key_source *source = context;
    if (source->loaded != NULL) {
        install(source);
    } else {
        note_failure(source);
    }
    while (!list_is_empty(&source->waiters)) {
        task_schedule(&LIST_POP(&source->waiters, struct key_waiter, node)->wake);
    }
}

static void begin_load(void *context)
{
    struct key_source *source = context;
    timer_stop(&source->next_load);
    lane_submit(source->lane, &source->job);
}

struct key_source *key_source_open(struct loop *loop, const struct key_source_settings *settings,
                                   struct error *err)
{
    struct key_source *source = NEW(struct key_source);
    source->loop = loop;
    source->settings = settings;
    source->lane = lane_open(loop, "key-set");
    source->job = (struct job){.work = load, .done = end_load, .context = source};
    source->next_demand_at = loop_now(loop);
    timer_init(&source->next_load, loop, begin_load, source);
    if (path_of(source) == NULL) {
        if (bytes_start_with(shown_url(source), BYTES("http:"))) {
            diag_warn(loop_diag(loop),
                      "the key set %.*s comes without TLS: whoever can alter it on its way can "
                      "log in as anybody",
                      BYTES_ARG(shown_url(source)));
        }
        begin_load(source);
        return source;
    }
    load(source);
    if (source->loaded != NULL) {
        install(source);
    } else {
        error_set(err, "cannot load the key set %s (sasl.oauthbearer.jwks.endpoint.url): %s",
                  source->settings->url.data, source->failure.message);
        key_source_close(&source);
    }
    return source;
}

void key_source_close(struct key_source **source)
{
    struct key_source *closing = *source;
    *source = NULL;
    if (closing == NULL) {
        return;
    }
    ASSERT(list_is_empty(&closing->waiters));
    lane_close(&closing->lane);
    timer_stop(&closing->next_load);
    key_set_release(&closing->loaded);
    key_set_release(&closing->keys);
    memory_free(closing);
}

struct key_set *key_source_current(struct key_source *source)
{
    return source->keys != NULL ? key_set_retain(source->keys) : NULL;
}

bool key_source_await_newer(struct key_source *source, const struct key_set *tried,
                            struct key_waiter *waiter)
{
    if (source->keys != tried) {
        task_schedule(&waiter->wake);
        return true;
    }
    if (timer_is_running(&source->next_load)) {
        const struct instant now = loop_now(source->loop);
        if (instant_before(now, source->next_demand_at)) {
            return false;
        }
        source->next_demand_at = instant_after(now, DEMAND_INTERVAL_MS);
        begin_load(source);
    }
    list_append(&source->waiters, &waiter->node);
    return true;
}
