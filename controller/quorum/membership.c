#include "controller/quorum/membership.h"

#include "metadata/endpoint.h"

/* These two are counted in election timeouts. */
#define REACHABLE_TIMEOUTS 3 /* How lately a controller must have spoken to count as reachable. */
#define ASIDE_TIMEOUTS 5     /* How long a leader that has stepped aside leaves to the others. */

/* The roster in force */

bool membership_is_voter(const struct membership *membership)
{
    return roster_find_member(&membership->roster, membership->own.member_id) != NULL;
}

static void tell_library(struct membership *membership)
{
    struct raft_server servers[ROSTER_MAX_SEATS + 1];
    unsigned count = 0;
    EACH (seat, membership->roster) {
        servers[count++] = (struct raft_server){.id = seat->member_id, .role = RAFT_VOTER};
    }
    if (!membership_is_voter(membership)) {
        /*
         * The library refuses its vote unless it finds itself here. Yet a voter may not have heard
         * that it is one, and nobody might win without it. It gets no ticks, so it never stands.
         */
        servers[count++] = (struct raft_server){.id = membership->raft->id, .role = RAFT_VOTER};
    } else if (membership->recruit != 0) {
        servers[count++] = (struct raft_server){.id = membership->recruit, .role = RAFT_STANDBY};
    }
    if (libraft_set_servers(membership->raft, servers, count)) {
        peers_tend(membership->peers);
    }
}

static void report_roster(struct membership *membership)
{
    const struct roster *roster = &membership->machine->roster;
    if (roster->version == membership->reported_version) {
        return;
    }
    membership->reported_version = roster->version;
    const bool is_in = roster_find_member(roster, membership->own.member_id) != NULL;
    struct buffer ids = {0};
    roster_format(roster, &ids);
    diag_info(loop_diag(membership->loop), "the voters are %.*s (version %jd)%s",
              BYTES_ARG(buffer_bytes(&ids)), (intmax_t)roster->version,
              is_in ? "" : ", without this controller");
    buffer_deinit(&ids);
}

void membership_follow_log(struct membership *membership)
{
    if (membership->raft->state != RAFT_LEADER) {
        membership->recruit = 0;
        membership->next.count = 0;
        membership->must_step_aside = false;
    }
    machine_find_newest_roster(membership->machine, &membership->roster);
    tell_library(membership);
    report_roster(membership);
}

void membership_start(struct membership *membership, struct io *io)
{
    membership->io = io;
    membership->own.member_id = membership->raft->id;
    membership_follow_log(membership);
    if (membership->raft->current_term == 0 && membership->settings->voters.count > 1) {
        diag_info(loop_diag(membership->loop),
                  "this controller has no Raft state: waiting for all the controllers of a new "
                  "cluster to start, or for `ballast controller add %d`",
                  membership->own.node_id);
    }
}

/* The library's inputs */

/*
 * The controller with the lowest id founds a quorum, once all the others in its settings have said
 * that they are blank. So whoever has lost its state cannot start anew while anybody remembers.
 */
static bool can_found(const struct membership *membership, struct roster *first)
{
    const struct seat *own = &membership->own;
    if (membership->raft->current_term != 0) {
        return false;
    }
    *first = (struct roster){.quorum_id = own->member_id, .version = 1};
    EACH (voter, membership->settings->voters) {
        struct seat seat = *own;
        if (voter->id < own->node_id ||
            (voter->id > own->node_id &&
             !peers_find_founder(membership->peers, voter->id, &seat))) {
            return false;
        }
        roster_seat(first, &seat);
    }
    return true;
}

/* The first roster comes as if a leader had sent it, as it does to the other founders. */
static void found(struct membership *membership, const struct roster *first)
{
    struct raft_message message = {
        .type = RAFT_IO_INSTALL_SNAPSHOT,
        .server_id = membership->own.member_id,
        .server_address = "",
        .install_snapshot = {.term = FOUNDING_TERM,
                             .last_index = FOUNDING_INDEX,
                             .last_term = FOUNDING_TERM,
                             .data = machine_first_snapshot(membership->machine, first)},
    };
    diag_info(loop_diag(membership->loop), "founding the quorum");
    const bool is_taken = io_receive(membership->io, &message);
    ASSERT(is_taken);
}

/* A lone voter has no rival to wait for, and neither has the founder. */
static bool should_stand_at_once(const struct membership *membership)
{
    const struct raft *raft = membership->raft;
    const struct roster *roster = &membership->roster;
    return raft->state == RAFT_FOLLOWER && membership_is_voter(membership) &&
           (roster->count == 1 ||
            (raft->current_term == FOUNDING_TERM && roster->quorum_id == raft->id));
}

