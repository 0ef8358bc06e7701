/*
 * tests/sim/sim.h on real time, real processes and the real kernel, so that a drill is written
 * once.
 *
 * A machine is a network namespace, a disk and at most one daemon. The drill itself runs on the
 * first machine, and every machine's loop is the drill's own. A fault that only a simulation can
 * make, such as a crash inside a chosen file operation, is left out, and fails to link.
 *
 * It needs root, and the mount namespace and variables that scripts/drill sets up.
 */
#pragma once

#include <stdio.h>

#include "common/buffer.h"
#include "platform/linux/loop.h"
#include "tests/drills/world/disk.h"
#include "tests/drills/world/proxy.h"
#include "tests/sim/sim.h"

struct daemon_process {
    pid_t pid; /* 0 if there is none to wait for. */
    struct watch output;
    struct buffer partial_line;
};

struct sim_node {
    struct sim *sim;
    struct string name;
    struct string folder;
    size_t number; /* The proxy's. */
    int network;
    struct disk disk;

    bool is_running;
    int exit_status; /* 128 and a signal's number, if a signal that we did not send ended it. */
    struct daemon_process daemon;
    void (*on_exit)(void *context);
    void *on_exit_context;
};

struct diagnostics {
    ARRAY_OF(struct string);
    FILE *file;
    struct sim_node *last_speaker;
    bool is_terse; /* Only the drill's own notes are printed as they come. */
};

struct sim {
    struct loop *loop;
    struct instant origin;
    uint16_t random_state[3];
    struct string folder;
    struct proxy *proxy;
    struct watch news;
    struct timer ticker;
    struct diagnostics diagnostics;
    struct {
        ARRAY_OF(struct sim_node *);
    } nodes;
};

/* machine.c */

/* Makes the machine's empty process a daemon. `words` end with NULL. */
void machine_execute(struct sim_node *node, const char *const *words);
void machine_signal(const struct sim_node *node, int signal_number);

/* Takes all that the daemon has written. False once it can write no more. */
bool machine_read_output(struct sim_node *node);
void machine_free(struct sim_node *node);

/* diagnostics.c */

void diagnostics_init(struct sim *sim);
void diagnostics_deinit(struct sim *sim);

/* Takes a line as a daemon wrote it. */
void diagnostics_add(struct sim_node *speaker, struct bytes line);
