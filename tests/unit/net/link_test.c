/* Links against an internal listener: the handshake, deadlines, and losses of the connection. */
#include "net/handshake.h"
#include "net/link.h"
#include "net/proof.h"
#include "tests/unit/net/caller.h"

static const struct cluster_key our_key = {.cluster_id = {{1}}, .secret = {1}};

struct errand {
    struct call call;
    struct peer *peer;
    int outcomes;
    int32_t answered_tag; /* -1 after a failure. */
    bool closes_link;
};

struct peer {
    struct rig *rig;
    struct keyring keyring;
    struct link *link;
    int events[LINK_REFUSED + 1];
    struct errand errands[4];
};

static void on_change(void *context, enum link_event event)
{
    ((struct peer *)context)->events[event]++;
}

static void on_done(void *context, const void *response)
{
    struct errand *errand = context;
    if (errand->closes_link) {
        link_close(&errand->peer->link);
    }
    errand->outcomes++;
    errand->answered_tag = response != NULL ? ((const struct probe_response *)response)->tag : -1;
}

static struct rig *open_internal(int seed)
{
    struct rig *rig = rig_open(seed);
    rig->keyring.key = our_key;
    rig->options.keyring = &rig->keyring;
    rig_listen(rig);
    return rig;
}

static void peer_init(struct peer *peer, struct rig *rig, const struct cluster_key *key)
{
    *peer = (struct peer){.rig = rig, .keyring.key = *key};
    const struct link_options options = {.address = rig->options.address,
                                         .keyring = &peer->keyring,
                                         .changed = on_change,
                                         .context = peer};
    peer->link = link_open(sim_node_loop(rig->client_node), &options);
}

static struct errand *ask(struct peer *peer, int32_t tag, enum plan plan, int64_t timeout_ms)
{
    struct errand *errand = &peer->errands[tag];
    *errand = (struct errand){.peer = peer};
    call_init(&errand->call, on_done, errand);
    const struct probe_request request = {.tag = tag, .plan = (int8_t)plan};
    link_call(peer->link, &errand->call, &probe_api, &request, timeout_ms);
    return errand;
}

static void peer_deinit(struct peer *peer)
{
    link_close(&peer->link);
    sim_crash(peer->rig->client_node);
    sim_restart(peer->rig->client_node); /* Aborts if the link left anything behind. */
    rig_close(&peer->rig);
}

#define ck_assert_outcome(errand, tag)                                                             \
    ck_assert((errand)->outcomes == 1 && (errand)->answered_tag == (tag))

START_TEST(calls_wait_for_the_handshake_and_none_holds_up_another)
{
    struct peer peer;
    peer_init(&peer, open_internal(_i), &our_key);
    const struct errand *slow = ask(&peer, 1, PLAN_PARK, 5000);
    const struct errand *quick = ask(&peer, 2, PLAN_REPLY, 5000);
    rig_settle(peer.rig);
    ck_assert(link_is_up(peer.link) && peer.events[LINK_UP] == 1);
    ck_assert_outcome(quick, 2);
    ck_assert(call_is_pending(&slow->call));

    rig_finish(peer.rig, 1);
    rig_settle(peer.rig);
    ck_assert_outcome(slow, 1);
    peer_deinit(&peer);
}
END_TEST

static void expect_refusal(int seed, struct cluster_key key, const char *reason)
{
    struct peer peer;
    peer_init(&peer, open_internal(seed), &key);
    const struct errand *errand = ask(&peer, 1, PLAN_REPLY, 60000);
    sim_run_for(peer.rig->sim, 5000);
    ck_assert_outcome(errand, -1);
    ck_assert_ptr_nonnull(strstr(link_failure(peer.link), reason));
    ck_assert(peer.events[LINK_UP] == 0 && peer.rig->count == 0 && peer.rig->lost_count == 0);
    ck_assert_uint_eq(sim_count_diagnostics(peer.rig->sim, reason), 10);
    peer_deinit(&peer);
}

START_TEST(a_wrong_secret_is_refused_and_both_sides_say_why)
{
    expect_refusal(_i, (struct cluster_key){.cluster_id = our_key.cluster_id, .secret = {2}},
                   "wrong secret");
}
END_TEST

