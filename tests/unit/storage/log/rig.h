/* A store on a simulated machine, and a plain copy of a log to compare it with. */
#pragma once

#include "protocol/record.h"
#include "storage/log/log_store.h"
#include "tests/sim/sim.h"
#include "tests/unit/harness.h"

struct rig {
    struct sim *sim;
    struct sim_node *node;
    struct settings settings; /* The store borrows them. */
    struct dir *dir;
    struct log_store *store;
    struct task idle; /* Something to wake. */
    struct error err;
};

/* With an open store that has the least memory allowed. */
struct rig *rig_open(uint64_t seed);
void rig_close(struct rig **rig);

/* Ends the process with sim_crash or sim_power_cut, and starts one without a store. */
void rig_stop(struct rig *rig, void (*end)(struct sim_node *node));

/* The same after a clean shutdown. */
void rig_shut_down(struct rig *rig, int64_t broker_epoch);

void rig_start(struct rig *rig);
bool rig_try_start(struct rig *rig);

/* Each topic has the same name, "t". */
struct log_id rig_id(uint8_t topic, int32_t index);

/* Configured with the rig's defaults, and established. */
struct log *rig_create(struct rig *rig, struct log_id id);

/* Configured with the rig's defaults. Fails the test if there is no such log. */
struct log *rig_find(struct rig *rig, struct log_id id);

/* Until the log is established, not busy, and durable to its end. */
void rig_settle(struct rig *rig, struct log *log);

/* Waits for the result, unless the process ends first. The caller frees the records. */
struct log_read_result rig_await(struct rig *rig, struct log_read *read);

/* By tail or by file, as a fetch does. */
struct log_read_result rig_read(struct rig *rig, struct log *log, struct log_range range);

/* Sets `found` to the aborted transactions that overlap the range, unless the process ends. */
enum kafka_error rig_find_aborts(struct rig *rig, struct log *log, int64_t from, int64_t to,
                                 struct aborted_transactions *found);

/* Files, by their path in the data folder. What these write is durable. */
int64_t rig_file_size(struct rig *rig, const char *path); /* -1 if it is missing. */
void rig_flip_byte(struct rig *rig, const char *path, int64_t position);
void rig_truncate(struct rig *rig, const char *path, int64_t size);
void rig_remove(struct rig *rig, const char *path);
size_t rig_count_names(struct rig *rig, const char *folder, const char *suffix);

struct batch_shape {
    size_t value_size;
    int32_t extra_records;
    int32_t leader_epoch;
    int64_t timestamp_ms; /* Each further record is a millisecond later. */
    const struct producer_stamp *producer;
    bool is_transactional;
};

/* Zeroed is empty. */
struct model {
    ARRAY_OF(struct batch); /* Their bytes are owned. */
};

/* Appends a batch of unique content to both. */
void model_append(struct model *model, struct rig *rig, struct log *log, struct batch_shape shape);
void model_append_many(struct model *model, struct rig *rig, struct log *log, size_t count,
                       size_t value_size);

/* The same for a batch with base offset 0, whose bytes the model takes over. */
void model_append_built(struct model *model, struct log *log, struct batch batch,
                        int32_t leader_epoch);
void model_append_marker(struct model *model, struct log *log, struct marker marker);

/* Aborts transactions of one record each, at epoch 0. */
void model_abort_many(struct model *model, struct rig *rig, struct log *log, int64_t producer_id,
                      size_t count);

/* Forgets the batches that end after `offset`. */
void model_cut(struct model *model, int64_t offset);
void model_deinit(struct model *model);

/*
 * Fails the test unless `records` are the model's batches from the one that holds `from` to `next`.
 */
void model_check_records(const struct model *model, const struct chain *records, int64_t from,
                         int64_t next);

/* Fails the test unless all that the log holds is the model's. It may hold less. */
void model_check_log(const struct model *model, struct rig *rig, struct log *log);
