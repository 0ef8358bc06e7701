#include "broker/coordinator/shard.h"

#include <inttypes.h>

#include "broker/coordinator/playback.h"
#include "broker/partition/partition.h"

#define RELOAD_DELAY_MS 5000

enum shard_phase {
    SHARD_UNLOADED,
    SHARD_LOADING,
    SHARD_ACTIVE,
    SHARD_DEPOSED, /* The state belongs to a leadership that has ended. */
};

struct shard {
    const struct shard_parts *parts;
    struct log_id id;
    enum shard_phase phase;
    void *state;
    int32_t leader_epoch;
    int64_t load_end;

    struct playback playback;
    struct task step;
    struct timer resume; /* Runs `step` in a later turn. */
    struct waiter watermark;

    struct batch_builder batch; /* This turn's records. */
    struct task flush;
    struct list staged;   /* The writes of `batch`. */
    struct list appended; /* In order of offset. */

    struct list refusals; /* In order of probe. */
    struct waiter confirmation;
};

/* NULL unless this broker leads the partition. */
static struct partition *led_partition(const struct shard *shard)
{
    struct partition *partition = partitions_find(shard->parts->partitions, shard->id);
    return partition != NULL && partition_is_leader(partition) ? partition : NULL;
}

/* Writing */

void shard_write_cancel(struct shard_write *write)
{
    list_remove(&write->node);
    timer_stop(&write->deadline);
}

static void finish_write(struct shard_write *write, enum kafka_error error)
{
    shard_write_cancel(write);
    write->is_done = true;
    write->error = error;
    task_schedule(write->wake);
}

static void fail_writes(struct list *writes, enum kafka_error error)
{
    LIST_EACH (write, writes, struct shard_write, node) {
        finish_write(write, error);
    }
}

static void expire_write(void *write)
{
    finish_write(write, KAFKA_COORDINATOR_NOT_AVAILABLE);
}

/* What a coordinator's client is told of an append. */
static enum kafka_error translate(enum kafka_error error)
{
    if (error == KAFKA_NOT_LEADER_OR_FOLLOWER || error == KAFKA_STORAGE_ERROR) {
        return KAFKA_NOT_COORDINATOR;
    }
    return error == KAFKA_NOT_ENOUGH_REPLICAS ? KAFKA_COORDINATOR_NOT_AVAILABLE : error;
}

/* `producer` is NULL unless the batch belongs to a transaction. */
static enum kafka_error append_batch(struct shard *shard, const struct shard_producer *producer,
                                     struct append_receipt *receipt)
{
    struct partition *partition = led_partition(shard);
    if (shard->phase != SHARD_ACTIVE || partition == NULL) {
        return KAFKA_NOT_COORDINATOR;
    }
    if (producer == NULL) {
        const struct batch batch = batch_builder_finish(&shard->batch, NO_PRODUCER);
        return translate(partition_append(partition, &batch, ACKS_ALL, receipt));
    }
    shard->batch.is_transactional = true;
    const struct producer_stamp stamp = {producer->id, producer->epoch, .base_sequence = -1};
    const struct batch batch = batch_builder_finish(&shard->batch, stamp);
    return translate(partition_append_transactional(partition, &batch, producer->consent, receipt));
}

static void discard_batch(struct shard *shard)
{
    task_cancel(&shard->flush);
    batch_builder_deinit(&shard->batch);
    shard->batch = (struct batch_builder){0};
}

static enum kafka_error flush(struct shard *shard)
{
    struct append_receipt receipt = {0};
    const enum kafka_error error = append_batch(shard, NULL, &receipt);
    discard_batch(shard);
    if (error != KAFKA_NONE) {
        fail_writes(&shard->staged, error);
    }
    LIST_EACH (write, &shard->staged, struct shard_write, node) {
        write->end_offset = receipt.end_offset;
        list_remove(&write->node);
        list_append(&shard->appended, &write->node);
    }
    return error;
}

static void flush_turn(void *shard)
{
    (void)flush(shard);
}

bool shard_accepts(const struct shard *shard, const struct draft *draft)
{
    return BATCH_HEADER_SIZE + draft->largest_part_size <= shard->parts->batch_max_bytes;
}

static void copy_to_batch(struct shard *shard, const struct draft *draft, struct draft_place *place)
{
    draft_copy_to(draft, place, shard->parts->batch_max_bytes - BATCH_HEADER_SIZE,
                  loop_wall_ms(shard->parts->loop), &shard->batch);
}

