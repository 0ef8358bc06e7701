/* A server on one simulated machine, whose requests say how they are to be handled. */
#pragma once

#include "net/keyring.h"
#include "net/server.h"
#include "tests/sim/sim.h"
#include "tests/unit/harness.h"
#include "tests/unit/net/probe.h"

/* Beside Probe's own key, which is served one request at a time. */
enum {
    KEY_PIPELINED = 901,
    KEY_UNLISTED = 902,
};

enum plan {
    PLAN_REPLY,
    PLAN_SILENT,
    PLAN_DISCONNECT,
    PLAN_COMPLAIN,
    PLAN_TOIL,          /* Replies, and says that it took much effort. */
    PLAN_PARK,          /* Until rig_finish, or its timeout. */
    PLAN_PARK_AND_PASS, /* Likewise, and lets others pass. */
    PLAN_PARK_SILENTLY, /* Likewise, and then sends no reply. */
};

/* What the server saw of a request. */
struct handled {
    int32_t tag;
    uint64_t connection_id;
    struct request *parked; /* NULL once it has been released. */
    bool is_finished;       /* By rig_finish. */
    bool was_prepared;      /* On a network thread. */
    enum plan plan;
    struct probe_response *out;
};

struct rig {
    struct sim *sim;
    struct sim_node *server_node;
    struct sim_node *client_node;
    struct server_options options; /* May be changed before rig_listen. */
    struct dynamic_settings settings;
    struct keyring keyring; /* For `options` to point at, in an internal listener. */
    struct server *server;
    struct api pipelined_api;
    struct api unlisted_api;

    ARRAY_OF(struct handled *); /* In the order of their start. */
    size_t parked_count;
    size_t lost_count;
};

/* With an odd seed, all reads and writes are on network threads. */
struct rig *rig_open(int seed);
void rig_listen(struct rig *rig);

/* Fails unless closing the server releases every parked request, and leaves its loop empty. */
void rig_close(struct rig **rig);

/* Runs until the machines must have done all that needs no timer. */
void rig_settle(struct rig *rig);

/* Fails if the request has not started. */
struct handled *rig_find(const struct rig *rig, int32_t tag);

/* Wakes a parked request, which then ends. */
void rig_finish(struct rig *rig, int32_t tag);
