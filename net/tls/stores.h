/* Keys and certificates, from PEM or PKCS#12. Any thread. No error quotes a secret. */
#pragma once

#include <openssl/x509.h>

#include "common/error.h"
#include "common/settings/tls_settings.h"

/* Zeroed is empty. */
struct tls_store {
    EVP_PKEY *key;
    STACK_OF(X509) * certificates;
};

/*
 * `file` is the content of the file that the settings name, if they name one. Both leave the store
 * empty if the settings give nothing. The first gives a key with its certificate, which is valid at
 * `wall_ms`, and after that one its issuers'.
 */
bool tls_store_read_own(struct tls_store *store, const struct tls_settings *settings,
                        struct bytes file, int64_t wall_ms, struct error *err);
bool tls_store_read_trusted(struct tls_store *store, const struct tls_settings *settings,
                            struct bytes file, struct error *err);

/* Also after a failed read. */
void tls_store_deinit(struct tls_store *store);
