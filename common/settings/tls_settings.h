/* One end's settings of TLS. See security.h. A string that is not set is null. */
#pragma once

#include "common/bytes.h"

enum client_auth {
    CLIENT_AUTH_NONE,
    CLIENT_AUTH_REQUESTED,
    CLIENT_AUTH_REQUIRED,
};

/* The two bits below these are for older versions, which a file may name and are never spoken. */
enum tls_version {
    TLS_VERSION_1_2 = 1 << 2,
    TLS_VERSION_1_3 = 1 << 3,
};

struct tls_settings {
    /* Who this end is: a file, or the text of a key and of its certificates. */
    struct string keystore_path;
    struct string keystore_password;
    struct string key;
    struct string certificate_chain;
    struct string key_password;

    /* Whom it trusts: likewise. */
    struct string truststore_path;
    struct string truststore_password;
    struct string trusted_certificates;

    int32_t versions; /* A union of `enum tls_version`. */
    struct string cipher_suites;

    /* Of the end that listens. */
    enum client_auth client_auth;
    struct string principal_rules;

    /* Of the end that calls. */
    struct string host_check;
};
