#include "net/sasl/key_set.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>

#include "common/assert.h"
#include "common/base64.h"
#include "common/settings/properties.h"
#include "net/sasl/json.h"

enum {
    RSA_BITS_MIN = 2048,
    RSA_BITS_MAX = 16384,
};

static const struct curve {
    const char *name;
    size_t number_size; /* Of a coordinate, and of each half of a signature. */
} curves[] = {{"P-256", 32}, {"P-384", 48}, {"P-521", 66}};

static const struct algorithm {
    const char *name;
    const char *digest;
    int rsa_padding;
    const struct curve *curve; /* NULL for RSA. */
} algorithms[] = {
    {"RS256", "SHA256", RSA_PKCS1_PADDING, NULL},
    {"RS384", "SHA384", RSA_PKCS1_PADDING, NULL},
    {"RS512", "SHA512", RSA_PKCS1_PADDING, NULL},
    {"PS256", "SHA256", RSA_PKCS1_PSS_PADDING, NULL},
    {"PS384", "SHA384", RSA_PKCS1_PSS_PADDING, NULL},
    {"PS512", "SHA512", RSA_PKCS1_PSS_PADDING, NULL},
    {"ES256", "SHA256", 0, &curves[0]},
    {"ES384", "SHA384", 0, &curves[1]},
    {"ES512", "SHA512", 0, &curves[2]},
};

struct key {
    struct string id;
    const struct algorithm *algorithm; /* NULL: any that suits the key. */
    const struct curve *curve;
    EVP_PKEY *public_key;
};

struct key_set {
    ARRAY_OF(struct key);
    size_t references;
};

static const struct algorithm *find_algorithm(struct bytes name)
{
    for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
        if (bytes_equal(name, bytes_of(algorithms[i].name))) {
            return &algorithms[i];
        }
    }
    return NULL;
}

static const struct curve *find_curve(struct bytes name)
{
    for (size_t i = 0; i < COUNT_OF(curves); i++) {
        if (bytes_equal(name, bytes_of(curves[i].name))) {
            return &curves[i];
        }
    }
    return NULL;
}

/* NULL unless the member is a number's bytes in base64. Some providers pad it, against the RFC. */
static BIGNUM *read_number(const json_t *key, const char *name)
{
    const struct bytes text = json_member_text(key, name);
    struct buffer digits = {0};
    struct bytes rest = text;
    const bool ok = text.size > 0 && (base64_decode(&digits, bytes_split(&rest, '='), BASE64_URL) ||
                                      base64_decode(&digits, text, BASE64_PADDED));
    BIGNUM *number = ok ? BN_bin2bn(digits.data, (int)digits.size, NULL) : NULL;
    buffer_deinit(&digits);
    return number;
}

static EVP_PKEY *build_key(const char *type, OSSL_PARAM_BLD *parts)
{
    EVP_PKEY *key = NULL;
    OSSL_PARAM *parameters = OSSL_PARAM_BLD_to_param(parts);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, type, NULL);
    if (parameters != NULL && EVP_PKEY_fromdata_init(context) == 1) {
        (void)EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
    }
    EVP_PKEY_CTX_free(context);
    OSSL_PARAM_free(parameters);
    return key;
}

static EVP_PKEY *read_rsa_key(const json_t *entry, OSSL_PARAM_BLD *parts)
{
    BIGNUM *modulus = read_number(entry, "n");
    BIGNUM *exponent = read_number(entry, "e");
    const bool ok = modulus != NULL && BN_num_bits(modulus) >= RSA_BITS_MIN &&
                    BN_num_bits(modulus) <= RSA_BITS_MAX && exponent != NULL &&
                    BN_is_odd(exponent) && !BN_is_one(exponent) &&
                    OSSL_PARAM_BLD_push_BN(parts, OSSL_PKEY_PARAM_RSA_N, modulus) &&
                    OSSL_PARAM_BLD_push_BN(parts, OSSL_PKEY_PARAM_RSA_E, exponent);
    EVP_PKEY *key = ok ? build_key("RSA", parts) : NULL;
    BN_free(modulus);
    BN_free(exponent);
    return key;
}

static bool put_coordinate(struct buffer *point, const json_t *entry, const char *name, size_t size)
{
    BIGNUM *number = read_number(entry, name);
    const bool ok =
        number != NULL && BN_bn2binpad(number, buffer_extend(point, size), (int)size) >= 0;
    BN_free(number);
    return ok;
}

/* OpenSSL refuses a point that is not on the curve. */
static EVP_PKEY *read_ec_key(const json_t *entry, const struct curve *curve, OSSL_PARAM_BLD *parts)
{
    struct buffer point = {0};
    buffer_put_int8(&point, POINT_CONVERSION_UNCOMPRESSED);
    const bool ok =
        put_coordinate(&point, entry, "x", curve->number_size) &&
        put_coordinate(&point, entry, "y", curve->number_size) &&
        OSSL_PARAM_BLD_push_utf8_string(parts, OSSL_PKEY_PARAM_GROUP_NAME, curve->name, 0) &&
        OSSL_PARAM_BLD_push_octet_string(parts, OSSL_PKEY_PARAM_PUB_KEY, point.data, point.size);
    EVP_PKEY *key = ok ? build_key("EC", parts) : NULL;
    buffer_deinit(&point);
    return key;
}

static bool is_for_signatures(const json_t *entry)
{
    const struct bytes use = json_member_text(entry, "use");
    const json_t *operations = json_object_get(entry, "key_ops");
    bool may_verify = operations == NULL;
    for (size_t i = 0; i < json_array_size(operations); i++) {
        may_verify |= bytes_equal(json_text(json_array_get(operations, i)), BYTES("verify"));
    }
    return may_verify && (bytes_is_null(use) || bytes_equal(use, BYTES("sig")));
}

