/* Bytes of any kind on a simulated connection. */
#pragma once

#include "platform/socket.h"
#include "tests/fuzz/fuzz.h"
#include "tests/sim/drill.h"

/* Writes each part with a few milliseconds after it, and closes the socket without reading. */
void pour_into(struct sim *sim, struct socket **socket, struct parts parts);

/* The same, on a new connection to that port. */
void pour(struct drill_node *node, uint16_t port, struct parts parts);

/* Each part with its size in front. */
struct parts frames_of(struct parts parts, struct arena *arena);

/* With its size in front. */
struct bytes frame_of(const struct api *api, int16_t version, const void *request,
                      struct arena *arena);

/* These add a frame, without its size, to the seed that is being made. */
void seed_request(const struct api *api, int16_t version, const void *request, struct arena *arena);
void seed_response(const struct api *api, int32_t correlation_id, const void *response,
                   struct arena *arena);

/*
 * A broker and a controller, for inputs that leave nothing behind in them. They serve many inputs,
 * so `settings` must be the same in each call.
 */
struct drill *standing_cluster(const char *settings);