/* Leaves the end of the draft in this turn's batch, having appended whatever must go before. */
static enum kafka_error stage(struct shard *shard, const struct draft *draft)
{
    if (shard->batch.record_count > 0 &&
        shard->batch.buffer.size + draft_size(draft) > shard->parts->batch_max_bytes) {
        (void)flush(shard); /* Its writes hear how that went. */
    }
    for (struct draft_place place = {0};;) {
        copy_to_batch(shard, draft, &place);
        if (place.index == draft->count) {
            task_schedule(&shard->flush);
            return KAFKA_NONE;
        }
        const enum kafka_error error = flush(shard);
        if (error != KAFKA_NONE) {
            return error;
        }
    }
}

static void begin_write(struct shard *shard, struct list *writes, struct shard_write *write)
{
    write->is_done = false;
    list_append(writes, &write->node);
    timer_init(&write->deadline, shard->parts->loop, expire_write, write);
    timer_start(&write->deadline, shard->parts->write_timeout_ms);
}

void shard_submit(struct shard *shard, const struct draft *draft, struct shard_write *write)
{
    ASSERT(draft->count > 0);
    const enum kafka_error error =
        shard_accepts(shard, draft) ? stage(shard, draft) : KAFKA_MESSAGE_TOO_LARGE;
    if (write == NULL) {
        return;
    }
    if (error != KAFKA_NONE) {
        finish_write(write, error);
        return;
    }
    begin_write(shard, &shard->staged, write);
}

bool shard_prepare_consent(const struct shard *shard, struct shard_producer *producer)
{
    const struct partition *partition = led_partition(shard);
    if (partition == NULL || !partition_needs_consent(partition, producer->id, producer->epoch)) {
        return false;
    }
    producer->consent = partition_blank_consent(partition);
    return true;
}

enum kafka_error shard_submit_pending(struct shard *shard, const struct draft *draft,
                                      const struct shard_producer *producer,
                                      struct shard_write *write)
{
    if (shard->batch.record_count > 0) {
        (void)flush(shard); /* Its writes hear how that went. */
    }
    struct draft_place place = {0};
    copy_to_batch(shard, draft, &place);
    ASSERT(place.index == draft->count);
    struct append_receipt receipt = {0};
    const enum kafka_error error = append_batch(shard, producer, &receipt);
    discard_batch(shard);
    if (error == KAFKA_NONE) {
        write->end_offset = receipt.end_offset;
        begin_write(shard, &shard->appended, write);
    }
    return error;
}

bool shard_has_unapplied(const struct shard *shard)
{
    const struct partition *partition = led_partition(shard);
    return shard->phase != SHARD_ACTIVE || partition == NULL || shard->batch.record_count > 0 ||
           shard->playback.next < log_end_offset(partition_log(partition));
}

static void finish_applied_writes(struct shard *shard)
{
    LIST_EACH (write, &shard->appended, struct shard_write, node) {
        if (write->end_offset > shard->playback.next) {
            break;
        }
        finish_write(write, KAFKA_NONE);
    }
}

/* Confirming */

static void finish_confirmed_refusals(struct shard *shard, struct partition *partition)
{
    LIST_EACH (write, &shard->refusals, struct shard_write, node) {
        const struct append_receipt receipt = {.leader_epoch = shard->leader_epoch,
                                               .probe = write->probe};
        const enum commit_status status = partition_commit_status(partition, &receipt);
        if (status == COMMIT_PENDING) {
            partition_await_commit(partition, &receipt, &shard->confirmation);
            return;
        }
        finish_write(write, status == COMMIT_DONE ? write->error : KAFKA_NOT_COORDINATOR);
    }
}

void shard_confirm_refusal(struct shard *shard, enum kafka_error refusal, struct shard_write *write)
{
    struct partition *partition = led_partition(shard);
    struct append_receipt receipt = {0};
    const enum kafka_error error = partition_probe(partition, &receipt);
    if (error != KAFKA_NONE) {
        finish_write(write, translate(error));
        return;
    }
    write->error = refusal;
    write->probe = receipt.probe;
    begin_write(shard, &shard->refusals, write);
    finish_confirmed_refusals(shard, partition);
}

/* Loading and applying */

static void begin_load(struct shard *shard, const struct partition *partition)
{
    /* The high watermark may be behind what an earlier leader committed, but the log's end is
     * not. On a second load in one epoch, it also covers what the first one appended. */
    shard->load_end = log_end_offset(partition_log(partition));
    shard->leader_epoch = partition_leader_epoch(partition);
    shard->state = shard->parts->machine->open(shard->parts->context, shard);
    shard->playback.next = log_start_offset(partition_log(partition));
    shard->playback.state = shard->state;
    shard->phase = SHARD_LOADING;
}

