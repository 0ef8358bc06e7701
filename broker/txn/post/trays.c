#include "broker/txn/post/trays.h"

struct trays {
    struct tray_parts parts;
    struct map by_connection;
};

struct trays *trays_open(const struct tray_parts *parts)
{
    struct trays *trays = NEW(struct trays);
    trays->parts = *parts;
    return trays;
}

void trays_close(struct trays **trays)
{
    struct trays *closing = *trays;
    *trays = NULL;
    if (closing == NULL) {
        return;
    }
    MAP_EACH (entry, &closing->by_connection) {
        struct tray *tray = entry->value;
        tray_close(&tray);
    }
    map_deinit(&closing->by_connection);
    memory_free(closing);
}

struct tray *trays_get(struct trays *trays, uint64_t connection_id)
{
    const struct bytes key = bytes_at(&connection_id, sizeof connection_id);
    struct tray *tray = map_get(&trays->by_connection, key);
    if (tray == NULL) {
        tray = tray_open(&trays->parts);
        map_put(&trays->by_connection, key, tray);
    }
    return tray;
}

void trays_drop(struct trays *trays, uint64_t connection_id)
{
    struct tray *tray =
        map_remove(&trays->by_connection, bytes_at(&connection_id, sizeof connection_id));
    if (tray != NULL) {
        tray_close(&tray);
    }
}
