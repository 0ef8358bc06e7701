#include "broker/replication/fetchers.h"

#include "broker/partition/partition_key.h"

/* An unused fetcher stays this long, so that its last departures reach the leader. */
enum {
    LINGER_MS = 100
};

struct fetchers {
    struct fetcher_parts parts;
    struct role_observer observer;
    struct map by_leader; /* And data folder. */
    struct map pulls;     /* By partition. */
    struct list sharers;

    struct timer close_unused;
};

static struct fetcher *fetcher_for(struct fetchers *fetchers, const struct partition *partition)
{
    struct log_store *store = log_store_of(partition_log(partition));
    const int32_t leader_id = partition_record(partition)->leader;
    struct string name = string_format("%d %s", leader_id, log_store_path(store));
    const struct bytes key = string_bytes(name);
    struct fetcher *fetcher = map_get(&fetchers->by_leader, key);
    if (fetcher == NULL) {
        fetcher = fetcher_open(&fetchers->parts, &fetchers->sharers, leader_id, store);
        map_put(&fetchers->by_leader, key, fetcher);
    }
    string_deinit(&name);
    return fetcher;
}

static void on_role_changed(void *context, struct partition *partition)
{
    struct fetchers *fetchers = context;
    struct pull *pull = map_remove(&fetchers->pulls, PARTITION_KEY(partition_id(partition)));
    if (pull != NULL) {
        pull_close(&pull);
        timer_start(&fetchers->close_unused, LINGER_MS);
    }
    if (partition_is_follower(partition)) {
        pull = pull_open(fetcher_for(fetchers, partition), partition);
        map_put(&fetchers->pulls, PARTITION_KEY(partition_id(partition)), pull);
    }
}

static void close_unused(void *context)
{
    struct fetchers *fetchers = context;
    MAP_EACH (entry, &fetchers->by_leader) {
        struct fetcher *fetcher = entry->value;
        if (fetcher_is_unused(fetcher)) {
            map_remove(&fetchers->by_leader, entry->key);
            fetcher_close(&fetcher);
        }
    }
}

struct fetchers *fetchers_open(const struct fetcher_parts *parts, struct partitions *partitions)
{
    struct fetchers *fetchers = NEW(struct fetchers);
    fetchers->parts = *parts;
    fetchers->observer = (struct role_observer){.changed = on_role_changed, .context = fetchers};
    timer_init(&fetchers->close_unused, parts->loop, close_unused, fetchers);
    partitions_observe(partitions, &fetchers->observer);
    return fetchers;
}

void fetchers_close(struct fetchers **fetchers)
{
    struct fetchers *closing = *fetchers;
    *fetchers = NULL;
    if (closing == NULL) {
        return;
    }
    MAP_EACH (entry, &closing->pulls) {
        struct pull *pull = entry->value;
        pull_close(&pull);
    }
    map_deinit(&closing->pulls);
    close_unused(closing);
    timer_stop(&closing->close_unused);
    list_remove(&closing->observer.node);
    memory_free(closing);
}
