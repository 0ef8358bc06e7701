/*
 * A quorum of stores on the simulator, with no controller above them.
 *
 * Each write adds a token to one key, the ledger, so a store's ledger is its whole history. After
 * every step of a run, the test fails unless all ledgers are prefixes of one, stores at the same
 * revision are equal, and no epoch was taken twice.
 */
#pragma once

#include "controller/store/store.h"
#include "net/keyring.h"
#include "tests/sim/sim.h"
#include "tests/unit/harness.h"

#define COUNCIL_MAX 5
#define COUNCIL_PORT 9093
#define COUNCIL_TIMEOUT_MS 300

/* In virtual time, for whatever must happen in the end. */
#define COUNCIL_PATIENCE_MS 30000

struct member {
    struct council *council;
    struct sim_node *node;
    struct settings settings;
    struct keyring keyring;

    /* NULL while it is not running. */
    struct dir *dir;
    struct server *server;
    struct store *store;
    struct error failure; /* Of its last start. */

    int32_t epoch; /* 0 unless it is in office. */
    bool is_committing;
    enum store_outcome outcome;
    struct buffer changes; /* What `changed` said of the last multi-op: "put a@3 delete b ". */
    int64_t audited_revision;
    struct timer writer;
};

struct council {
    struct sim *sim;
    struct member items[COUNCIL_MAX]; /* Voter ids are positions here. */
    size_t count;

    /* Whoever is in office pursues this, until it is no longer CHANGE_PENDING. */
    struct {
        struct member *subject; /* NULL for none. */
        bool is_removal;
        enum quorum_change outcome;
        struct error reason;
    } change;

    bool is_busy;   /* Whoever is in office writes again and again. */
    size_t commits; /* That were reported as such. */
    struct buffer ledger;
    struct arena arena;
    struct {
        ARRAY_OF(uint32_t);
    } digests; /* By revision; 0 if no store was seen at it. */
    struct {
        ARRAY_OF(int32_t);
    } epochs;
};

/* Starts nobody, so that settings can be changed first. */
struct council *council_open(int seed, size_t voters);
void council_close(struct council **council);

/* Adds a member whose settings name itself and all the others, and whom theirs do not name. */
struct member *council_add_newcomer(struct council *council);

void council_set_snapshot_interval(struct council *council, int32_t entries);

/* Starts every member that is not running. */
void council_start(struct council *council);

void council_run_for(struct council *council, int64_t span_ms);
void council_await(struct council *council, bool (*holds)(void *context), void *context);

/* The member in office under the newest epoch, or NULL. */
struct member *council_active(struct council *council);

/* Waits until some member holds an office whose epoch is above `epoch`. */
struct member *council_await_office(struct council *council, int32_t epoch);

/* Waits until one member is in office, and each of its running voters has all that was ever
 * committed. */
struct member *council_await_agreement(struct council *council);

/* The first returns at once, and the second waits for the outcome. */
void member_begin_change(struct member *subject, bool is_removal);
enum quorum_change member_change(struct member *subject, bool is_removal);

/* The voters that a running member knows to be committed, as digits, and `?` after one unheard. */
const char *member_voters(const struct member *member);

/* The next in order, going round. */
struct member *member_after(const struct member *member, size_t steps);

/* False if the store would not open, which leaves the process ended. */
bool member_start(struct member *member);

/* Gives an ended member an empty disk. */
void member_reformat(struct member *member);

/* Both return at once. */
void member_begin(struct member *member, const struct multi_op *op);
void member_begin_write(struct member *member);

/* These wait for the outcome, and fail the test if the office is lost first. */
enum store_outcome member_commit(struct member *member, struct multi_op *op); /* Empties `op`. */
void member_write(struct member *member, size_t count);

/* Null if absent. */
struct bytes member_value(const struct member *member, const char *key);

/* Cuts it off from all the others. */
void member_isolate(const struct member *member);
