#include "tests/unit/controller/quorum/puppet.h"

#include "controller/quorum/machine.h"
#include "controller/store/state.h"
#include "metadata/endpoint.h"

#define SETTLE_MS 20

static enum api_outcome route_quorum_hello(void *context, struct request *request, const void *in,
                                           void *out)
{
    (void)request;
    (void)out;
    struct puppet *puppet = context;
    const struct quorum_hello_request *hello = in;
    puppet->sender.receiver_member_id = hello->sender.member_id;
    return API_SILENT;
}

#define RECORDING_ROUTE(name)                                                                      \
    static enum api_outcome route_quorum_##name(void *context, struct request *request,            \
                                                const void *in, void *out)                         \
    {                                                                                              \
        (void)request;                                                                             \
        (void)out;                                                                                 \
        struct heard *heard = context;                                                             \
        heard->name = *(const struct quorum_##name##_request *)in;                                 \
        if (heard->append.entries.count > 0) {                                                     \
            heard->highest_index =                                                                 \
                MAX(heard->highest_index,                                                          \
                    heard->append.previous_index + (int64_t)heard->append.entries.count);          \
        }                                                                                          \
        return API_SILENT;                                                                         \
    }

RECORDING_ROUTE(vote)
RECORDING_ROUTE(vote_result)
RECORDING_ROUTE(append)
RECORDING_ROUTE(append_result)
RECORDING_ROUTE(snapshot)

static raft_id member_id_of(const struct member *puppets)
{
    return 100 + (raft_id)puppets->settings.node_id;
}

static void puppet_init(struct puppet *puppet, struct member *member, const struct member *real)
{
    struct loop *loop = sim_node_loop(member->node);
    struct error err;
    const struct server_options listening = {.address = sim_address(member->node, COUNCIL_PORT),
                                             .keyring = &member->keyring,
                                             .request_max_bytes = MIB,
                                             .queued_max_bytes = MIB};
    const struct link_options calling = {.address = sim_address(real->node, COUNCIL_PORT),
                                         .keyring = &member->keyring};
    *puppet = (struct puppet){
        .member = member,
        .server = server_open(loop, &listening, &err),
        .link = link_open(loop, &calling),
        .address = listening.address,
        .sender = {.node_id = member->settings.node_id, .member_id = (int64_t)member_id_of(member)},
    };
    puppet->sender.endpoint = endpoint_of(&puppet->address);
    server_add_route(puppet->server, ROUTE(quorum_hello, 0), puppet);
    server_add_route(puppet->server, ROUTE(quorum_vote, 0), &puppet->heard);
    server_add_route(puppet->server, ROUTE(quorum_vote_result, 0), &puppet->heard);
    server_add_route(puppet->server, ROUTE(quorum_append, 0), &puppet->heard);
    server_add_route(puppet->server, ROUTE(quorum_append_result, 0), &puppet->heard);
    server_add_route(puppet->server, ROUTE(quorum_snapshot, 0), &puppet->heard);
}

static void puppet_deinit(struct puppet *puppet)
{
    link_close(&puppet->link);
    server_close(&puppet->server);
}

static bool is_connected(void *context)
{
    const struct puppet *puppet = context;
    return puppet->sender.receiver_member_id != 0 && link_is_up(puppet->link);
}

static void greet(struct puppet *puppet)
{
    council_await(puppet->member->council, is_connected, puppet);
    int32_t ids[] = {0, 1, 2};
    link_send(puppet->link, &quorum_hello_api,
              &(struct quorum_hello_request){puppet->sender, true, {.items = ids, .count = 3}});
}

static bool is_founded(void *context)
{
    return member_voters(context)[0] != '\0';
}

static void raise_curtain(struct stage *stage)
{
    ck_assert_msg(member_start(stage->real), "%s", stage->real->failure.message);
    puppet_init(&stage->a, member_after(stage->real, 1), stage->real);
    puppet_init(&stage->b, member_after(stage->real, 2), stage->real);
    greet(&stage->a);
    greet(&stage->b);
    council_await(stage->council, is_founded, stage->real);
    stage_settle(stage);
}

struct stage *stage_open(int seed)
{
    struct stage *stage = NEW(struct stage);
    stage->council = council_open(seed, 3);
    stage->real = &stage->council->items[0];
    raise_curtain(stage);
    return stage;
}

void stage_close(struct stage **stage)
{
    puppet_deinit(&(*stage)->a);
    puppet_deinit(&(*stage)->b);
    council_close(&(*stage)->council);
    memory_free(*stage);
    *stage = NULL;
}

void stage_restart(struct stage *stage)
{
    sim_set_power_loss(stage->real->node, SIM_LOSS_TOTAL);
    sim_power_cut(stage->real->node);
    puppet_deinit(&stage->a);
    puppet_deinit(&stage->b);
    raise_curtain(stage);
}

void stage_settle(struct stage *stage)
{
    council_run_for(stage->council, SETTLE_MS);
}

static struct roster roster_of(const struct puppet *puppet)
{
    const raft_id real_id = (raft_id)puppet->sender.receiver_member_id;
    struct roster roster = {.quorum_id = real_id, .version = 1};
    EACH (member, *puppet->member->council) {
        const int32_t id = member->settings.node_id;
        roster_seat(&roster, &(struct seat){id, id == 0 ? real_id : member_id_of(member),
                                            sim_address(member->node, COUNCIL_PORT)});
    }
    return roster;
}

void puppet_encode_roster(const struct puppet *puppet, struct buffer *out)
{
    const struct roster roster = roster_of(puppet);
    roster_encode(&roster, out);
}

void puppet_append(struct puppet *puppet, struct offer offer)
{
    struct roster smaller = roster_of(puppet);
    smaller.version++;
    roster_unseat(&smaller, 3 - puppet->member->settings.node_id);
    const struct raft_buffer change = machine_wrap_roster(&smaller);

    struct buffer claim = {0};
    buffer_put_int8(&claim, ENTRY_OF_LISTENER);
    store_command_encode(&(struct store_command){.kind = COMMAND_CLAIM}, &claim);
    struct quorum_append_request_entry entries[16];
    struct quorum_append_request request = {
        .sender = puppet->sender,
        .term = offer.term,
        .previous_index = offer.previous_index,
        .previous_term = offer.previous_term,
        .commit_index = offer.commit_index,
        .entries = {.items = entries, .count = bytes_of(offer.entries).size},
    };
    ASSERT(request.entries.count <= COUNT_OF(entries));
    for (size_t i = 0; i < request.entries.count; i++) {
        entries[i] = (struct quorum_append_request_entry){
            .term = offer.entries[i] - '0', .type = RAFT_COMMAND, .data = buffer_bytes(&claim)};
    }
    if (offer.ends_in_roster) {
        ARRAY_LAST(request.entries).data = libraft_bytes(change);
    }
    link_send(puppet->link, &quorum_append_api, &request);
    raft_free(change.base);
    buffer_deinit(&claim);
}

void puppet_acknowledge(struct puppet *puppet, int64_t term, int64_t last_index)
{
    link_send(puppet->link, &quorum_append_result_api,
              &(struct quorum_append_result_request){
                  .sender = puppet->sender, .term = term, .last_index = last_index});
}

void puppet_install(struct puppet *puppet, int64_t term, int64_t last_index, int64_t last_term)
{
    const struct store_state state = {.revision = last_index - 1, .epoch = (int32_t)last_index - 1};
    struct buffer data = {0};
    puppet_encode_roster(puppet, &data);
    store_state_snapshot(&state, &data);
    link_send(puppet->link, &quorum_snapshot_api,
              &(struct quorum_snapshot_request){.sender = puppet->sender,
                                                .term = term,
                                                .last_index = last_index,
                                                .last_term = last_term,
                                                .data = buffer_bytes(&data),
                                                .is_last = true});
    buffer_deinit(&data);
}

static bool is_asked_to_vote(void *context)
{
    const struct puppet *puppet = context;
    return puppet->heard.vote.term != 0;
}

int64_t puppet_elect(struct puppet *puppet)
{
    struct quorum_vote_request *vote = &puppet->heard.vote;
    do {
        vote->term = 0;
        council_await(puppet->member->council, is_asked_to_vote, puppet);
        link_send(puppet->link, &quorum_vote_result_api,
                  &(struct quorum_vote_result_request){.sender = puppet->sender,
                                                       .term = vote->term,
                                                       .is_granted = true,
                                                       .is_pre_vote = vote->is_pre_vote});
    } while (vote->is_pre_vote);
    return vote->term;
}