START_TEST(another_cluster_is_refused_and_both_sides_say_why)
{
    expect_refusal(_i, (struct cluster_key){.cluster_id = {{2}}, .secret = {1}}, "another cluster");
}
END_TEST

START_TEST(nothing_is_served_before_the_proof)
{
    struct rig *rig = open_internal(_i);
    struct caller callers[4]; /* The last sends nothing. */
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        caller_connect(&callers[i], rig);
    }
    const struct peer_hello_request hello = {.cluster_id = our_key.cluster_id};
    caller_send_message(&callers[1], &peer_hello_api, 0, 1, &hello);
    caller_send_message(&callers[2], &peer_hello_api, 0, 1, &hello);

    /* Right, but for another challenge than this connection's. */
    const struct proof old = proof_make(&our_key, 0, PROOF_OF_CALLER, &(struct challenges){0});
    caller_send_message(&callers[2], &peer_proof_api, 0, 2,
                        &(struct peer_proof_request){.proof = proof_bytes(&old)});
    for (size_t i = 0; i < 3; i++) {
        CALLER_SEND(&callers[i], .tag = 3);
    }
    rig_settle(rig);
    ck_assert(callers[0].is_closed && callers[1].is_closed && callers[2].is_closed);
    ck_assert(!callers[3].is_closed);
    sim_run_for(rig->sim, 5000);
    ck_assert(callers[3].is_closed);
    ck_assert_uint_eq(rig->count, 0);
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        caller_close(&callers[i]);
    }
    rig_close(&rig);
}
END_TEST

static enum api_outcome api_peer_hello(void *context, struct request *request,
                                       const struct peer_hello_request *in,
                                       struct peer_hello_response *out)
{
    (void)context;
    (void)request;
    *out = (struct peer_hello_response){.cluster_id = in->cluster_id, .challenge = in->challenge};
    return API_REPLY;
}

static enum api_outcome api_peer_proof(void *context, struct request *request,
                                       const struct peer_proof_request *in,
                                       struct peer_proof_response *out)
{
    (void)context;
    (void)request;
    out->proof = in->proof;
    return API_REPLY;
}

ROUTE_ADAPTER(peer_hello)
ROUTE_ADAPTER(peer_proof)

START_TEST(a_listener_that_echoes_the_proof_is_not_trusted)
{
    struct rig *rig = rig_open(_i);
    rig_listen(rig);
    server_add_route(rig->server, ROUTE(peer_hello, 0), NULL);
    server_add_route(rig->server, ROUTE(peer_proof, 0), NULL);
    struct peer peer;
    peer_init(&peer, rig, &our_key);
    const struct errand *errand = ask(&peer, 1, PLAN_REPLY, 60000);
    rig_settle(rig);
    ck_assert_outcome(errand, -1);
    ck_assert(peer.events[LINK_UP] == 0 && rig->count == 0);
    ck_assert_str_eq(link_failure(peer.link), PROOF_MISMATCH);
    peer_deinit(&peer);
}
END_TEST

START_TEST(a_timeout_fails_one_call_and_its_late_reply_is_dropped)
{
    struct peer peer;
    peer_init(&peer, open_internal(_i), &our_key);
    const struct errand *hasty = ask(&peer, 1, PLAN_PARK, 100);
    const struct errand *patient = ask(&peer, 2, PLAN_PARK, 5000);
    struct errand *cancelled = ask(&peer, 3, PLAN_PARK, 5000);
    sim_run_for(peer.rig->sim, 99);
    ck_assert_int_eq(hasty->outcomes, 0);
    sim_run_for(peer.rig->sim, 2);
    ck_assert_outcome(hasty, -1);

    call_cancel(&cancelled->call);
    for (int32_t tag = 1; tag <= 3; tag++) {
        rig_finish(peer.rig, tag);
    }
    sim_run_for(peer.rig->sim, 10000);
    ck_assert_outcome(hasty, -1);
    ck_assert_outcome(patient, 2);
    ck_assert(cancelled->outcomes == 0 && peer.events[LINK_LOST] == 0);
    peer_deinit(&peer);
}
END_TEST

