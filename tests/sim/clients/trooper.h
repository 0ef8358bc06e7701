/* One member of a troop. For troop.c and the two protocols only. */
#pragma once

#include "protocol/messages/consumer_group_heartbeat.h"
#include "protocol/messages/sync_group.h"
#include "tests/sim/clients/liaison.h"
#include "tests/sim/clients/troop.h"

enum {
    TROOP_SIZE = 3,
    TROOP_PARTITION_LIMIT = 32,
    TROOP_REBALANCE_MS = 3000,
    TROOP_TIMEOUT_MS = 1000,
};

enum manner {
    MANNER_MODERN, /* The consumer protocol. */
    MANNER_EAGER,
    MANNER_COOPERATIVE,
};

enum classic_step {
    CLASSIC_JOIN,
    CLASSIC_SYNC,
    CLASSIC_HEARTBEAT,
};

/* One unbroken time of owning a partition. The numbers are ticks of the troop; 0 is never. */
struct tenure {
    bool is_doubtful; /* A request that still says otherwise may be on its way. */
    uint64_t proved;
    uint64_t challenged;
};

/* What a process knows. Sets of the topic's partitions are bits. */
struct life {
    enum manner manner;
    struct string id;
    int32_t epoch; /* Or its generation. */
    uint32_t owned;
    struct tenure tenures[TROOP_PARTITION_LIMIT];
    int32_t doubtful_epochs; /* So many more must pass before its lost requests are refused. */
    struct arena arena;      /* For `told` and `assignments`. */

    /* The consumer protocol. */
    bool uses_regex;
    bool prefers_range;
    bool owes_everything;
    bool owes_report;
    uint32_t allowed;
    struct topic_partitions_array told; /* Of other topics. */

    /* The classic protocol. */
    enum classic_step step;
    struct sync_group_request_assignment_array assignments;
};

struct trooper {
    struct troop *troop;
    struct liaison liaison;
    struct bytes instance_id;
    struct life life;
    uint64_t commit_tick; /* When its latest commit was sent. */
};

struct troop {
    struct site *site;
    const struct ledger *ledger;
    struct bytes regex;
    int32_t modern_percent;
    uint64_t tick;
    uint64_t finish_tick; /* 0 until it is told to finish. */
    struct trooper troopers[TROOP_SIZE];
};

/* A new process takes its place. */
void trooper_restart(struct trooper *trooper);

void trooper_own(struct trooper *trooper, uint32_t partitions);

/* Whether the request got no answer, or none from a coordinator. `error` is NULL for no answer. */
bool trooper_lost_coordinator(struct trooper *trooper, const enum kafka_error *error);

void trooper_object(const struct trooper *trooper, const char *request, enum kafka_error error);

/* For the topic's partitions in a message. */
uint32_t partition_bits(struct int32_array partitions);
struct int32_array partition_list(uint32_t bits, struct arena *arena);

/* Each sends one request. */
void trooper_act_modern(struct trooper *trooper, bool leaves);
void trooper_act_classic(struct trooper *trooper, bool leaves);
