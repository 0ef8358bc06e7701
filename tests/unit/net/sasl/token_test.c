#include "net/sasl/token.h"
#include "tests/unit/harness.h"
#include "tests/unit/net/sasl/issuer.h"

#define NOW_MS 1000000
#define OURS "'sub':'ann','iss':'idp','aud':'kafka'"
#define GOOD "{" OURS ",'exp':1060}"

struct outcome {
    enum token_status status;
    int64_t lifetime_ms;
    struct error err;
};

static struct outcome verify(struct bytes key_text, struct bytes token)
{
    char issuer[] = "idp";
    char audiences[] = "other, kafka";
    char claim[] = "sub";
    const struct token_rules rules = {
        {issuer, strlen(issuer)}, {audiences, strlen(audiences)}, {claim, strlen(claim)}, 30};
    struct outcome outcome = {0};
    struct key_set *keys = key_set_parse(key_text, &outcome.err);
    ck_assert_msg(keys != NULL, "%s", outcome.err.message);
    struct token_grant grant;
    outcome.status = token_verify(token, keys, &rules, NOW_MS, &grant, &outcome.err);
    outcome.lifetime_ms = grant.lifetime_ms;
    ck_assert(outcome.status != TOKEN_VALID || strcmp(grant.subject.data, "ann") == 0);
    string_deinit(&grant.subject);
    key_set_release(&keys);
    return outcome;
}

static void expect_refusal(struct bytes keys, struct bytes token, const char *reason)
{
    const struct outcome outcome = verify(keys, token);
    ck_assert_msg(outcome.status != TOKEN_VALID && strstr(outcome.err.message, reason) != NULL,
                  "wanted \"%s\", and got \"%s\"", reason, outcome.err.message);
}

static void expect_only_the_signed_text_to_pass(struct issuer *issuer)
{
    const struct bytes keys = issuer_key_set(issuer, "");
    const struct bytes token = issuer_sign(issuer, NULL, GOOD);
    ck_assert_int_eq(verify(keys, token).status, TOKEN_VALID);

    const struct bytes other = issuer_sign(issuer, NULL, "{" OURS ",'exp':9060}");
    const size_t end = (size_t)(strrchr((const char *)token.data, '.') - (const char *)token.data);
    expect_refusal(keys,
                   arena_format(&issuer->arena, "%.*s%s", (int)end, other.data, token.data + end),
                   "signature is wrong");
    expect_refusal(keys, bytes_range(token, 0, end + 1), "signature is wrong");
    expect_refusal(keys, bytes_range(token, 0, end), "not a signed JWT");
}

START_TEST(each_algorithm_passes_only_what_was_signed)
{
    struct issuer issuer;
    issuer_init(&issuer, "RS256", 2048, "k");
    const char *const with_rsa[] = {"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"};
    for (size_t i = 0; i < COUNT_OF(with_rsa); i++) {
        issuer.algorithm = with_rsa[i];
        expect_only_the_signed_text_to_pass(&issuer);
    }
    expect_refusal(issuer_key_set(&issuer, "\"alg\":\"RS512\","), issuer_sign(&issuer, NULL, GOOD),
                   "signature is wrong");
    issuer_deinit(&issuer);

    const char *const with_curves[] = {"ES256", "ES384", "ES512"};
    const unsigned bits[] = {256, 384, 521};
    for (size_t i = 0; i < COUNT_OF(bits); i++) {
        issuer_init(&issuer, with_curves[i], bits[i], "k");
        expect_only_the_signed_text_to_pass(&issuer);
        issuer_deinit(&issuer);
    }
}
END_TEST

