#include "storage/log/pass.h"

#include "storage/log/resolver.h"
#include "storage/log/rewrite.h"
#include "storage/log/segment_reader.h"
#include "storage/log/sifter.h"
#include "storage/log/stretches.h"

#define READ_AHEAD MIB
#define STEP_BYTES ((int64_t)(4 * MIB))

/* A few compressed bytes can hold many records, and a shutdown waits for the step. */
#define STEP_RECORDS (256 * 1024)

/* Appends wait while the segments of a swap are renamed. */
#define MERGED_MAX 64

struct source {
    struct segment segment;
    int64_t end_offset;
    size_t first_record; /* The map's numbers for its dirty records. */
    size_t end_record;
    bool has_transactions; /* Among those records. */
};

enum phase {
    PHASE_LEARNING,
    PHASE_PROBING, /* Looks for a first reason to write a segment anew. */
    PHASE_COPYING,
};

struct pass {
    struct dir *root;
    struct string folder;
    struct topic_settings settings;
    uint64_t next_tag;
    struct epochs epochs;
    struct batch_offsets remembered;
    struct {
        ARRAY_OF(struct source);
    } sources;

    enum phase phase;
    size_t at; /* Among the sources. */
    struct segment_reader reader;
    int64_t step_records;
    struct resolver resolver;
    struct sifter sifter;
    struct stretches stretches;
    struct rewrite rewrite;
    size_t merged_count;
    struct pass_report report;
};

static void take_sources(struct pass *pass, const struct summary *summary, struct dirt dirt)
{
    const bool only_purges = dirt.dirty_end == 0;
    const int64_t from = only_purges ? summary->cleanliness.graves.items[0].from : 0;
    const int64_t to = only_purges ? dirt.purge_end : dirt.dirty_end;
    for (const struct segment *segment = summary_segment_at(summary, from);
         segment->base_offset < to; segment++) {
        const int64_t end = summary_segment_end(summary, segment);
        ARRAY_PUSH(pass->sources, (struct source){.segment = *segment, .end_offset = end});
        pass->at += only_purges || end <= pass->sifter.dirty_from;
    }
    epochs_copy_part(&summary->epochs, 0, summary->end_offset, &pass->epochs);
    producers_list_batches(&summary->producers, &pass->remembered);
}

struct pass *pass_open(const struct pass_order *order)
{
    const struct summary *summary = order->summary;
    const int64_t dirty_from = MAX(summary->cleanliness.clean_end, summary_start(summary));
    struct pass *pass = NEW(struct pass);
    pass->root = order->name.root;
    pass->folder = string_copy(bytes_of(order->name.folder));
    pass->settings = *order->settings;
    pass->next_tag = order->tag;
    pass->sifter = (struct sifter){
        .map = key_map_open(order->map_bytes, order->secret),
        .inflater = inflater_open(order->inflated_max),
        .deflater = deflater_open(),
        .compression = order->settings->compression,
        .dirty_from = dirty_from,
        .purge_end = order->dirt.aged_end,
        .learned_end = dirty_from,
    };
    pass->resolver = (struct resolver){.root = pass->root,
                                       .folder = pass->folder.data,
                                       .from = dirty_from,
                                       .to = order->dirt.dirty_end};
    if (dirty_from < pass->resolver.to) {
        aborts_copy_part(&summary->aborts, dirty_from, pass->resolver.to, &pass->resolver.aborts);
    }
    pass->report.suspect_base = -1;
    take_sources(pass, summary, order->dirt);
    return pass;
}

void pass_close(struct pass **pass)
{
    struct pass *closing = *pass;
    *pass = NULL;
    if (closing == NULL) {
        return;
    }
    segment_reader_deinit(&closing->reader);
    resolver_deinit(&closing->resolver);
    sifter_deinit(&closing->sifter);
    rewrite_deinit(&closing->rewrite);
    ARRAY_DEINIT(closing->sources);
    ARRAY_DEINIT(closing->stretches);
    ARRAY_DEINIT(closing->remembered);
    ARRAY_DEINIT(closing->epochs);
    string_deinit(&closing->folder);
    memory_free(closing);
}

const struct pass_report *pass_report(const struct pass *pass)
{
    return &pass->report;
}

static struct segment_name name_of(const struct pass *pass, const struct source *source)
{
    return (struct segment_name){pass->root, pass->folder.data, source->segment.base_offset};
}

static bool is_reading(const struct pass *pass)
{
    return pass->reader.file != NULL;
}

