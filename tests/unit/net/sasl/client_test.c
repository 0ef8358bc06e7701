/* The calling side: links against the lobby, and the client alone against a server that lies. */
#include "net/link.h"
#include "net/sasl/client.h"
#include "protocol/messages/sasl.h"
#include "tests/unit/net/sasl/lobby.h"

struct errand {
    struct call call;
    bool is_over;
    bool is_answered;
};

static void on_done(void *context, const void *response)
{
    struct errand *errand = context;
    errand->is_over = true;
    errand->is_answered = response != NULL;
}

static void ask(struct link *link, struct errand *errand)
{
    *errand = (struct errand){0};
    call_init(&errand->call, on_done, errand);
    link_call(link, &errand->call, &probe_api, &(struct probe_request){0}, 60000);
}

static bool is_answered(struct lobby *lobby, struct link *link)
{
    struct errand errands[2];
    ask(link, &errands[0]);
    ask(link, &errands[1]);
    ck_assert(sim_run_until(lobby->rig->sim, sim_flag_is_set, &errands[1].is_over, 5000));
    ck_assert(errands[0].is_over && errands[0].is_answered == errands[1].is_answered);
    return errands[1].is_answered;
}

static struct link *open_link(struct lobby *lobby, struct sasl_login login)
{
    return link_open(
        sim_node_loop(lobby->rig->client_node),
        &(struct link_options){.address = lobby->rig->options.address, .login = &login});
}

START_TEST(a_link_logs_in_and_renews_its_session_on_one_connection)
{
    struct lobby lobby;
    lobby_init(&lobby, _i, "connections.max.reauth.ms=1000\n");
    const enum sasl_mechanism mechanism = (enum sasl_mechanism)(_i / 2);
    lobby_add_user(&lobby, "a,=b", sasl_scram_kind(mechanism), SCRAM_ITERATIONS_MIN);
    const struct bytes token = lobby_token(&lobby, &lobby.issuer, "a,=b", 60);
    struct link *link = open_link(
        &lobby, (struct sasl_login){mechanism, BYTES("a,=b"),
                                    mechanism == SASL_OAUTHBEARER ? token : BYTES(PASSWORD)});
    for (int pause_ms = 0; pause_ms < 2000; pause_ms += 300) {
        sim_run_for(lobby.rig->sim, pause_ms);
        ck_assert_msg(is_answered(&lobby, link), "%s", link_failure(link));
    }
    ck_assert_uint_eq(lobby.rig->lost_count, 0);
    link_close(&link);
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(a_refused_link_says_why_and_tries_again_slowly)
{
    struct lobby lobby;
    lobby_init(&lobby, _i, "");
    const enum sasl_mechanism mechanism = (enum sasl_mechanism)(_i / 2);
    struct link *link =
        open_link(&lobby, (struct sasl_login){mechanism, BYTES("ann"), BYTES("hush")});
    ck_assert(!is_answered(&lobby, link) && link_was_denied(link));
    ck_assert_ptr_nonnull(strstr(link_failure(link), "it refused the"));
    ck_assert_ptr_null(strstr(link_failure(link), "hush"));
    sim_run_for(lobby.rig->sim, 2300);
    ck_assert_uint_eq(lobby_count_lines(&lobby, "failed"), 3);
    link_close(&link);
    lobby_deinit(&lobby);
}
END_TEST

LOOP_SUITE(link_login, 2 * SASL_MECHANISM_COUNT,
           a_link_logs_in_and_renews_its_session_on_one_connection,
           a_refused_link_says_why_and_tries_again_slowly)

/* The server repeats the client's nonce if `is_echoed`, and then sends `rest` and `final`. */
static void expect_distrust(bool is_echoed, const char *rest, const char *final, const char *reason)
{
    struct sim *sim = sim_open(0);
    struct arena arena = {0};
    struct sasl_client *client =
        sasl_client_open(sim_node_loop(sim_add_node(sim, "client")),
                         &(struct sasl_login){SASL_SCRAM_SHA_256, BYTES("ann"), BYTES(PASSWORD)});
    struct sasl_step step = sasl_client_begin(client);
    struct error err;
    ck_assert(sasl_client_continue(client, &(struct sasl_handshake_response){0}, &step, &err));
    const struct bytes first = ((const struct sasl_authenticate_request *)step.request)->auth_bytes;
    const struct bytes nonce = bytes_range(first, strlen("n,,n=ann,r="), first.size);
    const struct sasl_authenticate_response answers[] = {
        {.auth_bytes =
             arena_format(&arena, "r=%.*s%s", is_echoed ? (int)nonce.size : 0, nonce.data, rest)},
        {.auth_bytes = bytes_of(final)},
    };
    ck_assert(!sasl_client_continue(client, &answers[0], &step, &err) ||
              !sasl_client_continue(client, &answers[1], &step, &err));
    ck_assert_msg(strstr(err.message, reason) != NULL, "%s", err.message);
    sasl_client_close(&client);
    arena_deinit(&arena);
    sim_close(&sim);
}

START_TEST(a_server_must_show_that_it_knows_the_user)
{
    expect_distrust(false, "x,s=YQ==,i=4096", "", "not for this login");
    expect_distrust(true, ",s=YQ==,i=4096", "", "not for this login");
    expect_distrust(true, "x,s=YQ==,i=1", "", "asks for 1 SCRAM iterations");
    expect_distrust(true, "x,s=YQ==,i=2000000000", "", "SCRAM iterations");
    expect_distrust(true, "x,s=YQ==,i=4096", "", "cannot show");
    expect_distrust(true, "x,s=YQ==,i=4096",
                    "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=", "cannot show");
}
END_TEST

SUITE(sasl_client, a_server_must_show_that_it_knows_the_user)
