/*
 * The daemons of a cluster that scripts/cluster runs. This process adopts them, so that it can
 * signal one at an exact moment and learn how each exits. Whatever goes wrong fails the drill.
 * Main thread only.
 */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "tests/client/arguments.h"
#include "tests/client/topics.h"
#include "tests/drills/load/timeline.h"

#define CONTROLLER_COUNT 3

struct node {
    int32_t id;
    const char *name;
    const char *folder;
    pid_t pid; /* 0 while it is down. */
    bool is_paused;
    FILE *log;
};

struct nodes {
    const char *script;
    const char *folder;
    const struct timeline *timeline;
    struct arena arena;
    struct node all[BROKER_COUNT + CONTROLLER_COUNT]; /* Brokers first. */

    /* From the controllers' logs, as of the last nodes_watch. */
    struct node *active_controller;
    int64_t controller_epoch;
    int64_t fenced_count;
};

/* Runs `script up` on a new folder, with the port and settings of `arguments`. */
void nodes_init(struct nodes *nodes, const char *script, const char *folder,
                const struct arguments *arguments, const struct timeline *timeline);

/* Stops every node with SIGTERM, and requires that each exits with status 0. */
void nodes_shut_down(struct nodes *nodes);
void nodes_deinit(struct nodes *nodes);

struct node *nodes_broker(struct nodes *nodes, int32_t id);
struct node *nodes_controller(struct nodes *nodes, int32_t id);

/* Requires that no node has exited unasked, and notes what the controllers have logged. */
void nodes_watch(struct nodes *nodes);

/*
 * `victims` end with NULL. Returns once SIGKILL or SIGTERM has ended them, or SIGSTOP paused them.
 */
void nodes_signal(struct nodes *nodes, struct node *const *victims, int signal_number);

/* Resumes a paused node, or starts one that is down. */
void nodes_revive(struct nodes *nodes, struct node *node);
