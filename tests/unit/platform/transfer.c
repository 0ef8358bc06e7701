#include "tests/unit/platform/transfer.h"

#include "tests/unit/harness.h"

static void end(struct transfer *transfer)
{
    transfer->has_ended = true;
    if (transfer->ended != NULL) {
        transfer->ended(transfer->context);
    }
}

static void on_readable(void *context, unsigned events)
{
    struct transfer *transfer = context;
    uint8_t piece[16 * KIB];
    size_t got = 0;
    ck_assert_uint_eq(events, SOCKET_READABLE);
    if (socket_read(transfer->server, piece, sizeof piece, &got) == SOCKET_CLOSED) {
        socket_close(&transfer->server);
        end(transfer);
    }
    buffer_put(&transfer->received, bytes_at(piece, got));
}

static void on_accepted(void *context, struct socket *socket)
{
    struct transfer *transfer = context;
    ck_assert(address_is_loopback(socket_peer(socket)));
    acceptor_close(&transfer->acceptor);
    transfer->server = socket;
    socket_watch(socket, SOCKET_READABLE, on_readable, transfer);
}

static void on_writable(void *context, unsigned events)
{
    struct transfer *transfer = context;
    const struct bytes all = transfer->unsent;
    const struct bytes halves[] = {bytes_range(all, 0, all.size / 2),
                                   bytes_range(all, all.size / 2, all.size)};
    size_t sent = 0;
    ck_assert_uint_eq(events, SOCKET_WRITABLE);
    transfer->client_status = socket_write(transfer->client, halves, COUNT_OF(halves), &sent);
    transfer->unsent = bytes_range(all, sent, all.size);
    if (transfer->client_status == SOCKET_CLOSED || transfer->client_status == SOCKET_REFUSED) {
        socket_close(&transfer->client);
        end(transfer);
    } else if (transfer->unsent.size == 0) {
        socket_close(&transfer->client);
    }
}

void transfer_listen(struct transfer *transfer, struct loop *loop, const struct address *address)
{
    struct error err;
    transfer->acceptor = acceptor_open(loop, address, on_accepted, transfer, &err);
    ck_assert_msg(transfer->acceptor != NULL, "%s", err.message);
}

void transfer_send(struct transfer *transfer, struct loop *loop, const struct address *address,
                   struct bytes message)
{
    transfer->unsent = message;
    transfer->client = socket_connect(loop, address);
    socket_watch(transfer->client, SOCKET_WRITABLE, on_writable, transfer);
}

void transfer_close_server(struct transfer *transfer)
{
    acceptor_close(&transfer->acceptor);
    socket_close(&transfer->server);
}

void transfer_deinit(struct transfer *transfer)
{
    transfer_close_server(transfer);
    socket_close(&transfer->client);
    buffer_deinit(&transfer->received);
}