static bool begin_reading(struct pass *pass, const struct source *source)
{
    const struct index_entry start = {source->segment.base_offset, 0, -1};
    pass->sifter.next_record = source->first_record;
    if (!segment_reader_init(&pass->reader, name_of(pass, source), start, source->segment.size,
                             READ_AHEAD, &pass->report.err)) {
        pass->report.suspect_base = start.offset;
        return false;
    }
    segment_reader_expect(&pass->reader, source->end_offset, &pass->epochs);
    return true;
}

static enum scan_status read_batch(struct pass *pass, const struct source *source,
                                   struct batch *batch)
{
    const enum scan_status status = segment_reader_next(&pass->reader, batch, &pass->report.err);
    if (status == SCAN_BATCH) {
        pass->report.step_bytes += (int64_t)batch->header.size;
        pass->step_records += batch->header.record_count;
    } else if (status == SCAN_END) {
        segment_reader_deinit(&pass->reader);
    } else {
        pass->report.suspect_base = source->segment.base_offset;
    }
    return status;
}

/* What follows the last key that fitted is left for the next pass. */
static void end_learning(struct pass *pass)
{
    while (pass->sources.count > 0 &&
           ARRAY_LAST(pass->sources).segment.base_offset >= pass->sifter.learned_end) {
        pass->sources.count--;
    }
    pass->report.clean_end = pass->sifter.learned_end;
    pass->report.grave = pass->sifter.grave;
    pass->report.key_count = key_map_key_count(pass->sifter.map);
    segment_reader_deinit(&pass->reader);
    pass->phase = PHASE_PROBING;
    pass->at = 0;
}

static bool empty_if_aborted(struct pass *pass, struct batch *batch)
{
    const bool ok = resolver_empty_if_aborted(&pass->resolver, batch, &pass->report.err);
    pass->report.suspects_aborts = !ok;
    return ok;
}

static bool learn_batch(struct pass *pass, struct source *source, struct batch *batch)
{
    const struct batch_header *header = &batch->header;
    if (!empty_if_aborted(pass, batch) || !sifter_learn(&pass->sifter, batch, &pass->report.err)) {
        return false;
    }
    if (header->is_transactional) {
        source->has_transactions |= resolver_wants(header);
        pass->report.resolved_end = header->end_offset;
    }
    if (sifter_knows(&pass->sifter, header) &&
        !batch_offsets_contain(&pass->remembered, header->base_offset)) {
        stretches_add(&pass->stretches, header, header->base_offset == source->segment.base_offset);
    }
    return true;
}

static bool learn(struct pass *pass)
{
    if (pass->at == pass->sources.count || pass->sifter.is_full) {
        end_learning(pass);
        return true;
    }
    struct source *source = &pass->sources.items[pass->at];
    if (!is_reading(pass)) {
        source->first_record = key_map_record_count(pass->sifter.map);
        return begin_reading(pass, source);
    }
    struct batch batch;
    const enum scan_status status = read_batch(pass, source, &batch);
    const bool ok = status == SCAN_BATCH ? learn_batch(pass, source, &batch) : status == SCAN_END;
    source->end_record = key_map_record_count(pass->sifter.map);
    pass->at += status == SCAN_END;
    return ok;
}

/* Whether this pass or an earlier one has learned the batch, and it is not needed as it is. */
static bool may_change(const struct pass *pass, const struct batch_header *header)
{
    return header->base_offset < pass->sifter.learned_end &&
           !(header->is_control && batch_offsets_contain(&pass->remembered, header->base_offset));
}

/* A batch without records stays a producer's only while that may be sent again. */
static bool sift(struct pass *pass, struct batch *batch)
{
    struct batch_header *header = &batch->header;
    if (may_change(pass, header)) {
        if (!empty_if_aborted(pass, batch) ||
            !sifter_sift(&pass->sifter, batch, &pass->report.err)) {
            return false;
        }
        resolver_make_plain(&pass->resolver, batch);
    }
    if (header->record_count == 0 && header->producer_id >= 0 &&
        !batch_offsets_contain(&pass->remembered, header->base_offset)) {
        header->producer_id = -1;
    }
    return true;
}

static bool has_room_for(const struct pass *pass, int64_t size, size_t index)
{
    return index < pass->sources.count &&
           size + pass->sources.items[index].segment.size <= pass->settings.segment_bytes;
}

static bool begin_rewrite(struct pass *pass, const struct source *source)
{
    segment_reader_deinit(&pass->reader);
    pass->phase = PHASE_COPYING;
    pass->merged_count = 0;
    pass->report.has_files = true;
    const bool ok = rewrite_init(&pass->rewrite, name_of(pass, source), pass->next_tag++,
                                 pass->settings.index_interval_bytes, &pass->report.err);
    pass->rewrite.swap.segment.first_append_wall_ms = source->segment.first_append_wall_ms;
    pass->report.swap = pass->rewrite.swap;
    return ok;
}

