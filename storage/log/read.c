/* Reads of the files, and searches by time. Each is a job that holds a copy of all it needs. */
#include "protocol/record.h"
#include "storage/log/segment_reader.h"
#include "storage/log/store_private.h"

#define READ_SIZE_MAX (4 * MIB)
#define SEARCH_READ_AHEAD (128 * KIB)

/* One segment as it was when the read began. */
struct stretch {
    bool is_present;
    int64_t base_offset;
    int64_t max_timestamp_ms;
    int64_t file_size;
    int64_t file_end;             /* The offset after what the file holds. */
    struct index_entries unfiled; /* For what the file holds. */
    struct chain unwritten;       /* The rest, for a search. */
};

struct log_read {
    struct job job;
    bool is_running;
    bool is_abandoned;
    struct list_node in_log;
    struct task *wake;
    struct diag *diag;
    struct log_read_result result;

    /* The job's own while it runs. */
    struct dir *root;
    struct string folder;
    struct log_range range;
    size_t slack; /* How far before the first batch an index entry may lie. */
    int64_t timestamp_ms;
    size_t inflated_max;
    struct stretch stretch;
    struct stretch partial; /* In a search for the latest time, the segment that `to` divides. */
    struct log_read_result found;
    struct error err;
};

/* A way through a stretch: the file from an index entry on, and then the unwritten batches. */
struct walk {
    const struct stretch *stretch;
    struct segment_reader reader;
    size_t next_slice;
    struct bytes rest;
};

static bool walk_init(struct walk *walk, struct log_read *read, const struct stretch *stretch,
                      struct index_key key, size_t read_ahead)
{
    *walk = (struct walk){.stretch = stretch, .reader.at.max_timestamp_ms = -1};
    if (stretch->file_size == 0) {
        return true;
    }
    const struct segment_name name = {read->root, read->folder.data, stretch->base_offset};
    key.offset = MIN(key.offset, stretch->file_end);
    struct index_match match = {0};
    EACH (entry, stretch->unfiled) {
        if (index_entry_precedes(*entry, key)) {
            match.entry = *entry;
        }
    }
    return (match.entry.position > 0 || index_find(name, key, &match, &read->err)) &&
           segment_reader_init(&walk->reader, name, match.entry, stretch->file_size, read_ahead,
                               &read->err);
}

static enum scan_status walk_next(struct walk *walk, struct batch *batch, struct error *err)
{
    const enum scan_status status = segment_reader_next(&walk->reader, batch, err);
    if (status != SCAN_END) {
        return status;
    }
    const struct chain *unwritten = &walk->stretch->unwritten;
    if (walk->rest.size == 0 && walk->next_slice < unwritten->count) {
        walk->rest = unwritten->items[walk->next_slice++].bytes;
    }
    return walk->rest.size > 0 && batch_take(&walk->rest, batch) == BATCH_OK ? SCAN_BATCH
                                                                             : SCAN_END;
}

static bool is_sound(enum scan_status status)
{
    return status == SCAN_BATCH || status == SCAN_END;
}

static void read_range(void *context)
{
    struct log_read *read = context;
    const struct log_range range = read->range;
    struct chain *records = &read->found.records;
    struct walk walk;
    enum scan_status status = SCAN_FAILED;
    if (walk_init(&walk, read, &read->stretch, INDEX_KEY_AT(range.from),
                  range.max_bytes + read->slack)) {
        struct batch batch;
        while ((records->size == 0 || segment_reader_has_next(&walk.reader)) &&
               (status = walk_next(&walk, &batch, &read->err)) == SCAN_BATCH) {
            if (batch.header.end_offset <= range.from) {
                continue;
            }
            if (batch.header.end_offset > range.to ||
                (records->size + batch.header.size > range.max_bytes &&
                 (records->size > 0 || !range.at_least_one))) {
                break;
            }
            chain_add(records, (struct slice){walk.reader.window, batch.bytes});
            read->found.next = batch.header.end_offset;
        }
    }
    segment_reader_deinit(&walk.reader);

    /* The batches before a bad one are served, and the next read meets it. */
    if (!is_sound(status) && records->size == 0) {
        read->found.error = KAFKA_STORAGE_ERROR;
    }
}

