/* Reads of the files, and searches by time, as the loop sees them. */
#include "storage/log/read.h"

#include "storage/log/read_ahead.h"
#include "storage/log/read_pacer.h"
#include "storage/log/read_private.h"
#include "storage/log/scrub.h"
#include "storage/log/shared_reads.h"

#define READ_SIZE_MAX (4 * MIB)

static void begin_verify(struct log_read *read);

static void free_read(struct log_read *read)
{
    while (list_pop(&read->joiners) != NULL) { /* Only a lane that has closed leaves any. */
    }
    lookup_deinit(&read->lookup);
    chain_deinit(&read->result.records);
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

static void note_failure(const struct log_read *read)
{
    struct log *log = read->log;
    if (!log_is_flawed(log)) { /* Readers of a flaw come back again and again. */
        diag_error(loop_diag(log->store->loop), "cannot read %s: %s", log->folder.data,
                   read->lookup.err.message);
    }
    scrub_suspect(log, read->lookup.failed_base);
}

static void begin_again(struct log_read *read)
{
    if (read->is_guess) {
        read->lookup.range = read->claimed_range;
    }
    read->is_outdated = read->is_guess = false;
    list_remove(&read->in_joiners);
    lookup_clear(&read->lookup);
    read->lookup.root = read->log->store->root; /* The log may have moved. */
    read->begin(read);
}

static bool is_unclaimed(const struct log_read *read)
{
    return list_is_linked(&read->in_unclaimed);
}

void log_hold_reads(struct log *log, int64_t offset)
{
    log->held_end = offset;
    shared_reads_forget(log);
    LIST_EACH (read, &log->reads, struct log_read, in_log) {
        if (is_unclaimed(read)) {
            log_read_close(&read);
            continue;
        }
        /* The scrub has left the replaced segments, so its steps still hold. */
        read->is_outdated |= read->lookup.range.from < offset && read->begin != begin_verify;
    }
}

void log_release_reads(struct log *log)
{
    log->held_end = 0;
    LIST_EACH (read, &log->reads, struct log_read, in_log) {
        if (!read->is_running && !is_unclaimed(read)) {
            begin_again(read);
        }
    }
}

/* If the read found only an empty batch, goes on from there. False if that takes another job. */
static bool read_past_gap(struct log_read *read)
{
    struct log_range *range = &read->lookup.range;
    struct log_read_result *found = &read->lookup.found;
    if (!range->skips_empty || found->records.size != BATCH_HEADER_SIZE ||
        found->next >= range->to) {
        return true;
    }
    range->from = read->result.next = found->next;
    chain_deinit(&found->records);
    return log_read_tail(read->log, *range, &found->records, &found->next);
}

/* A guess settles only the plain case. All else takes a read that knows what was asked for. */
static bool has_missed(const struct log_read *read)
{
    return read->is_guess && read->lookup.found.records.size <= BATCH_HEADER_SIZE;
}

static void deliver(struct log_read *read)
{
    read->result = read->lookup.found;
    read->result.is_done = true;
    read->lookup.found.records = (struct chain){0};
    if (read->is_guess) {
        read->lookup.range = read->claimed_range;
    }
    read_ahead_follow(read);
    list_remove(&read->in_log);
    if (read->result.error != KAFKA_NONE && read->look != lookup_verify) {
        note_failure(read);
    }
    task_schedule(read->wake);
}

/* This may free the read. */
static void conclude(struct log_read *read)
{
    if (read->lookup.range.is_backlog) {
        read_pacer_note_done(read->store->read_pacer, read->lookup.found.records.size);
        if (list_is_linked(&read->in_log) && !read->is_outdated) {
            shared_reads_offer(read);
        }
    }
    if (is_unclaimed(read)) {
        read->is_running = false;
        if (has_missed(read)) {
            log_read_close(&read);
        }
        return;
    }
    if (list_is_linked(&read->in_log) &&
        (read->is_outdated || has_missed(read) || !read_past_gap(read))) {
        read->is_running = false;
        if (read->log->held_end == 0) {
            begin_again(read);
        }
        return;
    }
    if (list_is_linked(&read->in_log)) {
        deliver(read);
    }
    on_discard(read);
}

static void on_done(void *context)
{
    struct log_read *read = context;
    struct list joiners = {0};
    while (!list_is_empty(&read->joiners)) {
        list_append(&joiners, list_pop(&read->joiners));
    }
    conclude(read);
    while (!list_is_empty(&joiners)) {
        struct log_read *joiner = LIST_POP(&joiners, struct log_read, in_joiners);
        if (joiner->log->held_end == 0) {
            begin_again(joiner);
        }
    }
}

static void overtake(struct log_read *read)
{
    if (is_unclaimed(read)) {
        log_read_close(&read);
        return;
    }
    list_remove(&read->in_log);
    list_remove(&read->in_joiners);
    read->result.is_done = true;
    read->result.error = KAFKA_OFFSET_OUT_OF_RANGE;
    task_schedule(read->wake);
}

void log_overtake_reads(struct log *log, int64_t offset)
{
    shared_reads_forget(log);
    LIST_EACH (read, &log->reads, struct log_read, in_log) {
        if (read->lookup.range.from < offset) {
            overtake(read);
        }
    }
}

int64_t log_written_end(const struct log *log, const struct segment *segment)
{
    return MIN(MAX(log->tail.written_end, segment->base_offset),
               summary_segment_end(&log->summary, segment));
}

int64_t log_written_size(const struct log *log, const struct segment *segment)
{
    const int64_t end = log_written_end(log, segment);
    return end < summary_segment_end(&log->summary, segment) ? tail_position(&log->tail, end)
                                                             : segment->size;
}

static void describe(struct stretch *stretch, struct log *log, const struct segment *segment,
                     bool with_unwritten)
{
    const int64_t end = summary_segment_end(&log->summary, segment);
    const int64_t file_end = log_written_end(log, segment);
    *stretch = (struct stretch){
        .is_present = true,
        .base_offset = segment->base_offset,
        .max_timestamp_ms = segment->max_timestamp_ms,
        .file_size = log_written_size(log, segment),
        .file_end = file_end,
    };
    epochs_copy_part(&log->summary.epochs, segment->base_offset, file_end, &stretch->epochs);
    EACH (entry, log->summary.unfiled) {
        if (entry->offset > segment->base_offset && entry->offset < file_end) {
            ARRAY_PUSH(stretch->unfiled, *entry);
        }
    }
    if (with_unwritten && file_end < end) {
        int64_t next = 0;
        log_read_tail(log, (struct log_range){file_end, end, SIZE_MAX, .at_least_one = true},
                      &stretch->unwritten, &next);
    }
}

static struct log_read *new_read(struct log *log, struct log_range range,
                                 void (*begin)(struct log_read *read), struct task *wake)
{
    ASSERT(!log_is_busy(log));
    const struct log_store *store = log->store;
    struct log_read *read = NEW(struct log_read);
    read->wake = wake;
    read->log = log;
    read->begin = begin;
    read->lookup.root = store->root;
    read->lookup.folder = string_copy(string_bytes(log->folder));
    read->lookup.range = range;
    read->result = (struct log_read_result){.next = range.from, .offset = -1, .timestamp_ms = -1};
    list_append(&log->reads, &read->in_log);
    return read;
}

static void work(void *context)
{
    struct log_read *read = context;
    read->look(&read->lookup);
}

static void submit(struct log_read *read, void (*look)(struct lookup *lookup))
{
    read->look = look;
    read->lookup.found = read->result;

    /* A shutdown finishes a swap, and so releases the reads, after it has closed their lane. */
    if (read->lookup.range.from < read->log->held_end || read->log->store->is_shutting_down) {
        return;
    }
    read->job = (struct job){.work = work, .done = on_done, .discard = on_discard, .context = read};
    read->is_running = true;
    read->store = read->log->store;
    if (read->lookup.range.is_backlog) {
        read_pacer_submit(read);
    } else {
        lane_submit(read->store->read_lane, &read->job);
    }
}

static void begin_read(struct log_read *read)
{
    struct log *log = read->log;
    const int64_t from = read->lookup.range.from;
    if (from < log_first_offset(log)) {
        overtake(read);
        return;
    }
    struct lookup *lookup = &read->lookup;
    const bool may_share = lookup->range.is_backlog && !read->is_guess;
    if (may_share && shared_reads_serve(read)) {
        deliver(read);
        return;
    }
    if (may_share && shared_reads_join(read)) {
        return;
    }
    describe(&lookup->stretch, log, summary_segment_at(&log->summary, from), false);

    /* An index entry may lie this far before the first batch. */
    const size_t slack = MIN((size_t)log->settings.index_interval_bytes, LOOKUP_READ_AHEAD);
    lookup->read_size = lookup->range.max_bytes + slack;
    if (lookup->range.is_backlog) {
        const size_t size = MIN(lookup->read_size, (size_t)lookup->stretch.file_size);
        lookup->window = windows_take(&log->store->windows, size + 2 * FILE_BLOCK_SIZE);
        lookup->read_size = read_pacer_slice(log->store->read_pacer, lookup->read_size);
    }
    submit(read, lookup_read);
}

struct log_read *read_open_sequel(struct log_read *read)
{
    struct log_range range = read->lookup.range;
    range.from = read->result.next;
    range.at_least_one = false;
    struct log_read *guess = new_read(read->log, range, begin_read, NULL);
    guess->is_guess = true;
    lookup_take_bookmark(&guess->lookup, &read->lookup);
    begin_read(guess);
    return guess;
}

struct log_read *log_read_open(struct log *log, struct log_range range, struct task *wake)
{
    range.max_bytes = MIN(range.max_bytes, READ_SIZE_MAX);
    if (range.is_backlog) {
        shared_reads_note_asked(log, range.from);
    }
    struct log_read *read = read_ahead_claim(log, range);
    if (read == NULL) {
        read = new_read(log, range, begin_read, wake);
        begin_read(read);
        return read;
    }
    read->wake = wake;
    if (!read->is_running) {
        deliver(read);
    }
    return read;
}

/* The range is made to start at the first segment that the search may look into. */
static void add_to_search(struct log_read *read, struct stretch *stretch,
                          const struct segment *segment)
{
    describe(stretch, read->log, segment, true);
    read->lookup.range.from = MIN(read->lookup.range.from, segment->base_offset);
}

static void begin_search(struct log_read *read)
{
    struct lookup *lookup = &read->lookup;
    const struct summary *summary = &read->log->summary;
    const bool wants_latest = lookup->timestamp_ms == LOG_LATEST_TIMESTAMP;
    const int64_t to = lookup->range.to;
    lookup->range.from = to;
    lookup->start_offset = log_start_offset(read->log);

    const struct segment *best = NULL;
    for (const struct segment *segment = summary_segment_at(summary, lookup->start_offset);
         segment <= summary_active(summary) && segment->base_offset < to &&
         (best == NULL || wants_latest);
         segment++) {
        if (!wants_latest && segment->max_timestamp_ms < lookup->timestamp_ms) {
            continue;
        }
        if (segment->base_offset < lookup->start_offset) {
            add_to_search(read, &lookup->head, segment);
        } else if (wants_latest && summary_segment_end(summary, segment) > to) {
            add_to_search(read, &lookup->partial, segment);
        } else if (best == NULL || segment->max_timestamp_ms > best->max_timestamp_ms) {
            best = segment;
        }
    }
    if (best != NULL) {
        add_to_search(read, &lookup->stretch, best);
    }
    submit(read, lookup_search);
}

struct log_read *log_search_open(struct log *log, int64_t timestamp_ms, int64_t to,
                                 struct task *wake)
{
    struct log_read *read = new_read(log, (struct log_range){.to = to}, begin_search, wake);
    read->lookup.timestamp_ms = timestamp_ms;
    read->lookup.inflated_max = log->store->settings->budget.stored_decompressed_bytes;
    begin_search(read);
    return read;
}

static void begin_verify(struct log_read *read)
{
    struct index_entry *at = &read->lookup.at;
    const struct segment *segment = summary_segment_at(&read->log->summary, at->offset);
    if (at->offset == segment->base_offset) {
        at->position = 0; /* It may have been the end of the segment before. */
    }
    describe(&read->lookup.stretch, read->log, segment, false);
    submit(read, lookup_verify);
}

struct log_read *log_verify_open(struct log *log, struct index_entry from, size_t size,
                                 struct task *wake)
{
    const struct log_range range = {.from = from.offset, .max_bytes = size};
    struct log_read *read = new_read(log, range, begin_verify, wake);
    read->lookup.at = from;
    begin_verify(read);
    return read;
}

bool log_verify_result(const struct log_read *read, struct verdict *verdict)
{
    if (read->result.error == KAFKA_OFFSET_OUT_OF_RANGE) {
        return false;
    }
    *verdict = (struct verdict){
        .reached = read->lookup.at,
        .is_at_end = read->lookup.at.position >= read->lookup.stretch.file_size,
        .failure = read->result.error != KAFKA_NONE ? &read->lookup.err : NULL,
    };
    return true;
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
    list_remove(&closing->in_unclaimed);
    list_remove(&closing->in_joiners);
    closing->is_abandoned = true;
    const bool is_needless = list_is_linked(&closing->in_pacer) && list_is_empty(&closing->joiners);
    if (!closing->is_running || is_needless) {
        list_remove(&closing->in_pacer);
        free_read(closing);
    }
}
