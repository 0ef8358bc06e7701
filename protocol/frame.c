#include "protocol/frame.h"

#include "common/assert.h"
#include "protocol/decoder.h"
#include "protocol/encoder.h"
#include "protocol/messages/api_versions.h"

static bool is_flexible(const struct api *api, int16_t version)
{
    return version >= api->first_flexible_version;
}

/*
 * A client reads ApiVersions' response before it knows our versions, so that header never changes.
 */
static bool response_header_has_tags(const struct api *api, int16_t version)
{
    return is_flexible(api, version) && api->key != api_versions_api.key;
}

/* The decoder is not yet flexible: the client id keeps its old encoding in every version. */
static void decode_request_header(struct decoder *decoder, struct request_header *header)
{
    header->key = decode_int16(decoder, "the header's key");
    header->version = decode_int16(decoder, "the header's version");
    header->correlation_id = decode_int32(decoder, "the header's correlation id");
    header->client_id = decode_string(decoder, true, "the header's client id");
}

bool frame_peek_request(struct bytes frame, struct request_header *header)
{
    struct decoder decoder = {.cursor = cursor_over(frame)};
    decode_request_header(&decoder, header);
    return !decoder_failed(&decoder);
}

bool frame_peek_response(struct bytes frame, int32_t *correlation_id)
{
    struct cursor cursor = cursor_over(frame);
    *correlation_id = cursor_int32(&cursor);
    return !cursor.failed;
}

static bool decode_request(struct decoder *decoder, const struct api *api, int16_t version,
                           void *request, struct error *err)
{
    struct request_header header;
    decode_request_header(decoder, &header);
    decoder->version = version;
    decoder->is_flexible = is_flexible(api, version);
    decode_skip_tags(decoder, "the header's tags");
    return decoder_run(decoder, api->request, request, err);
}

bool frame_decode_request(const struct api *api, int16_t version, struct bytes frame,
                          struct arena *arena, void *request, struct error *err)
{
    return frame_decode_request_up_to(REQUEST_ITEMS_MAX, api, version, frame, arena, request, err);
}

bool frame_decode_request_up_to(size_t items_max, const struct api *api, int16_t version,
                                struct bytes frame, struct arena *arena, void *request,
                                struct error *err)
{
    struct decoder decoder = decoder_over(frame, arena, EXPANSION_FOR_REQUESTS);
    decoder.items_left = MIN(items_max, REQUEST_ITEMS_MAX);
    return decode_request(&decoder, api, version, request, err);
}

bool frame_decode_peer_request(const struct api *api, int16_t version, struct bytes frame,
                               struct arena *arena, void *request, struct error *err)
{
    struct decoder decoder = decoder_over(frame, arena, EXPANSION_FOR_OWN_MESSAGES);
    return decode_request(&decoder, api, version, request, err);
}

bool frame_decode_response(const struct api *api, int16_t version, struct bytes frame,
                           struct arena *arena, void *response, struct error *err)
{
    struct decoder decoder = decoder_over(frame, arena, EXPANSION_FOR_OWN_MESSAGES);
    decoder.version = version;
    decoder.is_flexible = is_flexible(api, version);
    decode_int32(&decoder, "the header's correlation id");
    if (response_header_has_tags(api, version)) {
        decode_skip_tags(&decoder, "the header's tags");
    }
    return decoder_run(&decoder, api->response, response, err);
}

static bool finish_frame(struct encoder *encoder, struct chain *out)
{
    const size_t size = encoder->buffer.size + encoder->spliced_size - FRAME_PREFIX_SIZE;
    if (size > INT32_MAX) {
        struct chain unsendable = {0};
        encoder_finish(encoder, &unsendable);
        chain_deinit(&unsendable);
        return false;
    }
    store_int32(encoder->buffer.data, (int32_t)size);
    encoder_finish(encoder, out);
    return true;
}

void frame_encode_request(const struct api *api, const struct request_header *header,
                          const void *request, struct chain *out)
{
    struct encoder encoder = {.version = header->version};
    buffer_extend(&encoder.buffer, FRAME_PREFIX_SIZE);
    encode_int16(&encoder, api->key);
    encode_int16(&encoder, header->version);
    encode_int32(&encoder, header->correlation_id);
    encode_string(&encoder, header->client_id, true);
    encoder.is_flexible = is_flexible(api, header->version);
    if (encoder.is_flexible) {
        encode_count(&encoder, 0);
    }
    api->request->encode(&encoder, request);
    const bool fits = finish_frame(&encoder, out);
    ASSERT(fits); /* Whoever makes a request bounds it. */
}

bool frame_encode_response(const struct api *api, int16_t version, int32_t correlation_id,
                           const void *response, struct chain *out)
{
    struct encoder encoder = {.version = version, .is_flexible = is_flexible(api, version)};
    buffer_extend(&encoder.buffer, FRAME_PREFIX_SIZE);
    encode_int32(&encoder, correlation_id);
    if (response_header_has_tags(api, version)) {
        encode_count(&encoder, 0);
    }
    api->response->encode(&encoder, response);
    return finish_frame(&encoder, out);
}

bool frame_copy_response(const struct api *api, const void *response, struct arena *arena,
                         void *copy)
{
    struct chain chain = {0};
    frame_encode_response(api, api->max_version, 0, response, &chain);
    uint8_t *bytes = arena_alloc(arena, chain.size, 1);
    chain_copy_out(&chain, bytes);
    const struct bytes frame = bytes_at(bytes + FRAME_PREFIX_SIZE, chain.size - FRAME_PREFIX_SIZE);
    chain_deinit(&chain);

    struct error err;
    api->response->init(copy);
    return frame_decode_response(api, api->max_version, frame, arena, copy, &err);
}
