#include "controller/quorum/peers.h"

#include "controller/quorum/wire.h"
#include "metadata/endpoint.h"

/* Past this, messages are dropped, so a hung peer costs at most this and one more message. */
#define BACKLOG_MAX_BYTES (4 * MIB)

/*
 * After a partition, TCP may wait minutes before it retransmits. A connection that has taken this
 * many messages over this long, with nothing heard back, is replaced.
 */
#define UNANSWERED_MAX 16
#define UNANSWERED_MAX_MS 5000

/* A controller that is neither a voter nor in the settings is forgotten after this much silence. */
#define STRANGER_SILENCE_MS 10000
#define PEERS_MAX (4 * ROSTER_MAX_SEATS)

#define COMPLAINT_INTERVAL_MS 10000

/* An address, and whoever last spoke from it. */
struct peer {
    struct peers *peers;
    struct list_node node;
    struct seat seat; /* Its member id is 0 until somebody has. */
    bool can_found;
    struct instant heard_at;
    raft_id caught_up_member; /* Whom the next is about, or 0. */
    struct instant caught_up_at;

    struct link *link;
    bool is_refused;
    size_t unanswered;
    struct instant unanswered_since;
    struct snapshot_assembly snapshot;
};

struct peers {
    struct peers_options options;
    struct list all;
    bool has_been_mistaken; /* For the member that had this controller's place. */
    struct instant next_greeting;
    struct instant next_complaint;
};

static struct peer *find_address(const struct peers *peers, const struct address *address)
{
    LIST_EACH (peer, &peers->all, struct peer, node) {
        if (address_equal(&peer->seat.address, address)) {
            return peer;
        }
    }
    return NULL;
}

static struct peer *find_member(const struct peers *peers, raft_id member_id)
{
    LIST_EACH (peer, &peers->all, struct peer, node) {
        if (peer->seat.member_id == member_id) {
            return peer;
        }
    }
    return NULL;
}

static int64_t silence_ms(const struct peer *peer)
{
    return peer->seat.member_id != 0
               ? instant_ms_between(peer->heard_at, loop_now(peer->peers->options.loop))
               : INT64_MAX;
}

/* Sending */

static struct quorum_sender sign(const struct peers *peers, raft_id receiver)
{
    const struct seat *own = peers->options.own;
    return (struct quorum_sender){.node_id = own->node_id,
                                  .member_id = (int64_t)own->member_id,
                                  .endpoint = endpoint_of(&own->address),
                                  .quorum_id = (int64_t)peers->options.roster->quorum_id,
                                  .receiver_member_id = (int64_t)receiver};
}

static void count_unanswered(struct peer *peer, struct instant now)
{
    if (peer->unanswered++ == 0) {
        peer->unanswered_since = now;
    }
    if (peer->unanswered > UNANSWERED_MAX &&
        instant_ms_between(peer->unanswered_since, now) > UNANSWERED_MAX_MS) {
        peer->unanswered = 0;
        link_reset(peer->link);
    }
}

/* Whether to send one more message. */
static bool prepare_to_send(struct peer *peer)
{
    if (link_is_up(peer->link)) {
        count_unanswered(peer, loop_now(peer->peers->options.loop));
    }
    return link_is_up(peer->link) && link_backlog(peer->link) <= BACKLOG_MAX_BYTES;
}

static void greet(struct peer *peer)
{
    const struct peers *peers = peer->peers;
    if (!prepare_to_send(peer)) {
        return;
    }
    int32_t ids[ROSTER_MAX_SEATS];
    struct quorum_hello_request hello = {
        .sender = sign(peers, 0), .is_blank = *peers->options.term == 0, .founders.items = ids};
    EACH (voter, peers->options.settings->voters) {
        ASSERT(hello.founders.count < COUNT_OF(ids));
        ids[hello.founders.count++] = voter->id;
    }
    link_send(peer->link, &quorum_hello_api, &hello);
}

