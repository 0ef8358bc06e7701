/* A tray for each connection on which letters have come, and one for this broker's own. */
#pragma once

#include "broker/txn/post/tray.h"

#define OWN_TRAY UINT64_C(0) /* No connection has this id. */

struct trays;

/* Copies `parts`. Close it before them. */
struct trays *trays_open(const struct tray_parts *parts);
void trays_close(struct trays **trays); /* Accepts NULL. */

/* Opens it if need be. It lasts as long as the connection. */
struct tray *trays_get(struct trays *trays, uint64_t connection_id);

/* The connection has ended. It need not have had a tray. */
void trays_drop(struct trays *trays, uint64_t connection_id);
