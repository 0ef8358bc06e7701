#include "storage/log/lookup.h"

#include "protocol/record.h"

/* A way through a stretch: the file from an index entry on, and then the unwritten batches. */
struct walk {
    const struct stretch *stretch;
    struct segment_reader reader;
    size_t next_slice;
    struct bytes rest;
};

static bool find_entry(struct lookup *lookup, const struct stretch *stretch, struct index_key key,
                       struct index_entry *found)
{
    const struct segment_name name = {lookup->root, lookup->folder.data, stretch->base_offset};
    key.offset = MIN(key.offset, stretch->file_end);
    struct index_match match = {0};
    EACH (entry, stretch->unfiled) {
        if (index_entry_precedes(*entry, key)) {
            match.entry = *entry;
        }
    }
    const bool ok = match.entry.position > 0 || index_find(name, key, &match, &lookup->err);
    *found = match.entry;
    return ok;
}

/* Starts at the entry for `key`, or at the one for the lookup's start offset if that is later. */
static bool walk_init(struct walk *walk, struct lookup *lookup, const struct stretch *stretch,
                      struct index_key key, size_t read_ahead)
{
    *walk = (struct walk){.stretch = stretch, .reader.at.max_timestamp_ms = -1};
    if (stretch->file_size == 0) {
        return true;
    }
    const struct segment_name name = {lookup->root, lookup->folder.data, stretch->base_offset};
    struct index_entry from;
    lookup->failed_base = stretch->base_offset;
    const bool ok = find_entry(lookup, stretch, key, &from) &&
                    (from.offset >= lookup->start_offset ||
                     find_entry(lookup, stretch, INDEX_KEY_AT(lookup->start_offset), &from)) &&
                    segment_reader_init(&walk->reader, name, from, stretch->file_size, read_ahead,
                                        &lookup->err);
    segment_reader_expect(&walk->reader, stretch->file_end, &stretch->epochs);
    return ok;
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

/* A bookmark saves the search of the index, and reading again what the last read had too much. */
static bool begin_reading(struct walk *walk, struct lookup *lookup)
{
    const struct stretch *stretch = &lookup->stretch;
    const struct bookmark *bookmark = &lookup->bookmark;
    const bool resumes = bookmark->rest.blob != NULL && bookmark->at.offset == lookup->range.from &&
                         bookmark->at.offset > stretch->base_offset;
    const struct segment_name name = {lookup->root, lookup->folder.data, stretch->base_offset};
    *walk = (struct walk){.stretch = stretch};
    const bool ok =
        resumes
            ? segment_reader_init(&walk->reader, name, bookmark->at, stretch->file_size,
                                  lookup->read_size, &lookup->err)
            : walk_init(walk, lookup, stretch, INDEX_KEY_AT(lookup->range.from), lookup->read_size);
    segment_reader_expect(&walk->reader, stretch->file_end, &stretch->epochs);
    walk->reader.spare = lookup->window;
    lookup->window = NULL;
    return ok && (!resumes || segment_reader_resume(&walk->reader, bookmark, &lookup->err));
}

void lookup_read(struct lookup *lookup)
{
    const struct log_range range = lookup->range;
    struct chain *records = &lookup->found.records;
    struct slice skipped = {0}; /* An empty batch that nothing has followed yet. */
    struct walk walk;
    enum scan_status status = SCAN_FAILED;
    struct index_entry reached = {0};
    if (begin_reading(&walk, lookup)) {
        struct batch batch;
        while ((records->size == 0 || segment_reader_has_next(&walk.reader)) &&
               (status = walk_next(&walk, &batch, &lookup->err)) == SCAN_BATCH) {
            if (batch.header.end_offset <= range.from) {
                continue;
            }
            if (batch.header.end_offset > range.to ||
                (records->size + batch.header.size > range.max_bytes &&
                 (records->size > 0 || !range.at_least_one))) {
                break;
            }
            blob_release(&skipped.blob);
            if (range.skips_empty && batch.header.record_count == 0) {
                skipped = (struct slice){blob_retain(walk.reader.window), batch.bytes};
            } else {
                chain_add(records, (struct slice){walk.reader.window, batch.bytes});
            }
            lookup->found.next = batch.header.end_offset;
            reached = walk.reader.at;
        }
    }
    blob_release(&lookup->bookmark.rest.blob);
    if (range.is_backlog && records->size > 0 && is_sound(status)) {
        lookup->bookmark = segment_reader_mark(&walk.reader, reached);
    }
    if (skipped.blob != NULL) {
        chain_add(records, skipped); /* Without it, a consumer could not get past its offsets. */
        blob_release(&skipped.blob);
    }
    segment_reader_deinit(&walk.reader);

    /* The batches before a bad one are served, and the next read meets it. */
    if (!is_sound(status) && records->size == 0) {
        lookup->found.error = KAFKA_STORAGE_ERROR;
    }
}

/* Raises `*latest_ms` to the latest time in `stretch` below the range's end. */
static bool find_latest(struct lookup *lookup, const struct stretch *stretch, int64_t *latest_ms)
{
    struct walk walk;
    enum scan_status status = SCAN_FAILED;
    if (walk_init(&walk, lookup, stretch, INDEX_KEY_AT(lookup->range.to), LOOKUP_READ_AHEAD)) {
        *latest_ms = MAX(*latest_ms, walk.reader.at.max_timestamp_ms);
        struct batch batch;
        while ((status = walk_next(&walk, &batch, &lookup->err)) == SCAN_BATCH &&
               batch.header.end_offset <= lookup->range.to) {
            *latest_ms = MAX(*latest_ms, batch.header.max_timestamp_ms);
        }
    }
    segment_reader_deinit(&walk.reader);
    return is_sound(status);
}

/* Stops at the first record of at least that time, or else leaves the first of the latest. */
static bool search_batch(struct lookup *lookup, const struct batch *batch, int64_t timestamp_ms)
{
    struct log_read_result *found = &lookup->found;
    struct inflater *inflater = inflater_open(lookup->inflated_max);
    struct record_reader records;
    const bool ok = record_reader_init(&records, batch, inflater) == KAFKA_NONE;
    const bool wants_latest = timestamp_ms == LOG_LATEST_TIMESTAMP;
    for (struct record record;
         ok && (wants_latest || found->offset < 0) && record_reader_next(&records, &record);) {
        if (record.offset >= lookup->start_offset && record.offset < lookup->range.to &&
            (wants_latest ? record.timestamp_ms > found->timestamp_ms
                          : record.timestamp_ms >= timestamp_ms)) {
            found->offset = record.offset;
            found->timestamp_ms = record.timestamp_ms;
        }
    }
    inflater_close(&inflater);
    return ok || error_set(&lookup->err, "a batch cannot be decompressed");
}

static bool find_first(struct lookup *lookup, const struct stretch *stretch, int64_t timestamp_ms)
{
    if (!stretch->is_present) {
        return true;
    }
    struct walk walk;
    const struct index_key key = {lookup->range.to, timestamp_ms};
    bool ok = walk_init(&walk, lookup, stretch, key, LOOKUP_READ_AHEAD);
    while (ok && lookup->found.offset < 0) {
        struct batch batch;
        const enum scan_status status = walk_next(&walk, &batch, &lookup->err);
        ok = is_sound(status);
        if (status != SCAN_BATCH || batch.header.base_offset >= lookup->range.to) {
            break;
        }
        ok = batch.header.max_timestamp_ms < timestamp_ms ||
             search_batch(lookup, &batch, timestamp_ms);
    }
    segment_reader_deinit(&walk.reader);
    return ok;
}

/* The index knows the latest time only with the deleted records, so this may take a scan. */
static bool find_latest_in_head(struct lookup *lookup)
{
    int64_t bound_ms = -1;
    if (!find_latest(lookup, &lookup->head, &bound_ms) ||
        !find_first(lookup, &lookup->head, bound_ms)) {
        return false;
    }
    if (lookup->found.offset >= 0) {
        return true;
    }
    struct walk walk;
    enum scan_status status = SCAN_END;
    bool ok = walk_init(&walk, lookup, &lookup->head, INDEX_KEY_AT(lookup->start_offset),
                        LOOKUP_READ_AHEAD);
    for (struct batch batch; ok &&
                             (status = walk_next(&walk, &batch, &lookup->err)) == SCAN_BATCH &&
                             batch.header.base_offset < lookup->range.to;) {
        ok = batch.header.max_timestamp_ms <= lookup->found.timestamp_ms ||
             search_batch(lookup, &batch, LOG_LATEST_TIMESTAMP);
    }
    segment_reader_deinit(&walk.reader);
    return ok && is_sound(status);
}

static bool search_latest(struct lookup *lookup)
{
    const struct stretch *stretch = &lookup->stretch;
    const int64_t whole_ms = stretch->is_present ? stretch->max_timestamp_ms : -1;
    int64_t latest_ms = whole_ms;
    if ((lookup->partial.is_present && !find_latest(lookup, &lookup->partial, &latest_ms)) ||
        (lookup->head.is_present && lookup->head.max_timestamp_ms >= latest_ms &&
         !find_latest_in_head(lookup))) {
        return false;
    }
    if (lookup->found.offset >= 0 && lookup->found.timestamp_ms >= latest_ms) {
        return true;
    }
    lookup->found.offset = lookup->found.timestamp_ms = -1;
    return find_first(lookup, latest_ms > whole_ms ? &lookup->partial : stretch, latest_ms);
}

void lookup_search(struct lookup *lookup)
{
    const int64_t timestamp_ms = lookup->timestamp_ms;
    const bool ok =
        timestamp_ms == LOG_LATEST_TIMESTAMP
            ? search_latest(lookup)
            : find_first(lookup, &lookup->head, timestamp_ms) &&
                  (lookup->found.offset >= 0 || find_first(lookup, &lookup->stretch, timestamp_ms));
    if (!ok) {
        lookup->found.error = KAFKA_STORAGE_ERROR;
    }
}

void lookup_verify(struct lookup *lookup)
{
    const struct stretch *stretch = &lookup->stretch;
    if (lookup->at.position >= stretch->file_size) {
        return;
    }
    const struct segment_name name = {lookup->root, lookup->folder.data, stretch->base_offset};
    struct segment_reader reader;
    enum scan_status status = SCAN_FAILED;
    if (segment_reader_init(&reader, name, lookup->at, stretch->file_size, lookup->range.max_bytes,
                            &lookup->err)) {
        segment_reader_expect(&reader, stretch->file_end, &stretch->epochs);
        struct batch batch;
        do {
            status = segment_reader_next(&reader, &batch, &lookup->err);
        } while (status == SCAN_BATCH && segment_reader_has_next(&reader));
    }
    lookup->at = reader.at;
    lookup->found.error = is_sound(status) ? KAFKA_NONE : KAFKA_STORAGE_ERROR;
    segment_reader_deinit(&reader);
}

static void stretch_clear(struct stretch *stretch)
{
    ARRAY_DEINIT(stretch->epochs);
    ARRAY_DEINIT(stretch->unfiled);
    chain_deinit(&stretch->unwritten);
    stretch->is_present = false;
}

void lookup_take_bookmark(struct lookup *lookup, struct lookup *before)
{
    lookup->bookmark = before->bookmark;
    before->bookmark = (struct bookmark){0};
}

void lookup_clear(struct lookup *lookup)
{
    blob_release(&lookup->window);
    blob_release(&lookup->bookmark.rest.blob);
    stretch_clear(&lookup->head);
    stretch_clear(&lookup->stretch);
    stretch_clear(&lookup->partial);
    chain_deinit(&lookup->found.records);
}

void lookup_deinit(struct lookup *lookup)
{
    lookup_clear(lookup);
    string_deinit(&lookup->folder);
}
