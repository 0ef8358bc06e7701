#include "broker/replication/feeds.h"

struct feeds {
    struct loop *loop;
    const struct cluster_view *view;
    struct partitions *partitions;
    struct allowance allowance;
    struct role_observer observer;
    struct map by_connection;
};

static void on_role_changed(void *context, struct partition *partition)
{
    struct feeds *feeds = context;
    MAP_EACH (entry, &feeds->by_connection) {
        feed_end_stream(entry->value, partition);
    }
}

struct feeds *feeds_open(struct loop *loop, const struct cluster_view *view,
                         struct partitions *partitions)
{
    struct feeds *feeds = NEW(struct feeds);
    feeds->loop = loop;
    feeds->view = view;
    feeds->partitions = partitions;
    feeds->observer = (struct role_observer){.changed = on_role_changed, .context = feeds};
    partitions_observe(partitions, &feeds->observer);
    return feeds;
}

void feeds_close(struct feeds **feeds)
{
    struct feeds *closing = *feeds;
    *feeds = NULL;
    if (closing == NULL) {
        return;
    }
    MAP_EACH (entry, &closing->by_connection) {
        struct feed *feed = entry->value;
        feed_close(&feed);
    }
    map_deinit(&closing->by_connection);
    list_remove(&closing->observer.node);
    memory_free(closing);
}

struct feed *feeds_get(struct feeds *feeds, uint64_t connection_id)
{
    const struct bytes key = bytes_at(&connection_id, sizeof connection_id);
    struct feed *feed = map_get(&feeds->by_connection, key);
    if (feed == NULL) {
        feed = feed_open(feeds->loop, feeds->view, feeds->partitions, &feeds->allowance);
        map_put(&feeds->by_connection, key, feed);
    }
    return feed;
}

void feeds_drop(struct feeds *feeds, uint64_t connection_id)
{
    struct feed *feed =
        map_remove(&feeds->by_connection, bytes_at(&connection_id, sizeof connection_id));
    if (feed != NULL) {
        feed_close(&feed);
    }
}
