/* The server's side, frame by frame. */
#include "common/base64.h"
#include "net/sasl/messages.h"
#include "net/server_private.h"
#include "protocol/messages/api_versions.h"
#include "protocol/messages/sasl.h"
#include "tests/unit/net/sasl/lobby.h"

#define ANN BYTES("\0ann\0" PASSWORD)

struct guest {
    struct lobby *lobby;
    struct caller caller;
    size_t replies_seen;
};

static void guest_init(struct guest *guest, struct lobby *lobby)
{
    *guest = (struct guest){.lobby = lobby};
    caller_connect(&guest->caller, lobby->rig);
}

static bool has_news(void *context)
{
    const struct guest *guest = context;
    return guest->caller.is_closed || caller_reply_count(&guest->caller) > guest->replies_seen;
}

/* NULL if the connection closes instead. */
static const void *receive(struct guest *guest, const struct api *api, int16_t version)
{
    ck_assert(sim_run_until(guest->lobby->rig->sim, has_news, guest, 1000));
    return caller_reply_count(&guest->caller) > guest->replies_seen
               ? caller_reply(&guest->caller, guest->replies_seen++, api, version,
                              &guest->lobby->arena)
               : NULL;
}

static const struct sasl_handshake_response *shake(struct guest *guest, int16_t version,
                                                   const char *mechanism)
{
    caller_send_message(&guest->caller, &sasl_handshake_api, version, 1,
                        &(struct sasl_handshake_request){.mechanism = bytes_of(mechanism)});
    return receive(guest, &sasl_handshake_api, version);
}

static void begin(struct guest *guest, struct lobby *lobby, const char *mechanism)
{
    guest_init(guest, lobby);
    ck_assert_int_eq(shake(guest, 1, mechanism)->error_code, KAFKA_NONE);
}

static void post(struct guest *guest, struct bytes message)
{
    caller_send_message(&guest->caller, &sasl_authenticate_api, 2, 2,
                        &(struct sasl_authenticate_request){.auth_bytes = message});
}

static const struct sasl_authenticate_response *say(struct guest *guest, struct bytes message)
{
    post(guest, message);
    return receive(guest, &sasl_authenticate_api, 2);
}

/* Null if the connection closes instead. */
static struct bytes say_bare(struct guest *guest, struct bytes message)
{
    const size_t start = guest->caller.input.size + sizeof(int32_t);
    buffer_put_int32(&guest->caller.output, (int32_t)message.size);
    caller_send_bytes(&guest->caller, message);
    ck_assert(sim_run_until(guest->lobby->rig->sim, has_news, guest, 1000));
    if (guest->caller.is_closed) {
        return BYTES_NULL;
    }
    guest->replies_seen++;
    const struct bytes input = buffer_bytes(&guest->caller.input);
    return arena_copy(&guest->lobby->arena, bytes_range(input, start, input.size));
}

static bool is_served(struct guest *guest)
{
    CALLER_SEND(&guest->caller, .tag = 7);
    return receive(guest, &probe_api, probe_api.max_version) != NULL;
}

static void expect_served(struct guest *guest, bool expected)
{
    ck_assert(is_served(guest) == expected);
    caller_close(&guest->caller);
}

static struct bytes bearer(struct lobby *lobby, struct bytes token)
{
    return arena_format(&lobby->arena, "n,,\1auth=Bearer %.*s\1\1", BYTES_ARG(token));
}

/* For SCRAM-SHA-256 and the first message "n,,n=USER,r=own". */
static struct bytes prove(struct lobby *lobby, const char *user, const char *password,
                          struct bytes challenge_text, const char *before_nonce)
{
    struct arena *arena = &lobby->arena;
    struct scram_server_first challenge;
    ck_assert(scram_parse_server_first(challenge_text, arena, &challenge));
    const struct bytes proven =
        arena_format(arena, "c=biws,r=%s%.*s", before_nonce, BYTES_ARG(challenge.nonce));
    const struct scram_digest salted = scram_salt_password(SCRAM_SHA_256, bytes_of(password),
                                                           challenge.salt, challenge.iterations);
    const struct scram_digest proof = scram_prove(
        SCRAM_SHA_256, scram_digest_bytes(&salted),
        scram_transcript(arena, arena_format(arena, "n=%s,r=own", user), challenge_text, proven));
    struct buffer text = {0};
    base64_encode(&text, scram_digest_bytes(&proof), BASE64_PADDED);
    const struct bytes final =
        arena_format(arena, "%.*s,p=%.*s", BYTES_ARG(proven), BYTES_ARG(buffer_bytes(&text)));
    buffer_deinit(&text);
    return final;
}

