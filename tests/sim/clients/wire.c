#include "tests/sim/clients/wire.h"

#include "platform/socket.h"
#include "protocol/frame.h"

#define READ_SIZE (16 * KIB)

struct pending {
    struct exchange exchange;
    int32_t correlation_id;
    struct instant deadline;
};

struct wire {
    struct site *site;
    int32_t broker;
    struct socket *socket; /* NULL once it has ended. */
    struct chain output;
    struct buffer input;
    int32_t last_correlation_id;
    struct {
        ARRAY_OF(struct pending);
    } pending;
    struct timer timeout;
};

static void finish_first(struct wire *wire, const void *response)
{
    const struct exchange exchange = wire->pending.items[0].exchange;
    ARRAY_REMOVE(wire->pending, 0, 1);
    timer_stop(&wire->timeout);
    if (wire->pending.count > 0) {
        timer_start_at(&wire->timeout, wire->pending.items[0].deadline);
    }
    exchange.done(exchange.context, response);
}

void wire_end(struct wire *wire)
{
    socket_close(&wire->socket);
    while (wire->pending.count > 0) {
        finish_first(wire, NULL);
    }
}

static void deliver(struct wire *wire, struct bytes frame)
{
    int32_t correlation_id = 0;
    if (!frame_peek_response(frame, &correlation_id) || wire->pending.count == 0 ||
        wire->pending.items[0].correlation_id != correlation_id) {
        sim_fail(wire->site->sim, "broker %d sent response %d out of turn", wire->broker,
                 correlation_id);
    }
    const struct exchange *exchange = &wire->pending.items[0].exchange;
    struct arena scratch = {0};
    struct arena *arena = exchange->keep != NULL ? exchange->keep : &scratch;
    void *response = message_new(exchange->api->response, arena);
    struct error err;
    if (!frame_decode_response(exchange->api, exchange->version, arena_copy(arena, frame), arena,
                               response, &err)) {
        sim_fail(wire->site->sim, "broker %d sent a malformed %s response: %s", wire->broker,
                 exchange->api->name, err.message);
    }
    finish_first(wire, response);
    arena_deinit(&scratch);
}

static void deliver_whole_frames(struct wire *wire)
{
    struct buffer *input = &wire->input;
    size_t used = 0;
    while (wire->socket != NULL && input->size - used >= FRAME_PREFIX_SIZE) {
        const size_t size = (uint32_t)load_int32(input->data + used);
        if (input->size - used - FRAME_PREFIX_SIZE < size) {
            break;
        }
        deliver(wire, bytes_at(input->data + used + FRAME_PREFIX_SIZE, size));
        used += FRAME_PREFIX_SIZE + size;
    }
    if (used > 0) {
        input->size -= used;
        memmove(input->data, input->data + used, input->size);
    }
}

static enum socket_status read_some(struct wire *wire)
{
    size_t got = 0;
    const enum socket_status status =
        socket_read(wire->socket, buffer_extend(&wire->input, READ_SIZE), READ_SIZE, &got);
    wire->input.size -= READ_SIZE - (status == SOCKET_OK ? got : 0);
    deliver_whole_frames(wire);
    return status;
}

/* A failure shows on the reading side, after the responses that came before it. */
static void write_some(struct wire *wire)
{
    size_t sent = 0;
    const enum socket_status status =
        socket_write(wire->socket, &wire->output.items[0].bytes, 1, &sent);
    if (status != SOCKET_AGAIN) {
        chain_drop(&wire->output, status == SOCKET_OK ? sent : wire->output.size);
    }
}

static void on_socket(void *context, unsigned events);

static void watch(struct wire *wire)
{
    socket_watch(wire->socket, SOCKET_READABLE | (wire->output.size > 0 ? SOCKET_WRITABLE : 0),
                 on_socket, wire);
}

static void on_socket(void *context, unsigned events)
{
    struct wire *wire = context;
    if ((events & SOCKET_WRITABLE) != 0 && wire->output.size > 0) {
        write_some(wire);
    }
    if ((events & SOCKET_READABLE) != 0) {
        const enum socket_status status = read_some(wire);
        if (status != SOCKET_OK && status != SOCKET_AGAIN) {
            wire_end(wire);
        }
    }
    if (wire->socket != NULL) {
        watch(wire);
    }
}

static void on_timeout(void *context)
{
    wire_end(context);
}

struct wire *wire_open(struct site *site, int32_t broker)
{
    ASSERT(broker >= 1 && broker <= site->broker_count);
    struct wire *wire = NEW(struct wire);
    wire->site = site;
    wire->broker = broker;
    wire->socket = socket_connect(site->loop, &site->brokers[broker]);
    timer_init(&wire->timeout, site->loop, on_timeout, wire);
    watch(wire);
    return wire;
}

void wire_close(struct wire **wire)
{
    struct wire *closing = *wire;
    *wire = NULL;
    if (closing == NULL) {
        return;
    }
    wire_end(closing);
    chain_deinit(&closing->output);
    buffer_deinit(&closing->input);
    ARRAY_DEINIT(closing->pending);
    memory_free(closing);
}

bool wire_has_ended(const struct wire *wire)
{
    return wire->socket == NULL;
}

void wire_send(struct wire *wire, struct exchange exchange)
{
    ASSERT(!wire_has_ended(wire));
    const struct request_header header = {
        .key = exchange.api->key,
        .version = exchange.version,
        .correlation_id = ++wire->last_correlation_id,
        .client_id = BYTES("drill"),
    };
    frame_encode_request(exchange.api, &header, exchange.request, &wire->output);
    watch(wire);
    if (exchange.done == NULL) {
        return;
    }
    const struct instant deadline = instant_after(loop_now(wire->site->loop), exchange.timeout_ms);
    ARRAY_PUSH(wire->pending, (struct pending){exchange, header.correlation_id, deadline});
    if (wire->pending.count == 1) {
        timer_start_at(&wire->timeout, deadline);
    }
}

struct wire *wire_renew(struct wire **wire, struct site *site, int32_t broker)
{
    if (*wire == NULL || wire_has_ended(*wire) || (*wire)->broker != broker) {
        wire_close(wire);
        *wire = wire_open(site, broker);
    }
    return *wire;
}
