#include "tests/unit/net/caller.h"

#include <stdio.h>

#include "protocol/frame.h"

static void on_socket(void *context, unsigned events);

static size_t sendable(const struct caller *caller)
{
    return MIN(caller->output.size, caller->send_limit) - caller->sent;
}

static void watch(struct caller *caller)
{
    const unsigned events =
        (caller->is_reading ? SOCKET_READABLE : 0U) | (sendable(caller) > 0 ? SOCKET_WRITABLE : 0U);
    socket_watch(caller->socket, caller->is_closed ? 0 : events, on_socket, caller);
}

static void on_socket(void *context, unsigned events)
{
    struct caller *caller = context;
    size_t moved = 0;
    enum socket_status status = SOCKET_AGAIN;
    if ((events & SOCKET_READABLE) != 0) {
        uint8_t piece[64 * KIB];
        status = socket_read(caller->socket, piece, sizeof piece, &moved);
        buffer_put(&caller->input, bytes_at(piece, status == SOCKET_OK ? moved : 0));
    } else if (sendable(caller) > 0) {
        const struct bytes rest = bytes_at(caller->output.data + caller->sent, sendable(caller));
        status = socket_write(caller->socket, &rest, 1, &moved);
        caller->sent += status == SOCKET_OK ? moved : 0;
    }
    caller->is_closed = status != SOCKET_OK && status != SOCKET_AGAIN;
    watch(caller);
}

void caller_connect(struct caller *caller, struct rig *rig)
{
    *caller = (struct caller){
        .socket = socket_connect(sim_node_loop(rig->client_node), &rig->options.address),
        .send_limit = SIZE_MAX,
        .is_reading = true,
    };
    watch(caller);
}

void caller_close(struct caller *caller)
{
    socket_close(&caller->socket);
    buffer_deinit(&caller->output);
    buffer_deinit(&caller->input);
}

void caller_send_bytes(struct caller *caller, struct bytes bytes)
{
    buffer_put(&caller->output, bytes);
    watch(caller);
}

void caller_send_message(struct caller *caller, const struct api *api, int16_t version, int32_t id,
                         const void *request)
{
    struct chain frame = {0};
    frame_encode_request(api, &(struct request_header){api->key, version, id, BYTES("tester")},
                         request, &frame);
    chain_copy_out(&frame, buffer_extend(&caller->output, frame.size));
    chain_deinit(&frame);
    watch(caller);
}

void caller_send_probe(struct caller *caller, struct probe probe)
{
    struct api api = probe_api;
    api.key = probe.key != 0 ? probe.key : api.key;
    uint8_t *padding = memory_zeroed(probe.size + 1, 1);
    const struct probe_request request = {
        .tag = probe.tag,
        .plan = (int8_t)probe.plan,
        .timeout_ms = probe.timeout_ms,
        .reply_size = (int32_t)probe.reply_size,
        .padding = bytes_at(padding, probe.size),
    };
    caller_send_message(caller, &api, api.max_version, probe.tag, &request);
    memory_free(padding);
}

void caller_limit_sending(struct caller *caller, size_t limit)
{
    caller->send_limit = limit;
    watch(caller);
}

void caller_set_reading(struct caller *caller, bool is_reading)
{
    caller->is_reading = is_reading;
    watch(caller);
}

static bool take_frame(struct bytes *rest, struct bytes *frame)
{
    const size_t end = rest->size >= 4 ? 4 + (size_t)load_int32(rest->data) : SIZE_MAX;
    if (end > rest->size) {
        return false;
    }
    *frame = bytes_range(*rest, 4, end);
    *rest = bytes_range(*rest, end, rest->size);
    return true;
}

size_t caller_reply_count(const struct caller *caller)
{
    size_t count = 0;
    struct bytes frame;
    for (struct bytes rest = buffer_bytes(&caller->input); take_frame(&rest, &frame);) {
        count++;
    }
    return count;
}

const void *caller_reply(const struct caller *caller, size_t index, const struct api *api,
                         int16_t version, struct arena *arena)
{
    struct bytes rest = buffer_bytes(&caller->input);
    struct bytes frame = BYTES_NULL;
    for (size_t i = 0; i <= index; i++) {
        ck_assert(take_frame(&rest, &frame));
    }
    struct error err;
    void *response = message_new(api->response, arena);
    ck_assert_msg(
        frame_decode_response(api, version, arena_copy(arena, frame), arena, response, &err), "%s",
        err.message);
    return response;
}

struct reply_ids caller_reply_ids(const struct caller *caller)
{
    struct reply_ids ids = {""};
    struct bytes frame;
    for (struct bytes rest = buffer_bytes(&caller->input); take_frame(&rest, &frame);) {
        const size_t used = strlen(ids.text);
        snprintf(ids.text + used, sizeof ids.text - used, "%s%d", used > 0 ? " " : "",
                 load_int32(frame.data));
    }
    return ids;
}
