/* Counts a client's successes, and times the longest wait between two. Any thread. */
#pragma once

#include <pthread.h>

#include "common/instant.h"

struct progress {
    pthread_mutex_t lock;
    int64_t count;
    struct instant latest;
    int64_t longest_gap_ms;
};

void progress_init(struct progress *progress);

/* Returns how long this success was waited for. */
int64_t progress_advance(struct progress *progress);
int64_t progress_count(struct progress *progress);

/* Returns the longest gap since the last call, and starts timing afresh from now. */
int64_t progress_take_longest_gap_ms(struct progress *progress);
