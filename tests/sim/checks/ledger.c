#include "tests/sim/checks/ledger.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/crc32c.h"

#define MARKED_KEY BYTES("marked")

enum {
    NOT_SEEN = -1,
    REFUSED = -2,
};

struct entry {
    bool is_known;
    struct mark mark;
    int32_t epoch; /* Of its batch; -1 until it is consumed. */
};

/* By a record's number: its offset, NOT_SEEN or REFUSED. */
struct fates {
    ARRAY_OF(int64_t);
};

struct term {
    int32_t leader; /* -1 if not known. */
    int64_t watermark;
};

struct partition_ledger {
    struct {
        ARRAY_OF(struct entry);
    } by_offset;
    struct {
        ARRAY_OF(struct fates);
    } by_writer;
    struct {
        ARRAY_OF(struct term);
    } by_epoch;
};

/* Points at item `index`, after growing the array to hold it with copies of the last argument. */
#define REACH(array, index, ...)                                                                   \
    __extension__({                                                                                \
        while ((array).count <= (size_t)(index)) {                                                 \
            ARRAY_PUSH(array, __VA_ARGS__);                                                        \
        }                                                                                          \
        &(array).items[index];                                                                     \
    })

void ledger_init(struct ledger *ledger, struct sim *sim, struct bytes name, struct uuid topic_id,
                 int32_t partition_count)
{
    *ledger = (struct ledger){
        .sim = sim,
        .name = string_copy(name),
        .topic_id = topic_id,
        .partition_count = partition_count,
        .partitions = memory_zeroed((size_t)partition_count, sizeof(struct partition_ledger)),
    };
    ledger_add_writer(ledger, false);
}

void ledger_deinit(struct ledger *ledger)
{
    for (int32_t i = 0; i < ledger->partition_count; i++) {
        struct partition_ledger *partition = &ledger->partitions[i];
        EACH (fates, partition->by_writer) {
            ARRAY_DEINIT(*fates);
        }
        ARRAY_DEINIT(partition->by_writer);
        ARRAY_DEINIT(partition->by_offset);
        ARRAY_DEINIT(partition->by_epoch);
    }
    memory_free(ledger->partitions);
    ARRAY_DEINIT(ledger->writer_is_ordered);
    string_deinit(&ledger->name);
}

void ledger_object(struct ledger *ledger, int32_t partition, const char *format, ...)
{
    if (ledger->is_waived) {
        ledger->waived_count++;
        return;
    }
    char text[KIB];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sim_fail(ledger->sim, "%s-%d: %s", ledger->name.data, partition, text);
}

uint32_t ledger_add_writer(struct ledger *ledger, bool is_ordered)
{
    ARRAY_PUSH(ledger->writer_is_ordered, is_ordered);
    return (uint32_t)ledger->writer_is_ordered.count - 1;
}

void ledger_build_record(struct batch_builder *builder, struct mark mark, size_t padding,
                         int64_t timestamp_ms)
{
    struct buffer value = {0};
    buffer_put_int32(&value, (int32_t)mark.writer);
    buffer_put_int32(&value, (int32_t)mark.number);
    memset(buffer_extend(&value, padding), 'a' + (int)(mark.number % 26), padding);
    batch_builder_add(builder, timestamp_ms, MARKED_KEY, buffer_bytes(&value));
    buffer_deinit(&value);
}

static struct mark mark_of(const struct record *record)
{
    if (!bytes_equal(record->key, MARKED_KEY)) {
        return (struct mark){.number = crc32c(record->value)};
    }
    struct cursor value = cursor_over(record->value);
    const uint32_t writer = (uint32_t)cursor_int32(&value);
    return (struct mark){writer, (uint32_t)cursor_int32(&value)};
}

static int64_t *fate_of(struct ledger *ledger, int32_t partition, struct mark mark)
{
    struct fates *fates =
        REACH(ledger->partitions[partition].by_writer, mark.writer, (struct fates){0});
    return REACH(*fates, mark.number, NOT_SEEN);
}

static struct entry *commit(struct ledger *ledger, int32_t partition, int64_t offset,
                            struct mark mark)
{
    struct entry *entry =
        REACH(ledger->partitions[partition].by_offset, offset, (struct entry){.epoch = -1});
    if (entry->is_known &&
        (entry->mark.writer != mark.writer || entry->mark.number != mark.number)) {
        ledger_object(ledger, partition, "offset %ld held record %u.%u, and now holds %u.%u",
                      offset, entry->mark.writer, entry->mark.number, mark.writer, mark.number);
    }
    entry->is_known = true;
    entry->mark = mark;
    if (mark.writer == 0) {
        return entry;
    }

    int64_t *fate = fate_of(ledger, partition, mark);
    if (*fate == REFUSED) {
        ledger_object(ledger, partition, "record %u.%u was refused, and is at offset %ld",
                      mark.writer, mark.number, offset);
    } else if (*fate != NOT_SEEN && *fate != offset) {
        ledger_object(ledger, partition, "record %u.%u is at offsets %ld and %ld", mark.writer,
                      mark.number, *fate, offset);
    }
    *fate = offset;
    return entry;
}

void ledger_acknowledge(struct ledger *ledger, int32_t partition, struct mark first, int32_t count,
                        int64_t base_offset)
{
    if (base_offset < 0) {
        sim_fail(ledger->sim, "%s-%d: an acknowledgement has no offset", ledger->name.data,
                 partition);
    }
    for (int32_t i = 0; i < count; i++, first.number++) {
        commit(ledger, partition, base_offset + i, first);
    }
}

