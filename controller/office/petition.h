/*
 * A request that waits its turn to be planned, and is answered once that has committed.
 *
 * Even one that changes nothing has a batch committed. A refusal needs authority too, and only the
 * store can say that this controller still has it.
 */
#pragma once

#include "controller/office/term.h"
#include "controller/state/batch.h"
#include "net/request.h"

struct office;
struct petition;

struct petition_type {
    /* Returns false to be called again with a later batch: it needs more room, or must wait. */
    bool (*plan)(struct office *office, struct petition *petition, struct batch *batch);

    /* Optional. Completes the response just before it is encoded, so it may borrow the state. */
    void (*answer)(struct office *office, struct petition *petition);

    /* All that wait may go into one batch: `plan` asks batch_has_room_for before each write. */
    bool shares_batch;
};

struct petition {
    const struct petition_type *type;
    struct request *request;
    const void *in;
    void *out;
    enum kafka_error *error_code; /* The one in `out`. */
    int64_t *metadata_version;    /* Optional, in `out`: the version that holds the outcome. */
    size_t planned_count;         /* For `plan` to keep its place in a long request. */
    const struct asker *asker;    /* Optional: each line that `plan` says will name it. */

    bool was_denied;
    struct petitions *owner; /* NULL once the office is gone. */
    struct list_node node;
};

struct petitions {
    struct office *office;
    const struct term *term;
    struct list waiting;
    struct list committing;
    struct list granted;
};

#define PETITION(type_, request_, in_, out_)                                                       \
    ((struct petition){.type = (type_),                                                            \
                       .request = (request_),                                                      \
                       .in = (in_),                                                                \
                       .out = (out_),                                                              \
                       .error_code = &(out_)->error_code})

/* Whether its asker may do that, by the ACLs as they are committed. */
bool petition_could(const struct petition *petition, const struct batch *batch,
                    enum acl_operation operation, struct acl_resource resource);

/* Likewise. A denial fills `err`, and the petition's first is logged. */
bool petition_may(struct petition *petition, struct batch *batch, enum acl_operation operation,
                  struct acl_resource resource, struct error *err);

/* Parks the request. */
enum api_outcome petitions_submit(struct petitions *petitions, struct petition petition);

/* Gives an empty batch to the first petition that can use it, and to those that may share it.
 * Returns whether to commit it. */
bool petitions_plan(struct petitions *petitions, struct batch *batch);

/* The batch has committed. */
void petitions_grant(struct petitions *petitions);

/* Answers each with NOT_CONTROLLER, which leaves its outcome unknown. */
void petitions_dismiss(struct petitions *petitions);
