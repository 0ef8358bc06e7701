/* Record batches in every codec, and the records that coordinators keep in them. */
#include "broker/group/replay.h"
#include "broker/txn/stored.h"
#include "protocol/batch_layout.h"
#include "protocol/deflater.h"
#include "protocol/marker.h"
#include "tests/fuzz/batch_mutation.h"
#include "tests/fuzz/specimen.h"
#include "tests/sim/chaos/wrap.h"
#include "tests/sim/sim.h"

#define INFLATED_MAX_BYTES MIB

/* One for all inputs, as in a broker, so that what a failure leaves in it is met by the next. */
static struct inflater *the_inflater(void)
{
    static struct inflater *inflater;
    if (inflater == NULL) {
        inflater = inflater_open(INFLATED_MAX_BYTES);
    }
    return inflater;
}

static struct deflater *the_deflater(void)
{
    static struct deflater *deflater;
    if (deflater == NULL) {
        deflater = deflater_open();
    }
    return deflater;
}

/* Batches */

/* Returns how many it could read. */
static int32_t read_records(const struct batch *batch)
{
    struct record_reader reader;
    if (record_reader_init(&reader, batch, the_inflater()) != KAFKA_NONE) {
        return 0;
    }
    int32_t count = 0;
    for (struct record record; record_reader_next(&reader, &record); count++) {
        for (struct record_header header; record_take_header(&record, &header);) {
            ASSERT(!bytes_is_null(header.key));
        }
    }
    return count;
}

/* What was accepted must be again, with the same records, in the codec that its topic asks for. */
static void check_accepted(const struct batch *batch, struct bytes records, struct arena *arena)
{
    ASSERT(batch_crc_holds(batch) && read_records(batch) == batch->header.record_count);
    ASSERT(records_largest(records) < records.size);

    const struct compression compression = {.codec = batch->header.crc % (CODEC_ZSTD + 1)};
    struct buffer packed = {0};
    deflater_pack(the_deflater(), compression, batch->bytes, records, &packed);
    struct batch again;
    const struct batch_verdict verdict =
        batch_validate(buffer_bytes(&packed), the_inflater(), arena, &again);
    ASSERT(verdict.error == KAFKA_NONE && bytes_equal(verdict.records, records));
    buffer_deinit(&packed);
}

static void read_as_stored(const struct batch *batch, struct arena *arena)
{
    ASSERT(read_records(batch) <= batch->header.record_count);
    uint8_t *room = arena_alloc(arena, MAX(batch->bytes.size, MARKER_SIZE), 1);
    ASSERT(batch_make_empty(&batch->header, room).header.end_offset == batch->header.end_offset);
    ASSERT(!batch_as_plain(batch, room).header.is_transactional);

    struct marker marker;
    struct marker again;
    if (marker_read(batch, &marker)) {
        const struct batch made = marker_make(&marker, room);
        ASSERT(marker_read(&made, &again) && again.is_commit == marker.is_commit &&
               again.producer_id == marker.producer_id &&
               again.coordinator_epoch == marker.coordinator_epoch);
    }
}

static void run_batches(struct parts parts, struct arena *arena)
{
    struct batch batch;
    (void)batch_validate(parts.items[0], the_inflater(), arena, &batch);

    /* The part is this input's own copy. */
    batches_mend(&(struct buffer){(uint8_t *)parts.items[0].data, parts.items[0].size, 0});
    const struct batch_verdict verdict =
        batch_validate(parts.items[0], the_inflater(), arena, &batch);
    ASSERT((verdict.error == KAFKA_NONE) == (verdict.reason == NULL));
    if (verdict.error == KAFKA_NONE) {
        check_accepted(&batch, arena_copy(arena, verdict.records), arena);
    }
    for (struct bytes rest = parts.items[0]; batch_take(&rest, &batch) == BATCH_OK;) {
        read_as_stored(&batch, arena);
    }
    inflater_trim(the_inflater());
}

static void seed_batches(struct arena *arena)
{
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        seed_whole(batch_sample(codec, NO_PRODUCER, false, arena));
        seed_whole(batch_sample(codec, (struct producer_stamp){7, 1, 0}, true, arena));
    }
    uint8_t marker[MARKER_SIZE];
    seed_whole(marker_make(&(struct marker){.producer_id = 7, .is_commit = true}, marker).bytes);
    for (uint8_t format = 0; format < BATCH_FORMAT; format++) {
        marker[BATCH_AT_FORMAT] = format;
        seed_whole(bytes_at(marker, BATCH_AT_BASE_TIMESTAMP));
    }
}

/* A codec's number, and then what it is to inflate */

static void run_codec(struct parts parts, struct arena *arena)
{
    struct cursor in = cursor_over(parts.items[0]);
    const enum codec codec = CODEC_GZIP + (uint8_t)cursor_int8(&in) % CODEC_ZSTD;
    struct bytes plain;
    if (inflater_run(the_inflater(), codec, in.rest, &plain) != KAFKA_NONE) {
        return;
    }
    ASSERT(plain.size <= INFLATED_MAX_BYTES);
    const struct bytes original = arena_copy(arena, plain);
    struct buffer packed = {0};
    deflater_run(the_deflater(), (struct compression){.codec = codec}, original, &packed);
    ASSERT(original.size == 0 ||
           (inflater_run(the_inflater(), codec, buffer_bytes(&packed), &plain) == KAFKA_NONE &&
            bytes_equal(plain, original)));
    buffer_deinit(&packed);
}

