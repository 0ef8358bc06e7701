/* Kafka's framing: a 32-bit size, a header, a body. A `frame` argument is what follows the size. */
#pragma once

#include "protocol/message.h"

#define FRAME_PREFIX_SIZE ((size_t)4)

struct request_header {
    int16_t key;
    int16_t version;
    int32_t correlation_id;
    struct bytes client_id;
};

/* Reads the fields that every version of the header has. False if `frame` is too short. */
bool frame_peek_request(struct bytes frame, struct request_header *header);
bool frame_peek_response(struct bytes frame, int32_t *correlation_id);

/*
 * The most topics, partitions, groups and the like that a client's request may name in all. Each
 * costs its sender a few bytes, and the broker hundreds.
 */
#define REQUEST_ITEMS_MAX ((size_t)250000)

/*
 * `version` is one of `api`'s. The error names the field. What a frame can make the arena take is
 * bounded: the arrays of a client's request may take 4 MiB and 8 times the frame's size, and those
 * of a peer's request or a response 64 times. As in Kafka, bytes after the last field are ignored.
 */
bool frame_decode_request(const struct api *api, int16_t version, struct bytes frame,
                          struct arena *arena, void *request, struct error *err);
bool frame_decode_request_up_to(size_t items_max, const struct api *api, int16_t version,
                                struct bytes frame, struct arena *arena, void *request,
                                struct error *err);
bool frame_decode_peer_request(const struct api *api, int16_t version, struct bytes frame,
                               struct arena *arena, void *request, struct error *err);
bool frame_decode_response(const struct api *api, int16_t version, struct bytes frame,
                           struct arena *arena, void *response, struct error *err);

/* These add a whole frame to `out`, size included. `out` borrows nothing from the message. */
void frame_encode_request(const struct api *api, const struct request_header *header,
                          const void *request, struct chain *out);

/* False, with nothing added, if it would pass the 2 GiB that a frame can hold. */
bool frame_encode_response(const struct api *api, int16_t version, int32_t correlation_id,
                           const void *response, struct chain *out);

/* Fills `copy`, borrowing only from `arena`. False if it is more than decoding accepts. */
bool frame_copy_response(const struct api *api, const void *response, struct arena *arena,
                         void *copy);
