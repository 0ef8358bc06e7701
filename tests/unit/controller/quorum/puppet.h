/*
 * One real voter, and two others whose every message the test writes. The real one founds the
 * quorum, so it starts with a snapshot at index 1, in term 1.
 */
#pragma once

#include "controller/quorum/messages.h"
#include "net/link.h"
#include "tests/unit/controller/quorum/council.h"

/* What a puppet was last sent. A term of 0 means nothing yet. Contents are not kept. */
struct heard {
    struct quorum_vote_request vote;
    struct quorum_vote_result_request vote_result;
    struct quorum_append_request append;
    struct quorum_append_result_request append_result;
    struct quorum_snapshot_request snapshot;
    int64_t highest_index; /* Of any entry. */
};

struct puppet {
    struct member *member;
    struct server *server;
    struct link *link;
    struct address address;
    struct quorum_sender sender;
    struct heard heard;
};

struct stage {
    struct council *council;
    struct member *real;
    struct puppet a;
    struct puppet b;
};

struct stage *stage_open(int seed);
void stage_close(struct stage **stage);

/* Cuts the real voter's power, and returns when it is connected again. */
void stage_restart(struct stage *stage);

/* Long enough for any answer, and too short for an election. */
void stage_settle(struct stage *stage);

/* An AppendEntries. Every entry is a claim, so the store's revision counts those applied. */
struct offer {
    int64_t term;
    int64_t previous_index;
    int64_t previous_term;
    int64_t commit_index;
    const char *entries; /* Their terms, a digit each. */
    bool ends_in_roster; /* The last is no claim, but a roster without the other puppet. */
};

/* These only send. */
void puppet_append(struct puppet *puppet, struct offer offer);
void puppet_acknowledge(struct puppet *puppet, int64_t term, int64_t last_index);

/* Adds the roster that a snapshot begins with. */
void puppet_encode_roster(const struct puppet *puppet, struct buffer *out);

/* A snapshot of a log that holds only claims. */
void puppet_install(struct puppet *puppet, int64_t term, int64_t last_index, int64_t last_term);

/* Waits for the real voter's pre-vote and then its vote, and grants both. Returns the term. */
int64_t puppet_elect(struct puppet *puppet);
