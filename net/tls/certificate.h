/* What a certificate says, as text. Any thread. */
#pragma once

#include <openssl/x509.h>

#include "common/bytes.h"

/* As Java writes it by RFC 2253, so that ACLs and mapping rules that were made for Kafka match. */
struct string certificate_name(const X509_NAME *name);

struct certificate_date {
    char text[sizeof "2001-02-03 04:05:06 UTC"];
};

struct certificate_date certificate_date(const ASN1_TIME *time);

bool certificate_has_expired(const X509 *certificate, int64_t wall_ms);

/* Null if it is valid at that time. Otherwise "expired on ..." or "is not valid before ...". */
struct string certificate_untimeliness(const X509 *certificate, int64_t wall_ms);