/* Raises `*latest_ms` to the latest time in `stretch` below the range's end. */
static bool find_latest(struct log_read *read, const struct stretch *stretch, int64_t *latest_ms)
{
    struct walk walk;
    enum scan_status status = SCAN_FAILED;
    if (walk_init(&walk, read, stretch, INDEX_KEY_AT(read->range.to), SEARCH_READ_AHEAD)) {
        *latest_ms = MAX(*latest_ms, walk.reader.at.max_timestamp_ms);
        struct batch batch;
        while ((status = walk_next(&walk, &batch, &read->err)) == SCAN_BATCH &&
               batch.header.end_offset <= read->range.to) {
            *latest_ms = MAX(*latest_ms, batch.header.max_timestamp_ms);
        }
    }
    segment_reader_deinit(&walk.reader);
    return is_sound(status);
}

static bool search_batch(struct log_read *read, const struct batch *batch, int64_t timestamp_ms)
{
    struct inflater *inflater = inflater_open(read->inflated_max);
    struct record_reader records;
    const bool ok = record_reader_init(&records, batch, inflater) == KAFKA_NONE;
    for (struct record record; ok && record_reader_next(&records, &record);) {
        if (record.timestamp_ms >= timestamp_ms && record.offset < read->range.to) {
            read->found.offset = record.offset;
            read->found.timestamp_ms = record.timestamp_ms;
            break;
        }
    }
    inflater_close(&inflater);
    return ok || error_set(&read->err, "a batch cannot be decompressed");
}

static bool find_first(struct log_read *read, const struct stretch *stretch, int64_t timestamp_ms)
{
    struct walk walk;
    const struct index_key key = {read->range.to, timestamp_ms};
    bool ok = walk_init(&walk, read, stretch, key, SEARCH_READ_AHEAD);
    while (ok && read->found.offset < 0) {
        struct batch batch;
        const enum scan_status status = walk_next(&walk, &batch, &read->err);
        ok = is_sound(status);
        if (status != SCAN_BATCH || batch.header.base_offset >= read->range.to) {
            break;
        }
        ok = batch.header.max_timestamp_ms < timestamp_ms ||
             search_batch(read, &batch, timestamp_ms);
    }
    segment_reader_deinit(&walk.reader);
    return ok;
}

static void search(void *context)
{
    struct log_read *read = context;
    const struct stretch *stretch = &read->stretch;
    int64_t timestamp_ms = read->timestamp_ms;
    bool ok = true;
    if (timestamp_ms == LOG_LATEST_TIMESTAMP) {
        timestamp_ms = stretch->is_present ? stretch->max_timestamp_ms : -1;
        const int64_t before_ms = timestamp_ms;
        ok = !read->partial.is_present || find_latest(read, &read->partial, &timestamp_ms);
        if (timestamp_ms > before_ms) {
            stretch = &read->partial;
        }
    }
    if (!ok || (stretch->is_present && !find_first(read, stretch, timestamp_ms))) {
        read->found.error = KAFKA_STORAGE_ERROR;
    }
}

static void stretch_deinit(struct stretch *stretch)
{
    ARRAY_DEINIT(stretch->unfiled);
    chain_deinit(&stretch->unwritten);
}

static void free_read(struct log_read *read)
{
    stretch_deinit(&read->stretch);
    stretch_deinit(&read->partial);
    chain_deinit(&read->found.records);
    chain_deinit(&read->result.records);
    string_deinit(&read->folder);
    memory_free(read);
}

static void on_discard(void *context)
{
    struct log_read *read = context;
    read->is_running = false;
    if (read->is_abandoned) {
        free_read(read);
    }
}

static void on_done(void *context)
{
    struct log_read *read = context;
    if (list_is_linked(&read->in_log)) {
        list_remove(&read->in_log);
        read->result = read->found;
        read->result.is_done = true;
        read->found.records = (struct chain){0};
        if (read->result.error != KAFKA_NONE) {
            diag_error(read->diag, "cannot read %s: %s", read->folder.data, read->err.message);
        }
        task_schedule(read->wake);
    }
    on_discard(read);
}

void log_overtake_reads(struct log *log, int64_t offset)
{
    LIST_EACH (read, &log->reads, struct log_read, in_log) {
        if (read->range.from < offset) {
            list_remove(&read->in_log);
            read->result.is_done = true;
            read->result.error = KAFKA_OFFSET_OUT_OF_RANGE;
            task_schedule(read->wake);
        }
    }
}

