/* The records of transactions, and what each read_committed answer shows about them. */
#include "tests/sim/checks/sieve.h"
#include "tests/sim/checks/txn_ledger.h"

/* Compaction takes the transactional flag from a committed batch, so the key tells them apart. */
#define KEY_PREFIX BYTES("txn-")

/* A transaction's batches in one partition, before its marker. */
struct span {
    int64_t producer_id;
    int64_t first_offset;
    enum grain grain;
};

struct spans {
    ARRAY_OF(struct span);
};

void txn_ledger_build_record(struct txn_entry *entry, struct txn_write write,
                             struct batch_builder *builder, int64_t timestamp_ms)
{
    struct string key = string_format("%.*s%d", BYTES_ARG(KEY_PREFIX), write.key);
    struct buffer value = {0};
    buffer_put_int32(&value, entry->number);
    buffer_put_int32(&value, (int32_t)entry->writes.count);
    batch_builder_add(builder, timestamp_ms, string_bytes(key), buffer_bytes(&value));
    buffer_deinit(&value);
    string_deinit(&key);
    write.offset = -1;
    ARRAY_PUSH(entry->writes, write);
}

/* Where plain records can be lost, an offset may come to mean another record. */
static bool has_lasting_offsets(const struct txn_subject *subject)
{
    return !subject->ledger->is_waived && !subject->is_gone;
}

void txn_ledger_see_stable(struct txn_subject *subject, int32_t partition,
                           struct stable_sight sight)
{
    if (sight.stable_offset > sight.high_watermark) {
        sim_fail(subject->txns->sim, "%s-%d: the last stable offset %ld is past the watermark %ld",
                 subject->ledger->name.data, partition, sight.stable_offset, sight.high_watermark);
    }
    struct txn_subject_partition *known = &subject->partitions[partition];
    if (!has_lasting_offsets(subject) ||
        (known->sights.count > 0 &&
         ARRAY_LAST(known->sights).stable_offset == sight.stable_offset &&
         ARRAY_LAST(known->sights).high_watermark <= sight.high_watermark)) {
        return;
    }
    ARRAY_PUSH(known->sights, sight);

    /* One that has timed out is rightly passed, so the proof is left to its commit. */
    EACH (slot, subject->txns->entries) {
        struct txn_entry *entry = *slot;
        if (entry->is_commit_asked || entry->verdict != VERDICT_UNKNOWN) {
            continue;
        }
        EACH (write, entry->writes) {
            if (write->subject == subject && write->partition == partition &&
                write->offset >= MAX(sight.start_offset, 0) &&
                write->offset < sight.stable_offset) {
                txn_ledger_judge(subject->txns, entry, VERDICT_ABORTED,
                                 "the last stable offset passed it before a commit was asked for");
            }
        }
    }
}

static void read_batch(struct txn_subject *subject, const struct batch *batch, enum grain grain,
                       bool is_final)
{
    struct record_reader reader;
    if (batch->header.producer_id < 0 || batch->header.is_control ||
        record_reader_init(&reader, batch, NULL) != KAFKA_NONE) {
        return;
    }
    for (struct record record;
         record_reader_next(&reader, &record) && bytes_start_with(record.key, KEY_PREFIX);) {
        struct cursor value = cursor_over(record.value);
        struct txn_entry *entry = subject->txns->entries.items[cursor_int32(&value)];
        const size_t index = (size_t)cursor_int32(&value);
        if (grain == GRAIN_SKIPPED) {
            txn_ledger_judge(subject->txns, entry, VERDICT_ABORTED, "a reader was told to skip it");
            continue;
        }
        txn_ledger_judge(subject->txns, entry, VERDICT_COMMITTED, "a record of it was read");
        txn_ledger_place(entry, index, record.offset);
        entry->writes.items[index].is_in_final_read |= is_final;
    }
}

size_t txn_ledger_read(struct txn_subject *subject, const struct fetch_response_partition *answer)
{
    size_t skipped_count = 0;
    struct sieve sieve = {.answer = answer};
    struct batch batch;
    for (enum grain grain; sieve_next(&sieve, &batch, &grain);) {
        /* Compaction joins empty batches, so only its start is sure to be stable. */
        if (batch.header.base_offset >= answer->last_stable_offset) {
            sim_fail(subject->txns->sim, "%s-%d: offset %ld was served, and %ld are stable",
                     subject->ledger->name.data, answer->partition_index, batch.header.base_offset,
                     answer->last_stable_offset);
        }
        read_batch(subject, &batch, grain, false);
        skipped_count += grain == GRAIN_SKIPPED ? (size_t)batch.header.record_count : 0;
    }
    return skipped_count;
}

static void check_span(const struct txn_subject *subject, int32_t partition, struct span span,
                       const struct batch *marker, enum grain grain)
{
    const struct ledger *ledger = subject->ledger;
    const int64_t marker_offset = marker->header.base_offset;
    if ((span.grain == GRAIN_SKIPPED) != (grain == GRAIN_ABORT_MARKER)) {
        sim_fail(ledger->sim, "%s-%d: the list of aborts contradicts the marker at offset %ld",
                 ledger->name.data, partition, marker_offset);
    }
    EACH (sight, subject->partitions[partition].sights) {
        if (has_lasting_offsets(subject) && sight->start_offset <= span.first_offset &&
            span.first_offset < sight->stable_offset && sight->high_watermark <= marker_offset) {
            sim_fail(ledger->sim,
                     "%s-%d: the last stable offset was %ld at the watermark %ld, while the "
                     "transaction of offsets [%ld, %ld] had no committed marker",
                     ledger->name.data, partition, sight->stable_offset, sight->high_watermark,
                     span.first_offset, marker_offset);
        }
    }
}

static void follow_spans(const struct txn_subject *subject, int32_t partition, struct spans *open,
                         const struct batch *batch, enum grain grain)
{
    size_t index = 0;
    while (index < open->count && open->items[index].producer_id != batch->header.producer_id) {
        index++;
    }
    if (index == open->count && !batch->header.is_control) {
        ARRAY_PUSH(*open,
                   (struct span){batch->header.producer_id, batch->header.base_offset, grain});
    } else if (index < open->count && batch->header.is_control) {
        check_span(subject, partition, open->items[index], batch, grain);
        ARRAY_REMOVE(*open, index, index + 1);
    }
}

void txn_ledger_settle(struct txn_subject *subject, int32_t partition, int64_t start,
                       struct fetch_response_partition_array answers)
{
    const struct ledger *ledger = subject->ledger;
    subject->partitions[partition].final_start = start;
    struct spans open = {0};
    EACH (answer, answers) {
        struct sieve sieve = {.answer = answer};
        struct batch batch;
        for (enum grain grain; sieve_next(&sieve, &batch, &grain);) {
            read_batch(subject, &batch, grain, true);

            /* Compaction may take a marker between two fetches. */
            if (batch.header.is_transactional && !ledger->is_compacted) {
                follow_spans(subject, partition, &open, &batch, grain);
            }
        }
    }
    if (open.count > 0) {
        sim_fail(ledger->sim, "%s-%d: the transaction at offset %ld is stable, and has no marker",
                 ledger->name.data, partition, open.items[0].first_offset);
    }
    ARRAY_DEINIT(open);
}
