#include "tests/sim/clients/router.h"

#include "protocol/messages/metadata.h"

enum {
    BACKOFF_MAX_MS = 100,
    INQUIRY_TIMEOUT_MS = 500,
};

void router_learn(struct router *router, int32_t partition, struct route route)
{
    if (route.leader >= 0) {
        ledger_see_leader(router->ledger, partition, route.epoch, route.leader);
    }
    if (route.epoch >= router->routes[partition].epoch) {
        router->routes[partition] = route;
    }
}

int32_t router_pick_broker(struct router *router)
{
    const int32_t count = router->site->broker_count;
    if (router->shunned == 0 || count == 1) {
        return site_pick(router->site, 1, count);
    }
    const int32_t broker = site_pick(router->site, 1, count - 1);
    return broker < router->shunned ? broker : broker + 1;
}

static void refresh_soon(struct router *router)
{
    if (!router->is_inquiring && !timer_is_running(&router->refresh)) {
        timer_start(&router->refresh, site_pick(router->site, 1, BACKOFF_MAX_MS));
    }
}

void router_doubt(struct router *router, int32_t partition)
{
    router->routes[partition].leader = -1;
    refresh_soon(router);
}

static void on_metadata(void *context, const void *response)
{
    struct router *router = context;
    const struct metadata_response *metadata = response;
    router->is_inquiring = false;
    if (metadata == NULL) {
        router->shunned = router->inquired;
    }
    if (metadata != NULL && metadata->topics.count == 1 &&
        uuid_equal(metadata->topics.items[0].topic_id, router->ledger->topic_id)) {
        EACH (partition, metadata->topics.items[0].partitions) {
            if (partition->partition_index < router->ledger->partition_count) {
                router_learn(router, partition->partition_index,
                             (struct route){partition->leader_id, partition->leader_epoch});
            }
        }
    }
    for (int32_t i = 0; i < router->ledger->partition_count; i++) {
        if (router->routes[i].leader < 0) {
            refresh_soon(router);
        }
    }
}

static void inquire(void *context)
{
    struct router *router = context;
    struct metadata_request_topic topic = {.name = string_bytes(router->ledger->name)};
    const struct metadata_request request = {.topics = {.items = &topic, .count = 1}};
    router->is_inquiring = true;
    router->inquired = router_pick_broker(router);
    channel_send(channel_renew(&router->inquiry, router->site, router->inquired),
                 (struct exchange){.api = &metadata_api,
                                   .version = metadata_api.max_version,
                                   .request = &request,
                                   .timeout_ms = INQUIRY_TIMEOUT_MS,
                                   .done = on_metadata,
                                   .context = router});
}

void router_init(struct router *router, struct site *site, struct ledger *ledger)
{
    *router = (struct router){
        .site = site,
        .ledger = ledger,
        .routes = memory_zeroed((size_t)ledger->partition_count, sizeof(struct route)),
    };
    for (int32_t i = 0; i < ledger->partition_count; i++) {
        router->routes[i] = (struct route){-1, -1};
    }
    timer_init(&router->refresh, site->loop, inquire, router);
    timer_start(&router->refresh, 0);
}

void router_deinit(struct router *router)
{
    for (size_t i = 0; i < COUNT_OF(router->channels); i++) {
        channel_close(&router->channels[i]);
    }
    channel_close(&router->inquiry);
    timer_stop(&router->refresh);
    memory_free(router->routes);
}

struct channel *router_channel(struct router *router, int32_t broker)
{
    return channel_renew(&router->channels[broker], router->site, broker);
}
