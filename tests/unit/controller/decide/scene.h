/* A partition on brokers 1 to 3, written as sets of digits, for tests of the pure rules. */
#pragma once

#include "controller/decide/partition.h"
#include "tests/unit/harness.h"

#define SCENE_BROKERS 3
#define SCENE_LEADER_EPOCH 5
#define SCENE_PARTITION_EPOCH 9

/* Broker N is at broker epoch 100 + N. */
struct scene {
    int32_t leader; /* 0 is none. */
    const char *isr;
    const char *witnesses; /* The ISR, if left out. */
    const char *suspects;
    const char *last_followers;
    int32_t min_isr; /* 2, if left out. */
    bool is_fresh;
    bool is_relaxed;
    bool unclean_election;
    bool has_waited;

    /* The other brokers are live. */
    const char *silent;
    const char *leaving;
    const char *gone;
    const char *crashed; /* Gone, and being replaced by a run that may have lost data. */

    const struct log_report *reports[1 + SCENE_BROKERS]; /* By broker id. */
};

#define REPORT(...) (&(const struct log_report){__VA_ARGS__})

/* All of these allocate from one arena, which a test need not free. */
struct arena *scene_arena(void);
struct int32_array scene_brokers(const char *digits);
struct partition_facts scene_facts(struct scene scene);

/* With a record that has followed from the scene's, and may have other replicas. */
struct partition_facts scene_facts_at(struct scene scene, struct partition_record record);

/* As "leader 2, isr [2], witnesses [1,2], suspects [1]", with ", lossy" if so; or "no change". */
const char *scene_outcome(struct partition_change change);