START_TEST(a_crash_shows_as_a_refusal_at_once_and_nothing_is_resent)
{
    struct peer peer;
    struct rig *rig = open_internal(_i);
    peer_init(&peer, rig, &our_key);
    const struct errand *errand = ask(&peer, 1, PLAN_PARK, 60000);
    rig_settle(rig);
    sim_crash(rig->server_node);
    server_close(&rig->server);
    sim_run_for(rig->sim, 5);
    ck_assert_outcome(errand, -1);
    ck_assert(peer.events[LINK_LOST] == 1 && peer.events[LINK_REFUSED] == 1);

    link_send(peer.link, &probe_api, &(struct probe_request){.plan = PLAN_SILENT});
    sim_run_for(rig->sim, 10000);
    ck_assert(peer.events[LINK_REFUSED] >= 100 && peer.events[LINK_REFUSED] <= 105);

    sim_restart(rig->server_node);
    rig_listen(rig);
    sim_run_for(rig->sim, 110);
    ck_assert(link_is_up(peer.link));
    ck_assert_uint_eq(rig->count, 1);
    peer_deinit(&peer);
}
END_TEST

START_TEST(an_attempt_that_hangs_is_given_up_and_is_no_refusal)
{
    struct peer peer;
    struct rig *rig = open_internal(_i);
    sim_pause(rig->server_node);
    peer_init(&peer, rig, &our_key);
    const struct errand *errand = ask(&peer, 1, PLAN_REPLY, 60000);
    sim_run_for(rig->sim, 1010);
    ck_assert_outcome(errand, -1);
    ck_assert(peer.events[LINK_LOST] == 1 && peer.events[LINK_REFUSED] == 0);

    sim_resume(rig->server_node);
    rig_settle(rig);
    ck_assert(link_is_up(peer.link) && rig->count == 0);
    peer_deinit(&peer);
}
END_TEST

START_TEST(a_reset_fails_the_calls_and_the_listener_hears_of_it_at_once)
{
    struct peer peer;
    peer_init(&peer, open_internal(_i), &our_key);
    struct errand *before = &peer.errands[1];
    call_init(&before->call, on_done, before);
    const struct probe_request request = {.tag = 1, .plan = PLAN_PARK};
    link_call(peer.link, &before->call, &peer.rig->pipelined_api, &request, 60000);
    rig_settle(peer.rig);

    link_reset(peer.link);
    ck_assert_int_eq(before->outcomes, 0);
    const struct errand *after = ask(&peer, 2, PLAN_REPLY, 60000);
    sim_run_for(peer.rig->sim, 20);
    ck_assert_outcome(before, -1);
    ck_assert_outcome(after, 2);
    ck_assert(peer.rig->lost_count == 1 && peer.rig->parked_count == 0);
    peer_deinit(&peer);
}
END_TEST

START_TEST(a_callback_may_close_the_link)
{
    const enum plan ends[] = {PLAN_REPLY, PLAN_DISCONNECT, PLAN_SILENT};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct peer peer;
        peer_init(&peer, open_internal(_i), &our_key);
        struct errand *closer = ask(&peer, 1, ends[i], 100);
        closer->closes_link = true;
        const struct errand *next = ask(&peer, 2, ends[i], 100);
        rig_settle(peer.rig);
        ck_assert_outcome(closer, ends[i] == PLAN_REPLY ? 1 : -1);
        ck_assert(peer.link == NULL && next->outcomes == 0);
        peer_deinit(&peer);
    }
}
END_TEST

LOOP_SUITE(link, 4, calls_wait_for_the_handshake_and_none_holds_up_another,
           a_wrong_secret_is_refused_and_both_sides_say_why,
           another_cluster_is_refused_and_both_sides_say_why, nothing_is_served_before_the_proof,
           a_listener_that_echoes_the_proof_is_not_trusted,
           a_timeout_fails_one_call_and_its_late_reply_is_dropped,
           a_crash_shows_as_a_refusal_at_once_and_nothing_is_resent,
           an_attempt_that_hangs_is_given_up_and_is_no_refusal,
           a_reset_fails_the_calls_and_the_listener_hears_of_it_at_once,
           a_callback_may_close_the_link)
