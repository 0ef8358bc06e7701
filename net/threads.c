#include "net/threads.h"

#include "protocol/inflater.h"

/* A hand-over costs the loop about as much as copying this many bytes. */
#define WORTHWHILE_EFFORT (32 * KIB)

enum {
    DEFAULT_COUNT_MAX = 16,
    LOAD_PERIOD_US = 100000,
    RETIREMENT_MS = 5000,
};

static void end_threads(struct network_threads *threads)
{
    EACH (thread, *threads) {
        threads->sampled_cpu_us -= lane_cpu_us((*thread)->lane);
        lane_close(&(*thread)->lane);
        inflater_close(&(*thread)->inflater);
        memory_free(*thread);
    }
    threads->count = 0;
}

static void retire_if_idle(void *context)
{
    struct network_threads *threads = context;
    bool are_needed = threads->were_used;
    EACH (thread, *threads) {
        are_needed |= (*thread)->job_count > 0;
    }
    threads->were_used = false;
    threads->is_refused = false;
    if (are_needed) {
        timer_start(&threads->retirement, RETIREMENT_MS);
    } else {
        end_threads(threads);
    }
}

void network_threads_init(struct network_threads *threads, struct loop *loop,
                          const struct dynamic_settings *settings, size_t inflate_max_bytes)
{
    const size_t cores = loop_core_count(loop);
    *threads = (struct network_threads){
        .loop = loop,
        .settings = settings,
        .inflate_max_bytes = inflate_max_bytes,
        .default_count = cores > 1 ? MIN(cores, DEFAULT_COUNT_MAX) : 0,
        .sampled_at = loop_now(loop),
        .sampled_cpu_us = loop_cpu_us(loop),
    };
    timer_init(&threads->retirement, loop, retire_if_idle, threads);
}

void network_threads_deinit(struct network_threads *threads)
{
    timer_stop(&threads->retirement);
    end_threads(threads);
    memory_free(threads->items);
}

static size_t allowed_count(const struct network_threads *threads)
{
    const struct dynamic_settings *settings = threads->settings;
    if (settings == NULL) {
        return 0;
    }
    return settings->network_threads >= 0 ? (size_t)settings->network_threads
                                          : threads->default_count;
}

/*
 * What the loop would use of a core if it did the threads' work too, so that their help does not
 * lower it. It is CPU time and not waiting time: a loop that is slow because other processes have
 * the cores would gain nothing from more threads.
 */
static int64_t load_percent(struct network_threads *threads)
{
    const struct instant now = loop_now(threads->loop);
    const int64_t period_us = now.us - threads->sampled_at.us;
    if (period_us >= LOAD_PERIOD_US) {
        int64_t cpu_us = loop_cpu_us(threads->loop);
        EACH (thread, *threads) {
            cpu_us += lane_cpu_us((*thread)->lane);
        }
        threads->load_percent = 100 * (cpu_us - threads->sampled_cpu_us) / period_us;
        threads->sampled_at = now;
        threads->sampled_cpu_us = cpu_us;
    }
    return threads->load_percent;
}

bool network_threads_want(struct network_threads *threads, size_t effort)
{
    if (allowed_count(threads) == 0) {
        return false;
    }
    const struct dynamic_settings *settings = threads->settings;
    return settings->handover_load_percent == 0 ||
           (effort >= WORTHWHILE_EFFORT &&
            load_percent(threads) >= settings->handover_load_percent);
}

/* NULL if the system refuses. */
static struct network_thread *start_thread(struct network_threads *threads)
{
    struct string name = string_format("network-%zu", threads->count + 1);
    struct lane *lane = lane_try_open(threads->loop, name.data);
    string_deinit(&name);
    timer_start(&threads->retirement, RETIREMENT_MS);
    if (lane == NULL) {
        diag_warn(loop_diag(threads->loop),
                  "the system refuses another network thread; going on with %zu", threads->count);
        threads->is_refused = true;
        return NULL;
    }
    struct network_thread *thread = NEW(struct network_thread);
    thread->lane = lane;
    thread->inflater = inflater_open(threads->inflate_max_bytes);
    ARRAY_PUSH(*threads, thread);
    return thread;
}

struct network_thread *network_threads_choose(struct network_threads *threads)
{
    const size_t allowed = allowed_count(threads);
    ASSERT(allowed > 0);
    threads->were_used = true;
    struct network_thread *best = NULL;
    for (size_t i = 0; i < MIN(threads->count, allowed); i++) {
        if (best == NULL || threads->items[i]->job_count < best->job_count) {
            best = threads->items[i];
        }
    }
    const bool needs_another = best == NULL || (best->job_count > 0 && threads->count < allowed);
    struct network_thread *started =
        needs_another && !threads->is_refused ? start_thread(threads) : NULL;
    return started != NULL ? started : best;
}
