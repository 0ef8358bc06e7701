#include "storage/log/chore.h"

#include <errno.h>

enum {
    RETRY_MS = 200
};

static void run(void *context)
{
    struct chore *chore = context;
    struct chores *chores = chore->chores;
    if (chore->outcome != CHORE_WAITING || chores->must_stop || chores->must_wait[chore->lane]) {
        return;
    }
    if (chore->work(chore->context, &chore->err)) {
        chore->outcome = CHORE_SUCCEEDED;
    } else if (chore->is_on_lane && (chore->err.code == ENOSPC || chore->err.code == EDQUOT)) {
        chores->must_wait[chore->lane] = true;
    } else {
        chore->outcome = CHORE_FAILED;
        chores->must_stop = true;
    }
}

static void note_space(struct chores *chores)
{
    chores->lacks_space = false;
    LIST_EACH (chore, &chores->submitted, struct chore, node) {
        chores->lacks_space |= chore->lacked_space;
    }
    if (chores->lacks_space && chores->lanes[LANE_WRITE] != NULL &&
        !timer_is_running(&chores->retry)) {
        timer_start(&chores->retry, RETRY_MS);
    }
}

static void finish(void *context)
{
    struct chore *chore = context;
    struct chores *chores = chore->chores;
    chore->is_on_lane = false;
    chore->lacked_space = chore->outcome == CHORE_WAITING && !chores->must_stop;
    if (chore->outcome == CHORE_FAILED && !chores->has_failed) {
        chores->has_failed = true;
        chores->failure = chore->err;
        diag_error(chores->diag, "the data folder takes no more writes: %s", chore->err.message);
    }
    note_space(chores);
    task_schedule(chores->after_each);

    /* One that did not succeed stays pending, so that its owner never submits it again. */
    if (chore->outcome == CHORE_SUCCEEDED && !chores->has_failed) {
        list_remove(&chore->node);
        chore->done(chore->context);
    }
}

static void put_on_lane(struct chore *chore)
{
    chore->is_on_lane = true;
    chore->job = (struct job){.work = run, .done = finish, .context = chore};
    lane_submit(chore->chores->lanes[chore->lane], &chore->job);
}

/* A lane starts again only when all its chores have come back, or their order would change. */
static void retry(void *context)
{
    struct chores *chores = context;
    for (enum chore_lane lane = 0; lane < CHORE_LANES && !chores->must_stop; lane++) {
        bool may_retry = chores->must_wait[lane];
        LIST_EACH (chore, &chores->submitted, struct chore, node) {
            may_retry &= chore->lane != lane || !chore->is_on_lane;
        }
        if (!may_retry) {
            continue;
        }
        chores->must_wait[lane] = false;
        LIST_EACH (chore, &chores->submitted, struct chore, node) {
            if (chore->lane == lane) {
                put_on_lane(chore);
            }
        }
    }
}

void chores_init(struct chores *chores, struct loop *loop, struct task *after_each)
{
    *chores = (struct chores){.after_each = after_each, .diag = loop_diag(loop)};
    chores->lanes[LANE_WRITE] = lane_open(loop, "log-write");
    chores->lanes[LANE_CHECKPOINT] = lane_open(loop, "log-checkpoint");
    chores->lanes[LANE_SWEEP] = lane_open(loop, "log-sweep");
    timer_init(&chores->retry, loop, retry, chores);
}

void chores_submit(struct chores *chores, enum chore_lane lane, struct chore *chore)
{
    chore->chores = chores;
    chore->lane = lane;
    chore->outcome = CHORE_WAITING;
    list_append(&chores->submitted, &chore->node);
    if (chores->lanes[lane] != NULL) {
        put_on_lane(chore);
    }
}

int64_t chores_busy_ms(const struct chores *chores)
{
    /* A checkpoint may sync the whole file system, so its age says little about this folder. */
    return chores->lanes[LANE_WRITE] != NULL ? lane_busy_ms(chores->lanes[LANE_WRITE]) : 0;
}

void chores_stop(struct chores *chores)
{
    for (size_t i = 0; i < CHORE_LANES; i++) {
        lane_close(&chores->lanes[i]);
        chores->must_wait[i] = false;
    }
    LIST_EACH (chore, &chores->submitted, struct chore, node) {
        chore->is_on_lane = false;
    }
    timer_stop(&chores->retry);
}

bool chores_finish_next(struct chores *chores)
{
    LIST_EACH (chore, &chores->submitted, struct chore, node) {
        if (chores->has_failed) {
            break;
        }
        run(chore);
        if (chore->outcome != CHORE_WAITING) {
            finish(chore);
            return true;
        }
    }
    return false;
}
