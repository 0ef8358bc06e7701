#include "tests/unit/storage/log/rig.h"

#include <errno.h>

#include "storage/log/folder.h"

enum {
    PATIENCE_MS = 60000
};

static void do_nothing(void *context)
{
    (void)context;
}

static void open_folder(struct rig *rig)
{
    rig->dir = dir_open(sim_node_loop(rig->node), "data", true, &rig->err);
    ck_assert_ptr_nonnull(rig->dir);
}

struct rig *rig_open(uint64_t seed)
{
    struct rig *rig = NEW(struct rig);
    rig->sim = sim_open(seed);
    rig->node = sim_add_node(rig->sim, "broker");
    rig->settings = (struct settings){
        .topic_defaults = topic_settings_defaults(),
        .retention_check_interval_ms = 1000,
        .cleaner_enable = true,
        .cleaner_backoff_ms = 100,
        .cleaner_buffer_bytes = 64 * KIB,
        .cleaner_bytes_per_second = 1e12,
        .log_memory_bytes = MIB,
        .catchup_bytes_per_second = 16 * MIB,
        .log_reserve_bytes = 4 * MIB,
        .budget = {.stored_decompressed_bytes = 16 * MIB, .producers_max = SIZE_MAX},
        .producer_id_expiration_ms = 24 * 3600 * 1000,
    };
    rig->settings.topic_defaults.retention_ms = -1;
    task_init(&rig->idle, sim_node_loop(rig->node), do_nothing, NULL);
    open_folder(rig);
    rig_start(rig);
    return rig;
}

static void close_all(struct rig *rig)
{
    log_store_close(&rig->store);
    task_cancel(&rig->idle);
    dir_close(&rig->dir);
}

void rig_close(struct rig **rig)
{
    close_all(*rig);
    sim_close(&(*rig)->sim);
    memory_free(*rig);
    *rig = NULL;
}

void rig_stop(struct rig *rig, void (*end)(struct sim_node *node))
{
    end(rig->node);
    close_all(rig);
    sim_restart(rig->node);
    open_folder(rig);
}

void rig_shut_down(struct rig *rig, int64_t broker_epoch)
{
    ck_assert_msg(log_store_shut_down(rig->store, broker_epoch, &rig->err), "%s", rig->err.message);
    rig_stop(rig, sim_power_cut);
}

bool rig_try_start(struct rig *rig)
{
    rig->store = log_store_open(sim_node_loop(rig->node), rig->dir, &rig->settings, 1, &rig->err);
    return rig->store != NULL;
}

void rig_start(struct rig *rig)
{
    ck_assert_msg(rig_try_start(rig), "%s", rig->err.message);
}

struct log_id rig_id(uint8_t topic, int32_t index)
{
    return (struct log_id){{{1, topic}}, index};
}

struct log *rig_find(struct rig *rig, struct log_id id)
{
    struct log *log = log_store_find(rig->store, id);
    ck_assert_ptr_nonnull(log);
    log_configure(log, &rig->settings.topic_defaults);
    return log;
}

struct log *rig_create(struct rig *rig, struct log_id id)
{
    rig_settle(rig, log_store_create(rig->store, id, BYTES("t")));
    return rig_find(rig, id);
}

static bool is_settled(void *context)
{
    const struct log *log = context;
    return log_is_established(log) && !log_is_busy(log) &&
           log_durable_end(log) == log_end_offset(log);
}

void rig_settle(struct rig *rig, struct log *log)
{
    ck_assert(sim_run_until(rig->sim, is_settled, log, PATIENCE_MS));
}

struct log_read_result rig_await(struct rig *rig, struct log_read *read)
{
    struct log_read_result *result = log_read_result(read);
    ck_assert(sim_run_until(rig->sim, sim_flag_is_set, &result->is_done, PATIENCE_MS) ||
              !sim_is_running(rig->node));
    const struct log_read_result taken = *result;
    result->records = (struct chain){0};
    log_read_close(&read);
    return taken;
}

struct log_read_result rig_read(struct rig *rig, struct log *log, struct log_range range)
{
    struct log_read_result result = {.is_done = true};
    return log_read_tail(log, range, &result.records, &result.next)
               ? result
               : rig_await(rig, log_read_open(log, range, &rig->idle));
}

enum kafka_error rig_find_aborts(struct rig *rig, struct log *log, int64_t from, int64_t to,
                                 struct aborted_transactions *found)
{
    struct log_aborts *search =
        log_aborts_open(log, (struct abort_range){from, to, log_aborts_floor(log)}, &rig->idle);
    const struct log_aborts_result *result = log_aborts_result(search);
    ck_assert(sim_run_until(rig->sim, sim_flag_is_set, (void *)&result->is_done, PATIENCE_MS) ||
              !sim_is_running(rig->node));
    const enum kafka_error error = result->is_done ? result->error : KAFKA_STORAGE_ERROR;
    found->count = 0;
    for (size_t i = 0; error == KAFKA_NONE && i < result->found.count; i++) {
        ARRAY_PUSH(*found, result->found.items[i]);
    }
    log_aborts_close(&search);
    return error;
}

int64_t rig_file_size(struct rig *rig, const char *path)
{
    int64_t size = -1;
    struct file *file = file_open(rig->dir, path, FILE_READ, &rig->err);
    ck_assert(file != NULL ? file_size(file, &size, &rig->err) : rig->err.code == ENOENT);
    file_close(&file);
    return size;
}