bool peers_send(struct peers *peers, const struct raft_message *message)
{
    struct peer *peer = find_member(peers, message->server_id);
    const struct seat *seat = roster_find_member(peers->options.roster, message->server_id);
    if (peer == NULL && seat != NULL) {
        peer = find_address(peers, &seat->address);
    }
    if (peer == NULL || !prepare_to_send(peer)) {
        return false;
    }
    wire_send(peer->link, sign(peers, message->server_id), message);
    return true;
}

/* Links */

static void link_changed(void *context, enum link_event event)
{
    struct peer *peer = context;
    const struct peers_listener *listener = &peer->peers->options.listener;
    peer->is_refused = event == LINK_REFUSED;
    peer->unanswered = 0;
    if (event == LINK_UP) {
        greet(peer);
        listener->greeted(listener->context);
    } else if (event == LINK_REFUSED && peer->seat.member_id != 0) {
        listener->refused(listener->context, peer->seat.member_id);
    }
}

/* NULL for this controller's own address. */
static struct peer *reach(struct peers *peers, const struct address *address)
{
    struct peer *peer = find_address(peers, address);
    if (peer == NULL && !address_equal(address, &peers->options.own->address)) {
        peer = NEW(struct peer);
        *peer = (struct peer){.peers = peers, .seat.address = *address};
        peer->link =
            link_open(peers->options.loop, &(struct link_options){.address = *address,
                                                                  .keyring = peers->options.keyring,
                                                                  .changed = link_changed,
                                                                  .context = peer});
        list_append(&peers->all, &peer->node);
    }
    return peer;
}

static void forget(struct peer *peer)
{
    list_remove(&peer->node);
    link_close(&peer->link);
    buffer_deinit(&peer->snapshot.data);
    memory_free(peer);
}

const struct address *peers_locate(const struct peers *peers, const struct seat *seat)
{
    if (seat->member_id == peers->options.own->member_id) {
        return &peers->options.own->address;
    }
    const struct peer *peer = find_member(peers, seat->member_id);
    return peer != NULL ? &peer->seat.address : &seat->address;
}

static bool is_wanted(const struct peers *peers, const struct peer *peer)
{
    bool wanted = silence_ms(peer) < STRANGER_SILENCE_MS;
    EACH (voter, peers->options.settings->voters) {
        wanted |= address_equal(&voter->address, &peer->seat.address);
    }
    EACH (seat, *peers->options.roster) {
        wanted |= address_equal(peers_locate(peers, seat), &peer->seat.address);
    }
    return wanted;
}

void peers_tend(struct peers *peers)
{
    const struct peers_options *options = &peers->options;
    EACH (seat, *options->roster) {
        reach(peers, peers_locate(peers, seat));
    }
    const struct instant now = loop_now(options->loop);
    const bool greets = roster_find_member(options->roster, options->own->member_id) == NULL &&
                        !instant_before(now, peers->next_greeting);
    if (greets) {
        peers->next_greeting = instant_after(now, options->settings->election_timeout_ms);
    }
    LIST_EACH (peer, &peers->all, struct peer, node) {
        if (!is_wanted(peers, peer)) {
            forget(peer);
        } else if (greets) {
            greet(peer);
        }
    }
}

/* Receiving */

static void complain(struct peers *peers, int32_t node_id, const char *fault)
{
    const struct instant now = loop_now(peers->options.loop);
    if (!instant_before(now, peers->next_complaint)) {
        peers->next_complaint = instant_after(now, COMPLAINT_INTERVAL_MS);
        diag_warn(loop_diag(peers->options.loop), "ignoring controller %d: %s", node_id, fault);
    }
}

void peers_complain(struct peers *peers, raft_id member_id, const char *fault)
{
    const struct peer *peer = find_member(peers, member_id);
    if (peer != NULL) {
        complain(peers, peer->seat.node_id, fault);
    }
}