static struct bytes begin_scram(struct guest *guest, struct lobby *lobby, const char *user)
{
    begin(guest, lobby, "SCRAM-SHA-256");
    return say(guest, arena_format(&lobby->arena, "n,,n=%s,r=own", user))->auth_bytes;
}

START_TEST(only_api_versions_is_served_before_a_login_has_succeeded)
{
    struct lobby lobby;
    struct guest guest;
    lobby_init(&lobby, _i, "");
    guest_init(&guest, &lobby);
    expect_served(&guest, false);
    begin(&guest, &lobby, "PLAIN");
    expect_served(&guest, false);
    begin_scram(&guest, &lobby, "ann");
    expect_served(&guest, false);
    guest_init(&guest, &lobby);
    ck_assert_ptr_null(say(&guest, ANN));
    caller_close(&guest.caller);

    begin(&guest, &lobby, "PLAIN");
    post(&guest, BYTES("\0ann\0hush"));
    CALLER_SEND(&guest.caller, .tag = 1, .key = KEY_PIPELINED);
    rig_settle(lobby.rig);
    ck_assert(guest.caller.is_closed);
    caller_close(&guest.caller);
    ck_assert_uint_eq(lobby.rig->count, 0);

    guest_init(&guest, &lobby);
    for (int i = 0; i <= 8; i++) {
        caller_send_message(&guest.caller, &api_versions_api, 0, i,
                            &(struct api_versions_request){0});
        ck_assert((receive(&guest, &api_versions_api, 0) != NULL) == (i < 8));
    }
    caller_close(&guest.caller);
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(after_the_first_handshake_version_messages_are_bare)
{
    struct lobby lobby;
    struct guest guest;
    lobby_init(&lobby, _i, "");
    guest_init(&guest, &lobby);
    shake(&guest, 0, "PLAIN");
    ck_assert_uint_eq(say_bare(&guest, ANN).size, 0);
    expect_served(&guest, true);

    guest_init(&guest, &lobby);
    shake(&guest, 0, "SCRAM-SHA-256");
    const struct bytes challenge = say_bare(&guest, BYTES("n,,n=ann,r=own"));
    ck_assert(bytes_start_with(say_bare(&guest, prove(&lobby, "ann", PASSWORD, challenge, "")),
                               BYTES("v=")));
    expect_served(&guest, true);

    /* A message that looks like a request which a network thread would prepare. */
    guest_init(&guest, &lobby);
    shake(&guest, 0, "PLAIN");
    expect_served(&guest, false);
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(scram_takes_two_forms_of_the_nonce_and_no_replay)
{
    struct lobby lobby;
    struct guest guest;
    lobby_init(&lobby, _i, "");
    const char *const prefixes[] = {"", "own", "x", "ownown"};
    struct bytes finals[COUNT_OF(prefixes)];
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        finals[i] = prove(&lobby, "ann", PASSWORD, begin_scram(&guest, &lobby, "ann"), prefixes[i]);
        say(&guest, finals[i]);
        expect_served(&guest, i < 2);
    }
    begin_scram(&guest, &lobby, "ann");
    ck_assert_int_eq(say(&guest, finals[0])->error_code, KAFKA_SASL_AUTHENTICATION_FAILED);
    expect_served(&guest, false);
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(nothing_shows_whether_a_user_exists)
{
    struct lobby lobby;
    struct guest guest;
    lobby_init(&lobby, _i, "");
    lobby_add_user(&lobby, "bob", SCRAM_SHA_256, 4097);
    lobby_add_user(&lobby, "cy", SCRAM_SHA_256, 4097);
    const char *const users[] = {"bob", "nobody", "nobody", "noone"};
    struct scram_server_first seen[COUNT_OF(users)];
    struct bytes reasons[COUNT_OF(users)][2];
    for (size_t i = 0; i < COUNT_OF(users); i++) {
        const struct bytes challenge = begin_scram(&guest, &lobby, users[i]);
        ck_assert(scram_parse_server_first(challenge, &lobby.arena, &seen[i]));
        ck_assert(seen[i].iterations == 4097 && seen[i].salt.size == seen[0].salt.size);
        reasons[i][0] = say(&guest, prove(&lobby, users[i], "hush", challenge, ""))->error_message;
        expect_served(&guest, false);

        begin(&guest, &lobby, "PLAIN");
        const int64_t asked_ms = sim_elapsed_ms(lobby.rig->sim);
        reasons[i][1] =
            say(&guest, arena_format(&lobby.arena, "%c%s%chush", 0, users[i], 0))->error_message;
        ck_assert_int_ge(sim_elapsed_ms(lobby.rig->sim) - asked_ms, 100);
        expect_served(&guest, false);
        ck_assert_bytes_eq(reasons[i][0], reasons[0][0]);
        ck_assert_bytes_eq(reasons[i][1], reasons[0][1]);
    }
    ck_assert(bytes_equal(seen[1].salt, seen[2].salt) && !bytes_equal(seen[2].salt, seen[3].salt));
    ck_assert_uint_eq(lobby_count_lines(&lobby, "as \"bob\" failed: the password is wrong"), 2);
    ck_assert_uint_eq(lobby_count_lines(&lobby, "as \"noone\" failed: there is no such user"), 2);
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(nobody_acts_as_another_or_uses_a_mechanism_that_is_off)
{
    struct lobby lobby;
    struct guest guest;
    lobby_init(&lobby, _i, "listener.name.sasl_plaintext.sasl.enabled.mechanisms=PLAIN\n");
    begin(&guest, &lobby, "PLAIN");
    say(&guest, BYTES("root\0ann\0" PASSWORD));
    expect_served(&guest, false);
    begin(&guest, &lobby, "PLAIN");
    say(&guest, BYTES("ann\0ann\0" PASSWORD));
    ck_assert_int_eq(shake(&guest, 1, "PLAIN")->error_code, KAFKA_ILLEGAL_SASL_STATE);
    expect_served(&guest, true);

    guest_init(&guest, &lobby);
    const struct sasl_handshake_response *refusal = shake(&guest, 1, "SCRAM-SHA-256");
    ck_assert_int_eq(refusal->error_code, KAFKA_UNSUPPORTED_SASL_MECHANISM);
    ck_assert_uint_eq(refusal->mechanisms.count, 1);
    ck_assert_bytes_eq(refusal->mechanisms.items[0], BYTES("PLAIN"));
    expect_served(&guest, false);
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(a_session_ends_unless_the_same_user_renews_it)
{
    struct lobby lobby;
    struct guest guests[4];
    lobby_init(&lobby, _i, "connections.max.reauth.ms=5000\n");
    lobby_add_user(&lobby, "bob", SCRAM_SHA_256, SCRAM_ITERATIONS_MIN);
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        begin(&guests[i], &lobby, "PLAIN");
        ck_assert_int_eq(say(&guests[i], ANN)->session_lifetime_ms, 5000);
        ck_assert(is_served(&guests[i]));
    }
    sim_run_for(lobby.rig->sim, 60000);
    expect_served(&guests[0], false);
    ck_assert_uint_eq(lobby_count_lines(&lobby, "the session of User:ann had ended"), 1);

    shake(&guests[1], 1, "PLAIN");
    ck_assert_int_eq(say(&guests[1], ANN)->session_lifetime_ms, 5000);
    expect_served(&guests[1], true);

    shake(&guests[2], 1, "PLAIN");
    ck_assert_int_eq(say(&guests[2], BYTES("\0bob\0" PASSWORD))->error_code,
                     KAFKA_SASL_AUTHENTICATION_FAILED);
    expect_served(&guests[2], false);

    ck_assert_int_eq(shake(&guests[3], 1, "SCRAM-SHA-256")->error_code,
                     KAFKA_UNSUPPORTED_SASL_MECHANISM);
    expect_served(&guests[3], false);
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(a_token_bounds_its_session_and_a_bad_one_is_told_so_twice)
{
    struct lobby lobby;
    struct guest guest;
    lobby_init(&lobby, _i, "connections.max.reauth.ms=60000\n");
    begin(&guest, &lobby, "OAUTHBEARER");
    const struct bytes lasting = lobby_token(&lobby, &lobby.issuer, "svc", 3600);
    ck_assert_int_eq(say(&guest, bearer(&lobby, lasting))->session_lifetime_ms, 60000);
    shake(&guest, 1, "OAUTHBEARER");
    const struct bytes brief = lobby_token(&lobby, &lobby.issuer, "svc", 10);
    const int64_t lifetime_ms = say(&guest, bearer(&lobby, brief))->session_lifetime_ms;
    ck_assert(lifetime_ms > 8000 && lifetime_ms <= 10000);
    sim_run_for(lobby.rig->sim, 41000);
    expect_served(&guest, false);

    begin(&guest, &lobby, "OAUTHBEARER");
    ck_assert_bytes_eq(say(&guest, bearer(&lobby, brief))->auth_bytes,
                       BYTES("{\"status\":\"invalid_token\"}"));
    ck_assert_int_eq(say(&guest, bearer(&lobby, lasting))->error_code,
                     KAFKA_SASL_AUTHENTICATION_FAILED);
    expect_served(&guest, false);
    ck_assert_uint_eq(lobby_count_lines(&lobby, "as \"svc\" failed: the token has expired"), 1);
    lobby_deinit(&lobby);
}
END_TEST

static bool passes(struct lobby *lobby, struct issuer *issuer)
{
    struct guest guest;
    begin(&guest, lobby, "OAUTHBEARER");
    say(&guest, bearer(lobby, lobby_token(lobby, issuer, "svc", 60)));
    const bool has_passed = is_served(&guest);
    caller_close(&guest.caller);
    return has_passed;
}

START_TEST(the_key_set_follows_its_source)
{
    struct lobby lobby;
    struct issuer next;
    lobby_init(&lobby, _i, "");
    issuer_init(&next, "ES256", 256, "next");
    ck_assert(passes(&lobby, &lobby.issuer));
    lobby_publish(&lobby, issuer_key_set(&next, ""));
    ck_assert(passes(&lobby, &next));

    lobby_publish(&lobby, issuer_key_set(&lobby.issuer, ""));
    ck_assert(!passes(&lobby, &lobby.issuer)); /* It is too soon to ask again. */
    sim_run_for(lobby.rig->sim, 3601000);
    ck_assert(!passes(&lobby, &next));

    lobby_publish(&lobby, BYTES("<html>"));
    sim_run_for(lobby.rig->sim, 3700000);
    ck_assert(passes(&lobby, &lobby.issuer));
    ck_assert_uint_eq(lobby_count_lines(&lobby, "the last one stays in force"), 1);
    issuer_deinit(&next);
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(a_broker_that_cannot_judge_yet_refuses_nobody)
{
    struct lobby lobby;
    struct guest guest;
    lobby_init(&lobby, _i, "");
    lobby_publish(&lobby, BYTES("<html>"));
    begin(&guest, &lobby, "OAUTHBEARER");
    ck_assert_ptr_null(say(&guest, bearer(&lobby, lobby_token(&lobby, &lobby.issuer, "svc", 60))));
    caller_close(&guest.caller);

    image_deinit(&lobby.image);
    begin(&guest, &lobby, "PLAIN");
    post(&guest, ANN);
    sim_run_for(lobby.rig->sim, 5000);
    lobby_add_user(&lobby, "ann", SCRAM_SHA_512, SCRAM_ITERATIONS_MIN);
    image_put_broker(&lobby.image, &(struct broker_record){0});
    receive(&guest, &sasl_authenticate_api, 2);
    expect_served(&guest, true);
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(a_stranger_has_bounded_time_and_bytes)
{
    struct lobby lobby;
    struct guest idle;
    struct guest known;
    struct guest large;
    lobby_init(&lobby, _i, "sasl.server.max.receive.size=100\n");
    begin_scram(&idle, &lobby, "ann");
    begin(&known, &lobby, "PLAIN");
    say(&known, ANN);
    guest_init(&large, &lobby);
    caller_send_bytes(&large.caller, BYTES("\0\0\0\x65"));
    sim_run_for(lobby.rig->sim, 1000);
    ck_assert(large.caller.is_closed && !idle.caller.is_closed);
    sim_run_for(lobby.rig->sim, 30000);
    ck_assert(idle.caller.is_closed);
    CALLER_SEND(&known.caller, .tag = 1, .size = MIB);
    expect_served(&known, true);
    caller_close(&idle.caller);
    caller_close(&large.caller);
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(strangers_share_a_bounded_memory_and_the_oldest_make_way)
{
    struct lobby lobby;
    struct guest guests[24];
    lobby_init(&lobby, _i, "");
    const struct bytes first = arena_format(&lobby.arena, "n,,n=%0500000d,r=own", 0);
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        begin(&guests[i], &lobby, "SCRAM-SHA-256");
        say(&guests[i], first);
    }
    ck_assert(guests[0].caller.is_closed && !guests[COUNT_OF(guests) - 1].caller.is_closed);
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        caller_close(&guests[i].caller);
    }
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(only_a_login_takes_the_place_of_an_idle_client)
{
    struct lobby lobby;
    lobby_init(&lobby, _i, "");
    lobby.settings.budget.connections_bytes = 10 * KIB;
    lobby.rig->server->options.budget = &lobby.settings.budget;
    struct guest idler;
    struct guest early;
    struct guest late;
    begin(&idler, &lobby, "PLAIN");
    say(&idler, ANN);
    begin(&early, &lobby, "PLAIN");
    say(&early, ANN);
    expect_served(&early, false);

    sim_run_for(lobby.rig->sim, 11000);
    begin(&late, &lobby, "PLAIN");
    rig_settle(lobby.rig);
    ck_assert(!idler.caller.is_closed);
    say(&late, ANN);
    expect_served(&late, true);
    expect_served(&idler, false);
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(renewals_share_that_memory)
{
    struct lobby lobby;
    struct guest guests[24];
    lobby_init(&lobby, _i, "connections.max.reauth.ms=60000\n");
    const struct bytes first = arena_format(&lobby.arena, "n,,n=%0500000d,r=own", 0);
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        const struct bytes challenge = begin_scram(&guests[i], &lobby, "ann");
        say(&guests[i], prove(&lobby, "ann", PASSWORD, challenge, ""));
        ck_assert_int_eq(shake(&guests[i], 1, "SCRAM-SHA-256")->error_code, KAFKA_NONE);
        say(&guests[i], first);
    }
    ck_assert(guests[0].caller.is_closed && !guests[COUNT_OF(guests) - 1].caller.is_closed);
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        caller_close(&guests[i].caller);
    }
    lobby_deinit(&lobby);
}
END_TEST

/* The server closes with checks that wait, and with some whose clients have gone. */
START_TEST(checks_are_jobs_that_hold_up_no_other_client)
{
    struct lobby lobby;
    struct guest known;
    struct guest guests[20];
    lobby_init(&lobby, _i, "");
    begin(&known, &lobby, "PLAIN");
    say(&known, ANN);
    sim_hang_lanes(lobby.rig->server_node, "logins");
    const struct bytes token = bearer(&lobby, lobby_token(&lobby, &lobby.issuer, "svc", 60));
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        begin(&guests[i], &lobby, i % 2 == 0 ? "PLAIN" : "OAUTHBEARER");
        post(&guests[i], i % 2 == 0 ? ANN : token);
    }
    rig_settle(lobby.rig);
    expect_served(&known, true);
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        ck_assert(!has_news(&guests[i]));
        if (i % 3 == 0) {
            caller_close(&guests[i].caller);
        }
    }
    rig_settle(lobby.rig);
    if (_i >= 2) {
        sim_release_lanes(lobby.rig->server_node);
        receive(&guests[19], &sasl_authenticate_api, 2);
        ck_assert(is_served(&guests[19]));
    }
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        caller_close(&guests[i].caller);
    }
    lobby_deinit(&lobby);
}
END_TEST

START_TEST(failures_are_logged_as_text_and_sparingly)
{
    struct lobby lobby;
    struct guest guest;
    lobby_init(&lobby, _i, "");
    for (int i = 0; i < 15; i++) {
        begin(&guest, &lobby, "PLAIN");
        say(&guest, BYTES("x\0a\nWARN b\0" PASSWORD));
        caller_close(&guest.caller);
    }
    ck_assert_uint_eq(lobby_count_lines(&lobby, "its PLAIN login as \"a\\x0aWARN b\" failed"), 10);
    lobby_deinit(&lobby);
}
END_TEST

LOOP_SUITE(login, 4, only_api_versions_is_served_before_a_login_has_succeeded,
           after_the_first_handshake_version_messages_are_bare,
           scram_takes_two_forms_of_the_nonce_and_no_replay, nothing_shows_whether_a_user_exists,
           nobody_acts_as_another_or_uses_a_mechanism_that_is_off,
           a_session_ends_unless_the_same_user_renews_it,
           a_token_bounds_its_session_and_a_bad_one_is_told_so_twice,
           the_key_set_follows_its_source, a_broker_that_cannot_judge_yet_refuses_nobody,
           a_stranger_has_bounded_time_and_bytes, only_a_login_takes_the_place_of_an_idle_client,
           strangers_share_a_bounded_memory_and_the_oldest_make_way, renewals_share_that_memory,
           checks_are_jobs_that_hold_up_no_other_client, failures_are_logged_as_text_and_sparingly)
