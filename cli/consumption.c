#include "cli/consumption.h"

#include "cli/membership.h"
#include "cli/reader.h"
#include "cli/record_text.h"
#include "platform/process.h"

enum {
    WAITING_PAUSE_MS = 20,
    GROWTH_CHECK_MS = 1000,
};

/* Its memory is the invocation's. */
struct reading {
    const struct consumption *plan;
    struct arena *arena;
    struct route route;
    struct reader reader;

    /* By partition, like the reader's offsets and ends. */
    struct int64_array origins; /* Where to begin without a committed offset. */
    struct int64_array offsets;
    struct int64_array ends;

    struct int32_array indexes; /* Those that it is to read. */
    struct int32_array unfinished;

    bool is_member;
    struct membership membership;
    bool follows_growth;
    struct instant growth_checked_at;

    struct task interruption;
    bool is_interrupted;
};

/* Makes room for the partitions that are new to it, and returns them. */
static struct int32_array take_new_partitions(struct reading *reading)
{
    struct int32_array added = {0};
    while (reading->origins.count < reading->route.count) {
        *int32_array_push(&added, reading->arena) = (int32_t)reading->origins.count;
        *int64_array_push(&reading->origins, reading->arena) = 0;
        *int64_array_push(&reading->offsets, reading->arena) = 0;
        *int64_array_push(&reading->ends, reading->arena) =
            reading->plan->stops_at_end ? 0 : INT64_MAX;
    }
    reading->reader.offsets = reading->offsets.items;
    reading->reader.ends = reading->ends.items;
    return added;
}

static bool find_bounds(struct reading *reading)
{
    struct route *route = &reading->route;
    if (!route_load(route) || !route_choose(route, &reading->indexes)) {
        return false;
    }
    take_new_partitions(reading);
    EACH (origin, reading->origins) {
        *origin = -1;
    }
    struct position from = reading->plan->from;
    from.is_stable = reading->plan->reads_committed;
    if (!position_resolve(from, route, reading->indexes, reading->origins.items)) {
        return false;
    }
    memcpy(reading->offsets.items, reading->origins.items,
           reading->origins.count * sizeof(int64_t));
    return !reading->plan->stops_at_end ||
           position_resolve(
               (struct position){POSITION_END, .is_stable = reading->plan->reads_committed}, route,
               reading->indexes, reading->ends.items);
}

static bool follow_growth(struct reading *reading)
{
    const struct instant now = loop_now(reading->route.router->client.loop);
    if (instant_ms_between(reading->growth_checked_at, now) < GROWTH_CHECK_MS) {
        return true;
    }
    reading->growth_checked_at = now;
    if (!route_load(&reading->route)) {
        return false;
    }
    const struct int32_array added = take_new_partitions(reading);
    EACH (index, added) {
        *int32_array_push(&reading->indexes, reading->arena) = *index;
    }
    return true;
}

/* Sets the offset in every partition, its own or not, to where the group is. */
static bool take_committed(struct reading *reading)
{
    take_new_partitions(reading);
    if (!coordinator_fetch_topic(&reading->membership.coordinator, &reading->route,
                                 reading->offsets.items)) {
        return false;
    }
    for (size_t i = 0; i < reading->offsets.count; i++) {
        if (reading->offsets.items[i] < 0) {
            reading->offsets.items[i] = reading->origins.items[i];
        }
    }
    return true;
}

static bool keep_membership(struct reading *reading)
{
    bool has_changed = false;
    if (!membership_beat(&reading->membership, reading->offsets.items, &has_changed)) {
        return false;
    }
    reading->indexes = reading->membership.owned;
    EACH (index, reading->indexes) {
        reading->route.least_count = MAX(reading->route.least_count, (size_t)*index + 1);
    }
    return !has_changed || (route_load(&reading->route) && take_committed(reading));
}

/* For a member with nothing left to read. Other partitions may yet become its own. */
static bool await_group(struct reading *reading, bool *is_done)
{
    *is_done = reading->plan->stops_at_end;
    if (*is_done && !(keep_membership(reading) && take_committed(reading))) {
        return false;
    }
    for (size_t i = 0; i < reading->offsets.count; i++) {
        *is_done &= reading->offsets.items[i] >= reading->ends.items[i];
    }
    if (!*is_done) {
        client_sleep(&reading->route.router->client, WAITING_PAUSE_MS);
    }
    return true;
}

static bool step(struct reading *reading, bool *is_done)
{
    if ((reading->is_member && membership_is_due(&reading->membership) &&
         !keep_membership(reading)) ||
        (reading->follows_growth && !follow_growth(reading))) {
        return false;
    }
    reading->unfinished.count = 0;
    EACH (index, reading->indexes) {
        if (reading->offsets.items[*index] < reading->ends.items[*index]) {
            *int32_array_push(&reading->unfinished, reading->arena) = *index;
        }
    }
    if (reading->unfinished.count > 0) {
        return reader_read(&reading->reader, reading->unfinished) &&
               reading->plan->flush(reading->plan->context);
    }
    *is_done = true;
    return !reading->is_member || await_group(reading, is_done);
}

static bool read_on(struct reading *reading)
{
    bool is_done = false;
    while (!is_done && !reading->is_interrupted && reading->reader.records_left > 0) {
        if (!step(reading, &is_done)) {
            return false;
        }
    }
    return true;
}

static void interrupt(void *context)
{
    ((struct reading *)context)->is_interrupted = true;
}

static bool read_as_member(struct reading *reading)
{
    struct router *router = reading->route.router;
    membership_init(&reading->membership, &reading->route, reading->plan->group);
    task_init(&reading->interruption, router->client.loop, interrupt, reading);
    loop_on_terminate(router->client.loop, &reading->interruption);
    bool ok = read_on(reading);
    if (ok) {
        ok = membership_leave(&reading->membership, reading->offsets.items);
    } else if (router->status == EXIT_FAILED && reading->membership.epoch > 0) {
        /* Otherwise its partitions would be held for a whole session. The first failure counts. */
        const struct error failure = router->failure;
        (void)membership_leave(&reading->membership, NULL);
        router->failure = failure;
        router->status = EXIT_FAILED;
    }
    task_cancel(&reading->interruption);
    return ok;
}

bool consumption_run(const struct consumption *consumption, struct router *router)
{
    struct invocation *invocation = router->invocation;
    const bool is_member = !bytes_is_null(consumption->group);
    struct reading *reading = ARENA_NEW(&invocation->arena, struct reading);
    *reading = (struct reading){
        .plan = consumption,
        .arena = &invocation->arena,
        .route = {.router = router, .name = consumption->topic},
        .reader = {.route = &reading->route,
                   .inflater = inflater_open(INFLATED_BYTES_MAX),
                   .records_left = consumption->records_left,
                   .reads_committed = consumption->reads_committed,
                   .deliver = consumption->deliver,
                   .context = consumption->context},
        .is_member = is_member,
        .follows_growth = !is_member && !consumption->stops_at_end &&
                          !arguments_have(&invocation->arguments, OPTION_PARTITION),
    };
    const bool ok =
        find_bounds(reading) && (is_member ? read_as_member(reading) : read_on(reading));
    inflater_close(&reading->reader.inflater);
    return ok;
}