static void seed_codec(struct arena *arena)
{
    const struct bytes plain = batch_sample(CODEC_NONE, NO_PRODUCER, false, arena);
    for (enum codec codec = CODEC_GZIP; codec <= CODEC_ZSTD; codec++) {
        struct buffer seed = {0};
        buffer_put_int8(&seed, (int8_t)(codec - CODEC_GZIP));
        for (int frames = 0; frames < 2; frames++) {
            deflater_run(the_deflater(), (struct compression){.codec = codec}, plain, &seed);
            seed_whole(buffer_bytes(&seed));
        }
        buffer_deinit(&seed);
    }
    SEED_TEXTS("\x01\x03\x08raw"); /* Snappy without Java's framing. */
}

/* Coordinators' records: a part for each key, and one for its value, which is null if empty */

static struct record record_at(struct parts parts, size_t index)
{
    const struct bytes value = index + 1 < parts.count ? parts.items[index + 1] : BYTES("");
    return (struct record){.key = specimen_stored_bytes(parts.items[index]),
                           .value = value.size > 0 ? specimen_stored_bytes(value) : BYTES_NULL};
}

static void seed_records(const char *names, struct arena *arena)
{
    for (struct bytes rest = bytes_of(names); !bytes_is_null(rest);) {
        const struct bytes name = arena_copy(arena, bytes_split(&rest, ' '));
        seed_part(name.size > 0 ? specimen_sample_part((const char *)name.data, arena) : name);
    }
    seed_end();
}

WRAP(shard_submit);

/* A group that is loaded may want to write at once, and there is no log. */
void wrap_shard_submit(struct shard *shard, const struct draft *draft, struct shard_write *write)
{
    (void)draft;
    (void)write;
    ASSERT(shard == NULL);
}

static void run_groups(struct parts parts, struct arena *arena)
{
    (void)arena;
    static const struct settings settings = {.offsets_retention_check_interval_ms = 1000};
    struct sim *sim = sim_open(1);
    struct group_budget budget = {0};
    const struct image image = {0};
    struct group_table blank = {
        .loop = sim_node_loop(sim_add_node(sim, "broker")),
        .settings = &settings,
        .image = &image,
        .limits = {.max_size = 4, .budget = &budget},
        .consumer_limits = {.max_size = 4, .budget = &budget},
    };
    void *state = replay_machine.open(&blank, NULL);
    bool ok = true;
    for (size_t i = 0; ok && i < parts.count; i += 2) {
        const struct record record = record_at(parts, i);
        struct error err;
        if (i % 6 == 2 && replay_machine.apply_pending(state, 7, &record, &err)) {
            replay_machine.resolve(state, 7, parts.count % 4 == 0);
        }
        ok = replay_machine.apply(state, &record, &err);
    }
    if (ok) {
        replay_machine.activate(state);
    }
    replay_machine.close(state);
    sim_close(&sim);
}

static void seed_groups(struct arena *arena)
{
    hint_words("group_id", "g h");
    hint_words("member_id leader instance_id", "a b");
    hint_words("topic topics topic_names name protocol", "orders range");
    hint_words("protocol_type", "consumer");
    hint_words("topic_id", "0123456789abcdef");
    hint_number("epoch generation", 2);
    hint_number("session_timeout_ms rebalance_timeout_ms timeout_ms", 10000);
    hint_bytes("metadata",
               specimen_stored_bytes(specimen_sample_part("classic_subscription", arena)));
    seed_records("offset_key offset_value offset_key offset_value offset_key ", arena);
    seed_records("membership_key membership_value offset_key offset_value", arena);
    seed_records("group_epoch_key group_epoch_value consumer_profile_key consumer_profile_value "
                 "target_epoch_key target_epoch_value consumer_target_key consumer_target_value "
                 "consumer_progress_key consumer_progress_value",
                 arena);
}

static void run_transactions(struct parts parts, struct arena *arena)
{
    struct partition_set partitions = {0};
    for (size_t i = 0; i < parts.count; i += 2) {
        const struct record record = record_at(parts, i);
        struct txn_record read;
        struct error err;
        if (txn_record_read(&record, arena, &read, &err) && !bytes_is_null(read.id)) {
            partition_set_overwrite(&partitions, read.position, read.partitions);
        }
    }
    partition_set_deinit(&partitions);
}

static void seed_transactions(struct arena *arena)
{
    hint_words("transactional_id", "t");
    seed_records("txn_page_key txn_page txn_key txn_value txn_key ", arena);
}

static const struct parser parsers[] = {
    {"batches", run_batches, seed_batches, .mutate = batches_mutate},
    {"codec", run_codec, .seed = seed_codec},
    {"groups", run_groups, seed_groups, specimen_mutate, 24},
    {"transactions", run_transactions, seed_transactions, specimen_mutate, 8},
};

TARGET(parsers);
