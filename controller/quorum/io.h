/*
 * libraft's `raft_io`, over the database and the peers. Loop thread only.
 *
 * What the library asks for is only noted. io_settle then commits it all as one job, sends the
 * messages that had to wait for that, and runs the library's callbacks in the order of their
 * requests. The library must be given no other input until io_settle returns true.
 */
#pragma once

#include "controller/quorum/clock.h"
#include "controller/quorum/database.h"
#include "controller/quorum/peers.h"

struct io;

struct io_options {
    struct loop *loop;
    struct dir *dir;
    const struct roster *roster;
    struct peers *peers;
    const struct election_clock *clock;
    struct task *stored; /* Scheduled when a commit ends. */
};

/* Blocks, to load the database. Borrows what `options` points to. */
struct io *io_open(const struct io_options *options, struct error *err);

/* After raft_close, which completes at once. Accepts NULL. */
void io_close(struct io **io);

/* These two are for raft_init. */
raft_id io_member_id(const struct io *io);
struct raft_io *io_methods(struct io *io);

void io_tick(struct io *io);

/* Takes over what `message` owns. False if the guards refused it. */
bool io_receive(struct io *io, struct raft_message *message);

/* Begins the next term, with this controller's vote for itself. */
void io_raise_term(struct io *io);

/* True once nothing is left to do. Otherwise a commit is under way, or has failed. */
bool io_settle(struct io *io);

/* How long the commit under way has taken; -1 if there is none. */
int64_t io_storing_ms(const struct io *io);

/* Why a commit failed, or NULL. After a failure nothing is stored or sent again. */
const struct error *io_failure(const struct io *io);
