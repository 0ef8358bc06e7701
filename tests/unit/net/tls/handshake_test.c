/* Who gets through a handshake and as whom, what both ends say of the others, and its bounds. */
#include "tests/unit/net/tls/pair.h"

#define SERVER SHOWS("broker.pem")
#define REQUIRING SERVER TRUSTS("ca.crt") "ssl.client.auth=required\n"
#define REQUESTING SERVER TRUSTS("ca.crt") "ssl.client.auth=requested\n"
#define CALLER TRUSTS("ca.crt")
#define ONLY(version) "ssl.enabled.protocols=TLSv1." version "\n"
#define SUITES(names) "ssl.cipher.suites=" names "\n"
#define WITH_PASSWORD "ssl.keystore.password=" PAPERS_PASSWORD "\n"

static const struct {
    const char *listener;
    const char *caller;
    const char *principal;
} welcome[] = {
    {SERVER, CALLER, "User:ANONYMOUS"},
    {SERVER, CALLER SHOWS("client.pem") ONLY("2"), "User:ANONYMOUS"},
    {SHOWS("chained.pem"), CALLER, "User:ANONYMOUS"},
    {SHOWS("chained.p12") WITH_PASSWORD, CALLER, "User:ANONYMOUS"},
    {SHOWS("chained.pem"), TRUSTS("intermediate.crt"), "User:ANONYMOUS"},
    {SHOWS("elsewhere.pem"), CALLER "ssl.endpoint.identification.algorithm=", "User:ANONYMOUS"},
    {SERVER SUITES("TLS_CHACHA20_POLY1305_SHA256"), CALLER, "User:ANONYMOUS"},
    {REQUESTING, CALLER, "User:ANONYMOUS"},
    {REQUESTING, CALLER SHOWS("client.pem"), "User:CN=client,O=Ballast"},
    {REQUIRING ONLY("2"), CALLER SHOWS("client.p12") WITH_PASSWORD, "User:CN=client,O=Ballast"},
    {REQUIRING "ssl.principal.mapping.rules=RULE:^CN=(.*?),.*$/$1/U", CALLER SHOWS("client.pem"),
     "User:CLIENT"},
    {REQUIRING, CALLER SHOWS("ornate.pem"),
     "User:1.2.840.113549.1.9.1=#16037a4078,CN=\\ Zoë,OU=a+UID=b,"
     "O=Smith\\, Jones \\= \\\"Co\\\",DC=org"},
};

START_TEST(a_welcome_caller_is_served_under_its_principal)
{
    struct pair *pair = pair_open(_i, welcome[_i].listener, welcome[_i].caller);
    struct link *link = pair_call(pair);
    struct call call;
    call_init(&call, NULL, NULL);
    link_call(link, &call, &probe_api, &(struct probe_request){.tag = 1, .plan = PLAN_PARK}, 60000);
    rig_settle(pair->rig);
    ck_assert_msg(link_is_up(link), "%s", link_failure(link));
    ck_assert_bytes_eq(request_principal(rig_find(pair->rig, 1)->parked),
                       bytes_of(welcome[_i].principal));
    link_close(&link);
    rig_settle(pair->rig);
    ck_assert_uint_eq(sim_count_diagnostics(pair->rig->sim, "refused"), 0);
    pair_close(&pair);
}
END_TEST

LOOP_SUITE(tls_welcome, COUNT_OF(welcome), a_welcome_caller_is_served_under_its_principal)

static const struct {
    const char *listener;
    const char *caller;
    const char *logged;
    const char *told;
} unwelcome[] = {
    {SERVER, NULL, "it does not speak TLS", "may need TLS"},
    {NULL, CALLER, "it speaks TLS, and this side does not", "may not be a listener with TLS"},
    {SHOWS("stranger.pem"), CALLER, "it does not trust the issuer",
     "of CN=stranger, was issued by CN=Other authority, who is not trusted"},
    {SHOWS("elsewhere.pem"), CALLER, "it does not accept this side's certificate",
     "of CN=elsewhere, does not name the host"},
    {REQUIRING, CALLER, "it showed no certificate", "it requires a certificate"},
    {REQUIRING ONLY("2"), CALLER, "it showed no certificate", "it may require a certificate"},
    {REQUESTING, CALLER SHOWS("stranger.pem"), "who is not trusted", "does not trust the issuer"},
    {REQUIRING "ssl.principal.mapping.rules=RULE:^CN=other$/x/", CALLER SHOWS("client.pem"),
     "make no user of its certificate, of \"CN=client,O=Ballast\"", "closed"},
    {SERVER ONLY("3"), CALLER ONLY("2"), "no version of TLS in common", "no version of TLS"},
    {SERVER SUITES("TLS_AES_256_GCM_SHA384"), CALLER SUITES("TLS_AES_128_GCM_SHA256"),
     "no cipher suite in common", "other cipher suites"},
};

