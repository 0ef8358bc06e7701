#include "protocol/message.h"

#include "protocol/decoder.h"
#include "protocol/encoder.h"

void *message_new(const struct message_type *type, struct arena *arena)
{
    void *message = arena_alloc(arena, 1, type->size);
    type->init(message);
    return message;
}

void stored_encode(const struct stored_type *type, const void *message, struct buffer *out)
{
    struct encoder encoder = {
        .buffer = *out,
        .copy_depth = 1,
        .version = type->max_version,
        .is_flexible = type->max_version >= type->first_flexible_version,
    };
    encode_int16(&encoder, encoder.version);
    type->message->encode(&encoder, message);
    *out = encoder.buffer;
}

static bool decode_stored(const struct stored_type *type, struct decoder *decoder,
                          int16_t version_ceiling, void *message, struct error *err)
{
    const char *name = type->message->name;
    const int16_t version = cursor_int16(&decoder->cursor);
    decoder->version = MIN(version, version_ceiling);
    decoder->is_flexible = decoder->version >= type->first_flexible_version;
    if (decoder_failed(decoder)) {
        return error_set(err, "%s is too short to have a version", name);
    }
    if (decoder->version < type->min_version || decoder->version > type->max_version) {
        return error_set(err, "%s has version %d, and this program reads %d to %d", name, version,
                         type->min_version, type->max_version);
    }
    return decoder_run(decoder, type->message, message, err);
}

bool stored_decode(const struct stored_type *type, struct bytes bytes, struct arena *arena,
                   void *message, struct error *err)
{
    struct decoder decoder = decoder_over(bytes, arena, EXPANSION_FOR_OWN_MESSAGES);
    if (!decode_stored(type, &decoder, INT16_MAX, message, err)) {
        return false;
    }
    if (decoder.cursor.rest.size > 0) {
        return error_set(err, "%s is followed by %zu stray bytes", type->message->name,
                         decoder.cursor.rest.size);
    }
    return true;
}

bool stored_decode_prefix(const struct stored_type *type, struct bytes bytes, struct arena *arena,
                          void *message, struct error *err)
{
    struct decoder decoder = decoder_over(bytes, arena, EXPANSION_FOR_REQUESTS);
    return decode_stored(type, &decoder, type->max_version, message, err);
}

bool stored_print(const struct stored_type *type, struct bytes bytes, struct buffer *out,
                  struct error *err)
{
    struct arena arena = {0};
    void *message = message_new(type->message, &arena);
    const bool ok = stored_decode(type, bytes, &arena, message, err);
    if (ok) {
        type->print(out, message);
    }
    arena_deinit(&arena);
    return ok;
}

void message_print_text(struct buffer *out, struct bytes text)
{
    if (bytes_is_null(text)) {
        buffer_put(out, BYTES("null"));
        return;
    }
    buffer_put(out, BYTES("\""));
    buffer_put_escaped(out, text);
    buffer_put(out, BYTES("\""));
}