static const char *read_sender(const struct peers *peers, const struct quorum_sender *sender,
                               struct seat *seat)
{
    const struct seat *own = peers->options.own;
    const raft_id quorum_id = peers->options.roster->quorum_id;
    struct error unused;
    *seat = (struct seat){.node_id = sender->node_id, .member_id = (raft_id)sender->member_id};
    if (seat->node_id < 0 || seat->member_id == 0 ||
        !address_make(&seat->address, sender->endpoint.host, sender->endpoint.port, &unused)) {
        return "it does not say who it is";
    }
    if (seat->member_id == own->member_id || address_equal(&seat->address, &own->address)) {
        return "it has this controller's member id or address";
    }
    if (quorum_id != 0 && sender->quorum_id != 0 && (raft_id)sender->quorum_id != quorum_id) {
        return "it is of another quorum, founded apart from this one";
    }
    if (peers->all.count >= PEERS_MAX && find_address(peers, &seat->address) == NULL) {
        return "too many controllers are calling";
    }
    return NULL;
}

/* NULL if the sender is not to be heard. */
static struct peer *admit(struct peers *peers, const struct quorum_sender *sender)
{
    struct seat seat;
    const char *fault = read_sender(peers, sender, &seat);
    if (fault != NULL) {
        complain(peers, sender->node_id, fault);
        return NULL;
    }
    struct peer *peer = reach(peers, &seat.address);
    struct peer *former = find_member(peers, seat.member_id);
    if (former != NULL && former != peer) {
        former->seat.member_id = 0;
        former->can_found = false;
    }
    peer->can_found &= former == peer && sender->quorum_id == 0;
    peer->seat = seat;
    peer->heard_at = loop_now(peers->options.loop);
    peer->unanswered = 0;

    /* It has just started, and an election should not wait for the link's next attempt. */
    if (peer->is_refused) {
        peer->is_refused = false;
        link_reset(peer->link);
    }
    return peer;
}

static bool is_for_this_member(struct peers *peers, const struct quorum_sender *sender)
{
    const struct seat *own = peers->options.own;
    const bool is_own = (raft_id)sender->receiver_member_id == own->member_id;
    if (!is_own && *peers->options.term == 0 && !peers->has_been_mistaken) {
        peers->has_been_mistaken = true;
        diag_error(loop_diag(peers->options.loop),
                   "controller %d expects a voter here whose Raft state this controller lacks, so "
                   "it takes no part in the quorum. To make it a new member, run `ballast "
                   "controller remove` for the lost one, and then `ballast controller add %d`",
                   sender->node_id, own->node_id);
    }
    return is_own;
}

static void deliver(struct peer *peer, bool is_valid, struct raft_message *message)
{
    const struct peers_listener *listener = &peer->peers->options.listener;
    if (!is_valid) {
        complain(peer->peers, peer->seat.node_id, "it sent a Raft message that contradicts itself");
    } else if (message->type != 0) {
        message->server_id = peer->seat.member_id;
        message->server_address = "";
        listener->received(listener->context, message);
    }
}

static bool are_same_ids(struct int32_array ids, const struct voters *voters)
{
    bool are_same = ids.count == voters->count;
    EACH (voter, *voters) {
        bool is_named = false;
        EACH (id, ids) {
            is_named |= *id == voter->id;
        }
        are_same &= is_named;
    }
    return are_same;
}

static enum api_outcome route_quorum_hello(void *context, struct request *request, const void *in,
                                           void *out)
{
    (void)request;
    (void)out;
    struct peers *peers = context;
    const struct quorum_hello_request *hello = in;
    struct peer *peer = admit(peers, &hello->sender);
    if (peer == NULL) {
        return API_SILENT;
    }
    peer->can_found =
        hello->is_blank && are_same_ids(hello->founders, &peers->options.settings->voters);
    if (hello->is_blank && !peer->can_found && *peers->options.term == 0) {
        complain(peers, peer->seat.node_id,
                 "its controller.quorum.voters has other ids than this controller's");
    }
    peers->options.listener.greeted(peers->options.listener.context);
    return API_SILENT;
}

