#include "controller/quorum/peers.h"

#include "common/crc32c.h"
#include "controller/quorum/wire.h"

/* Past this, messages are dropped, so a hung peer costs at most this and one more message. */
#define BACKLOG_MAX_BYTES (4 * MIB)

/*
 * After a partition, TCP may wait minutes before it retransmits. A connection that has taken this
 * many messages over this long, with nothing heard back, is replaced.
 */
#define UNANSWERED_MAX 16
#define UNANSWERED_MAX_MS 5000

#define COMPLAINT_INTERVAL_MS 10000

struct peer {
    struct peers *peers;
    struct seat *seat;
    struct link *link;
    bool is_refused;
    bool is_heard;
    struct instant heard_at;
    size_t unanswered;
    struct instant unanswered_since;
    struct snapshot_assembly snapshot;
};

struct peers {
    struct loop *loop;
    struct roster *roster;
    struct peers_listener listener;
    struct quorum_sender self;
    struct peer *by_rank; /* This node's own has no link. */
    bool is_disowned;     /* Another voter knew this one with another disk. */
    struct instant next_complaint;
};

/* NULL for this node, and for one that is not a voter. */
static struct peer *find_peer(const struct peers *peers, int32_t voter_id)
{
    const struct seat *seat = roster_find(peers->roster, voter_id);
    return seat != NULL && seat != peers->roster->own
               ? &peers->by_rank[roster_rank(peers->roster, seat)]
               : NULL;
}

/* Sending */

