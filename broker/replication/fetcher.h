/*
 * A follower's connection to one leader, and the partitions that it copies from there into one data
 * folder, so that a folder that lacks room holds up no other. Nothing here blocks or is waited for:
 * dropping a partition or the fetcher just ignores what is in flight. Loop thread only.
 */
#pragma once

#include "broker/cluster/view.h"
#include "broker/partition/partition.h"
#include "storage/log/log_store.h"

struct fetcher;

/* One partition's place in a fetcher. */
struct pull;

/* All are borrowed. */
struct fetcher_parts {
    struct loop *loop;
    const struct cluster_view *view;

    /* The connection to a leader has broken, or is up. */
    void (*doubt_peer)(void *context, int32_t broker_id, bool is_doubted);
    void *context;
};

/* Borrows `parts`, and `sharers`: the fetchers among which this broker's throttle is divided. */
struct fetcher *fetcher_open(const struct fetcher_parts *parts, struct list *sharers,
                             int32_t leader_id, struct log_store *store);

/* It must have no pulls left. */
void fetcher_close(struct fetcher **fetcher);

bool fetcher_is_unused(const struct fetcher *fetcher);

/* `partition` follows the fetcher's leader, and is borrowed for as long as that role lasts. */
struct pull *pull_open(struct fetcher *fetcher, struct partition *partition);
void pull_close(struct pull **pull);