static bool leave_alone(struct pass *pass, const struct source *source)
{
    pass->report.size_before += source->segment.size;
    pass->report.size_after += source->segment.size;
    pass->at++;
    return true;
}

/* What was learned tells whether a dirty segment changes. */
static bool begin_probe(struct pass *pass, const struct source *source)
{
    const size_t last_count =
        key_map_count_last(pass->sifter.map, source->first_record, source->end_record);
    if (last_count < source->end_record - source->first_record || source->has_transactions ||
        has_room_for(pass, source->segment.size, pass->at + 1)) {
        return begin_rewrite(pass, source);
    }
    return source->segment.base_offset >= pass->sifter.dirty_from ? leave_alone(pass, source)
                                                                  : begin_reading(pass, source);
}

static bool probe(struct pass *pass)
{
    if (pass->at == pass->sources.count) {
        pass->report.status = PASS_DONE;
        return true;
    }
    const struct source *source = &pass->sources.items[pass->at];
    if (!is_reading(pass)) {
        return begin_probe(pass, source);
    }
    struct batch batch;
    const enum scan_status status = read_batch(pass, source, &batch);
    if (status != SCAN_BATCH) {
        return status == SCAN_END && leave_alone(pass, source);
    }
    const struct batch_header before = batch.header;
    return sift(pass, &batch) && ((batch.header.record_count == before.record_count &&
                                   batch.header.producer_id == before.producer_id) ||
                                  begin_rewrite(pass, source));
}

static bool end_copy(struct pass *pass, const struct source *source)
{
    struct rewrite *rewrite = &pass->rewrite;
    rewrite->swap.segment.last_append_wall_ms = source->segment.last_append_wall_ms;
    pass->report.size_before += source->segment.size;
    pass->at++;
    if (++pass->merged_count < MERGED_MAX && has_room_for(pass, rewrite_size(rewrite), pass->at)) {
        return true;
    }
    const bool ok = rewrite_finish(rewrite, &pass->report.err);
    rewrite->swap.purged_end = pass->sifter.purged_end;
    rewrite->swap.thinned_end =
        MAX(rewrite->swap.thinned_end, MIN(pass->report.resolved_end, rewrite->swap.end_offset));
    pass->report.swap = rewrite->swap;
    pass->report.size_after += rewrite->swap.segment.size;
    pass->report.status = PASS_WANTS_SWAP;
    pass->phase = PHASE_PROBING;
    rewrite_deinit(rewrite);
    return ok;
}

static bool copy(struct pass *pass)
{
    const struct source *source = &pass->sources.items[pass->at];
    if (!is_reading(pass)) {
        return begin_reading(pass, source);
    }
    struct index_entry *at = &pass->reader.at;
    const struct stretch *stretch =
        at->offset < source->end_offset ? stretches_at(&pass->stretches, at->offset) : NULL;
    if (stretch != NULL && sifter_pass_over(&pass->sifter, stretch->record_count)) {
        at->offset = stretch->gap.end_offset;
        at->position += stretch->size;
        return rewrite_add(&pass->rewrite, &(struct batch){.header = stretch->gap},
                           &pass->report.err);
    }
    struct batch batch;
    const enum scan_status status = read_batch(pass, source, &batch);
    if (status != SCAN_BATCH) {
        return status == SCAN_END && end_copy(pass, source);
    }
    const int64_t size = rewrite_size(&pass->rewrite);
    const bool ok = sift(pass, &batch) && rewrite_add(&pass->rewrite, &batch, &pass->report.err);
    pass->report.step_bytes += rewrite_size(&pass->rewrite) - size;
    return ok;
}

static bool advance(struct pass *pass)
{
    switch (pass->phase) {
    case PHASE_LEARNING:
        return learn(pass);
    case PHASE_PROBING:
        return probe(pass);
    case PHASE_COPYING:
        return copy(pass);
    }
    UNREACHABLE();
}

void pass_step(struct pass *pass)
{
    struct pass_report *report = &pass->report;
    report->has_files &= report->status != PASS_WANTS_SWAP;
    report->status = PASS_GOING;
    report->step_bytes = pass->step_records = 0;
    while (report->status == PASS_GOING && report->step_bytes < STEP_BYTES &&
           pass->step_records < STEP_RECORDS) {
        if (!advance(pass)) {
            report->status = PASS_FAILED;
        }
    }
}
