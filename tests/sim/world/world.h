/* What the parts of the simulator share. Tests include tests/sim/sim.h instead. */
#pragma once

#include "platform/agenda.h"
#include "tests/sim/sim.h"
#include "tests/sim/world/disk.h"

struct loop {
    struct sim *sim;
    struct sim_node *node; /* NULL in the kernel's loop. */
    struct agenda agenda;
    struct diag diag;

    /* The monotonic clock showed `clock_us` at the world's `clock_set_at_us`. */
    int64_t clock_us;
    int64_t clock_set_at_us;
    int64_t clock_rate; /* In thousandths. */

    int64_t wall_offset_ms;
    bool is_turn_long;
};

enum sim_activity {
    SIM_IDLE, /* The test's own code is running, or the kernel's. */
    SIM_IN_TURN,
    SIM_IN_JOB,
};

struct sim {
    int64_t now_us;
    uint64_t seed;
    uint64_t random_state;
    uint64_t trace_hash;
    enum sim_activity activity;
    struct sim_conditions conditions;

    /* Its timers are all that happens outside a process's turns: packets land, and jobs work. */
    struct loop kernel;
    struct {
        ARRAY_OF(struct sim_node *);
    } nodes;
    struct list connections;
    struct {
        ARRAY_OF(struct string);
    } diagnostics;
    struct sim_node *last_speaker;
    bool verbose;
};

enum process_state {
    PROCESS_RUNNING,
    PROCESS_PAUSED,
    PROCESS_ENDED,
};

struct sim_process {
    enum process_state state;
    int exit_status;
    void (*close)(void *context);
    void *context;
    int64_t last_turn_us;
    int64_t busy_until_us;
    int64_t cpu_us; /* What its turns have taken. */

    struct list lanes;
    struct list lanes_with_results;
    struct string hung_prefix; /* Null while no lane hangs. */

    struct list acceptors;
    struct list ready_sockets;
    size_t open_sockets;
    size_t open_dirs;
};

enum disk_fault_kind {
    DISK_FAULT_ERROR,
    DISK_FAULT_CRASH,
    DISK_FAULT_POWER_CUT,
};

struct disk_fault {
    enum disk_fault_kind kind;
    uint64_t countdown;      /* In operations; 0 while disarmed. */
    uint64_t sync_countdown; /* The same, in syncs of files. */
    int code;
};

struct sim_node {
    struct sim *sim;
    struct string name;
    size_t index;
    bool powered;
    uint64_t cut_towards; /* A bit for each node's index. */
    struct list flows;
    struct loop loop;
    struct sim_process process;

    struct disk disk;
    struct disk_fault fault;
    int64_t disk_delay_us;
    struct sim_disk_counts counts;
    uint64_t bytes_sent;
};

/* world.c */
void world_trace(struct sim *sim, uint64_t value);
bool world_chance(struct sim *sim, unsigned percent);

/* The world's time at which the clock of `loop` reaches `due`. */
int64_t world_time_of(const struct loop *loop, struct instant due);

/* Starts a timer of the kernel's, to fire after a random delay of up to `limit_us`. */
void world_delay(struct sim *sim, struct timer *timer, int64_t limit_us);

/* diagnostics.c */
void diagnostics_init(struct sim *sim);
void diagnostics_deinit(struct sim *sim);
void diagnostics_write(struct diag *diag, enum diag_level level, struct bytes line);

/* node.c */
void node_free(struct sim_node *node);

/* INT64_MAX if the node has nothing to do. */
int64_t node_next_turn_us(const struct sim_node *node);
void node_take_turn(struct sim_node *node);

/* Makes the call of sim_on_exit, if it is due and no callback is running. */
void node_reap(struct sim_node *node);

/* lane.c */
void lanes_continue(struct sim_node *node);
bool lanes_deliver_result(struct sim_node *node);

/* socket.c */
bool sockets_have_events(const struct sim_node *node);
void sockets_dispatch(struct sim_node *node);
void sockets_end_process(struct sim_node *node);
