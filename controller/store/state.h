/* The store's state machine: a pure function of the commands that are applied to it. */
#pragma once

#include "common/error.h"
#include "common/map.h"
#include "controller/store/index.h"

/* Zeroed is empty. */
struct store_state {
    struct map entries; /* To `struct store_entry`. */
    struct store_index index;
    int64_t revision;
    int32_t epoch;
};

/* NULL if absent. */
const struct store_entry *store_state_get(const struct store_state *state, struct bytes key);

/* These numbers are stored. */
enum command_kind {
    COMMAND_CLAIM = 1, /* Begins the next epoch. */
    COMMAND_MULTI_OP = 2,
};

/* What one entry of the Raft log holds. */
struct store_command {
    enum command_kind kind;
    int64_t request_id; /* By which its proposer knows it. */
    int32_t epoch;      /* In which a multi-op was computed. */
    struct bytes steps; /* Of a multi-op. */
};

void store_command_encode(const struct store_command *command, struct buffer *out);

/* Checks every step too. `command` borrows from `entry`. */
bool store_command_decode(struct bytes entry, struct store_command *command, struct error *err);

enum command_result {
    COMMAND_APPLIED,
    COMMAND_STALE,  /* A version check failed. */
    COMMAND_FENCED, /* The epoch check failed. */
};

/* Changes nothing unless it returns COMMAND_APPLIED. */
enum command_result store_state_apply(struct store_state *state,
                                      const struct store_command *command);

/* Equal states give equal bytes. */
void store_state_snapshot(const struct store_state *state, struct buffer *out);

/* Whether store_state_restore would succeed. */
bool store_snapshot_check(struct bytes snapshot, struct error *err);

/* Replaces the state, or on failure leaves it as it was. */
bool store_state_restore(struct store_state *state, struct bytes snapshot, struct error *err);

void store_state_deinit(struct store_state *state);
