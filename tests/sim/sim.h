/*
 * The simulated side of platform/: machines, their disks and the network between them, in one
 * thread and in virtual time. All that is left to chance comes from one seed.
 *
 *     struct sim *sim = sim_open(_i);
 *     struct sim_node *node = sim_add_node(sim, "broker-1");
 *     struct thing *thing = thing_open(sim_node_loop(node), ...);
 *     ck_assert(sim_run_until(sim, thing_is_ready, thing, 1000));
 *     sim_power_cut(node);
 *     thing_close(&thing);
 *     sim_restart(node);
 *     ...
 *     sim_close(&sim);
 *
 * Between runs, and in a predicate, no loop is running: a test may use any door, files included.
 * Diagnostics are printed as they come if SIM_VERBOSE is set, and the last ones at an abort.
 */
#pragma once

#include "common/address.h"
#include "platform/loop.h"

struct sim;
struct sim_node;

/* The world */

struct sim *sim_open(uint64_t seed);

/* Ends every process. Whatever else uses a node's loop must have been closed. */
void sim_close(struct sim **sim);

void sim_run_for(struct sim *sim, int64_t span_ms);

/* Asks `holds` at once and after every step. False if `limit_ms` passed first. */
bool sim_run_until(struct sim *sim, bool (*holds)(void *context), void *context, int64_t limit_ms);

/* Returns the node that has just written a diagnostic, or NULL if `limit_ms` passed first. */
struct sim_node *sim_run_until_diagnostic(struct sim *sim, int64_t limit_ms);

/* A predicate for a `bool` that a callback sets. */
bool sim_flag_is_set(void *flag);

/* Since sim_open. */
int64_t sim_elapsed_ms(const struct sim *sim);
int64_t sim_elapsed_us(const struct sim *sim);

/* In [0, bound), for a test's own choices. */
uint64_t sim_random_below(struct sim *sim, uint64_t bound);

/* A digest of every turn, diagnostic, file write and byte sent so far. Equal for equal runs. */
uint64_t sim_trace_hash(const struct sim *sim);

/* Adds a line of the test's own to the diagnostics. */
void sim_note(struct sim *sim, const char *format, ...) PRINTF_LIKE(2);

/* Adds such a line, and aborts. */
_Noreturn void sim_fail(struct sim *sim, const char *format, ...) PRINTF_LIKE(2);

/* How many lines of diagnostics so far contain `text`. */
size_t sim_count_diagnostics(const struct sim *sim, const char *text);

/* Prints the last `count` lines to standard error. */
void sim_print_diagnostics(const struct sim *sim, size_t count);

/* Each delay is drawn from zero up to its limit. */
struct sim_conditions {
    int64_t network_delay_us; /* One way. At first 500. */
    int64_t job_delay_us;   /* Before a job's `work`, and again before its `done`. At first 500. */
    size_t socket_buffer;   /* Bytes written and not yet read, per direction. At first 256 KiB. */
    unsigned short_percent; /* Of socket reads and writes that move less than they could: 10. */
    unsigned long_turn_percent; /* Of turns that loop_turn_is_long holds for: 2. */
    bool lacks_threads;         /* lane_try_open fails. */
};

/* May be changed at any time. */
struct sim_conditions *sim_conditions(struct sim *sim);

/* Machines and their processes */

/* What loop_descriptor_limit says. Nothing enforces it. */
#define SIM_DESCRIPTOR_LIMIT 4096

/* A machine with an empty disk, clocks of its own, and a running process that does nothing yet. */
struct sim_node *sim_add_node(struct sim *sim, const char *name);
const char *sim_node_name(const struct sim_node *node);

/* The same loop for every process that the node runs. */
struct loop *sim_node_loop(struct sim_node *node);

/*
 * Where others reach a port of `node`: a loopback address of its own. Its name works as a host
 * too. "localhost" and 127.0.0.1 mean the node that uses them.
 */
struct address sim_address(const struct sim_node *node, uint16_t port);

/*
 * Optional. Calls `close` once, when the current process ends in any way. After loop_stop it is the
 * rest of main(): the process still runs, and its files work.
 */
void sim_on_exit(struct sim_node *node, void (*close)(void *context), void *context);

/*
 * SIGKILL. No callback runs again, peers see their sockets close, ports refuse, and the page cache
 * survives. Files and sockets are dead from here on, so the owner's `*_close` changes nothing.
 * Does nothing if the process has ended.
 */
void sim_crash(struct sim_node *node);

/*
 * As a crash, but a peer hears nothing until something that it sent, or after 30 s a keepalive,
 * meets the restarted machine, and the disk loses what was not synced: each such block is lost,
 * kept or torn, and each such change of a name is lost or kept. Also works after a crash.
 */
void sim_power_cut(struct sim_node *node);