/* Defines the route of a Raft message. `read` turns `in`, from `peer`, into `message`. */
#define RAFT_ROUTE(name, read)                                                                     \
    static enum api_outcome route_##name(void *context, struct request *request,                   \
                                         const void *decoded, void *out)                           \
    {                                                                                              \
        (void)request;                                                                             \
        (void)out;                                                                                 \
        const struct name##_request *in = decoded;                                                 \
        struct peer *peer = admit(context, &in->sender);                                           \
        if (peer != NULL && is_for_this_member(context, &in->sender)) {                            \
            struct raft_message message = {0};                                                     \
            deliver(peer, (read), &message);                                                       \
        }                                                                                          \
        return API_SILENT;                                                                         \
    }

RAFT_ROUTE(quorum_vote, wire_read_vote(in, &message))
RAFT_ROUTE(quorum_vote_result, wire_read_vote_result(in, &message))
RAFT_ROUTE(quorum_append, wire_read_append(in, &message))
RAFT_ROUTE(quorum_append_result, wire_read_append_result(in, &message))
RAFT_ROUTE(quorum_snapshot, wire_read_snapshot(in, &peer->snapshot, &message))

/* The owner's calls */

struct peers *peers_open(const struct peers_options *options)
{
    struct peers *peers = NEW(struct peers);
    const struct instant now = loop_now(options->loop);
    *peers = (struct peers){.options = *options, .next_greeting = now, .next_complaint = now};
    EACH (voter, options->settings->voters) {
        reach(peers, &voter->address);
    }
    server_add_route(options->server, ROUTE(quorum_hello, 0), peers);
    server_add_route(options->server, ROUTE(quorum_vote, 0), peers);
    server_add_route(options->server, ROUTE(quorum_vote_result, 0), peers);
    server_add_route(options->server, ROUTE(quorum_append, 0), peers);
    server_add_route(options->server, ROUTE(quorum_append_result, 0), peers);
    server_add_route(options->server, ROUTE(quorum_snapshot, 0), peers);
    return peers;
}

void peers_close(struct peers **peers)
{
    if (*peers != NULL) {
        LIST_EACH (peer, &(*peers)->all, struct peer, node) {
            forget(peer);
        }
        memory_free(*peers);
        *peers = NULL;
    }
}

void peers_note_caught_up(struct peers *peers, raft_id member_id)
{
    struct peer *peer = find_member(peers, member_id);
    if (peer != NULL) {
        peer->caught_up_member = member_id;
        peer->caught_up_at = peer->heard_at;
    }
}

struct contact peers_contact(const struct peers *peers, raft_id member_id)
{
    const struct peer *peer = find_member(peers, member_id);
    struct contact contact = {peer != NULL ? silence_ms(peer) : INT64_MAX, INT64_MAX};
    if (peer != NULL && peer->caught_up_member == member_id) {
        contact.behind_ms = instant_ms_between(peer->caught_up_at, loop_now(peers->options.loop));
    }
    return contact;
}

void peers_list_callers(const struct peers *peers, int64_t span_ms, struct callers *callers)
{
    callers->count = 0;
    LIST_EACH (peer, &peers->all, struct peer, node) {
        if (silence_ms(peer) <= span_ms && callers->count < COUNT_OF(callers->items)) {
            callers->items[callers->count++] = peer->seat;
        }
    }
}

bool peers_find_founder(const struct peers *peers, int32_t node_id, struct seat *founder)
{
    LIST_EACH (peer, &peers->all, struct peer, node) {
        if (peer->can_found && peer->seat.node_id == node_id && link_is_up(peer->link)) {
            *founder = peer->seat;
            return true;
        }
    }
    return false;
}