static void stand(struct membership *membership)
{
    if (membership->roster.count == 1) {
        /*
         * The library would lead again in its old term. A newcomer may hold an entry of that term
         * which a power cut took from this log, and would mistake the next one for it.
         */
        io_raise_term(membership->io);
    }
    membership->raft->follower_state.randomized_election_timeout = 0;
    io_tick(membership->io);
}

/* The library has no call to give up the lead, but does so on hearing of a later term. */
static void step_aside(struct membership *membership)
{
    struct raft *raft = membership->raft;
    struct raft_message message = {.type = RAFT_IO_APPEND_ENTRIES_RESULT,
                                   .server_id = raft->id,
                                   .server_address = "",
                                   .append_entries_result = {.term = raft->current_term + 1}};
    diag_info(loop_diag(membership->loop), "stepping aside, to be removed from the quorum");
    io_receive(membership->io, &message);
    raft->follower_state.randomized_election_timeout = ASIDE_TIMEOUTS * raft->election_timeout;
}

/* It is in force first, so a voter is never sent its own removal. */
static void append_next(struct membership *membership)
{
    membership->roster = membership->next;
    membership->next.count = 0;
    membership->recruit = 0;
    tell_library(membership);
    const struct raft_buffer entry = machine_wrap_roster(&membership->roster);
    const int status = raft_apply(membership->raft, &membership->request, &entry, 1, NULL);
    ASSERT(status == 0);
}

bool membership_feed(struct membership *membership)
{
    const bool is_idle = libraft_has_applied_all(membership->raft);
    struct roster first;
    if (should_stand_at_once(membership)) {
        stand(membership);
    } else if (is_idle && membership->must_step_aside) {
        step_aside(membership);
    } else if (is_idle && membership->next.count > 0) {
        append_next(membership);
    } else if (can_found(membership, &first)) {
        found(membership, &first);
    } else {
        return false;
    }
    return true;
}

/* Changes */

/* Fills `reached` with this controller and those that have lately spoken to it. */
static void list_reached(const struct membership *membership, int64_t timeouts,
                         struct callers *reached)
{
    peers_list_callers(membership->peers, timeouts * membership->settings->election_timeout_ms,
                       reached);
    reached->count = MIN(reached->count + 1, COUNT_OF(reached->items));
    ARRAY_LAST(*reached) = membership->own;
}

static bool includes(const struct callers *callers, const struct seat *seat)
{
    EACH (caller, *callers) {
        if (caller->member_id == seat->member_id) {
            return true;
        }
    }
    return false;
}

static bool is_changing(const struct membership *membership)
{
    return membership->next.count > 0 ||
           membership->roster.version != membership->machine->roster.version;
}

static struct roster draft_next(const struct membership *membership)
{
    struct roster next = membership->roster;
    next.version++;
    EACH (seat, next) {
        seat->address = *peers_locate(membership->peers, seat);
    }
    return next;
}

static const struct seat *find_newcomer(const struct membership *membership,
                                        const struct callers *reached, int32_t node_id)
{
    EACH (caller, *reached) {
        if (caller->node_id == node_id &&
            roster_find_member(&membership->roster, caller->member_id) == NULL) {
            return caller;
        }
    }
    return NULL;
}

enum quorum_change membership_add(struct membership *membership, int32_t node_id, struct error *err)
{
    if (is_changing(membership)) {
        error_set(err, "a change of the voters has yet to commit");
        return CHANGE_PENDING;
    }
    struct callers reached;
    list_reached(membership, REACHABLE_TIMEOUTS, &reached);
    const struct seat *holder = roster_find_node(&membership->roster, node_id);
    const struct seat *newcomer = find_newcomer(membership, &reached, node_id);
    if (holder != NULL && newcomer != NULL) {
        error_set(err,
                  "the voter with that id is not the controller now at %s, which lacks its Raft "
                  "state. Run `ballast controller remove %d` first",
                  address_format(&newcomer->address).text, node_id);
        return CHANGE_REFUSED;
    }
    if (holder != NULL && includes(&reached, holder)) {
        return CHANGE_DONE;
    }
    if (holder == NULL && membership->roster.count == ROSTER_MAX_SEATS) {
        error_set(err, "a quorum has at most %d voters", ROSTER_MAX_SEATS);
        return CHANGE_REFUSED;
    }
    if (newcomer == NULL) {
        error_set(err,
                  "controller %d has not heard from it. It must be running, with itself and the "
                  "present voters in its controller.quorum.voters",
                  membership->own.node_id);
        return CHANGE_PENDING;
    }

