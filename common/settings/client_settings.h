/*
 * A Kafka client's properties file, by Java's names or librdkafka's. Where it has both, Java's
 * count. Names that are not about reaching a cluster, such as `acks`, are passed over.
 */
#pragma once

#include "common/settings/security.h"

/* Zeroed is a client of a PLAINTEXT listener. What the file does not give is null, or 0. */
struct client_settings {
    struct string bootstrap_servers;
    struct string client_id;
    int64_t timeout_ms;

    struct security security; /* Its protocol and its TLS. */
    struct string key_path;   /* These two files are to fill `tls.key` and its chain. */
    struct string certificate_path;

    enum sasl_mechanism mechanism;
    struct string user;
    struct string password;
    struct string token_path; /* For OAUTHBEARER, in place of those two. */
};

/* The error names the file, and quotes no secret. Call client_settings_deinit even if it fails. */
bool client_settings_parse(struct client_settings *settings, const char *file_name,
                           struct bytes text, struct error *err);

void client_settings_deinit(struct client_settings *settings);
