/* How this command calls brokers: what the client's properties file gives, ready for links. */
#pragma once

#include "cli/arguments.h"
#include "common/settings/client_settings.h"
#include "net/link.h"
#include "net/sasl/client.h"

#define PROFILE_VARIABLE "BALLAST_COMMAND_CONFIG"

/* Zeroed is that of no file. It may not be moved once it is loaded. */
struct profile {
    const char *path; /* NULL if there is no file. */
    struct client_settings settings;
    struct tls_context *tls;
    struct string token;
    int token_number; /* How often the token has been replaced. */
    struct sasl_login login;
};

/* From --command-config, or else the variable. Call profile_deinit even if it fails. */
bool profile_load(struct profile *profile, struct loop *loop, const struct arguments *arguments,
                  struct error *err);

/* The options borrow from the profile. */
struct link_options profile_link_options(const struct profile *profile,
                                         const struct address *address);

/* Reads the token's file again, if there is one. Links that are open keep the old token. */
void profile_renew_token(struct profile *profile, struct loop *loop);

/* After its links. */
void profile_deinit(struct profile *profile);
