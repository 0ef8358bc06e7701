#include "tests/client/connection.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "tests/client/sealing.h"

#define RECEIVE_SIZE (64 * KIB)
#define RECEIVE_SIZE_MAX (16 * MIB)

/* After the frame's size, the API's key and its version. */
#define CORRELATION_ID_POSITION (FRAME_PREFIX_SIZE + 4)

bool connection_init(struct connection *connection, const struct address *address,
                     int32_t timeout_ms, struct error *err)
{
    *connection = (struct connection){0};
    struct sockaddr_in peer = {.sin_family = AF_INET, .sin_port = htons(address->port)};
    if (inet_pton(AF_INET, address->host, &peer.sin_addr) != 1) {
        return error_set(err, "%s is not an IPv4 address", address->host);
    }
    const int handle = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (handle < 0) {
        return error_set_errno(err, errno, "opening a socket");
    }

    const int on = 1;
    const struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000L};
    if (setsockopt(handle, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        setsockopt(handle, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        setsockopt(handle, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
        connect(handle, (const struct sockaddr *)&peer, sizeof peer) != 0) {
        error_set_errno(err, errno, "connecting to %s", address_format(address).text);
        close(handle);
        return false;
    }
    *connection = (struct connection){.is_open = true, .socket = handle};
    return true;
}

bool connection_secure(struct connection *connection, struct error *err)
{
    connection->tls = sealing_open(connection->socket, err);
    if (connection->tls == NULL) {
        connection_deinit(connection);
    }
    return connection->is_open;
}

void connection_deinit(struct connection *connection)
{
    sealing_close(&connection->tls);
    if (connection->is_open) {
        close(connection->socket);
    }
    buffer_deinit(&connection->input);
    *connection = (struct connection){0};
}

void request_encode(struct dialect dialect, const void *request, struct buffer *out)
{
    const struct request_header header = {
        .key = dialect.api->key,
        .version = dialect.version,
        .client_id = BYTES("ballast-tools"),
    };
    struct chain frame = {0};
    frame_encode_request(dialect.api, &header, request, &frame);
    chain_copy_out(&frame, buffer_extend(out, frame.size));
    chain_deinit(&frame);
}

void request_set_correlation_id(struct buffer *frame, int32_t correlation_id)
{
    store_int32(frame->data + CORRELATION_ID_POSITION, correlation_id);
}

struct bytes connection_wire_form(struct connection *connection, struct bytes frame)
{
    return connection->tls != NULL ? sealing_seal(connection->tls, frame) : frame;
}

static bool receive_some(struct connection *connection, struct error *err)
{
    struct buffer *input = &connection->input;
    if (connection->taken > 0) {
        input->size -= connection->taken;
        memmove(input->data, input->data + connection->taken, input->size);
        connection->taken = 0;
    }

    /* Room for all of a large frame, so that few calls bring it. */
    const size_t announced =
        input->size >= FRAME_PREFIX_SIZE ? (uint32_t)load_int32(input->data) : 0;
    const size_t size =
        RECEIVE_SIZE + MIN(announced - MIN(announced, input->size), RECEIVE_SIZE_MAX);
    uint8_t *room = buffer_extend(input, size);
    ssize_t received;
    do {
        received = connection->tls != NULL ? sealing_receive(connection->tls, room, size)
                                           : recv(connection->socket, room, size, 0);
    } while (received < 0 && errno == EINTR);
    input->size -= size - (size_t)MAX(received, 0);

    if (received < 0) {
        return error_set_errno(err, errno == EAGAIN ? ETIMEDOUT : errno, "awaiting an answer");
    }
    return received > 0 || error_set(err, "the broker closed the connection");
}

bool connection_receive(struct connection *connection, struct error *err)
{
    bool is_well = receive_some(connection, err);
    while (is_well && connection->tls != NULL && sealing_has_input(connection->tls)) {
        is_well = receive_some(connection, err);
    }
    return is_well;
}

bool connection_take_frame(struct connection *connection, struct bytes *frame)
{
    const struct bytes input = buffer_bytes(&connection->input);
    const size_t start = connection->taken + FRAME_PREFIX_SIZE;
    if (input.size < start) {
        return false;
    }
    const size_t end = start + (uint32_t)load_int32(input.data + connection->taken);
    if (input.size < end) {
        return false;
    }
    *frame = bytes_range(input, start, end);
    connection->taken = end;
    return true;
}

static bool send_all(const struct connection *connection, struct bytes bytes, struct error *err)
{
    while (bytes.size > 0) {
        const ssize_t sent = send(connection->socket, bytes.data, bytes.size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) {
            return error_set_errno(err, errno, "sending a request");
        }
        bytes = bytes_range(bytes, (size_t)MAX(sent, 0), bytes.size);
    }
    return true;
}

bool connection_send(struct connection *connection, struct dialect dialect, const void *request,
                     struct error *err)
{
    struct buffer output = {0};
    request_encode(dialect, request, &output);
    const bool is_sent =
        send_all(connection, connection_wire_form(connection, buffer_bytes(&output)), err);
    buffer_deinit(&output);
    return is_sent || error_wrap(err, "%s", dialect.api->name);
}

bool connection_await(struct connection *connection, struct dialect dialect, struct arena *arena,
                      void *response, struct error *err)
{
    bool is_well = true;
    struct bytes frame = BYTES_NULL;
    while (is_well && !connection_take_frame(connection, &frame)) {
        is_well = connection_receive(connection, err);
    }
    if (!is_well || !frame_decode_response(dialect.api, dialect.version, arena_copy(arena, frame),
                                           arena, response, err)) {
        return error_wrap(err, "%s", dialect.api->name);
    }
    return true;
}

bool connection_call(struct connection *connection, struct dialect dialect, const void *request,
                     struct arena *arena, void *response, struct error *err)
{
    return connection_send(connection, dialect, request, err) &&
           connection_await(connection, dialect, arena, response, err);
}
