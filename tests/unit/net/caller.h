/* A client of the rig that works on bare bytes, so that it can also break the rules. */
#pragma once

#include "platform/socket.h"
#include "tests/unit/net/rig.h"

struct caller {
    struct socket *socket;
    struct buffer output;
    size_t sent;
    size_t send_limit; /* Of `output`, what lies past this is held back. */
    struct buffer input;
    bool is_reading;
    bool is_closed; /* By the server. */
};

struct probe {
    int32_t tag; /* Also the correlation id. */
    int16_t key; /* 0: Probe's own. */
    enum plan plan;
    int32_t timeout_ms;
    size_t size; /* Of its padding. */
    size_t reply_size;
};

void caller_connect(struct caller *caller, struct rig *rig);

/* Hangs up. Safe to repeat. */
void caller_close(struct caller *caller);

void caller_send_bytes(struct caller *caller, struct bytes bytes);
void caller_send_message(struct caller *caller, const struct api *api, int16_t version, int32_t id,
                         const void *request);
void caller_send_probe(struct caller *caller, struct probe probe);
#define CALLER_SEND(caller, ...) caller_send_probe(caller, (struct probe){__VA_ARGS__})

void caller_limit_sending(struct caller *caller, size_t limit);
void caller_set_reading(struct caller *caller, bool is_reading);

size_t caller_reply_count(const struct caller *caller);

/* Decodes the reply at `index`. */
const void *caller_reply(const struct caller *caller, size_t index, const struct api *api,
                         int16_t version, struct arena *arena);

/* `ids` are the correlation ids of all replies so far, as "1 2 3". */
#define ck_assert_replies(caller, ids) ck_assert_str_eq(caller_reply_ids(caller).text, ids)

struct reply_ids {
    char text[64];
};

struct reply_ids caller_reply_ids(const struct caller *caller);
