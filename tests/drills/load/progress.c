#include "tests/drills/load/progress.h"

#include "tests/client/clock.h"

void progress_init(struct progress *progress)
{
    *progress = (struct progress){.lock = PTHREAD_MUTEX_INITIALIZER, .latest = clock_now()};
}

static int64_t end_gap(struct progress *progress)
{
    const struct instant now = clock_now();
    const int64_t gap_ms = instant_ms_between(progress->latest, now);
    progress->latest = now;
    progress->longest_gap_ms = MAX(progress->longest_gap_ms, gap_ms);
    return gap_ms;
}

int64_t progress_advance(struct progress *progress)
{
    pthread_mutex_lock(&progress->lock);
    progress->count++;
    const int64_t gap_ms = end_gap(progress);
    pthread_mutex_unlock(&progress->lock);
    return gap_ms;
}

int64_t progress_count(struct progress *progress)
{
    pthread_mutex_lock(&progress->lock);
    const int64_t count = progress->count;
    pthread_mutex_unlock(&progress->lock);
    return count;
}

int64_t progress_take_longest_gap_ms(struct progress *progress)
{
    pthread_mutex_lock(&progress->lock);
    end_gap(progress);
    const int64_t longest_ms = progress->longest_gap_ms;
    progress->longest_gap_ms = 0;
    pthread_mutex_unlock(&progress->lock);
    return longest_ms;
}
