/*
 * The active controller. It is built from the store on taking office, and thrown away on leaving.
 *
 * It plans one batch at a time, from applied state alone. Failures come first: a request has its
 * turn only when every partition is in line with how the brokers stand.
 */
#pragma once

#include "controller/office/chronicle.h"
#include "controller/office/elections.h"
#include "controller/office/internal_topics.h"
#include "controller/office/petition.h"
#include "controller/store/store.h"

struct office {
    struct store *store;
    struct term term;
    struct state state;
    struct newsroom newsroom;

    struct members members;
    struct elections elections;
    struct internal_topics internal_topics;
    struct petitions petitions;
    struct chronicle chronicle;

    struct task plan;
    struct batch batch;
    bool is_committing;
};

/* Takes over `state`, which is the store's. Of `term`, it needs the first four fields. */
struct office *office_open(struct store *store, struct term term, struct state *state);

/* Petitions are answered NOT_CONTROLLER. Accepts NULL. */
void office_close(struct office **office);

/* For each key of the batch that has committed. After a failure, close the office. */
bool office_apply(struct office *office, struct bytes name, const struct store_entry *entry,
                  struct error *err);

/* After the last of them. */
void office_finish_commit(struct office *office);

/* Whether all that has been decided about partitions is committed. */
bool office_is_settled(const struct office *office);
