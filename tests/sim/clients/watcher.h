/* Keeps asking for the latest offsets of a topic, which no change of leader may take back. */
#pragma once

#include "tests/sim/checks/ledger.h"
#include "tests/sim/clients/site.h"

struct watcher;

struct watcher *watcher_open(struct site *site, struct ledger *ledger);
void watcher_close(struct watcher **watcher);
