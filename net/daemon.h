/* The main() that brokerd and controllerd share. It needs the Linux side of the platform. */
#pragma once

#include "common/settings/settings.h"
#include "platform/loop.h"

/* `node` is whatever `open` returned. */
struct daemon {
    const char *name;    /* Of the program. */
    const char *summary; /* A sentence for --help. */
    enum node_role role;

    /* Before the loop runs. NULL on failure. */
    void *(*open)(struct loop *loop, const struct settings *settings, struct error *err);

    /* Optional. At the first SIGTERM; it stops the loop when it is ready. A second stops it too. */
    void (*begin_shutdown)(void *node);

    /* Optional. After the loop has stopped with status 0. */
    bool (*finish_shutdown)(void *node, struct error *err);

    void (*close)(void *node);
};

/*
 * Serves `NAME FILE`, `NAME --help` and `NAME --version`. Returns the exit status: that of
 * loop_stop, 1 after a failure, which it explains in one line, or 2 for a wrong command line.
 *
 * A data folder of another cluster is refused before `open`. If no controller can tell by then, the
 * node runs, joins nobody, and stops with status 1 once they do.
 */
int daemon_main(const struct daemon *daemon, int argc, char **argv);