static void describe(struct stretch *stretch, struct log *log, const struct segment *segment,
                     bool with_unwritten)
{
    const int64_t end = summary_segment_end(&log->summary, segment);
    const int64_t file_end = MIN(MAX(log->tail.written_end, segment->base_offset), end);
    *stretch = (struct stretch){
        .is_present = true,
        .base_offset = segment->base_offset,
        .max_timestamp_ms = segment->max_timestamp_ms,
        .file_size = file_end < end ? tail_position(&log->tail, file_end) : segment->size,
        .file_end = file_end,
    };
    EACH (entry, log->summary.unfiled) {
        if (entry->offset > segment->base_offset && entry->offset < file_end) {
            ARRAY_PUSH(stretch->unfiled, *entry);
        }
    }
    if (with_unwritten && file_end < end) {
        int64_t next = 0;
        log_read_tail(log, (struct log_range){file_end, end, SIZE_MAX, true}, &stretch->unwritten,
                      &next);
    }
}

static struct log_read *new_read(struct log *log, struct log_range range, struct task *wake)
{
    ASSERT(!log_is_busy(log));
    const struct log_store *store = log->store;
    struct log_read *read = NEW(struct log_read);
    read->wake = wake;
    read->diag = loop_diag(store->loop);
    read->root = store->root;
    read->folder = string_copy(string_bytes(log->folder));
    read->range = range;
    read->result = (struct log_read_result){.next = range.from, .offset = -1, .timestamp_ms = -1};
    read->found = read->result;
    return read;
}

static void submit(struct log *log, struct log_read *read, void (*work)(void *context))
{
    read->job = (struct job){.work = work, .done = on_done, .discard = on_discard, .context = read};
    read->is_running = true;
    list_append(&log->reads, &read->in_log);
    lane_submit(log->store->read_lane, &read->job);
}

struct log_read *log_read_open(struct log *log, struct log_range range, struct task *wake)
{
    range.max_bytes = MIN(range.max_bytes, READ_SIZE_MAX);
    struct log_read *read = new_read(log, range, wake);
    if (range.from < log_start_offset(log)) {
        read->result.is_done = true;
        read->result.error = KAFKA_OFFSET_OUT_OF_RANGE;
        task_schedule(wake);
        return read;
    }
    read->slack = MIN((size_t)log->settings.index_interval_bytes, SEARCH_READ_AHEAD);
    describe(&read->stretch, log, summary_segment_at(&log->summary, range.from), false);
    submit(log, read, read_range);
    return read;
}

struct log_read *log_search_open(struct log *log, int64_t timestamp_ms, int64_t to,
                                 struct task *wake)
{
    const struct summary *summary = &log->summary;
    const bool wants_latest = timestamp_ms == LOG_LATEST_TIMESTAMP;
    struct log_read *read = new_read(log, (struct log_range){.from = to, .to = to}, wake);
    read->timestamp_ms = timestamp_ms;
    read->inflated_max = (size_t)log->store->settings->decompressed_max_bytes;

    const struct segment *best = NULL;
    EACH (segment, summary->segments) {
        if (segment->base_offset >= to || (best != NULL && !wants_latest)) {
            break;
        }
        if (wants_latest && summary_segment_end(summary, segment) > to) {
            describe(&read->partial, log, segment, true);
            read->range.from = segment->base_offset;
        } else if (wants_latest ? best == NULL || segment->max_timestamp_ms > best->max_timestamp_ms
                                : segment->max_timestamp_ms >= timestamp_ms) {
            best = segment;
        }
    }
    if (best != NULL) {
        describe(&read->stretch, log, best, true);
        read->range.from = best->base_offset;
    }
    submit(log, read, search);
    return read;
}

struct log_read_result *log_read_result(struct log_read *read)
{
    return &read->result;
}

void log_read_close(struct log_read **read)
{
    struct log_read *closing = *read;
    *read = NULL;
    if (closing == NULL) {
        return;
    }
    list_remove(&closing->in_log);
    closing->is_abandoned = true;
    if (!closing->is_running) {
        free_read(closing);
    }
}
