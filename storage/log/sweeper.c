#include "storage/log/sweeper.h"

struct sweeper {
    struct log_store *store;
    struct dir_listing queue;
    struct chore chore;
    struct dir_listing taken;
};

void sweep_path(struct sweeper *sweeper, const char *path, bool is_dir)
{
    ARRAY_PUSH(sweeper->queue, (struct dir_entry){string_copy(bytes_of(path)), is_dir});
    task_schedule(&sweeper->store->plan);
}

void sweep_segment(const struct log *log, int64_t base_offset)
{
    sweep_path(log->store->sweeper,
               segment_path(log_segment_name(log, base_offset), TRASH_SUFFIX).text, false);
}

void sweeper_plan(struct sweeper *sweeper)
{
    /* The next start finds what a shutdown leaves. */
    if (sweeper->queue.count > 0 && !chore_is_pending(&sweeper->chore) &&
        !sweeper->store->is_shutting_down) {
        sweeper->taken = sweeper->queue;
        sweeper->queue = (struct dir_listing){0};
        chores_submit(&sweeper->store->chores, LANE_SWEEP, &sweeper->chore);
    }
}

static bool sweep(void *context, struct error *err)
{
    struct sweeper *sweeper = context;
    EACH (entry, sweeper->taken) {
        if (!folder_erase(sweeper->store->root, entry->name.data, entry->is_dir, err)) {
            return false;
        }
    }
    return true;
}

static void finish(void *context)
{
    struct sweeper *sweeper = context;
    dir_listing_deinit(&sweeper->taken);
}

struct sweeper *sweeper_open(struct log_store *store)
{
    struct sweeper *sweeper = NEW(struct sweeper);
    sweeper->store = store;
    sweeper->chore = (struct chore){.work = sweep, .done = finish, .context = sweeper};
    return sweeper;
}

void sweeper_close(struct sweeper **sweeper)
{
    dir_listing_deinit(&(*sweeper)->queue);
    dir_listing_deinit(&(*sweeper)->taken);
    memory_free(*sweeper);
    *sweeper = NULL;
}
