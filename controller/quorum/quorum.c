/* Feeds libraft one input at a time, and watches what becomes of its leadership. */
#include "controller/quorum/quorum.h"

#include "controller/quorum/inbox.h"
#include "controller/quorum/io.h"
#include "controller/quorum/membership.h"

/* In election timeouts: how long until a snapshot that got no answer is sent again. */
#define SNAPSHOT_TIMEOUTS 10

struct leadership {
    raft_term term; /* In which the barrier was appended; 0 for a node that does not lead. */
    raft_index barrier_index;
    struct raft_barrier barrier;
    uint64_t number; /* As the listener was told. */
    uint64_t last_number;
    struct raft_buffer proposal; /* Not yet in the log. */
    struct raft_apply request;
};

struct quorum {
    struct loop *loop;
    struct quorum_listener listener;
    struct membership membership;
    struct peers *peers;
    struct io *io;
    struct machine machine;
    struct raft raft;
    int64_t stall_max_ms; /* How long a voter may hold its place while it waits for its disk. */

    struct election_clock clock;
    struct timer ticker;
    bool is_tick_due;
    struct inbox inbox;
    struct task step;

    struct leadership leadership;
    raft_id followed; /* The last leader heard from, until its port refuses. */
};

/* The library's inputs */

/*
 * A follower turns candidates away until its own timeout has passed, so a failover would take the
 * longest timeout of a majority. This one gives way as soon as it has cause to doubt its leader.
 */
static bool doubts_leader(const struct quorum *quorum)
{
    const struct raft *raft = &quorum->raft;
    const int64_t silent_ms =
        election_clock_reading_ms(&quorum->clock) - (int64_t)raft->election_timer_start;
    return raft->state == RAFT_FOLLOWER && (election_clock_is_hurried(&quorum->clock) ||
                                            silent_ms >= quorum->clock.timeout_ms * 3 / 4);
}

static void feed_message(struct quorum *quorum, struct raft_message *message)
{
    const raft_id sender = message->server_id;
    const bool is_from_leader = libraft_is_from_leader(message);
    const raft_term term = libraft_message_term(message);
    if (message->type == RAFT_IO_REQUEST_VOTE) {
        message->request_vote.disrupt_leader = doubts_leader(quorum);
    }
    struct error err;
    if (!machine_can_read(&quorum->machine, message, &err)) {
        libraft_message_deinit(message);
        peers_complain(quorum->peers, sender, err.message);
    } else if (!io_receive(quorum->io, message)) {
        peers_complain(quorum->peers, sender,
                       "it sent a Raft message that contradicts this controller's state");
    } else if (is_from_leader && term == quorum->raft.current_term) {
        quorum->followed = sender;
        election_clock_calm(&quorum->clock);
    } else if (quorum->raft.state == RAFT_LEADER &&
               libraft_match_index(&quorum->raft, sender) == libraft_last_index(&quorum->raft)) {
        peers_note_caught_up(quorum->peers, sender);
    }
}

static void feed_barrier(struct quorum *quorum)
{
    struct leadership *leadership = &quorum->leadership;
    const int status = raft_barrier(&quorum->raft, &leadership->barrier, NULL);
    ASSERT(status == 0);
    leadership->term = quorum->raft.current_term;
    leadership->barrier_index = libraft_last_index(&quorum->raft);
    quorum->followed = 0;
    election_clock_calm(&quorum->clock);
    diag_info(loop_diag(quorum->loop), "leading the quorum in term %llu", leadership->term);
}

static void feed_proposal(struct quorum *quorum)
{
    struct leadership *leadership = &quorum->leadership;
    const struct raft_buffer entries[] = {leadership->proposal};
    const int status = raft_apply(&quorum->raft, &leadership->request, entries, 1, NULL);
    ASSERT(status == 0);
    leadership->proposal = (struct raft_buffer){0};
}

/* False if there is nothing to feed. */
static bool feed(struct quorum *quorum)
{
    const struct raft *raft = &quorum->raft;
    struct raft_message message;
    if (raft->state == RAFT_LEADER && quorum->leadership.term != raft->current_term) {
        /* Before any reply, or the library would commit an old term's entry by counting copies. */
        feed_barrier(quorum);
    } else if (membership_feed(&quorum->membership)) {
        return true;
    } else if (inbox_pop(&quorum->inbox, &message)) {
        feed_message(quorum, &message);
    } else if (quorum->is_tick_due && membership_is_voter(&quorum->membership)) {
        quorum->is_tick_due = false;
        io_tick(quorum->io);
    } else if (quorum->leadership.proposal.base != NULL && libraft_has_applied_all(raft)) {
        /* One at a time: the library only tries to commit its newest entry. */
        feed_proposal(quorum);
    } else {
        return false;
    }
    return true;
}

/* What came of them */

static bool is_stalled(const struct quorum *quorum)
{
    return io_storing_ms(quorum->io) > quorum->stall_max_ms;
}

static void drop_proposal(struct leadership *leadership)
{
    raft_free(leadership->proposal.base);
    leadership->proposal = (struct raft_buffer){0};
}

