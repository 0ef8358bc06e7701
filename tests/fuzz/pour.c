#include "tests/fuzz/pour.h"

#include "protocol/frame.h"
#include "tests/sim/drill/private.h"

enum {
    PAUSE_MS = 3,
    INPUTS_PER_CLUSTER = 2000,
};

void pour_into(struct sim *sim, struct socket **socket, struct parts parts)
{
    EACH (part, parts) {
        size_t sent = 0;
        for (struct bytes rest = *part;
             rest.size > 0 && socket_write(*socket, &rest, 1, &sent) == SOCKET_OK;) {
            rest = bytes_range(rest, sent, rest.size);
        }
        sim_run_for(sim, PAUSE_MS);
    }
    socket_close(socket);
}

void pour(struct drill_node *node, uint16_t port, struct parts parts)
{
    struct drill *drill = node->drill;
    const struct address address = sim_address(node->machine, port);
    struct socket *socket = socket_connect(drill->site.loop, &address);
    sim_run_for(drill->sim, PAUSE_MS);
    pour_into(drill->sim, &socket, parts);
}

struct parts frames_of(struct parts parts, struct arena *arena)
{
    struct parts frames = {.items = arena_alloc(arena, parts.count, sizeof *frames.items)};
    EACH (part, parts) {
        uint8_t *frame = arena_alloc(arena, FRAME_PREFIX_SIZE + part->size, 1);
        store_int32(frame, (int32_t)part->size);
        memcpy(frame + FRAME_PREFIX_SIZE, part->data, part->size);
        frames.items[frames.count++] = bytes_at(frame, FRAME_PREFIX_SIZE + part->size);
    }
    return frames;
}

/* Frees `chain`. */
static struct bytes flatten(struct chain *chain, struct arena *arena)
{
    uint8_t *data = arena_alloc(arena, chain->size, 1);
    const struct bytes whole = {data, chain->size};
    chain_copy_out(chain, data);
    chain_deinit(chain);
    return whole;
}

struct bytes frame_of(const struct api *api, int16_t version, const void *request,
                      struct arena *arena)
{
    struct chain chain = {0};
    frame_encode_request(api, &(struct request_header){api->key, version, 1, BYTES("fuzz")},
                         request, &chain);
    return flatten(&chain, arena);
}

static void seed_frame(struct bytes frame)
{
    seed_part(bytes_range(frame, FRAME_PREFIX_SIZE, frame.size));
}

void seed_request(const struct api *api, int16_t version, const void *request, struct arena *arena)
{
    seed_frame(frame_of(api, version, request, arena));
}

void seed_response(const struct api *api, int32_t correlation_id, const void *response,
                   struct arena *arena)
{
    struct chain chain = {0};
    ASSERT(frame_encode_response(api, api->max_version, correlation_id, response, &chain));
    seed_frame(flatten(&chain, arena));
}

struct drill *standing_cluster(const char *settings)
{
    static struct drill *drill;
    static size_t inputs_served;
    if (inputs_served == INPUTS_PER_CLUSTER) {
        drill_abandon(&drill);
        inputs_served = 0;
    }
    if (drill == NULL) {
        drill = drill_open((struct drill_shape){.seed = 1, .brokers = 1, .settings = settings});
    }
    inputs_served++;
    return drill;
}
