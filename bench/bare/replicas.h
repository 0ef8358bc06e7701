/*
 * A leader and its two followers, with nothing but the work that no broker can avoid: bytes come
 * over loopback, go on to the followers, and are written to three files before they are answered.
 *
 * There is no protocol, checksum, index or partition. A request is a fixed count of bytes, and its
 * answer is one byte. Each replica is a thread, and the three work in rounds of all that has come.
 */
#pragma once

#include "common/macros.h"

enum write_mode {
    WRITE_CACHED, /* Appends to the page cache. */
    WRITE_DIRECT, /* Past the page cache, over blocks that were written before. */
    WRITE_SYNCED, /* The same, and each round is synced. */
};

struct replicas_plan {
    const char *folder;
    enum write_mode mode;
    size_t request_size;
    size_t client_count;
};

/* Fills `clients` with a connection to the leader each, which the caller closes. */
struct replicas *replicas_open(const struct replicas_plan *plan, int *clients);

/* Waits until a client has hung up. Returns the fewest bytes that any replica has written. */
int64_t replicas_close(struct replicas **replicas);

/* Ends the program unless `holds`, with `doing` and the meaning of errno. */
void require(bool holds, const char *doing);