static void unload(struct shard *shard)
{
    fail_writes(&shard->appended, KAFKA_NOT_COORDINATOR);
    fail_writes(&shard->staged, KAFKA_NOT_COORDINATOR);
    fail_writes(&shard->refusals, KAFKA_NOT_COORDINATOR);
    discard_batch(shard);
    playback_deinit(&shard->playback);
    waiter_cancel(&shard->watermark);
    waiter_cancel(&shard->confirmation);
    timer_stop(&shard->resume);
    if (shard->state != NULL) {
        shard->parts->machine->close(shard->state);
        shard->state = NULL;
    }
    shard->phase = SHARD_UNLOADED;
}

static void activate(struct shard *shard)
{
    shard->phase = SHARD_ACTIVE;
    shard->parts->machine->activate(shard->state);
    if (shard->load_end > 0) {
        diag_info(loop_diag(shard->parts->loop),
                  "%.*s-%d: coordinator loaded to offset %" PRId64 " in leader epoch %d",
                  BYTES_ARG(shard->parts->topic_name), shard->id.index, shard->load_end,
                  shard->leader_epoch);
    }
}

static void fail(struct shard *shard, const struct error *err)
{
    diag_error(loop_diag(shard->parts->loop), "%.*s-%d: coordinator loads again in %d ms: %s",
               BYTES_ARG(shard->parts->topic_name), shard->id.index, RELOAD_DELAY_MS, err->message);
    unload(shard);
    timer_start(&shard->resume, RELOAD_DELAY_MS);
}

static void apply_committed(struct shard *shard, struct partition *partition)
{
    struct error err;
    switch (playback_advance(&shard->playback, partition_log(partition),
                             partition_high_watermark(partition), &err)) {
    case PLAYBACK_CAUGHT_UP:
        shard->watermark.offset = shard->playback.next + 1;
        partition_await(partition, &shard->watermark);
        break;
    case PLAYBACK_BEHIND:
        timer_start(&shard->resume, 0);
        break;
    case PLAYBACK_READING:
        break;
    case PLAYBACK_FAILED:
        fail(shard, &err);
        return;
    }
    finish_applied_writes(shard);
    if (shard->phase == SHARD_LOADING && shard->playback.next >= shard->load_end) {
        activate(shard);
    }
}

static void step(void *context)
{
    struct shard *shard = context;
    struct partition *partition = led_partition(shard);
    if (shard->phase == SHARD_DEPOSED || partition == NULL) {
        unload(shard);
    }
    if (partition == NULL) {
        return;
    }
    if (shard->state == NULL) {
        begin_load(shard, partition);
    }
    finish_confirmed_refusals(shard, partition);
    apply_committed(shard, partition);
}

struct shard *shard_open(const struct shard_parts *parts, struct inflater *inflater)
{
    struct shard *shard = NEW(struct shard);
    shard->parts = parts;
    shard->playback =
        (struct playback){.wake = &shard->step, .inflater = inflater, .machine = parts->machine};
    shard->watermark.wake = &shard->step;
    shard->confirmation.wake = &shard->step;
    task_init(&shard->step, parts->loop, step, shard);
    timer_init(&shard->resume, parts->loop, step, shard);
    task_init(&shard->flush, parts->loop, flush_turn, shard);
    return shard;
}

void shard_close(struct shard **shard)
{
    unload(*shard);
    task_cancel(&(*shard)->step);
    memory_free(*shard);
    *shard = NULL;
}

void shard_note_role(struct shard *shard, struct log_id id)
{
    shard->id = id;
    shard->phase = SHARD_DEPOSED;
    task_schedule(&shard->step);
}

enum kafka_error shard_state(const struct shard *shard, void **state)
{
    const struct partition *partition = led_partition(shard);
    if (partition == NULL || !partition_is_serving(partition)) {
        return KAFKA_NOT_COORDINATOR;
    }
    if (shard->phase != SHARD_ACTIVE) {
        return KAFKA_COORDINATOR_LOAD_IN_PROGRESS;
    }
    *state = shard->state;
    return KAFKA_NONE;
}

struct log_id shard_log_id(const struct shard *shard)
{
    return shard->id;
}

int32_t shard_leader_epoch(const struct shard *shard)
{
    return shard->leader_epoch;
}
