/*
 * The messages of PLAIN (RFC 4616), SCRAM (RFC 5802) and OAUTHBEARER (RFC 7628).
 *
 * Each parser is a function of untrusted bytes, and is false if they are malformed. Its result
 * borrows from them, and from `arena` where it takes one.
 */
#pragma once

#include "common/arena.h"
#include "common/buffer.h"
#include "common/scram.h"

struct plain_message {
    struct bytes acts_as; /* The authorization id, here and below. It may be empty. */
    struct bytes user;
    struct bytes password;
};

bool plain_parse(struct bytes text, struct plain_message *message);

/* The header of a client that binds to no channel and acts as itself. */
#define GS2_PLAIN_HEADER "n,,"

struct scram_client_first {
    struct bytes header;
    struct bytes bare; /* All after the header. */
    struct bytes acts_as;
    struct bytes user;
    struct bytes nonce;
    bool is_delegated; /* The user is the id of one of Kafka's delegation tokens. */
};

struct scram_server_first {
    struct bytes nonce;
    struct bytes salt;
    int32_t iterations;
};

struct scram_client_final {
    struct bytes header; /* What the client says that its first message began with. */
    struct bytes nonce;
    struct bytes proven; /* All before the proof. */
    struct bytes proof;
};

bool scram_parse_client_first(struct bytes text, struct arena *arena,
                              struct scram_client_first *message);
bool scram_parse_server_first(struct bytes text, struct arena *arena,
                              struct scram_server_first *message);
bool scram_parse_client_final(struct bytes text, struct arena *arena,
                              struct scram_client_final *message);
bool scram_parse_server_final(struct bytes text, struct arena *arena, struct bytes *signature);

/* Adds `name` with its commas and equal signs escaped. */
void scram_put_name(struct buffer *out, struct bytes name);

/* RFC 5802's AuthMessage, over which both sides' proofs are made. */
struct bytes scram_transcript(struct arena *arena, struct bytes client_first_bare,
                              struct bytes server_first, struct bytes client_final_proven);

/* Adds a nonce's text, made of fresh random bytes. */
#define SCRAM_NONCE_RANDOM_SIZE ((size_t)24)
void scram_put_nonce(struct buffer *out, const uint8_t random[SCRAM_NONCE_RANDOM_SIZE]);

#define BEARER_SEPARATOR "\x01"

struct bearer_message {
    struct bytes acts_as;
    struct bytes token;
};

bool bearer_parse(struct bytes text, struct arena *arena, struct bearer_message *message);
