/* Real time and chance. */
#include "tests/drills/world/world.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "platform/process.h"
#include "tests/drills/world/system.h"

/* How soon a condition that no traffic or diagnostic announces is noticed. */
#define TICK_MS 2

static void on_tick(void *context)
{
    loop_stop(context, 0);
}

static void on_news(struct watch *watch, short events)
{
    (void)events;
    eventfd_t count = 0;
    eventfd_read(watch->fd, &count);
    loop_stop(watch->loop, 0);
}

struct sim *sim_open(uint64_t seed)
{
    struct sim *sim = NEW(struct sim);
    sim->loop = loop_open();
    sim->origin = loop_now(sim->loop);
    memcpy(sim->random_state, &seed, sizeof sim->random_state);
    sim->folder = string_format("%s/cluster-XXXXXX", system_folder("DRILL_FOLDER"));
    system_require(mkdtemp(sim->folder.data) != NULL, sim->folder.data);
    diagnostics_init(sim);
    sim->proxy = proxy_open();
    watch_init(&sim->news, sim->loop, fcntl(proxy_news(sim->proxy), F_DUPFD_CLOEXEC, 0), on_news);
    timer_init(&sim->ticker, sim->loop, on_tick, sim->loop);
    return sim;
}

void sim_close(struct sim **sim)
{
    struct sim *closing = *sim;
    *sim = NULL;
    EACH (node, closing->nodes) {
        sim_crash(*node);
    }
    watch_close(&closing->news);
    proxy_close(&closing->proxy);
    EACH (node, closing->nodes) {
        machine_free(*node);
    }
    ARRAY_DEINIT(closing->nodes);
    diagnostics_deinit(closing);
    loop_close(&closing->loop);
    string_deinit(&closing->folder);
    memory_free(closing);
}

/* Runs the loop until `end`, or until a daemon or the proxy has something to tell. */
static void run_to(struct sim *sim, struct instant end)
{
    timer_start_at(&sim->ticker, end);
    loop_run(sim->loop);
    timer_stop(&sim->ticker);
}

void sim_run_for(struct sim *sim, int64_t span_ms)
{
    const struct instant end = instant_after(loop_now(sim->loop), span_ms);
    do {
        run_to(sim, end);
    } while (instant_before(loop_now(sim->loop), end));
}

bool sim_run_until(struct sim *sim, bool (*holds)(void *context), void *context, int64_t limit_ms)
{
    const struct instant end = instant_after(loop_now(sim->loop), limit_ms);
    watch_want(&sim->news, EV_READ);
    bool has_held = holds(context);
    while (!has_held && instant_before(loop_now(sim->loop), end)) {
        run_to(sim, instant_after(loop_now(sim->loop), TICK_MS));
        has_held = holds(context);
    }
    watch_want(&sim->news, 0);
    return has_held;
}

bool sim_flag_is_set(void *flag)
{
    return *(bool *)flag;
}

int64_t sim_elapsed_us(const struct sim *sim)
{
    return loop_now(sim->loop).us - sim->origin.us;
}

int64_t sim_elapsed_ms(const struct sim *sim)
{
    return sim_elapsed_us(sim) / 1000;
}

uint64_t sim_random_below(struct sim *sim, uint64_t bound)
{
    ASSERT(bound > 0);
    const uint64_t high = (uint64_t)nrand48(sim->random_state);
    return (high << 31 | (uint64_t)nrand48(sim->random_state)) % bound;
}
