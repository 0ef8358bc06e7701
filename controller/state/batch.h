/*
 * One multi-op being planned, and the diagnostics that become true if it commits.
 *
 * Planning reads the state and never the batch, so a batch must not decide one thing twice. Each
 * write checks that its key is as the state shows it, and every batch checks the brokers.
 */
#pragma once

#include "common/diag.h"
#include "controller/decide/new_topic.h"
#include "controller/decide/partition.h"
#include "controller/state/state.h"
#include "controller/store/state.h"

/* Past this, work that can be split goes on in the next batch. */
#define BATCH_FULL_BYTES (256 * KIB)

struct batch_line {
    enum diag_level level;
    struct bytes text;
};

/* What one of the lines says of a partition. */
struct batch_change {
    struct key partition;
    struct bytes line;
    struct bytes election_reason; /* Null if it is no election. */
};

struct batch {
    const struct state *state;
    const struct store_state *stored;
    struct arena arena; /* For whatever planning needs. */
    struct multi_op op;
    size_t write_count;
    bool has_deletion; /* One that brokers must hear of. */
    struct map subjects;
    struct buffer value;
    struct {
        ARRAY_OF(struct batch_line);
    } lines;
    struct {
        ARRAY_OF(struct batch_change);
    } changes;
};

void batch_init(struct batch *batch, const struct state *state, const struct store_state *stored);
void batch_deinit(struct batch *batch); /* Safe on a zeroed batch. */

bool batch_is_full(const struct batch *batch);

/*
 * Ask before deciding each item of a request, which may name one thing twice. False if the batch is
 * full or may have changed `subject` already; it then has writes, and the item waits for the next.
 */
bool batch_has_room_for(struct batch *batch, struct bytes subject);

/* Adds the checks that every batch has, and the mark of a deletion. Returns what to commit. */
const struct multi_op *batch_finish(struct batch *batch);

/* `text` must last as long as the batch. */
void batch_say(struct batch *batch, enum diag_level level, struct bytes text);

void batch_put_broker(struct batch *batch, const struct broker_record *record);
void batch_put_broker_overrides(struct batch *batch, const struct broker_overrides *record);
void batch_put_topic(struct batch *batch, const struct topic_record *record);
void batch_put_next_producer_id(struct batch *batch, int64_t next_id);

/* Deletes a record that has no settings left. */
void batch_put_group_overrides(struct batch *batch, const struct group_overrides *record);

/* `value` is from entitlement_encode, or null to delete. */
void batch_put_entitlement(struct batch *batch, struct entitlement_key key, struct bytes value);

/* Leaves a removal for each replica that the change drops. */
void batch_change_partition(struct batch *batch, const struct partition_change *change);

void batch_create_topic(struct batch *batch, const struct new_topic *topic);
void batch_add_partitions(struct batch *batch, const struct new_topic *topic);

/* Leaves a removal for each broker that holds a replica. */
void batch_delete_topic(struct batch *batch, const struct image_topic *topic);
void batch_delete_removal(struct batch *batch, struct key key);
