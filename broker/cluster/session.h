/*
 * A broker's session with the active controller: finding it, registering, and heartbeats.
 * Loop thread only.
 *
 * A connection is kept open to every controller that the settings or the directory name. To find
 * the active one, the broker offers its registration to all of them at once and repeats it every
 * few milliseconds to each that declines, so a hung controller delays nothing. It does that when it
 * has no session, and also beside its session as soon as a heartbeat is answered late.
 */
#pragma once

#include "broker/cluster/directory.h"
#include "broker/cluster/errand.h"
#include "protocol/internal/session.h"

struct session;

/* All are borrowed. */
struct session_options {
    struct loop *loop;
    const struct settings *settings;
    struct keyring *keyring;
    struct dir *folder;

    /* These two fill in what describes the broker. The session adds what it knows itself. */
    void (*fill_registration)(void *context, struct broker_registration_request *registration);
    void (*fill_heartbeat)(void *context, struct broker_heartbeat_request *heartbeat);

    /* Called for every new session, before anything is sent in it. */
    void (*registered)(void *context, int64_t broker_epoch);

    /* Called whenever session_is_long_lost changes. */
    void (*long_lost)(void *context, bool is_lost);
    void *context;
};

struct session *session_open(const struct session_options *options);

/* Every errand must have been cancelled. Accepts NULL. */
void session_close(struct session **session);

struct errands *session_errands(struct session *session);

/* The newest that any controller has shown. */
int32_t session_controller_epoch(const struct session *session);

/* A push came from a controller of this epoch. A session with an older one ends. */
void session_note_controller_epoch(struct session *session, int32_t controller_epoch);

/* Whether there is a session, and its heartbeats are answered in time. */
bool session_is_healthy(const struct session *session);

/* Whether the search for the active controller has gone on for longer than an election takes. */
bool session_is_long_lost(const struct session *session);

/* Fills `view` with the voters as the directory has them, and whether each is connected. */
void session_describe_quorum(const struct session *session, struct arena *arena,
                             struct quorum_view *view);

/* `done` is scheduled when the controller lets the broker go, or there is no more hope of that. */
void session_ask_to_leave(struct session *session, struct task *done);
