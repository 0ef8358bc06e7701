/* Messages that wait while the library's last input is being stored. Zeroed is empty. */
#pragma once

#include "common/list.h"
#include "controller/quorum/libraft.h"

struct inbox {
    struct list messages;
    size_t size; /* In bytes. */
};

/* Takes over what `message` owns. A full inbox drops it, as a network might. */
void inbox_push(struct inbox *inbox, const struct raft_message *message);

/* False if it is empty. The caller owns what `message` does. */
bool inbox_pop(struct inbox *inbox, struct raft_message *message);

void inbox_deinit(struct inbox *inbox);