    /* A voter that is far behind would count towards the majority and be of no help to it. */
    const struct raft *raft = membership->raft;
    if (membership->recruit != newcomer->member_id ||
        libraft_match_index(raft, newcomer->member_id) < raft->commit_index) {
        membership->recruit = newcomer->member_id;
        error_set(err, "it is still copying the metadata");
        return CHANGE_PENDING;
    }
    membership->next = draft_next(membership);
    roster_seat(&membership->next, newcomer);
    error_set(err, "the change has yet to commit");
    return CHANGE_PENDING;
}

enum quorum_change membership_remove(struct membership *membership, int32_t node_id,
                                     struct error *err)
{
    if (is_changing(membership)) {
        error_set(err, "a change of the voters has yet to commit");
        return CHANGE_PENDING;
    }
    if (roster_find_node(&membership->roster, node_id) == NULL) {
        return CHANGE_DONE;
    }
    struct roster next = draft_next(membership);
    roster_unseat(&next, node_id);

    struct callers reached;
    list_reached(membership, 1, &reached);
    size_t reachable = 0;
    EACH (seat, next) {
        reachable += includes(&reached, seat);
    }
    if (next.count == 0) {
        error_set(err, "it is the only voter");
        return CHANGE_REFUSED;
    }
    if (reachable <= next.count / 2) {
        error_set(err,
                  "only %zu of the %zu voters that would remain can be reached, which is no "
                  "majority. Remove or start those that are down first",
                  reachable, next.count);
        return CHANGE_REFUSED;
    }

    /* A leader that was deposed in mid-change could have the best log, and no right to stand. */
    if (node_id == membership->own.node_id) {
        membership->must_step_aside = true;
        error_set(err, "it is handing the lead to another controller");
    } else {
        membership->next = next;
        error_set(err, "the change has yet to commit");
    }
    return CHANGE_PENDING;
}

/* The view */

static void describe(const struct seat *seat, const struct address *address, bool is_voter,
                     bool is_reachable, struct arena *arena, struct quorum_view *view)
{
    struct endpoint endpoint = endpoint_of(address);
    endpoint.host = arena_copy(arena, endpoint.host);
    *controller_entry_array_push(is_voter ? &view->voters : &view->outsiders, arena) =
        (struct controller_entry){
            .id = seat->node_id, .endpoint = endpoint, .is_reachable = is_reachable};
}

void membership_describe(const struct membership *membership, struct arena *arena,
                         struct quorum_view *view)
{
    const struct roster *committed = &membership->machine->roster;
    *view = (struct quorum_view){.quorum_id = (int64_t)committed->quorum_id,
                                 .version = committed->version};
    struct callers reached;
    list_reached(membership, REACHABLE_TIMEOUTS, &reached);
    EACH (seat, *committed) {
        describe(seat, peers_locate(membership->peers, seat), true, includes(&reached, seat), arena,
                 view);
    }
    EACH (caller, reached) {
        if (roster_find_member(committed, caller->member_id) == NULL) {
            describe(caller, &caller->address, false, true, arena, view);
        }
    }
}

static void add_progress(const struct membership *membership, const struct seat *seat,
                         bool is_voter, struct quorum_progress *progress)
{
    const bool is_own = seat->member_id == membership->own.member_id;
    const struct contact contact =
        is_own ? (struct contact){0} : peers_contact(membership->peers, seat->member_id);
    const raft_index last_index = is_own ? libraft_last_index(membership->raft)
                                         : libraft_match_index(membership->raft, seat->member_id);
    progress->items[progress->count++] = (struct quorum_member){
        seat->node_id, is_voter, (int64_t)last_index, contact.silent_ms, contact.behind_ms};
}

void membership_describe_progress(const struct membership *membership,
                                  struct quorum_progress *progress)
{
    const struct roster *committed = &membership->machine->roster;
    struct callers reached;
    _Static_assert(COUNT_OF(progress->items) >=
                       COUNT_OF(committed->items) + COUNT_OF(reached.items),
                   "there is room for all");
    list_reached(membership, REACHABLE_TIMEOUTS, &reached);
    *progress = (struct quorum_progress){.commit_index = (int64_t)membership->raft->commit_index};
    EACH (seat, *committed) {
        add_progress(membership, seat, true, progress);
    }
    EACH (caller, reached) {
        if (roster_find_member(committed, caller->member_id) == NULL) {
            add_progress(membership, caller, false, progress);
        }
    }
}