static void assert_refused(const struct pair *pair, const char *logged, const char *told)
{
    const size_t served = pair->rig->count;
    struct link *link = pair_call(pair);
    ck_assert(!pair_ask(pair, link));
    ck_assert_msg(strstr(link_failure(link), told) != NULL, "%s", link_failure(link));
    link_close(&link);
    rig_settle(pair->rig);
    ck_assert_uint_eq(pair->rig->count, served);
    ck_assert_msg(sim_count_diagnostics(pair->rig->sim, logged) > 0, "no \"%s\"", logged);
}

START_TEST(both_ends_say_why_another_is_refused)
{
    struct pair *pair = pair_open(_i, unwelcome[_i].listener, unwelcome[_i].caller);
    assert_refused(pair, unwelcome[_i].logged, unwelcome[_i].told);
    pair_close(&pair);
}
END_TEST

LOOP_SUITE(tls_unwelcome, COUNT_OF(unwelcome), both_ends_say_why_another_is_refused)

START_TEST(certificates_expire_by_the_clock_of_whoever_checks)
{
    struct pair *pair = pair_open(_i, REQUIRING, CALLER SHOWS("client.pem"));
    sim_shift_wall_clock(pair->rig->server_node, INT64_C(100) * 365 * 86400 * 1000);
    assert_refused(pair, "expired on 2099-01-01", "says that this side's certificate has expired");
    sim_run_for(pair->rig->sim, 60000);
    ck_assert_uint_eq(
        sim_count_diagnostics(pair->rig->sim, "the certificate of the listener SSL expired on"), 1);
    pair_close(&pair);
}
END_TEST

START_TEST(an_address_that_is_called_must_be_in_the_certificate)
{
    struct pair *pair = pair_open(_i, SERVER, CALLER);
    pair->address = pair->rig->options.address;
    assert_refused(pair, "does not accept", "does not name the host");
    pair_close(&pair);
}
END_TEST

static void assert_served(const struct pair *pair)
{
    struct link *link = pair_call(pair);
    ck_assert_msg(pair_ask(pair, link), "%s", link_failure(link));
    link_close(&link);
}

START_TEST(a_changed_file_is_used_for_new_connections_unless_it_is_bad)
{
    struct pair *pair = pair_open(_i, REQUIRING, CALLER SHOWS("client.pem"));
    struct sim *sim = pair->rig->sim;
    struct sim_node *server = pair->rig->server_node;
    struct link *old = pair_call(pair);
    ck_assert(pair_ask(pair, old));

    papers_copy(server, "expired.pem", "broker.pem");
    sim_run_for(sim, 10000);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "keeps the certificates that it has"), 1);
    assert_served(pair);

    papers_copy(server, "stranger.pem", "broker.pem");
    sim_run_for(sim, 10000);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "SSL has loaded new certificates"), 1);
    assert_refused(pair, "does not trust", "CN=stranger");

    papers_copy(pair->rig->client_node, "other-ca.crt", "ca.crt");
    sim_run_for(sim, 5000);
    assert_served(pair);

    papers_copy(server, "other-ca.crt", "ca.crt");
    sim_run_for(sim, 5000);
    assert_refused(pair, "of CN=client,O=Ballast, was issued by", "does not trust");

    const uint64_t first_connection = pair->rig->items[0]->connection_id;
    ck_assert(pair_ask(pair, old));
    ck_assert_uint_eq(pair->rig->items[pair->rig->count - 1]->connection_id, first_connection);
    link_close(&old);
    pair_close(&pair);
}
END_TEST

START_TEST(requests_are_served_while_handshakes_hang)
{
    struct pair *pair = pair_open(_i, SERVER, CALLER);
    struct link *old = pair_call(pair);
    ck_assert(pair_ask(pair, old));
    sim_hang_lanes(pair->rig->server_node, "handshakes");
    struct link *late = pair_call(pair);
    rig_settle(pair->rig);
    ck_assert(pair_ask(pair, old) && !link_is_up(late));

    sim_release_lanes(pair->rig->server_node);
    ck_assert(pair_ask(pair, late));
    link_close(&old);
    link_close(&late);
    pair_close(&pair);
}
END_TEST

