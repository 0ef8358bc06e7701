#include "storage/log/primer.h"

#include "platform/pages.h"

struct primer {
    struct log_store *store;
    struct job job;
    struct blob *blob; /* Set while the job has it. */
};

static void touch(void *context)
{
    const struct primer *primer = context;
    for (size_t at = 0; at < primer->blob->size; at += FILE_BLOCK_SIZE) {
        primer->blob->data[at] = 0;
    }
}

static void on_touched(void *context)
{
    struct primer *primer = context;
    tail_pool_add_spare(&primer->store->tails, primer->blob);
    primer->blob = NULL;
}

void primer_plan(struct primer *primer)
{
    struct log_store *store = primer->store;
    if (primer->blob == NULL && !store->is_shutting_down && tail_pool_wants_spare(&store->tails)) {
        primer->blob = pages_open(store->tails.chunk_size);
        lane_submit(store->read_lane, &primer->job);
    }
}

struct primer *primer_open(struct log_store *store)
{
    struct primer *primer = NEW(struct primer);
    primer->store = store;
    primer->job = (struct job){.work = touch, .done = on_touched, .context = primer};
    return primer;
}

void primer_close(struct primer **primer)
{
    blob_release(&(*primer)->blob);
    memory_free(*primer);
    *primer = NULL;
}
