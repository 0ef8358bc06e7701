#include "storage/log/shared_reads.h"

#include "storage/log/read_private.h"

enum {
    KEEP_MS = 1000,
    KEPT_COUNT_MAX = 256, /* Each read searches those of its log. */
};

/* What one read found. It is a copy, since the read's own memory is larger, and is used again. */
struct kept {
    struct list_node in_store;
    struct list_node in_log;
    struct instant expiry;
    int64_t from;
    int64_t next;
    bool skips_empty;
    struct blob *batches;
};

struct shared_reads {
    struct log_store *store;
    struct list kept; /* The oldest first. */
    size_t size;
    struct timer timer;
};

static void drop(struct shared_reads *shared, struct kept *kept)
{
    shared->size -= kept->batches->size;
    list_remove(&kept->in_store);
    list_remove(&kept->in_log);
    blob_release(&kept->batches);
    memory_free(kept);
}

static void drop_oldest(void *context)
{
    struct shared_reads *shared = context;
    const struct instant now = loop_now(shared->store->loop);
    LIST_EACH (kept, &shared->kept, struct kept, in_store) {
        if (instant_before(now, kept->expiry) && shared->size <= shared->store->tails.limit &&
            shared->kept.count <= KEPT_COUNT_MAX) {
            timer_start_at(&shared->timer, kept->expiry);
            return;
        }
        drop(shared, kept);
    }
}

void shared_reads_forget(struct log *log)
{
    LIST_EACH (kept, &log->sharing.kept, struct kept, in_log) {
        drop(log->store->shared_reads, kept);
    }
}

static const struct kept *find(const struct log *log, int64_t offset)
{
    LIST_EACH (kept, &log->sharing.kept, struct kept, in_log) {
        if (kept->from <= offset && offset < kept->next) {
            return kept;
        }
    }
    return NULL;
}

/* Where a read will end is not known until it is done, so the last one's span stands in. */
static struct log_read *find_under_way(const struct log *log, int64_t offset)
{
    LIST_EACH (read, &log->reads, struct log_read, in_log) {
        const struct log_range *range = &read->lookup.range;
        if (read->is_running && !read->is_outdated && range->is_backlog && range->from <= offset &&
            offset - range->from < MAX(log->sharing.last_span, 1)) {
            return read;
        }
    }
    return NULL;
}

bool shared_reads_cover(const struct log *log, int64_t offset)
{
    return find(log, offset) != NULL || find_under_way(log, offset) != NULL;
}

/* True if it gets to the end of `kept`. A batch without records is left to a read of the disk. */
static bool add_batches(const struct kept *kept, struct log_range range,
                        struct log_read_result *found)
{
    struct batch batch;
    for (struct bytes rest = bytes_at(kept->batches->data, kept->batches->size);
         batch_take(&rest, &batch) == BATCH_OK;) {
        if (batch.header.end_offset <= found->next) {
            continue;
        }
        const bool is_owed = range.at_least_one && found->records.size == 0;
        if (batch.header.record_count == 0 || batch.header.end_offset > range.to ||
            (found->records.size + batch.header.size > range.max_bytes && !is_owed)) {
            return false;
        }
        chain_add(&found->records, (struct slice){kept->batches, batch.bytes});
        found->next = batch.header.end_offset;
    }
    return true;
}

static void note_company(struct log *log)
{
    log->sharing.has_company_until = instant_after(loop_now(log->store->loop), KEEP_MS);
}

void shared_reads_note_asked(struct log *log, int64_t from)
{
    if (from < log->sharing.next_alone) {
        note_company(log);
    }
    log->sharing.next_alone = from + 1;
}

bool shared_reads_serve(struct log_read *read)
{
    const struct log_range range = read->lookup.range;
    struct log_read_result found = read->result;
    const struct kept *kept = find(read->log, range.from);
    while (kept != NULL && (range.skips_empty || !kept->skips_empty) &&
           add_batches(kept, range, &found)) {
        kept = find(read->log, found.next);
    }
    if (found.records.size > 0) {
        read->lookup.found = found;
    }
    return found.records.size > 0;
}

bool shared_reads_join(struct log_read *read)
{
    /* One that has waited in vain does not wait again, so that none can starve. */
    struct log_read *other =
        read->has_joined ? NULL : find_under_way(read->log, read->lookup.range.from);
    if (other != NULL) {
        read->has_joined = true;
        list_append(&other->joiners, &read->in_joiners);
        note_company(read->log);
    }
    return other != NULL;
}

void shared_reads_offer(const struct log_read *read)
{
    struct log *log = read->log;
    struct shared_reads *shared = log->store->shared_reads;
    const struct log_read_result *result = &read->lookup.found;
    const struct instant now = loop_now(log->store->loop);
    log->sharing.last_span = result->next - read->lookup.range.from;
    if (result->records.size <= BATCH_HEADER_SIZE || log->held_end != 0 ||
        !instant_before(now, log->sharing.has_company_until)) {
        return;
    }
    struct kept *kept = NEW(struct kept);
    *kept = (struct kept){
        .expiry = instant_after(now, KEEP_MS),
        .from = read->lookup.range.from,
        .next = result->next,
        .skips_empty = read->lookup.range.skips_empty,
        .batches = blob_open(result->records.size),
    };
    chain_copy_out(&result->records, kept->batches->data);
    list_append(&shared->kept, &kept->in_store);
    list_append(&log->sharing.kept, &kept->in_log);
    shared->size += kept->batches->size;
    drop_oldest(shared);
}

struct shared_reads *shared_reads_open(struct log_store *store)
{
    struct shared_reads *shared = NEW(struct shared_reads);
    shared->store = store;
    timer_init(&shared->timer, store->loop, drop_oldest, shared);
    return shared;
}

void shared_reads_close(struct shared_reads **shared)
{
    ASSERT(list_is_empty(&(*shared)->kept));
    timer_stop(&(*shared)->timer);
    memory_free(*shared);
    *shared = NULL;
}