START_TEST(a_signed_token_must_also_say_the_right_things)
{
    const char *const cases[][3] = {
        {"{'alg':'none'}", GOOD, "algorithm is \"none\""},
        {"{'alg':'HS256','kid':'k'}", GOOD, "algorithm is \"HS256\""},
        {"{'kid':'k'}", GOOD, "algorithm is \"\""},
        {"{'alg':'RS256','kid':'k'}", GOOD, "signature is wrong"},
        {"{'alg':'none','alg':'ES256'}", GOOD, "not a signed JWT"},
        {"{'alg':'ES256','crit':['b64']}", GOOD, "crit"},
        {"{'alg':'ES256','kid':'other'}", GOOD, "not in the key set"},
        {NULL, "[]", "not a JSON object"},
        {NULL, "{" OURS ",'sub':'root','exp':1060}", "not a JSON object"},
        {NULL, "{'sub':'ann\\u0000x','iss':'idp','aud':'kafka','exp':1060}", "not a JSON object"},
        {NULL, "{" OURS "}", "no time of expiry"},
        {NULL, "{" OURS ",'exp':'1060'}", "no time of expiry"},
        {NULL, "{" OURS ",'exp':970}", "has expired"},
        {NULL, "{" OURS ",'exp':1060,'nbf':1031}", "not valid yet"},
        {NULL, "{'sub':'','iss':'idp','aud':'kafka','exp':1060}", "no claim \"sub\""},
        {NULL, "{'sub':'ann','iss':'idp2','aud':'kafka','exp':1060}", "issuer"},
        {NULL, "{'sub':'ann','aud':'kafka','exp':1060}", "issuer"},
        {NULL, "{'sub':'ann','iss':'idp','aud':['kafk',''],'exp':1060}", "audience"},
        {NULL, "{'sub':'ann','iss':'idp','exp':1060}", "audience"},
    };
    struct issuer issuer;
    issuer_init(&issuer, "ES256", 256, "k");
    const struct bytes keys = issuer_key_set(&issuer, "");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_refusal(keys, issuer_sign(&issuer, cases[i][0], cases[i][1]), cases[i][2]);
    }
    const struct bytes long_name =
        arena_format(&issuer.arena, "{'sub':'%04097d','iss':'idp','aud':'kafka','exp':1060}", 0);
    expect_refusal(keys, issuer_sign(&issuer, NULL, (const char *)long_name.data), "4096 bytes");
    issuer_deinit(&issuer);
}
END_TEST

START_TEST(a_key_set_may_begin_with_a_byte_order_mark)
{
    struct issuer issuer;
    issuer_init(&issuer, "ES256", 256, "k");
    const struct bytes keys = issuer_key_set(&issuer, "");
    const struct bytes saved = arena_format(&issuer.arena, "\xef\xbb\xbf%.*s\r\n", BYTES_ARG(keys));
    ck_assert_int_eq(verify(saved, issuer_sign(&issuer, NULL, GOOD)).status, TOKEN_VALID);
    issuer_deinit(&issuer);
}
END_TEST

START_TEST(a_session_lasts_until_its_token_expires)
{
    const struct {
        const char *claims;
        int64_t lifetime_ms;
    } cases[] = {
        {GOOD, 60000},
        {"{" OURS ",'exp':1000.5,'nbf':1030}", 500},
        {"{" OURS ",'exp':971}", 1000},
        {"{'sub':'ann','iss':'idp','aud':[1,'x','other'],'exp':1e300}", 3200000000000},
    };
    struct issuer issuer;
    issuer_init(&issuer, "ES256", 256, "k");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct bytes token = issuer_sign(&issuer, "{'alg':'ES256'}", cases[i].claims);
        ck_assert_int_eq(verify(issuer_key_set(&issuer, ""), token).lifetime_ms,
                         cases[i].lifetime_ms);
    }
    issuer_deinit(&issuer);
}
END_TEST

START_TEST(keys_that_are_weak_or_for_other_uses_sign_nothing)
{
    struct issuer issuer;
    issuer_init(&issuer, "RS256", 1024, "k");
    expect_refusal(issuer_key_set(&issuer, ""), issuer_sign(&issuer, NULL, GOOD), "not in the key");
    issuer_deinit(&issuer);

    issuer_init(&issuer, "ES256", 256, "k");
    const struct bytes token = issuer_sign(&issuer, NULL, GOOD);
    expect_refusal(issuer_key_set(&issuer, "\"use\":\"enc\","), token, "not in the key");
    expect_refusal(issuer_key_set(&issuer, "\"key_ops\":[\"wrapKey\"],"), token, "not in the key");
    expect_refusal(BYTES("{\"keys\":[1,{\"kid\":\"k\",\"kty\":\"EC\",\"crv\":\"P-256\","
                         "\"x\":\"AQ\",\"y\":\"AQ\"},{\"kid\":\"k\",\"kty\":\"oct\"}]}"),
                   token, "not in the key");
    issuer_deinit(&issuer);

    struct error err;
    ck_assert_ptr_null(key_set_parse(BYTES("<html>"), &err));
    ck_assert_ptr_null(key_set_parse(BYTES_NULL, &err));
    ck_assert_ptr_null(key_set_parse(BYTES("{\"keys\": [\n{},\n]}"), &err));
    ck_assert_str_eq(err.message, "its JSON is malformed, or repeats a name, in line 3");
}
END_TEST

SUITE(tokens, each_algorithm_passes_only_what_was_signed,
      a_signed_token_must_also_say_the_right_things, a_key_set_may_begin_with_a_byte_order_mark,
      a_session_lasts_until_its_token_expires, keys_that_are_weak_or_for_other_uses_sign_nothing)
