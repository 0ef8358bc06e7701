/* The rig of net/ with a SASL listener, the user "ann", and an issuer of tokens. */
#pragma once

#include "common/settings/settings.h"
#include "metadata/image.h"
#include "tests/unit/net/caller.h"
#include "tests/unit/net/sasl/issuer.h"

#define PASSWORD "hush-hush"

struct lobby {
    struct rig *rig;
    struct settings settings;
    struct image image;
    struct issuer issuer;
    struct arena arena;
};

/* `settings` are further lines of the broker's file. Ann has a password for both kinds of SCRAM. */
void lobby_init(struct lobby *lobby, int seed, const char *settings);

/* Fails if a password or a token has been logged, or a client has left anything on its loop. */
void lobby_deinit(struct lobby *lobby);

/* A user that the image has only for that mechanism. */
void lobby_add_user(struct lobby *lobby, const char *name, enum scram_mechanism mechanism,
                    int32_t iterations);

/* Replaces the page that the server has its key set from. */
void lobby_publish(struct lobby *lobby, struct bytes key_set);

struct bytes lobby_token(struct lobby *lobby, struct issuer *issuer, const char *user,
                         int64_t lifetime_seconds);

size_t lobby_count_lines(const struct lobby *lobby, const char *text);