void ledger_refuse(struct ledger *ledger, int32_t partition, struct mark first, int32_t count)
{
    for (int32_t i = 0; i < count; i++, first.number++) {
        int64_t *fate = fate_of(ledger, partition, first);
        if (*fate != NOT_SEEN) {
            ledger_object(ledger, partition, "record %u.%u is at offset %ld, and was refused",
                          first.writer, first.number, *fate);
        }
        *fate = REFUSED;
    }
}

static void consume_batch(struct ledger *ledger, int32_t partition, const struct batch *batch)
{
    struct inflater *inflater = batch->header.codec != CODEC_NONE ? inflater_open(64 * MIB) : NULL;
    struct record_reader reader;
    const enum kafka_error error = record_reader_init(&reader, batch, inflater);
    ASSERT(error == KAFKA_NONE);
    for (struct record record; record_reader_next(&reader, &record);) {
        struct entry *entry = commit(ledger, partition, record.offset, mark_of(&record));
        if (entry->epoch >= 0 && entry->epoch != batch->header.leader_epoch) {
            ledger_object(ledger, partition, "offset %ld was of epoch %d, and is now of epoch %d",
                          record.offset, entry->epoch, batch->header.leader_epoch);
        }
        entry->epoch = batch->header.leader_epoch;
    }
    if (inflater != NULL) {
        inflater_close(&inflater);
    }
}

int64_t ledger_consume(struct ledger *ledger, int32_t partition, int64_t offset,
                       struct bytes records, int64_t high_watermark)
{
    for (bool is_first = true; records.size > 0; is_first = false) {
        struct batch batch;
        if (batch_take(&records, &batch) != BATCH_OK || !batch_crc_holds(&batch)) {
            sim_fail(ledger->sim, "%s-%d: the batch served for offset %ld is damaged",
                     ledger->name.data, partition, offset);
        }
        const int64_t base = batch.header.base_offset;
        const int64_t end = batch.header.end_offset;
        if ((base > offset && !ledger->is_compacted) ||
            (is_first ? end <= offset : base < offset)) {
            sim_fail(ledger->sim, "%s-%d: offsets [%ld, %ld) were served in place of %ld",
                     ledger->name.data, partition, base, end, offset);
        }
        if (end > high_watermark) {
            ledger_object(ledger, partition,
                          "offsets up to %ld were served, past the watermark %ld", end,
                          high_watermark);
        }
        consume_batch(ledger, partition, &batch);
        offset = end;
    }
    return offset;
}

static struct term *term_of(struct ledger *ledger, int32_t partition, int32_t epoch)
{
    ASSERT(epoch >= 0);
    return REACH(ledger->partitions[partition].by_epoch, epoch, (struct term){.leader = -1});
}

void ledger_see_leader(struct ledger *ledger, int32_t partition, int32_t epoch, int32_t leader)
{
    struct term *term = term_of(ledger, partition, epoch);
    if (term->leader >= 0 && term->leader != leader) {
        ledger_object(ledger, partition, "brokers %d and %d both lead epoch %d", term->leader,
                      leader, epoch);
    }
    term->leader = leader;
}

int64_t ledger_watermark(const struct ledger *ledger, int32_t partition, int32_t first_epoch,
                         int32_t last_epoch)
{
    const struct partition_ledger *known = &ledger->partitions[partition];
    int64_t watermark = 0;
    for (int32_t e = first_epoch; e <= last_epoch && (size_t)e < known->by_epoch.count; e++) {
        watermark = MAX(watermark, known->by_epoch.items[e].watermark);
    }
    return watermark;
}

void ledger_see_watermark(struct ledger *ledger, int32_t partition, int32_t epoch,
                          int64_t watermark, int64_t floor)
{
    if (watermark < floor) {
        ledger_object(ledger, partition, "the watermark went back from %ld to %ld, in epoch %d",
                      floor, watermark, epoch);
    }
    struct term *term = term_of(ledger, partition, epoch);
    term->watermark = MAX(term->watermark, watermark);
}

int64_t ledger_committed_end(const struct ledger *ledger, int32_t partition)
{
    return (int64_t)ledger->partitions[partition].by_offset.count;
}

static void check_order(struct ledger *ledger, int32_t partition, uint32_t writer)
{
    const struct fates *fates = &ledger->partitions[partition].by_writer.items[writer];
    for (size_t number = 1; number < fates->count; number++) {
        const int64_t before = fates->items[number - 1];
        const int64_t offset = fates->items[number];
        if (offset >= 0 && (before < 0 || before > offset)) {
            ledger_object(ledger, partition,
                          "record %u.%zu is at offset %ld, and the one before it is %s", writer,
                          number, offset, before < 0 ? "missing" : "later");
        }
    }
}

void ledger_settle(struct ledger *ledger, int32_t partition, int64_t start, int64_t end)
{
    const int64_t promised = MAX(ledger_committed_end(ledger, partition),
                                 ledger_watermark(ledger, partition, 0, INT32_MAX - 1));
    if (end < promised) {
        ledger_object(ledger, partition, "offsets [%ld, %ld) were committed, and are lost", end,
                      promised);
    }
    if (start > 0 && !ledger->has_retention) {
        ledger_object(ledger, partition, "the offsets below %ld are lost", start);
    }
    const size_t writer_count =
        MIN(ledger->partitions[partition].by_writer.count, ledger->writer_is_ordered.count);
    for (uint32_t writer = 0; writer < writer_count; writer++) {
        if (ledger->writer_is_ordered.items[writer]) {
            check_order(ledger, partition, writer);
        }
    }
}