static void link_changed(void *context, enum link_event event)
{
    struct peer *peer = context;
    const struct peers *peers = peer->peers;
    peer->is_refused = event == LINK_REFUSED;
    peer->unanswered = 0;
    if (event == LINK_UP) {
        link_send(peer->link, &quorum_hello_api,
                  &(struct quorum_hello_request){.sender = peers->self,
                                                 .receiver_disk_id = peer->seat->disk_id});
    } else if (event == LINK_REFUSED) {
        peers->listener.refused(peers->listener.context, peer->seat);
    }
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

bool peers_send(struct peers *peers, const struct raft_message *message)
{
    struct peer *peer = find_peer(peers, voter_id_of(message->server_id));
    if (peer == NULL || peers->is_disowned || !link_is_up(peer->link)) {
        return false;
    }
    count_unanswered(peer, loop_now(peers->loop));
    if (!link_is_up(peer->link) || link_backlog(peer->link) > BACKLOG_MAX_BYTES) {
        return false;
    }
    wire_send(peer->link, peers->self, message);
    return true;
}

/* Receiving */

void peers_complain(struct peers *peers, int32_t voter_id, const char *fault)
{
    const struct instant now = loop_now(peers->loop);
    if (!instant_before(now, peers->next_complaint)) {
        peers->next_complaint = instant_after(now, COMPLAINT_INTERVAL_MS);
        diag_warn(loop_diag(peers->loop), "ignoring controller %d: %s", voter_id, fault);
    }
}

static const char *find_fault(const struct peers *peers, const struct peer *peer,
                              const struct quorum_sender *sender)
{
    if (peer == NULL || sender->roster_checksum != peers->self.roster_checksum) {
        return "its controller.quorum.voters has other ids than this controller's";
    }
    if (!uuid_is_none(peer->seat->disk_id) && !uuid_equal(peer->seat->disk_id, sender->disk_id)) {
        return "its data folder was formatted again, so it has lost its Raft state";
    }
    return NULL;
}

/* NULL if the sender is not to be heard. */
static struct peer *admit(struct peers *peers, const struct quorum_sender *sender)
{
    struct peer *peer = find_peer(peers, sender->voter_id);
    const char *fault = find_fault(peers, peer, sender);
    if (fault != NULL) {
        peers_complain(peers, sender->voter_id, fault);
        return NULL;
    }
    if (peers->is_disowned) {
        return NULL;
    }
    if (!uuid_equal(peer->seat->disk_id, sender->disk_id)) {
        peer->seat->disk_id = sender->disk_id;
        peers->listener.met(peers->listener.context, peer->seat);
    }
    peer->is_heard = true;
    peer->heard_at = loop_now(peers->loop);
    peer->unanswered = 0;

    /* It has just started, and an election should not wait for the link's next attempt. */
    if (peer->is_refused) {
        peer->is_refused = false;
        link_reset(peer->link);
    }
    return peer;
}

static void deliver(struct peer *peer, bool is_valid, struct raft_message *message)
{
    struct peers *peers = peer->peers;
    if (!is_valid) {
        peers_complain(peers, peer->seat->id, "it sent a Raft message that contradicts itself");
    } else if (message->type != 0) {
        message->server_id = raft_id_of(peer->seat->id);
        message->server_address = "";
        peers->listener.received(peers->listener.context, message);
    }
}

static enum api_outcome route_quorum_hello(void *context, struct request *request, const void *in,
                                           void *out)
{
    (void)request;
    (void)out;
    struct peers *peers = context;
    const struct quorum_hello_request *hello = in;
    if (admit(peers, &hello->sender) != NULL && !uuid_is_none(hello->receiver_disk_id) &&
        !uuid_equal(hello->receiver_disk_id, peers->self.disk_id)) {
        peers->is_disowned = true;
        diag_error(loop_diag(peers->loop),
                   "controller %d knew this controller before its data folder was formatted "
                   "again. Having lost its Raft state, it takes no part in the quorum",
                   hello->sender.voter_id);
    }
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
        if (peer != NULL) {                                                                        \
            struct raft_message message = {0};                                                     \
            deliver(peer, (read), &message);                                                       \
        }                                                                                          \
        return API_SILENT;                                                                         \
    }

RAFT_ROUTE(quorum_vote, wire_read_vote(in, &message))
RAFT_ROUTE(quorum_vote_result, wire_read_vote_result(in, &message))
RAFT_ROUTE(quorum_append, wire_read_append(in, &message))
RAFT_ROUTE(quorum_append_result, wire_read_append_result(in, &message))
RAFT_ROUTE(quorum_snapshot, wire_read_snapshot(in, peer->peers->roster, &peer->snapshot, &message))

struct peers *peers_open(struct loop *loop, struct roster *roster, const struct cluster_key *key,
                         struct server *server, struct peers_listener listener)
{
    struct peers *peers = NEW(struct peers);
    *peers = (struct peers){
        .loop = loop,
        .roster = roster,
        .listener = listener,
        .self = {.voter_id = roster->own->id,
                 .disk_id = roster->own->disk_id,
                 .roster_checksum = (int32_t)crc32c(string_bytes(roster->ids))},
        .by_rank = memory_zeroed(roster->count, sizeof(struct peer)),
        .next_complaint = loop_now(loop),
    };
    EACH (seat, *roster) {
        struct peer *peer = find_peer(peers, seat->id);
        if (peer != NULL) {
            const struct link_options options = {
                .address = seat->address, .key = key, .changed = link_changed, .context = peer};
            *peer = (struct peer){.peers = peers, .seat = seat, .link = link_open(loop, &options)};
        }
    }
    server_add_route(server, ROUTE(quorum_hello, 0), peers);
    server_add_route(server, ROUTE(quorum_vote, 0), peers);
    server_add_route(server, ROUTE(quorum_vote_result, 0), peers);
    server_add_route(server, ROUTE(quorum_append, 0), peers);
    server_add_route(server, ROUTE(quorum_append_result, 0), peers);
    server_add_route(server, ROUTE(quorum_snapshot, 0), peers);
    return peers;
}

void peers_close(struct peers **peers)
{
    if (*peers != NULL) {
        for (size_t rank = 0; rank < (*peers)->roster->count; rank++) {
            link_close(&(*peers)->by_rank[rank].link);
            buffer_deinit(&(*peers)->by_rank[rank].snapshot.data);
        }
        memory_free((*peers)->by_rank);
        memory_free(*peers);
        *peers = NULL;
    }
}

bool peers_heard_within(const struct peers *peers, int32_t voter_id, int64_t span_ms)
{
    const struct peer *peer = find_peer(peers, voter_id);
    return peer != NULL && peer->is_heard &&
           instant_ms_between(peer->heard_at, loop_now(peers->loop)) <= span_ms;
}
