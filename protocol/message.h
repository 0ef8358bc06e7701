/*
 * What every generated message type has in common. protocol/README.md describes the schemas.
 *
 * A decoded message borrows its strings and bytes from the input, and its arrays from an arena.
 */
#pragma once

#include "common/arena.h"
#include "common/buffer.h"
#include "common/chain.h"
#include "common/error.h"
#include "common/uuid.h"
#include "protocol/message_array.h"

struct decoder;
struct encoder;

/* Record batches in a message. Never null on the wire. */
struct records {
    struct bytes bytes;         /* What decoding fills. Encoding copies it. */
    const struct chain *shared; /* If set, encoding shares these slices instead. */
};

static inline size_t records_size(struct records records)
{
    return records.shared != NULL ? records.shared->size : records.bytes.size;
}

struct message_type {
    const char *name;
    size_t size;
    void (*init)(void *message); /* Gives every field its default. */
    void (*decode)(struct decoder *decoder, void *message);
    void (*encode)(struct encoder *encoder, const void *message);
};

/* A request and its response. */
struct api {
    const char *name;
    int16_t key;
    int16_t min_version;
    int16_t max_version;
    int16_t first_flexible_version; /* INT16_MAX if none is. */
    const struct message_type *request;
    const struct message_type *response;

    /* From this version on, a client waits out a throttle time itself. INT16_MAX if none does. */
    int16_t first_waiting_version;
    void (*set_throttle_time)(void *response, int32_t span_ms); /* NULL if no version has one. */
};

/* Something stored: a 16-bit version, then the fields of that version. */
struct stored_type {
    int16_t min_version;
    int16_t max_version;
    int16_t first_flexible_version;
    const struct message_type *message;
    void (*print)(struct buffer *out, const void *message);
};

/* A message with its defaults, in `arena`. */
void *message_new(const struct message_type *type, struct arena *arena);

/* Adds `message` at the type's newest version. */
void stored_encode(const struct stored_type *type, const void *message, struct buffer *out);

/* Fails on malformed bytes, and on a version that this program does not know. */
bool stored_decode(const struct stored_type *type, struct bytes bytes, struct arena *arena,
                   void *message, struct error *err);

/* For bytes from a client: a newer version is read as the newest, and what follows is ignored. */
bool stored_decode_prefix(const struct stored_type *type, struct bytes bytes, struct arena *arena,
                          void *message, struct error *err);

/* Adds a stored record as one line of `name=value` pairs. Fails as stored_decode does. */
bool stored_print(const struct stored_type *type, struct bytes bytes, struct buffer *out,
                  struct error *err);

/* For generated code: a string in quotes, with control characters escaped, or `null`. */
void message_print_text(struct buffer *out, struct bytes text);
