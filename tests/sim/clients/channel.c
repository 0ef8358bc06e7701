#include "tests/sim/clients/channel.h"

#include "platform/socket.h"
#include "protocol/frame.h"

#define READ_SIZE (16 * KIB)

struct pending {
    struct exchange exchange;
    int32_t correlation_id;
    struct instant deadline;
};

struct channel {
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
    struct timer delay;
};

static void finish_first(struct channel *channel, const void *response)
{
    const struct exchange exchange = channel->pending.items[0].exchange;
    ARRAY_REMOVE(channel->pending, 0, 1);
    timer_stop(&channel->timeout);
    if (channel->pending.count > 0) {
        timer_start_at(&channel->timeout, channel->pending.items[0].deadline);
    }
    exchange.done(exchange.context, response);
}

void channel_end(struct channel *channel)
{
    socket_close(&channel->socket);
    timer_stop(&channel->delay);
    while (channel->pending.count > 0) {
        finish_first(channel, NULL);
    }
}

static void deliver(struct channel *channel, struct bytes frame)
{
    int32_t correlation_id = 0;
    if (!frame_peek_response(frame, &correlation_id) || channel->pending.count == 0 ||
        channel->pending.items[0].correlation_id != correlation_id) {
        sim_fail(channel->site->sim, "broker %d sent response %d out of turn", channel->broker,
                 correlation_id);
    }
    const struct exchange *exchange = &channel->pending.items[0].exchange;
    struct arena scratch = {0};
    struct arena *arena = exchange->keep != NULL ? exchange->keep : &scratch;
    void *response = message_new(exchange->api->response, arena);
    struct error err;
    if (!frame_decode_response(exchange->api, exchange->version, arena_copy(arena, frame), arena,
                               response, &err)) {
        sim_fail(channel->site->sim, "broker %d sent a malformed %s response: %s", channel->broker,
                 exchange->api->name, err.message);
    }
    finish_first(channel, response);
    arena_deinit(&scratch);
}

static void deliver_whole_frames(struct channel *channel)
{
    struct buffer *input = &channel->input;
    size_t used = 0;
    while (channel->socket != NULL && input->size - used >= FRAME_PREFIX_SIZE) {
        const size_t size = (uint32_t)load_int32(input->data + used);
        if (input->size - used - FRAME_PREFIX_SIZE < size) {
            break;
        }
        deliver(channel, bytes_at(input->data + used + FRAME_PREFIX_SIZE, size));
        used += FRAME_PREFIX_SIZE + size;
    }
    if (used > 0) {
        input->size -= used;
        memmove(input->data, input->data + used, input->size);
    }
}

static enum socket_status read_some(struct channel *channel)
{
    size_t got = 0;
    const enum socket_status status =
        socket_read(channel->socket, buffer_extend(&channel->input, READ_SIZE), READ_SIZE, &got);
    channel->input.size -= READ_SIZE - (status == SOCKET_OK ? got : 0);
    deliver_whole_frames(channel);
    return status;
}

/* A failure shows on the reading side, after the responses that came before it. */
static void write_some(struct channel *channel)
{
    size_t sent = 0;
    const enum socket_status status =
        socket_write(channel->socket, &channel->output.items[0].bytes, 1, &sent);
    if (status != SOCKET_AGAIN) {
        chain_drop(&channel->output, status == SOCKET_OK ? sent : channel->output.size);
    }
}

static void on_socket(void *context, unsigned events);

static void watch(struct channel *channel)
{
    const bool writes = channel->output.size > 0 && !timer_is_running(&channel->delay);
    socket_watch(channel->socket, SOCKET_READABLE | (writes ? SOCKET_WRITABLE : 0), on_socket,
                 channel);
}

static void on_socket(void *context, unsigned events)
{
    struct channel *channel = context;
    if ((events & SOCKET_WRITABLE) != 0 && channel->output.size > 0) {
        write_some(channel);
    }
    if ((events & SOCKET_READABLE) != 0) {
        const enum socket_status status = read_some(channel);
        if (status != SOCKET_OK && status != SOCKET_AGAIN) {
            channel_end(channel);
        }
    }
    if (channel->socket != NULL) {
        watch(channel);
    }
}

static void on_timeout(void *context)
{
    struct channel *channel = context;
    channel->site->counts.requests_timed_out++;
    channel_end(channel);
}

static void on_delayed(void *channel)
{
    watch(channel);
}

struct channel *channel_open(struct site *site, int32_t broker)
{
    ASSERT(broker >= 1 && broker <= site->broker_count);
    struct channel *channel = NEW(struct channel);
    channel->site = site;
    channel->broker = broker;
    channel->socket = socket_connect(site->loop, &site->brokers[broker]);
    timer_init(&channel->timeout, site->loop, on_timeout, channel);
    timer_init(&channel->delay, site->loop, on_delayed, channel);
    watch(channel);
    return channel;
}

void channel_close(struct channel **channel)
{
    struct channel *closing = *channel;
    *channel = NULL;
    if (closing == NULL) {
        return;
    }
    channel_end(closing);
    chain_deinit(&closing->output);
    buffer_deinit(&closing->input);
    ARRAY_DEINIT(closing->pending);
    memory_free(closing);
}

bool channel_has_ended(const struct channel *channel)
{
    return channel->socket == NULL;
}

void channel_delay(struct channel *channel, int64_t span_ms)
{
    timer_start(&channel->delay, span_ms);
}

void channel_send(struct channel *channel, struct exchange exchange)
{
    ASSERT(!channel_has_ended(channel));
    const struct request_header header = {
        .key = exchange.api->key,
        .version = exchange.version,
        .correlation_id = ++channel->last_correlation_id,
        .client_id = bytes_of(exchange.client_id != NULL ? exchange.client_id : "drill"),
    };
    frame_encode_request(exchange.api, &header, exchange.request, &channel->output);
    watch(channel);
    if (exchange.done == NULL) {
        return;
    }
    const struct instant deadline =
        instant_after(loop_now(channel->site->loop), exchange.timeout_ms);
    ARRAY_PUSH(channel->pending, (struct pending){exchange, header.correlation_id, deadline});
    if (channel->pending.count == 1) {
        timer_start_at(&channel->timeout, deadline);
    }
}

struct channel *channel_renew(struct channel **channel, struct site *site, int32_t broker)
{
    if (*channel == NULL || channel_has_ended(*channel) || (*channel)->broker != broker) {
        channel_close(channel);
        *channel = channel_open(site, broker);
    }
    return *channel;
}