static void add_key(struct key_set *keys, const json_t *entry)
{
    const struct bytes type = json_member_text(entry, "kty");
    const struct bytes algorithm = json_member_text(entry, "alg");
    struct key key = {.algorithm = find_algorithm(algorithm)};
    if (!is_for_signatures(entry) || (!bytes_is_null(algorithm) && key.algorithm == NULL)) {
        return;
    }
    OSSL_PARAM_BLD *parts = OSSL_PARAM_BLD_new();
    ASSERT(parts != NULL);
    if (bytes_equal(type, BYTES("RSA"))) {
        key.public_key = read_rsa_key(entry, parts);
    } else if (bytes_equal(type, BYTES("EC"))) {
        key.curve = find_curve(json_member_text(entry, "crv"));
        key.public_key = key.curve != NULL ? read_ec_key(entry, key.curve, parts) : NULL;
    }
    OSSL_PARAM_BLD_free(parts);
    if (key.public_key != NULL) {
        key.id = string_copy(json_member_text(entry, "kid"));
        ARRAY_PUSH(*keys, key);
    }
}

struct key_set *key_set_parse(struct bytes text, struct error *err)
{
    json_error_t fault;
    json_t *document = json_parse_object(properties_without_mark(text), &fault);
    const json_t *entries = json_object_get(document, "keys");
    struct key_set *keys = NULL;
    if (document == NULL && fault.line > 0) {
        error_set(err, "its JSON is malformed, or repeats a name, in line %d", fault.line);
    } else if (!json_is_array(entries)) {
        error_set(err, "it is not a JSON object with a list of \"keys\"");
    } else if (json_array_size(entries) > KEY_SET_KEYS_MAX) {
        error_set(err, "it has over %d keys", KEY_SET_KEYS_MAX);
    } else {
        keys = key_set_retain(NEW(struct key_set));
        for (size_t i = 0; i < json_array_size(entries); i++) {
            add_key(keys, json_array_get(entries, i));
        }
        ERR_clear_error();
    }
    json_decref(document);
    return keys;
}

struct key_set *key_set_retain(struct key_set *keys)
{
    keys->references++;
    return keys;
}

void key_set_release(struct key_set **keys)
{
    struct key_set *released = *keys;
    *keys = NULL;
    if (released == NULL || --released->references > 0) {
        return;
    }
    EACH (key, *released) {
        string_deinit(&key->id);
        EVP_PKEY_free(key->public_key);
    }
    memory_free(released->items);
    memory_free(released);
}

size_t key_set_count(const struct key_set *keys)
{
    return keys->count;
}

/* A token has ECDSA's two numbers side by side, and OpenSSL wants DER. Adds nothing if it is not.
 */
static void put_as_der(struct buffer *der, struct bytes signature, const struct curve *curve)
{
    const size_t size = curve->number_size;
    if (signature.size != 2 * size) {
        return;
    }
    ECDSA_SIG *pair = ECDSA_SIG_new();
    const bool is_set =
        pair != NULL && ECDSA_SIG_set0(pair, BN_bin2bn(signature.data, (int)size, NULL),
                                       BN_bin2bn(signature.data + size, (int)size, NULL));
    ASSERT(is_set);
    uint8_t *out = buffer_extend(der, (size_t)i2d_ECDSA_SIG(pair, NULL));
    i2d_ECDSA_SIG(pair, &out);
    ECDSA_SIG_free(pair);
}

static bool set_padding(EVP_PKEY_CTX *context, int padding)
{
    return padding != RSA_PKCS1_PSS_PADDING ||
           (EVP_PKEY_CTX_set_rsa_padding(context, padding) > 0 &&
            EVP_PKEY_CTX_set_rsa_pss_saltlen(context, RSA_PSS_SALTLEN_DIGEST) > 0);
}

static bool has_signed(const struct key *key, const struct algorithm *algorithm,
                       const struct signed_text *claim)
{
    struct buffer der = {0};
    struct bytes signature = claim->signature;
    if (key->curve != NULL) {
        put_as_der(&der, signature, key->curve);
        signature = buffer_bytes(&der);
    }
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    ASSERT(context != NULL);
    EVP_PKEY_CTX *key_context = NULL;
    const bool is_valid = EVP_DigestVerifyInit_ex(context, &key_context, algorithm->digest, NULL,
                                                  NULL, key->public_key, NULL) == 1 &&
                          set_padding(key_context, algorithm->rsa_padding) &&
                          EVP_DigestVerify(context, signature.data, signature.size,
                                           claim->text.data, claim->text.size) == 1;
    EVP_MD_CTX_free(context);
    ERR_clear_error();
    buffer_deinit(&der);
    return is_valid;
}

enum signature_status key_set_verify(const struct key_set *keys, const struct signed_text *claim)
{
    const struct algorithm *algorithm = find_algorithm(claim->algorithm);
    if (algorithm == NULL) {
        return SIGNATURE_OF_UNKNOWN_KIND;
    }
    const bool is_named = !bytes_is_null(claim->key_id);
    enum signature_status status = SIGNATURE_BY_UNKNOWN_KEY;
    for (size_t i = 0; keys != NULL && i < keys->count; i++) {
        const struct key *key = &keys->items[i];
        if (is_named && !bytes_equal(claim->key_id, string_bytes(key->id))) {
            continue;
        }
        if (key->curve == algorithm->curve &&
            (key->algorithm == NULL || key->algorithm == algorithm) &&
            has_signed(key, algorithm, claim)) {
            return SIGNATURE_VALID;
        }
        status = is_named ? SIGNATURE_WRONG : status;
    }
    return status;
}