/* Starts an empty process. Aborts if the last one left a timer, task, lane, file or socket. */
void sim_restart(struct sim_node *node);

/* False after a crash, a power cut or loop_stop. True while paused. */
bool sim_is_running(const struct sim_node *node);

/* What the process gave loop_stop, or -1 if it has not called it. */
int sim_exit_status(const struct sim_node *node);

/* SIGSTOP and SIGCONT. Meanwhile the kernel still accepts connections and buffers bytes. */
void sim_pause(struct sim_node *node);
void sim_resume(struct sim_node *node);

/* Moves the calendar clock, either way. */
void sim_shift_wall_clock(struct sim_node *node, int64_t span_ms);

#define SIM_TRUE_RATE 1000

/* The monotonic clock moves by `rate` microseconds in each true millisecond from now on. */
void sim_set_clock_rate(struct sim_node *node, int32_t rate);

/* The network. A cut holds traffic back, as TCP does, and what was held arrives after healing. */

/* Since the node was added. */
uint64_t sim_bytes_sent(const struct sim_node *node);

void sim_cut(struct sim_node *a, struct sim_node *b);
void sim_cut_one_way(struct sim_node *from, struct sim_node *to);
void sim_heal(struct sim_node *a, struct sim_node *b);
void sim_heal_all(struct sim *sim); /* Ends holds too. */

/*
 * A cut of one kind of traffic: what `from` sends to `to` on connections whose listening end has
 * `port`, whichever of the two listens. It begins once `allowance` more bytes have arrived.
 */
void sim_hold(struct sim_node *from, struct sim_node *to, uint16_t port, size_t allowance);
void sim_release(struct sim_node *from, struct sim_node *to, uint16_t port);

enum sim_stall {
    SIM_STALL_REQUESTS,
    SIM_STALL_REPLIES,
};

/*
 * Until sim_release, holds one direction of each connection on which `from` has a request under way
 * to that port. Its other connections, and new ones, overtake it.
 */
void sim_stall(struct sim_node *from, struct sim_node *to, uint16_t port, enum sim_stall stall);

/* How much of that traffic has arrived so far. */
uint64_t sim_bytes_carried(struct sim_node *from, struct sim_node *to, uint16_t port);

/* Resets every connection between the two, as a proxy might. What is on its way is lost. */
void sim_reset_connections(struct sim_node *a, struct sim_node *b);

/* Disks. An operation is a call of platform/file.h that can fail; 1 means the next one. */

enum sim_loss {
    SIM_LOSS_RANDOM, /* The default. */
    SIM_LOSS_TOTAL,  /* Nothing unsynced survives. */
};

void sim_set_power_loss(struct sim_node *node, enum sim_loss loss);

/*
 * The process ends in the middle of that operation, which may leave part of a write. The code that
 * is running goes on to its return, with every operation failing. 0 disarms, as a restart does.
 */
void sim_crash_at(struct sim_node *node, uint64_t operation);
void sim_power_cut_at(struct sim_node *node, uint64_t operation);

/*
 * That one operation fails with errno `code`. A failed write may leave part of its bytes. After a
 * failed sync, the bytes stay readable from the cache but never reach the disk, as on Linux.
 */
void sim_fail_at(struct sim_node *node, uint64_t operation, int code);

/* The same, counting only the calls of file_sync. */
void sim_fail_sync_at(struct sim_node *node, uint64_t sync, int code);

/* Writes fail with ENOSPC where they would take the files past `size` bytes in all. -1: never. */
void sim_limit_disk(struct sim_node *node, int64_t size);

/* The same, with `room` bytes more than they take now. */
void sim_fill_disk(struct sim_node *node, size_t room);

/* Gives the folder at `path`, as it was opened, a limit of its own in place of any such before. */
void sim_limit_folder(struct sim_node *node, const char *path, int64_t size);

/* Each job waits up to this much longer before its `work`, but on network threads. At first 0. */
void sim_slow_disk(struct sim_node *node, int64_t delay_us);

/*
 * Jobs hang before their `work`, on lanes whose name starts with `prefix`. "" stands for a hung
 * disk: it means all but the network threads.
 */
void sim_hang_lanes(struct sim_node *node, const char *prefix);
void sim_release_lanes(struct sim_node *node); /* As a restart does. */

/* Replaces the disk with an empty one. The process must have ended. */
void sim_wipe_disk(struct sim_node *node);

/* Since the node was added. */
struct sim_disk_counts {
    uint64_t operations;
    uint64_t syncs;        /* Of files, folders and everything, and FILE_SYNCED writes. */
    uint64_t failed_syncs; /* Of files. */
    uint64_t bytes_read;
    uint64_t bytes_written;
    size_t open_files; /* Now. Folders do not count. */
};

struct sim_disk_counts sim_disk_counts(const struct sim_node *node);