static void announce(struct quorum *quorum)
{
    const struct raft *raft = &quorum->raft;
    struct leadership *leadership = &quorum->leadership;
    if (raft->state != RAFT_LEADER && leadership->term != 0) {
        diag_info(loop_diag(quorum->loop), "no longer leading the quorum, in term %llu",
                  raft->current_term);
        leadership->term = 0;
    }
    const bool leads = leadership->term != 0 && raft->last_applied >= leadership->barrier_index;
    if (leads && leadership->number != 0 && is_stalled(quorum)) {
        diag_warn(loop_diag(quorum->loop), "giving up the lead: a write to disk has hung");
    }
    if (!leads || is_stalled(quorum)) {
        leadership->number = 0;
        drop_proposal(leadership);
    } else if (leadership->number == 0) {
        leadership->number = ++leadership->last_number;
    }
    quorum->listener.stepped(quorum->listener.context, leadership->number);
}

static bool check_health(const struct quorum *quorum, struct error *err)
{
    const struct error *failure =
        quorum->machine.has_failed ? &quorum->machine.failure : io_failure(quorum->io);
    if (failure != NULL) {
        *err = *failure;
        return false;
    }
    return quorum->raft.state != RAFT_UNAVAILABLE ||
           error_set(err, "libraft has shut down: %s", quorum->raft.errmsg);
}

/* Ticks are too coarse to keep the voters' timeouts apart, so one is aimed at the timeout. */
static void aim_ticker(struct quorum *quorum)
{
    const struct raft *raft = &quorum->raft;
    if (raft->state == RAFT_LEADER || !membership_is_voter(&quorum->membership)) {
        return;
    }
    const unsigned timeout_ms = raft->state == RAFT_FOLLOWER
                                    ? raft->follower_state.randomized_election_timeout
                                    : raft->candidate_state.randomized_election_timeout;
    const struct instant due =
        election_clock_when(&quorum->clock, (int64_t)(raft->election_timer_start + timeout_ms));
    if (instant_before(due, quorum->ticker.due)) {
        timer_start_at(&quorum->ticker, due);
    }
}

static void step(void *context)
{
    struct quorum *quorum = context;
    if (io_storing_ms(quorum->io) < 0) {
        election_clock_advance(&quorum->clock, loop_now(quorum->loop));
    }
    do {
        const bool is_settled = io_settle(quorum->io);
        struct error err;
        if (!check_health(quorum, &err)) {
            diag_error(loop_diag(quorum->loop), "stopping: %s", err.message);
            quorum->listener.stepped(quorum->listener.context, 0);
            loop_stop(quorum->loop, 1);
            return;
        }
        announce(quorum);
        if (!is_settled) {
            return;
        }
        membership_follow_log(&quorum->membership);
    } while (feed(quorum));
    aim_ticker(quorum);
}

/* Events */

/*
 * While a commit runs the library is silent, and a slow disk would look like a dead voter. These
 * messages claim nothing about the log, and only restart the receiver's timers.
 */
static void send_signs_of_life(struct quorum *quorum)
{
    const struct raft *raft = &quorum->raft;
    if (raft->state == RAFT_LEADER) {
        EACH (seat, quorum->membership.roster) {
            peers_send(quorum->peers,
                       &(struct raft_message){.type = RAFT_IO_APPEND_ENTRIES,
                                              .server_id = seat->member_id,
                                              .append_entries = {.term = raft->current_term}});
        }
    } else if (raft->state == RAFT_FOLLOWER && quorum->followed != 0) {
        peers_send(quorum->peers,
                   &(struct raft_message){.type = RAFT_IO_APPEND_ENTRIES_RESULT,
                                          .server_id = quorum->followed,
                                          .append_entries_result = {.term = raft->current_term}});
    }
}

static void tick(void *context)
{
    struct quorum *quorum = context;
    timer_start(&quorum->ticker, election_clock_tick_ms(&quorum->clock));
    if (io_storing_ms(quorum->io) >= 0 && !is_stalled(quorum)) {
        send_signs_of_life(quorum);
    }
    peers_tend(quorum->peers);
    quorum->is_tick_due = true;
    task_schedule(&quorum->step);
}

static void peer_sent(void *context, const struct raft_message *message)
{
    struct quorum *quorum = context;
    inbox_push(&quorum->inbox, message);
    task_schedule(&quorum->step);
}

static void peer_greeted(void *context)
{
    struct quorum *quorum = context;
    task_schedule(&quorum->step);
}

static void peer_refused(void *context, raft_id member_id)
{
    struct quorum *quorum = context;
    if (quorum->followed == member_id) {
        quorum->followed = 0;
        election_clock_advance(&quorum->clock, loop_now(quorum->loop));
        election_clock_hurry(&quorum->clock);
        task_schedule(&quorum->step);
    }
}

/* The owner's calls */

