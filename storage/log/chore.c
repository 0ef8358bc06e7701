#include "storage/log/chore.h"

void chores_init(struct chores *chores, struct loop *loop, struct task *after_each)
{
    *chores = (struct chores){.after_each = after_each, .diag = loop_diag(loop)};
    chores->lanes[LANE_WRITE] = lane_open(loop, "log-write");
    chores->lanes[LANE_CHECKPOINT] = lane_open(loop, "log-checkpoint");
    chores->lanes[LANE_SWEEP] = lane_open(loop, "log-sweep");
}

static void run(void *context)
{
    struct chore *chore = context;
    if (chore->outcome != CHORE_WAITING || chore->chores->must_stop) {
        return;
    }
    if (chore->work(chore->context, &chore->err)) {
        chore->outcome = CHORE_SUCCEEDED;
    } else {
        chore->outcome = CHORE_FAILED;
        chore->chores->must_stop = true;
    }
}

static void finish(void *context)
{
    struct chore *chore = context;
    struct chores *chores = chore->chores;
    if (chore->outcome == CHORE_FAILED && !chores->has_failed) {
        chores->has_failed = true;
        chores->failure = chore->err;
        diag_error(chores->diag, "the data folder takes no more writes: %s", chore->err.message);
    }
    task_schedule(chores->after_each);

    /* One that did not succeed stays pending, so that its owner never submits it again. */
    if (chore->outcome == CHORE_SUCCEEDED && !chores->has_failed) {
        list_remove(&chore->node);
        chore->done(chore->context);
    }
}

void chores_submit(struct chores *chores, enum chore_lane lane, struct chore *chore)
{
    chore->chores = chores;
    chore->outcome = CHORE_WAITING;
    chore->job = (struct job){.work = run, .done = finish, .context = chore};
    list_append(&chores->submitted, &chore->node);
    if (chores->lanes[lane] != NULL) {
        lane_submit(chores->lanes[lane], &chore->job);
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
    }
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