START_TEST(either_end_may_close_at_any_point_of_a_handshake)
{
    for (int64_t span_ms = 0; span_ms < 8; span_ms++) {
        struct pair *pair = pair_open(_i, REQUIRING, CALLER SHOWS("client.pem"));
        struct link *first = pair_call(pair);
        sim_run_for(pair->rig->sim, span_ms);
        link_close(&first);
        assert_served(pair);
        struct link *last = pair_call(pair);
        sim_run_for(pair->rig->sim, span_ms);
        link_close(&last);
        pair_close(&pair);
    }
}
END_TEST

/* A whole record with the start of a greeting that claims to take 16 KiB. */
#define ENDLESS_HELLO BYTES("\x16\x03\x01\x00\x04\x01\x00\x40\x00")

START_TEST(a_handshake_is_bounded_in_time_and_in_bytes)
{
    struct pair *pair = pair_open(_i, SERVER, CALLER);
    struct sim *sim = pair->rig->sim;
    struct caller callers[3]; /* The first sends nothing. */
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        caller_connect(&callers[i], pair->rig);
    }
    caller_send_bytes(&callers[1], ENDLESS_HELLO);
    caller_send_bytes(&callers[2], ENDLESS_HELLO);
    struct buffer records = {0};
    while (records.size < 64 * KIB) {
        buffer_put(&records, BYTES("\x16\x03\x01\x00\x01\x00"));
    }
    caller_send_bytes(&callers[2], buffer_bytes(&records));
    buffer_deinit(&records);
    sim_run_for(sim, 9000);
    ck_assert(!callers[0].is_closed && !callers[1].is_closed && callers[2].is_closed);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "takes more than 64 KiB"), 1);
    sim_run_for(sim, 2000);
    ck_assert(callers[0].is_closed && callers[1].is_closed);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "did not end within 10 seconds"), 2);
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        caller_close(&callers[i]);
    }
    pair_close(&pair);
}
END_TEST

START_TEST(a_huge_hello_is_refused_at_its_header_however_that_is_cut)
{
    const struct bytes claims[] = {
        BYTES("\x16\x03\x01\x00\x04\x01\x00\x40\x01"),
        BYTES("\x16\x03\x01\x00\x02\x01\x02"
              "\x16\x03\x01\x00\x02\x00\x00"),
        /* As a second hello, behind a ChangeCipherSpec. */
        BYTES("\x16\x03\x01\x00\x05\x01\x00\x00\x01\x00"
              "\x14\x03\x03\x00\x01\x01"
              "\x16\x03\x03\x00\x04\x01\x02\x00\x00"),
    };
    struct pair *pair = pair_open(_i, SERVER, CALLER);
    struct caller caller;
    caller_connect(&caller, pair->rig);
    caller_send_bytes(&caller, claims[(size_t)_i % COUNT_OF(claims)]);
    rig_settle(pair->rig);
    ck_assert(caller.is_closed);
    ck_assert_uint_eq(sim_count_diagnostics(pair->rig->sim, "hello takes more than 16 KiB"), 1);
    caller_close(&caller);
    pair_close(&pair);
}
END_TEST

LOOP_SUITE(tls_handshakes, 4, a_huge_hello_is_refused_at_its_header_however_that_is_cut,
           certificates_expire_by_the_clock_of_whoever_checks,
           an_address_that_is_called_must_be_in_the_certificate,
           a_changed_file_is_used_for_new_connections_unless_it_is_bad,
           requests_are_served_while_handshakes_hang,
           either_end_may_close_at_any_point_of_a_handshake,
           a_handshake_is_bounded_in_time_and_in_bytes)

START_TEST(stalled_handshakes_make_way_for_a_prompt_one)
{
    enum {
        PLACES = 1024
    };
    struct pair *pair = pair_open(_i, SERVER, CALLER);
    struct caller *callers = memory_zeroed(PLACES, sizeof *callers);
    for (size_t i = 0; i < PLACES; i++) {
        caller_connect(&callers[i], pair->rig);
        caller_send_bytes(&callers[i], ENDLESS_HELLO);
    }
    sim_run_for(pair->rig->sim, 3000);
    assert_served(pair);
    ck_assert_uint_eq(sim_count_diagnostics(pair->rig->sim, "refused"), 1);
    ck_assert_uint_eq(sim_count_diagnostics(pair->rig->sim, "unfinished while others waited"), 1);
    for (size_t i = 0; i < PLACES; i++) {
        caller_close(&callers[i]);
    }
    memory_free(callers);
    pair_close(&pair);
}
END_TEST

SUITE(tls_crowds, stalled_handshakes_make_way_for_a_prompt_one)