void rig_flip_byte(struct rig *rig, const char *path, int64_t position)
{
    uint8_t byte = 0;
    size_t got = 0;
    struct file *file = file_open(rig->dir, path, FILE_WRITE, &rig->err);
    ck_assert(file != NULL && file_read(file, position, &byte, 1, &got, &rig->err) && got == 1);
    byte ^= 0x10;
    ck_assert(file_write(file, position, &(struct bytes){&byte, 1}, 1, &rig->err));
    ck_assert(file_sync(file, &rig->err));
    file_close(&file);
}

void rig_truncate(struct rig *rig, const char *path, int64_t size)
{
    struct file *file = file_open(rig->dir, path, FILE_WRITE, &rig->err);
    ck_assert(file != NULL && file_truncate(file, size, &rig->err) && file_sync(file, &rig->err));
    file_close(&file);
}

void rig_remove(struct rig *rig, const char *path)
{
    ck_assert(dir_remove(rig->dir, path, &rig->err) && dir_sync_everything(rig->dir, &rig->err));
}

size_t rig_count_names(struct rig *rig, const char *folder, const char *suffix)
{
    struct dir_listing listing;
    ck_assert(folder != NULL ? folder_list(rig->dir, folder, &listing, &rig->err)
                             : dir_list(rig->dir, &listing, &rig->err));
    size_t count = 0;
    EACH (entry, listing) {
        count += name_has_suffix(string_bytes(entry->name), suffix);
    }
    dir_listing_deinit(&listing);
    return count;
}

void model_append_built(struct model *model, struct log *log, struct batch batch,
                        int32_t leader_epoch)
{
    batch.header.base_offset += log_end_offset(log);
    batch.header.end_offset += log_end_offset(log);
    batch.header.leader_epoch = leader_epoch;
    log_append(log, &batch);
    batch_stamp(&batch.header, (uint8_t *)batch.bytes.data);
    ARRAY_PUSH(*model, batch);
}

void model_append(struct model *model, struct rig *rig, struct log *log, struct batch_shape shape)
{
    struct batch_builder builder = {.is_transactional = shape.is_transactional};
    uint8_t *value = memory_alloc(shape.value_size);
    memset(value, 1 + (int)sim_random_below(rig->sim, 255), shape.value_size);
    for (int32_t i = 0; i <= shape.extra_records; i++) {
        const uint64_t key = sim_random_below(rig->sim, UINT64_MAX);
        batch_builder_add(&builder, shape.timestamp_ms + i, bytes_at(&key, sizeof key),
                          bytes_at(value, i == 0 ? shape.value_size : 0));
    }
    memory_free(value);
    const struct producer_stamp producer = shape.producer != NULL ? *shape.producer : NO_PRODUCER;
    model_append_built(model, log, batch_builder_finish(&builder, producer), shape.leader_epoch);
}

void model_append_marker(struct model *model, struct log *log, struct marker marker)
{
    model_append_built(model, log, marker_make(&marker, memory_alloc(MARKER_SIZE)), 0);
}

void model_abort_many(struct model *model, struct rig *rig, struct log *log, int64_t producer_id,
                      size_t count)
{
    const struct producer_stamp producer = {producer_id, 0, -1};
    for (size_t i = 0; i < count; i++) {
        model_append(model, rig, log,
                     (struct batch_shape){.producer = &producer, .is_transactional = true});
        model_append_marker(model, log, (struct marker){.producer_id = producer_id});
    }
}

void model_append_many(struct model *model, struct rig *rig, struct log *log, size_t count,
                       size_t value_size)
{
    for (size_t i = 0; i < count; i++) {
        model_append(model, rig, log, (struct batch_shape){.value_size = value_size});
    }
    rig_settle(rig, log);
}

void model_cut(struct model *model, int64_t offset)
{
    for (; model->count > 0 && ARRAY_LAST(*model).header.end_offset > offset; model->count--) {
        memory_free((void *)ARRAY_LAST(*model).bytes.data);
    }
}

void model_deinit(struct model *model)
{
    model_cut(model, -1);
    ARRAY_DEINIT(*model);
}

void model_check_records(const struct model *model, const struct chain *records, int64_t from,
                         int64_t next)
{
    size_t index = 0;
    while (index < model->count && model->items[index].header.end_offset <= from) {
        index++;
    }
    int64_t reached = from;
    EACH (slice, *records) {
        for (struct bytes rest = slice->bytes; rest.size > 0; index++) {
            struct batch batch;
            if (batch_take(&rest, &batch) != BATCH_OK || index >= model->count ||
                !bytes_equal(batch.bytes, model->items[index].bytes)) {
                ck_abort_msg("the batch after offset %ld is not the model's", reached);
            }
            reached = batch.header.end_offset;
        }
    }
    ck_assert_int_eq(next, reached);
}

void model_check_log(const struct model *model, struct rig *rig, struct log *log)
{
    const int64_t end = log_end_offset(log);
    for (int64_t from = log_start_offset(log); from < end;) {
        struct log_read_result result =
            rig_read(rig, log, (struct log_range){from, end, MIB, .at_least_one = true});
        if (result.error == KAFKA_OFFSET_OUT_OF_RANGE && from < log_start_offset(log)) {
            from = log_start_offset(log);
            continue;
        }
        ck_assert_int_eq(result.error, KAFKA_NONE);
        ck_assert_int_gt(result.next, from);
        model_check_records(model, &result.records, from, result.next);
        chain_deinit(&result.records);
        from = result.next;
    }
}
