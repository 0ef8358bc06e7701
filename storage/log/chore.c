#include "storage/log/chore.h"

#include "storage/log/failure.h"

enum {
    RETRY_MS = 200,
    SPOILED_MAX = 3, /* For one chore. A disk that spoils more files than that is failing. */
};

static bool may_be_repeated(struct chore *chore)
{
    if (!chore->is_on_lane) {
        return false;
    }
    if (chore->spoiled.data != NULL) {
        return ++chore->spoiled_count <= SPOILED_MAX;
    }
    return failure_is_lack_of_space(&chore->err) || failure_is_passing(&chore->err);
}

bool chores_must_wait(const struct chores *chores, enum chore_lane lane)
{
    return chores->must_wait[lane] || (lane != LANE_SWEEP && chores->spoiled_count > 0);
}

static void run(void *context)
{
    struct chore *chore = context;
    struct chores *chores = chore->chores;
    if (chore->outcome != CHORE_WAITING || chores->must_stop) {
        return;
    }
    const bool has_turn = chore->goes_first || !chores_must_wait(chores, chore->lane);
    if (has_turn && chore->work(chore->context, &chore->err)) {
        chore->outcome = CHORE_SUCCEEDED;
    } else if (!has_turn || may_be_repeated(chore)) {
        chores->must_wait[chore->lane] = true;
    } else {
        chore->outcome = CHORE_FAILED;
        chores->must_stop = true;
    }
}

static void fail(struct chores *chores, const struct error *err)
{
    if (!chores->has_failed) {
        chores->must_stop = chores->has_failed = true;
        chores->failure = *err;
        diag_error(loop_diag(chores->loop), "the data folder %s takes no more writes: %s",
                   chores->path, err->message);
    }
}

static void note_waiting(struct chores *chores, struct chore *returned)
{
    const bool waits = returned->outcome == CHORE_WAITING && !chores->must_stop;
    returned->lacked_space = waits && failure_is_lack_of_space(&returned->err);
    returned->was_hindered = (waits && failure_is_passing(&returned->err)) ||
                             (returned->lacked_space && returned->holds_up_all);
    chores->wants_space |= returned->lacked_space;
    if (returned->was_hindered && !chores->is_hindered) {
        chores->hindered_since = loop_now(chores->loop);
        diag_warn(loop_diag(chores->loop), "a write has to wait: %s", returned->err.message);
    }
    chores->lacks_space = chores->is_hindered = false;
    LIST_EACH (chore, &chores->submitted, struct chore, node) {
        chores->lacks_space |= chore->lacked_space;
        chores->is_hindered |= chore->was_hindered;
    }
    if (chores->must_wait[returned->lane] && chores->lanes[LANE_WRITE] != NULL &&
        !timer_is_running(&chores->retry)) {
        timer_start(&chores->retry, RETRY_MS);
    }
}

static void finish(void *context)
{
    struct chore *chore = context;
    struct chores *chores = chore->chores;
    chore->is_on_lane = false;
    if (chore->outcome == CHORE_FAILED) {
        fail(chores, &chore->err);
    }
    note_waiting(chores, chore);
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

void chores_init(struct chores *chores, struct loop *loop, const char *path,
                 struct task *after_each)
{
    *chores = (struct chores){.after_each = after_each, .loop = loop, .path = path};
    chores->lanes[LANE_WRITE] = lane_open(loop, "log-write");
    chores->lanes[LANE_CHECKPOINT] = lane_open(loop, "log-checkpoint");
    chores->lanes[LANE_SWEEP] = lane_open(loop, "log-sweep");
    timer_init(&chores->retry, loop, retry, chores);
    chores->syncing = name_locks_open();
}

void chores_deinit(struct chores *chores)
{
    name_locks_close(&chores->syncing);
}

void chores_submit(struct chores *chores, enum chore_lane lane, struct chore *chore)
{
    chore->chores = chores;
    chore->lane = lane;
    chore->outcome = CHORE_WAITING;
    chore->err.code = chore->spoiled_count = 0;
    list_append(&chores->submitted, &chore->node);
    if (chores->lanes[lane] != NULL) {
        put_on_lane(chore);
    }
}

void chores_resume(struct chores *chores)
{
    timer_start(&chores->retry, 0);
}

void chore_spoil(struct chore *chore, const char *path)
{
    ASSERT(chore->spoiled.data == NULL);
    string_set(&chore->spoiled, bytes_of(path));
    chore->chores->spoiled_count++;
}

struct chore *chores_find_spoiled(const struct chores *chores)
{
    LIST_EACH (chore, &chores->submitted, struct chore, node) {
        if (!chore->is_on_lane && chore->spoiled.data != NULL) {
            return chore;
        }
    }
    return NULL;
}

void chore_note_replaced(struct chore *chore)
{
    string_deinit(&chore->spoiled);
    chore->chores->replaced_count++;
    chore->chores->spoiled_count--;
    chores_resume(chore->chores);
}

int64_t chores_busy_ms(const struct chores *chores, enum chore_lane lane)
{
    LIST_EACH (chore, &chores->submitted, struct chore, node) {
        if (chore->lane == lane && chore->was_hindered) {
            return instant_ms_between(chores->hindered_since, loop_now(chores->loop));
        }
    }
    return chores->lanes[lane] != NULL ? lane_busy_ms(chores->lanes[lane]) : 0;
}

void chores_stop(struct chores *chores)
{
    for (size_t i = 0; i < CHORE_LANES; i++) {
        lane_close(&chores->lanes[i]);
        chores->must_wait[i] = false;
    }
    LIST_EACH (chore, &chores->submitted, struct chore, node) {
        chore->is_on_lane = false;
        string_deinit(&chore->spoiled);
    }
    timer_stop(&chores->retry);
}

bool chores_finish_next(struct chores *chores)
{
    if (chores->spoiled_count > 0) {
        fail(chores, &(struct error){EIO, "a file has not been replaced since its sync failed"});
    }
    LIST_EACH (chore, &chores->submitted, struct chore, node) {
        if (chores->has_failed) {
            break;
        }
        run(chore);
        if (chore->outcome != CHORE_WAITING) {
            string_deinit(&chore->spoiled);
            finish(chore);
            return true;
        }
    }
    return false;
}
