#include "net/sasl/token.h"

#include <openssl/crypto.h>

#include "common/base64.h"
#include "metadata/users.h"
#include "net/sasl/json.h"

/* The header is the one piece of JSON that is read before anybody has vouched for it. */
#define HEADER_MAX_SIZE (32 * KIB)

/* A century: longer is as good as for ever, and adding it to a clock cannot overflow. */
#define LIFETIME_MAX_MS 3.2e12

static json_t *decode_object(struct bytes text)
{
    struct buffer json = {0};
    json_t *object = base64_decode(&json, text, BASE64_URL)
                         ? json_parse_object(buffer_bytes(&json), NULL)
                         : NULL;
    buffer_deinit(&json);
    return object;
}

static enum token_status explain(enum signature_status status, const struct signed_text *claim,
                                 struct error *err)
{
    switch (status) {
    case SIGNATURE_VALID:
        return TOKEN_VALID;
    case SIGNATURE_WRONG:
        error_set(err, "the token's signature is wrong");
        return TOKEN_INVALID;
    case SIGNATURE_OF_UNKNOWN_KIND:
        error_set(err, "the token's algorithm is \"%.*s\", and not one of RSA or ECDSA",
                  (int)MIN(claim->algorithm.size, 16),
                  claim->algorithm.size > 0 ? (const char *)claim->algorithm.data : "");
        return TOKEN_INVALID;
    case SIGNATURE_BY_UNKNOWN_KEY:
        break;
    }
    error_set(err, "the token was signed by a key that is not in the key set");
    return TOKEN_OF_UNKNOWN_KEY;
}

/* Keys and addresses of keys that the header brings along (jwk, jku, x5c, x5u) count for nothing.
 */
static enum token_status check_signature(struct bytes token, const struct key_set *keys,
                                         struct bytes *payload, struct error *err)
{
    struct bytes rest = token;
    const struct bytes header_text = bytes_split(&rest, '.');
    *payload = bytes_is_null(rest) ? BYTES_NULL : bytes_split(&rest, '.');
    json_t *header = header_text.size <= HEADER_MAX_SIZE ? decode_object(header_text) : NULL;
    struct buffer signature = {0};
    enum token_status status = TOKEN_INVALID;
    if (header == NULL || bytes_is_null(rest) || !base64_decode(&signature, rest, BASE64_URL)) {
        error_set(err, "the token is not a signed JWT");
    } else if (json_object_get(header, "crit") != NULL) {
        error_set(err, "the token demands extensions (crit)");
    } else {
        const struct signed_text claim = {
            .algorithm = json_member_text(header, "alg"),
            .key_id = json_member_text(header, "kid"),
            .text = bytes_range(token, 0, token.size - rest.size - 1),
            .signature = buffer_bytes(&signature),
        };
        status = explain(key_set_verify(keys, &claim), &claim, err);
    }
    OPENSSL_cleanse(signature.data, signature.size);
    buffer_deinit(&signature);
    json_decref(header);
    return status;
}

static double ms_until(const json_t *seconds, int64_t now_wall_ms)
{
    return json_number_value(seconds) * 1000 - (double)now_wall_ms;
}

static bool check_times(const json_t *claims, const struct token_rules *rules, int64_t now_wall_ms,
                        int64_t *lifetime_ms, struct error *err)
{
    const double skew_ms = rules->clock_skew_seconds * 1000.0;
    const json_t *start = json_object_get(claims, "nbf");
    const json_t *end = json_object_get(claims, "exp");
    if (!json_is_number(end)) {
        return error_set(err, "the token has no time of expiry (exp)");
    }
    if (start != NULL && (!json_is_number(start) || ms_until(start, now_wall_ms) > skew_ms)) {
        return error_set(err, "the token is not valid yet (nbf)");
    }
    /* A token that only the skew lets in gets what is left of the skew. */
    double left_ms = ms_until(end, now_wall_ms);
    left_ms += left_ms < 1 ? skew_ms : 0;
    if (left_ms < 1) {
        return error_set(err, "the token has expired");
    }
    *lifetime_ms = (int64_t)MIN(left_ms, LIFETIME_MAX_MS);
    return true;
}

static bool is_listed(const json_t *audience, struct bytes expected)
{
    const struct bytes name = json_text(audience);
    while (name.size > 0 && !bytes_is_null(expected)) {
        if (bytes_equal(name, bytes_trim(bytes_split(&expected, ',')))) {
            return true;
        }
    }
    return false;
}

static bool check_audience(const json_t *claims, struct bytes expected, struct error *err)
{
    const json_t *audience = json_object_get(claims, "aud");
    bool is_ours = expected.size == 0 || is_listed(audience, expected);
    for (size_t i = 0; i < json_array_size(audience) && !is_ours; i++) {
        is_ours = is_listed(json_array_get(audience, i), expected);
    }
    return is_ours ||
           error_set(err, "the token's audience is not in sasl.oauthbearer.expected.audience");
}

static bool check_claims(const json_t *claims, const struct token_rules *rules, int64_t now_wall_ms,
                         struct token_grant *grant, struct error *err)
{
    if (claims == NULL) {
        return error_set(err, "the token's claims are not a JSON object");
    }
    const struct bytes subject = json_member_text(claims, rules->subject_claim.data);
    if (subject.size == 0) {
        return error_set(err, "the token has no claim \"%s\" that names its user",
                         rules->subject_claim.data);
    }
    if (subject.size > USER_NAME_MAX_BYTES) {
        return error_set(err, "the name of the token's user has over %zu bytes",
                         USER_NAME_MAX_BYTES);
    }
    grant->subject = string_copy(subject);
    if (rules->issuer.size > 0 &&
        !bytes_equal(json_member_text(claims, "iss"), string_bytes(rules->issuer))) {
        return error_set(err, "the token's issuer is not sasl.oauthbearer.expected.issuer");
    }
    return check_audience(claims, string_bytes(rules->audiences), err) &&
           check_times(claims, rules, now_wall_ms, &grant->lifetime_ms, err);
}

enum token_status token_verify(struct bytes token, const struct key_set *keys,
                               const struct token_rules *rules, int64_t now_wall_ms,
                               struct token_grant *grant, struct error *err)
{
    *grant = (struct token_grant){0};
    struct bytes payload;
    const enum token_status status = check_signature(token, keys, &payload, err);
    if (status != TOKEN_VALID) {
        return status;
    }
    json_t *claims = decode_object(payload);
    const bool is_valid = check_claims(claims, rules, now_wall_ms, grant, err);
    json_decref(claims);
    return is_valid ? TOKEN_VALID : TOKEN_INVALID;
}
