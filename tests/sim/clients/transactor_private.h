/* What the parts of a transactor share. It takes one step at a time. */
#pragma once

#include "tests/sim/clients/liaison.h"
#include "tests/sim/clients/router.h"
#include "tests/sim/clients/transactor.h"

enum {
    TRANSACTOR_REQUEST_TIMEOUT_MS = 1500,
    TRANSACTOR_STRAY_LIMIT = 4,
};

enum step {
    STEP_INIT,
    STEP_PLAN, /* Begins a transaction if need be, and makes batches. */
    STEP_ADD_PARTITIONS,
    STEP_WRITE,
    STEP_ADD_OFFSETS,
    STEP_SEND_OFFSETS,
    STEP_COMMIT,
    STEP_ABORT,
    STEP_READ_OFFSETS,
    STEP_DONE,
};

/* The versions that some real client speaks. */
struct dialect {
    bool is_v2;
    int16_t produce;
    int16_t init;
    int16_t add; /* Of partitions and of offsets. */
    int16_t offsets;
    int16_t end;
};

/* Its line to one topic. */
struct outlet {
    struct txn_subject *subject;
    struct router router;
    int32_t *sequences; /* By partition. */
};

/* A batch that has not been acknowledged. */
struct bundle {
    struct outlet *outlet;
    int32_t partition;
    size_t first_write;
    size_t write_count;
    struct batch_builder builder;
    struct bytes bytes;
    size_t depth; /* How many of its partition were sent ahead of it in this round. */
    bool is_sent;
    bool is_acknowledged;
};

struct transactor {
    struct site *site;
    struct txn_ledger *txns;
    struct txn_author *author;
    struct transactor_habits habits;
    struct dialect dialect;
    bool is_finishing;
    bool is_superseded;
    int32_t stubbornness; /* How many more refusals a zombie ignores. */

    enum step step;
    struct timer next;
    struct liaison coordinator;
    struct liaison group_coordinator;
    int32_t group;
    struct liaison *awaited; /* The step is taken once that has found its broker. */
    struct channel *strays[TRANSACTOR_STRAY_LIMIT];
    size_t stray_count;

    int64_t producer_id; /* -1 for a new instance. */
    int16_t epoch;
    bool asked_while_fenced;

    /* Under the older protocol, what may yet arrive in this epoch. */
    bool has_stray_end;
    bool has_stray_write;

    struct txn_entry *entry; /* NULL between transactions. */
    bool has_ignored_refusal;
    bool is_last;
    int32_t end_attempts;
    int32_t offsets_broker; /* That acknowledged its offsets. */

    struct {
        ARRAY_OF(struct outlet *);
    } outlets;
    struct {
        ARRAY_OF(struct bundle);
    } bundles;
    uint32_t round;
    size_t unanswered_count; /* Of this round's requests. */
    bool is_refused;
};

/* transactor.c */

/* Never while it is finishing. */
bool transactor_dares(struct transactor *transactor, int32_t percent);

/* Sends a copy of a request on a connection of its own, which holds it back. */
void transactor_stray(struct transactor *transactor, int32_t broker, struct exchange exchange);

/* Whether the same request may succeed. If not, the error must be one that ends a transaction. */
bool transactor_may_retry(struct transactor *transactor, enum kafka_error error);

/* These end a step. */
void transactor_go(struct transactor *transactor, enum step step);
void transactor_succeed(struct transactor *transactor);
void transactor_take_refusal(struct transactor *transactor);

/* transactor_requests.c: takes a step that is a request to `awaited`. */
void transactor_ask(struct transactor *transactor);

/* transactor_writes.c */

void transactor_open_outlets(struct transactor *transactor);
void transactor_close_outlets(struct transactor *transactor);
void transactor_take_epoch(struct transactor *transactor, int64_t producer_id, int16_t epoch);
void transactor_pack(struct transactor *transactor);
void transactor_drop_bundles(struct transactor *transactor);

/* One round: sends every batch, and ends the step when all have their answers. */
void transactor_write(struct transactor *transactor);
