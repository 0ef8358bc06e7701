#include "bench/groups/crowd.h"

#include "tests/client/clock.h"

enum {
    STEP_MS = 5,
    PATIENCE_MS = 90000,

    /* So that the newcomer does not come just as the others have sent their heartbeats. */
    LULL_MS = 1300,
};

struct crowd {
    const struct trial *trial;
    const struct member_kind *kind;
    ARRAY_OF(void *);
};

static bool step_all(const struct crowd *crowd, bool *is_settled, struct error *err)
{
    size_t total = 0;
    size_t least = SIZE_MAX;
    EACH (member, *crowd) {
        size_t owned = 0;
        if (!crowd->kind->step(*member, &owned, err)) {
            return false;
        }
        total += owned;
        least = MIN(least, owned);
    }
    *is_settled = total == TRIAL_PARTITIONS && least == TRIAL_PARTITIONS / crowd->count;
    return true;
}

static bool grow(struct crowd *crowd, size_t count, const char *figure, struct error *err)
{
    const struct instant began = clock_now();
    while (crowd->count < count) {
        void *member = crowd->kind->open(crowd->trial, err);
        if (member == NULL) {
            return false;
        }
        ARRAY_PUSH(*crowd, member);
    }
    for (bool is_settled = false; !is_settled;) {
        if (!clock_pause_before(instant_after(began, PATIENCE_MS), STEP_MS)) {
            return error_set(err, "%zu members did not settle", count);
        }
        if (!step_all(crowd, &is_settled, err)) {
            return false;
        }
    }
    trial_report(figure, (double)instant_ms_between(began, clock_now()));
    return true;
}

bool crowd_run(const struct trial *trial, const struct member_kind *kind, struct error *err)
{
    struct crowd crowd = {.trial = trial, .kind = kind};
    bool ok = grow(&crowd, TRIAL_MEMBERS, kind->start_figure, err);
    const struct instant lull_end = instant_after(clock_now(), LULL_MS);
    for (bool is_settled; ok && clock_pause_before(lull_end, STEP_MS);) {
        ok = step_all(&crowd, &is_settled, err);
    }
    ok = ok && grow(&crowd, TRIAL_MEMBERS + 1, kind->join_figure, err);
    EACH (member, crowd) {
        kind->close(*member);
    }
    memory_free(crowd.items);
    return ok;
}
