/* Data folders in any state: their recovery, and then all that a broker does with the logs. */
#include "controller/quorum/seal.h"
#include "storage/identity.h"
#include "storage/log/salvage.h"
#include "tests/fuzz/batch_mutation.h"
#include "tests/fuzz/folder_image.h"
#include "tests/unit/storage/log/book.h"

enum {
    LOG_COUNT = 2,
    SEGMENT_BYTES = 300,
    CHORES_MS = 250, /* Two of the cleaner's rests, and of retention's. */
    READS_MAX = 64,
};

static void tune(struct rig *rig)
{
    rig->settings.retention_check_interval_ms = 100;
    rig->settings.topic_defaults.segment_bytes = SEGMENT_BYTES;
    rig->settings.topic_defaults.index_interval_bytes = 64;
}

/* The first log is kept to a size, and the second compacted. */
static void configure(struct rig *rig, struct log *log, int32_t index)
{
    struct topic_settings settings = rig->settings.topic_defaults;
    settings.cleanup_policy = index == 0 ? CLEANUP_DELETE : CLEANUP_COMPACT;
    settings.retention_bytes = 3 * SEGMENT_BYTES;
    settings.min_dirty_ratio = 0;
    settings.delete_retention_ms = 100;
    log_configure(log, &settings);
}

static void lose_disk(struct sim_node *node)
{
    sim_crash(node);
    sim_wipe_disk(node);
}

/* With those files, and no store. */
static struct rig *rig_with(struct parts parts, struct arena *arena)
{
    struct rig *rig = rig_open(1);
    rig_stop(rig, lose_disk);
    tune(rig);
    sim_limit_disk(rig->node, 64 * MIB);
    folder_image_write(parts, rig->dir, arena);
    return rig;
}

/* Logs */

/* Whatever the files held, a reader gets only whole batches whose CRCs hold, in order. */
static void check_served(const struct log_read_result *result, int64_t from)
{
    EACH (slice, result->records) {
        for (struct bytes rest = slice->bytes; rest.size > 0;) {
            struct batch batch;
            ASSERT(batch_take(&rest, &batch) == BATCH_OK && batch_crc_holds(&batch));
            ASSERT(batch.header.end_offset > from);
            from = batch.header.end_offset;
        }
    }
}

static void read_log(struct rig *rig, struct log *log)
{
    int64_t from = log_first_offset(log);
    ASSERT(from >= 0 && from <= log_start_offset(log) &&
           log_start_offset(log) <= log_end_offset(log));
    for (int i = 0; i < READS_MAX && from < log_end_offset(log) && !log_is_busy(log); i++) {
        const struct log_range range = {from, log_end_offset(log), SEGMENT_BYTES / 2,
                                        .at_least_one = true, .skips_empty = i % 2 == 1};
        struct log_read_result result = rig_read(rig, log, range);
        check_served(&result, from);
        chain_deinit(&result.records);
        from = MAX(MAX(result.next, from + 1), log_first_offset(log));
    }
}

static void search_log(struct rig *rig, struct log *log)
{
    const int64_t times_ms[] = {0, loop_wall_ms(sim_node_loop(rig->node)), LOG_LATEST_TIMESTAMP};
    for (size_t i = 0; i < COUNT_OF(times_ms) && !log_is_busy(log); i++) {
        (void)rig_await(rig, log_search_open(log, times_ms[i], log_end_offset(log), &rig->idle));
    }
    if (!log_is_busy(log)) {
        struct aborted_transactions found = {0};
        (void)rig_find_aborts(rig, log, log_start_offset(log), log_stable_offset(log), &found);
        ARRAY_DEINIT(found);
        (void)log_epoch_end(log, log_epoch_at(log, log_start_offset(log)));
    }
}

static void append_to(struct log *log, struct arena *arena)
{
    struct bytes bytes = batch_sample(CODEC_NONE, (struct producer_stamp){7, 0, 0}, true, arena);
    struct batch batch;
    ASSERT(batch_take(&bytes, &batch) == BATCH_OK);
    (void)log_check_sequence(log, &batch.header);
    (void)log_check_marker(log, &(struct marker){.producer_id = 7});
    batch.header.base_offset += log_end_offset(log);
    batch.header.end_offset += log_end_offset(log);
    batch.header.leader_epoch = MAX(log_last_epoch(log), 0);
    log_append(log, &batch);
}

static void use_log(struct rig *rig, struct log *log, int32_t index, struct arena *arena)
{
    read_log(rig, log);
    search_log(rig, log);
    configure(rig, log, index);
    if (!log_is_busy(log)) {
        append_to(log, arena);
        log_set_high_watermark(log, MAX(log_high_watermark(log), log_durable_end(log)));
    }
    sim_run_for(rig->sim, CHORES_MS);
    if (!log_is_busy(log)) {
        log_cut(log, MAX(log_end_offset(log) - 6, log_first_offset(log)), true);
        sim_run_for(rig->sim, CHORES_MS / 10);
    }
    if (!log_is_busy(log)) {
        read_log(rig, log);
    }
}

