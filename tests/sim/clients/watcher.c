#include "tests/sim/clients/watcher.h"

#include "protocol/messages/list_offsets.h"
#include "tests/sim/checks/txn_ledger.h"
#include "tests/sim/clients/router.h"

enum {
    ASK_LATEST = -1,
    PAUSE_MAX_MS = 60,
    TIMEOUT_MS = 300,
};

struct watcher {
    struct router router;
    struct timer next;

    /* The question in flight. */
    int32_t partition;
    struct route route;
    int64_t floor;
    enum isolation isolation;
};

static void rest(struct watcher *watcher)
{
    timer_start(&watcher->next, site_pick(watcher->router.site, 1, PAUSE_MAX_MS));
}

static void see_latest(struct watcher *watcher, int64_t offset)
{
    struct ledger *ledger = watcher->router.ledger;
    if (watcher->isolation == ISOLATION_COMMITTED) {
        txn_ledger_see_stable(ledger->subject, watcher->partition,
                              (struct stable_sight){0, offset, INT64_MAX});
    } else {
        ledger_see_watermark(ledger, watcher->partition, watcher->route.epoch, offset,
                             watcher->floor);
    }
}

static void on_offsets(void *context, const void *response)
{
    struct watcher *watcher = context;
    struct router *router = &watcher->router;
    const struct list_offsets_response *out = response;
    const struct list_offsets_response_partition *answer =
        out != NULL ? &out->topics.items[0].partitions.items[0] : NULL;
    if (answer != NULL && answer->error_code == KAFKA_NONE) {
        ledger_see_leader(router->ledger, watcher->partition, watcher->route.epoch,
                          watcher->route.leader);
        see_latest(watcher, answer->offset);
    } else if (answer != NULL && answer->error_code == KAFKA_OFFSET_NOT_AVAILABLE) {
        router->site->counts.offsets_not_available++;
    } else {
        router_doubt(router, watcher->partition);
    }
    rest(watcher);
}

static void ask(void *context)
{
    struct watcher *watcher = context;
    struct router *router = &watcher->router;
    watcher->partition = site_pick(router->site, 0, router->ledger->partition_count - 1);
    watcher->route = router->routes[watcher->partition];
    if (watcher->route.leader < 0) {
        rest(watcher);
        return;
    }
    /* A deposed leader may not know it yet, so only its own and earlier epochs bind it. */
    watcher->floor = ledger_watermark(router->ledger, watcher->partition, 0, watcher->route.epoch);

    /* The answer does not say where the log starts, and retention can overtake a transaction. */
    const bool is_judged = router->ledger->subject != NULL && !router->ledger->has_retention;
    watcher->isolation =
        is_judged && site_chance(router->site, 25) ? ISOLATION_COMMITTED : ISOLATION_UNCOMMITTED;

    struct list_offsets_request_partition question = {.partition_index = watcher->partition,
                                                      .current_leader_epoch = watcher->route.epoch,
                                                      .timestamp = ASK_LATEST};
    struct list_offsets_request_topic topic = {.name = string_bytes(router->ledger->name),
                                               .partitions = {.items = &question, .count = 1}};
    const struct list_offsets_request request = {.replica_id = -1,
                                                 .isolation_level = (int8_t)watcher->isolation,
                                                 .topics = {.items = &topic, .count = 1}};
    channel_send(router_channel(router, watcher->route.leader),
                 (struct exchange){.api = &list_offsets_api,
                                   .version = list_offsets_api.max_version,
                                   .request = &request,
                                   .timeout_ms = TIMEOUT_MS,
                                   .done = on_offsets,
                                   .context = watcher});
}

struct watcher *watcher_open(struct site *site, struct ledger *ledger)
{
    struct watcher *watcher = NEW(struct watcher);
    router_init(&watcher->router, site, ledger);
    timer_init(&watcher->next, site->loop, ask, watcher);
    rest(watcher);
    return watcher;
}

void watcher_close(struct watcher **watcher)
{
    struct watcher *closing = *watcher;
    *watcher = NULL;
    router_deinit(&closing->router);
    timer_stop(&closing->next);
    memory_free(closing);
}
