/*
 * The registered brokers as the active controller hears them: sessions, heartbeats and fencing.
 * Nothing here is stored but the two flags in a broker's record.
 */
#pragma once

#include "controller/decide/liveness.h"
#include "controller/decide/placement.h"
#include "controller/office/courier.h"
#include "protocol/internal/session.h"

/* One run of a broker. Read-only outside members.c, and replaced when the next run registers. */
struct member {
    struct members *owner;
    struct courier *courier;
    uint64_t session; /* The id of its connection, or 0. */

    struct pulse pulse;
    bool has_failed;
    bool wants_shutdown;
    bool is_successor_suspect;

    /* What partitions are decided by. It changes only in members_plan, along with the record. */
    struct replica_facts facts;

    struct lag lag;
    int64_t handover_version; /* By which it had lost its seats in a shutdown; 0 until then. */
};

struct members {
    const struct term *term;
    struct map by_id; /* struct member. */
    struct timer watch;
    struct instant watched_at;
    bool is_fencing_delayed;
};

/* Starts a grace period for each registered broker, and probes it. */
void members_init(struct members *members, const struct term *term);
void members_deinit(struct members *members);

/* NULL unless that broker is registered. */
struct member *members_find(const struct members *members, int32_t broker_id);

/* A broker's record has been committed. */
void members_adopt(struct members *members, int32_t broker_id);

/* A batch has been committed. */
void members_push(const struct members *members);

void members_lose_connection(const struct members *members, uint64_t connection_id);

/* Writes the flags that have changed. Returns the brokers whose partitions need deciding again. */
struct int32_array members_plan(struct members *members, struct batch *batch);

/* Those that are not live. */
struct int32_array members_in_trouble(const struct members *members, struct arena *arena);

struct sites members_sites(const struct members *members, struct arena *arena);

void member_open_session(struct member *member, uint64_t connection_id, int64_t metadata_version);
void member_hear(struct member *member, const struct broker_heartbeat_request *heartbeat);

/*
 * Another run of the broker wants to register. Returns whether this one is fenced as gone, with its
 * data in doubt unless `is_clean`. Until then, ask again whenever the office plans.
 */
bool member_make_way(struct member *member, bool is_clean);

/* For when no decision is outstanding: whether it is leaving, and the brokers know the outcome. */
bool member_may_shut_down(struct member *member);
