#include "tests/unit/net/sasl/issuer.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/rsa.h>

#include "common/base64.h"
#include "tests/unit/harness.h"

static bool is_elliptic(const struct issuer *issuer)
{
    return issuer->algorithm[0] == 'E';
}

void issuer_init(struct issuer *issuer, const char *algorithm, unsigned bits, const char *key_id)
{
    *issuer = (struct issuer){.algorithm = algorithm, .key_id = key_id};
    issuer->key = is_elliptic(issuer)
                      ? EVP_EC_gen((const char *)arena_format(&issuer->arena, "P-%u", bits).data)
                      : EVP_RSA_gen(bits);
    ck_assert_ptr_nonnull(issuer->key);
}

void issuer_deinit(struct issuer *issuer)
{
    EVP_PKEY_free(issuer->key);
    arena_deinit(&issuer->arena);
}

static struct bytes keep(struct issuer *issuer, struct buffer *text)
{
    const struct bytes kept = arena_copy(&issuer->arena, buffer_bytes(text));
    buffer_deinit(text);
    return kept;
}

static void put_number(struct buffer *out, const BIGNUM *number, int size)
{
    ck_assert_int_eq(BN_bn2binpad(number, buffer_extend(out, (size_t)size), size), size);
}

static void put_member(struct buffer *out, const struct issuer *issuer, const char *name,
                       const char *parameter)
{
    BIGNUM *number = NULL;
    ck_assert(EVP_PKEY_get_bn_param(issuer->key, parameter, &number));
    struct buffer digits = {0};
    put_number(&digits, number, BN_num_bytes(number));
    buffer_format(out, ",\"%s\":\"", name);
    base64_encode(out, buffer_bytes(&digits), BASE64_URL);
    buffer_put(out, BYTES("\""));
    buffer_deinit(&digits);
    BN_free(number);
}

struct bytes issuer_key_set(struct issuer *issuer, const char *more)
{
    struct buffer text = {0};
    buffer_format(&text, "{\"keys\":[{%s\"kid\":\"%s\",\"kty\":", more, issuer->key_id);
    if (is_elliptic(issuer)) {
        buffer_format(&text, "\"EC\",\"crv\":\"P-%d\"", EVP_PKEY_get_bits(issuer->key));
        put_member(&text, issuer, "x", OSSL_PKEY_PARAM_EC_PUB_X);
        put_member(&text, issuer, "y", OSSL_PKEY_PARAM_EC_PUB_Y);
    } else {
        buffer_put(&text, BYTES("\"RSA\""));
        put_member(&text, issuer, "n", OSSL_PKEY_PARAM_RSA_N);
        put_member(&text, issuer, "e", OSSL_PKEY_PARAM_RSA_E);
    }
    buffer_put(&text, BYTES("}]}"));
    return keep(issuer, &text);
}

static void put_json(struct buffer *out, struct bytes json)
{
    struct string text = string_copy(json);
    for (char *at = strchr(text.data, '\''); at != NULL; at = strchr(at, '\'')) {
        *at = '"';
    }
    base64_encode(out, string_bytes(text), BASE64_URL);
    string_deinit(&text);
}

static struct bytes signature_of(struct issuer *issuer, struct bytes text)
{
    const struct bytes digest = arena_format(&issuer->arena, "SHA%s", issuer->algorithm + 2);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    EVP_PKEY_CTX *key_context = NULL;
    ck_assert(EVP_DigestSignInit_ex(context, &key_context, (const char *)digest.data, NULL, NULL,
                                    issuer->key, NULL));
    if (issuer->algorithm[0] == 'P') {
        ck_assert(EVP_PKEY_CTX_set_rsa_padding(key_context, RSA_PKCS1_PSS_PADDING));
        ck_assert(EVP_PKEY_CTX_set_rsa_pss_saltlen(key_context, RSA_PSS_SALTLEN_DIGEST));
    }
    size_t size = KIB;
    uint8_t *raw = arena_alloc(&issuer->arena, size, 1);
    ck_assert(EVP_DigestSign(context, raw, &size, text.data, text.size));
    EVP_MD_CTX_free(context);
    if (!is_elliptic(issuer)) {
        return bytes_at(raw, size);
    }
    const uint8_t *der = raw;
    ECDSA_SIG *pair = d2i_ECDSA_SIG(NULL, &der, (long)size);
    const int half_size = (EVP_PKEY_get_bits(issuer->key) + 7) / 8;
    struct buffer halves = {0};
    put_number(&halves, ECDSA_SIG_get0_r(pair), half_size);
    put_number(&halves, ECDSA_SIG_get0_s(pair), half_size);
    ECDSA_SIG_free(pair);
    return keep(issuer, &halves);
}

struct bytes issuer_sign(struct issuer *issuer, const char *header, const char *claims)
{
    struct buffer token = {0};
    put_json(&token, header != NULL ? bytes_of(header)
                                    : arena_format(&issuer->arena, "{'alg':'%s','kid':'%s'}",
                                                   issuer->algorithm, issuer->key_id));
    buffer_put(&token, BYTES("."));
    put_json(&token, bytes_of(claims));
    const struct bytes signature = signature_of(issuer, buffer_bytes(&token));
    buffer_put(&token, BYTES("."));
    base64_encode(&token, signature, BASE64_URL);
    return keep(issuer, &token);
}