static void visit_salvaged(void *context, const struct batch *batch)
{
    (void)context;
    ASSERT(batch_crc_holds(batch));
}

static void salvage(struct dir *root)
{
    struct aside_files files = {0};
    struct error err;
    (void)salvage_list(root, &files, &err);
    EACH (file, files) {
        int64_t skipped = 0;
        const struct salvage_visitor visitor = {.visit = visit_salvaged};
        (void)salvage_read(root, file->path.data, visitor, &skipped, &err);
        struct aborted_transactions aborted = {0};
        salvage_find_aborted(root, &files, file, &aborted);
        ARRAY_DEINIT(aborted);
    }
    aside_files_deinit(&files);
}

static void run_logs(struct parts parts, struct arena *arena)
{
    struct rig *rig = rig_with(parts, arena);
    if (rig_try_start(rig)) {
        for (int32_t index = 0; index < LOG_COUNT; index++) {
            struct log *log = log_store_find(rig->store, rig_id(1, index));
            if (log != NULL) {
                use_log(rig, log, index, arena);
            }
        }
        salvage(rig->dir);
    }
    rig_close(&rig);
}

static void write_log(struct rig *rig, struct log *log, struct book *book)
{
    for (int32_t i = 0; i < 3; i++) {
        const struct producer_stamp producer = {7, 0, (int32_t)book->count};
        book->codec = (enum codec)(book->count % (CODEC_ZSTD + 1));
        book->producer = &producer;
        book->is_transactional = i > 0;
        BOOK_APPEND(book, rig, log, {.key = i}, {.key = 0, .is_tombstone = i == 2});
        if (book->is_transactional) {
            book_end(book, rig, log, producer, i == 1 ? BOOK_ABORT : BOOK_COMMIT);
        }
    }
    book->producer = NULL;
    book->leader_epoch++;
    rig_settle(rig, log);
    log_set_high_watermark(log, log_end_offset(log) - 1);
}

/* As a clean shutdown leaves it, and as a crash does after more appends and the log's chores. */
static void seed_log(int32_t index, struct arena *arena)
{
    struct rig *rig = rig_open(1);
    struct book book = {0};
    tune(rig);
    write_log(rig, rig_create(rig, rig_id(1, index)), &book);
    rig_shut_down(rig, 5);
    folder_image_seed(rig->dir, arena);

    rig_start(rig);
    struct log *log = rig_find(rig, rig_id(1, index));
    configure(rig, log, index);
    write_log(rig, log, &book);
    log_delete_before(log, 1);
    sim_run_for(rig->sim, CHORES_MS);
    rig_stop(rig, sim_crash);
    folder_image_seed(rig->dir, arena);

    rig_start(rig);
    rig_shut_down(rig, 6);
    folder_image_seed(rig->dir, arena);
    ARRAY_DEINIT(book);
    rig_close(&rig);
}

static void seed_logs(struct arena *arena)
{
    for (int32_t index = 0; index < LOG_COUNT; index++) {
        seed_log(index, arena);
    }
}

/* A folder's identity, and the seal of a controller's database */

static void run_identity(struct parts parts, struct arena *arena)
{
    struct sim *sim = sim_open(1);
    struct error err;
    struct dir *dir = dir_open(sim_node_loop(sim_add_node(sim, "node")), "data", true, &err);
    folder_image_write(parts, dir, arena);
    struct identity identity;
    (void)identity_read(dir, &identity, &err);
    int64_t commit_count = 0;
    struct file *seal = seal_open(dir, &commit_count, &err);
    file_close(&seal);
    dir_close(&dir);
    sim_close(&sim);
}

static void seed_identity(struct arena *arena)
{
    struct sim *sim = sim_open(1);
    struct loop *loop = sim_node_loop(sim_add_node(sim, "node"));
    const struct identity identity = {.key.cluster_id = loop_random_uuid(loop),
                                      .broker_count = 3,
                                      .node_id = 1,
                                      .disk_id = loop_random_uuid(loop)};
    struct error err;
    ASSERT(identity_format(loop, "data", &identity, &err));
    struct dir *dir = dir_open(loop, "data", false, &err);
    ASSERT(seal_create(dir, &err));
    folder_image_seed(dir, arena);
    dir_close(&dir);
    sim_close(&sim);
}

static const struct parser parsers[] = {
    {"logs", run_logs, seed_logs, folder_image_mutate, 64},
    {"identity", run_identity, seed_identity, folder_image_mutate, 4},
};

TARGET(parsers);