static bool start_library(struct quorum *quorum, const struct settings *settings, struct error *err)
{
    struct raft *raft = &quorum->raft;
    const unsigned timeout_ms = (unsigned)settings->election_timeout_ms;
    const unsigned interval_entries = (unsigned)settings->snapshot_interval_entries;
    machine_init(&quorum->machine, raft, &quorum->listener, interval_entries);
    const int status = raft_init(raft, io_methods(quorum->io), &quorum->machine.methods,
                                 io_member_id(quorum->io), "");
    ASSERT(status == 0);

    raft_set_pre_vote(raft, true);
    raft_set_election_timeout(raft, timeout_ms);
    /* Well under a tick, so that each tick sends a heartbeat. */
    raft_set_heartbeat_timeout(raft, (unsigned)(election_clock_tick_ms(&quorum->clock) + 1) / 2);
    raft_set_install_snapshot_timeout(raft, SNAPSHOT_TIMEOUTS * timeout_ms);
    raft_set_snapshot_threshold(raft, interval_entries);
    raft_start(raft); /* If it fails, the library stays unavailable. */
    if (!check_health(quorum, err)) {
        return false;
    }
    membership_start(&quorum->membership, quorum->io);
    return true;
}

static void open_peers(struct quorum *quorum, const struct settings *settings,
                       struct server *server)
{
    struct membership *membership = &quorum->membership;
    *membership = (struct membership){.loop = quorum->loop,
                                      .settings = settings,
                                      .raft = &quorum->raft,
                                      .machine = &quorum->machine,
                                      .own.node_id = settings->node_id};
    EACH (voter, settings->voters) {
        if (voter->id == settings->node_id) {
            membership->own.address = voter->address;
        }
    }
    quorum->peers = peers_open(&(struct peers_options){
        .loop = quorum->loop,
        .settings = settings,
        .keyring = server_keyring(server),
        .server = server,
        .listener = {peer_sent, peer_greeted, peer_refused, quorum},
        .own = &membership->own,
        .roster = &membership->roster,
        .term = &quorum->raft.current_term,
    });
    membership->peers = quorum->peers;
}

struct quorum *quorum_open(struct loop *loop, struct dir *dir, const struct settings *settings,
                           struct server *server, struct quorum_listener listener,
                           struct error *err)
{
    struct quorum *quorum = NEW(struct quorum);
    quorum->loop = loop;
    quorum->listener = listener;
    quorum->stall_max_ms = settings->disk_stall_max_ms;
    task_init(&quorum->step, loop, step, quorum);
    timer_init(&quorum->ticker, loop, tick, quorum);
    election_clock_init(&quorum->clock, settings->election_timeout_ms, loop_now(loop));
    open_peers(quorum, settings, server);

    const struct io_options options = {.loop = loop,
                                       .dir = dir,
                                       .roster = &quorum->membership.roster,
                                       .peers = quorum->peers,
                                       .clock = &quorum->clock,
                                       .stored = &quorum->step};
    quorum->io = io_open(&options, err);
    if (quorum->io == NULL || !start_library(quorum, settings, err)) {
        quorum_close(&quorum);
        return NULL;
    }

    /* This may be a cold start. If there is a leader, pre-votes against it change nothing. */
    election_clock_hurry(&quorum->clock);
    timer_start(&quorum->ticker, election_clock_tick_ms(&quorum->clock));
    task_schedule(&quorum->step);
    return quorum;
}

void quorum_close(struct quorum **quorum)
{
    struct quorum *closing = *quorum;
    *quorum = NULL;
    if (closing == NULL) {
        return;
    }
    if (closing->io != NULL) {
        raft_close(&closing->raft, NULL);
        io_close(&closing->io);
    }
    peers_close(&closing->peers);
    task_cancel(&closing->step);
    timer_stop(&closing->ticker);
    inbox_deinit(&closing->inbox);
    drop_proposal(&closing->leadership);
    memory_free(closing);
}

void quorum_propose(struct quorum *quorum, struct bytes entry)
{
    ASSERT(quorum->leadership.number != 0);
    drop_proposal(&quorum->leadership);
    quorum->leadership.proposal = machine_wrap_entry(entry);
    task_schedule(&quorum->step);
}

void quorum_describe(const struct quorum *quorum, struct arena *arena, struct quorum_view *view)
{
    membership_describe(&quorum->membership, arena, view);
}

bool quorum_describe_progress(const struct quorum *quorum, struct quorum_progress *progress)
{
    if (quorum->raft.state != RAFT_LEADER) {
        return false;
    }
    membership_describe_progress(&quorum->membership, progress);
    return true;
}

enum quorum_change quorum_add(struct quorum *quorum, int32_t node_id, struct error *err)
{
    ASSERT(quorum->leadership.number != 0);
    task_schedule(&quorum->step);
    return membership_add(&quorum->membership, node_id, err);
}

enum quorum_change quorum_remove(struct quorum *quorum, int32_t node_id, struct error *err)
{
    ASSERT(quorum->leadership.number != 0);
    task_schedule(&quorum->step);
    return membership_remove(&quorum->membership, node_id, err);
}
