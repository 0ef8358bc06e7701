#include <errno.h>

#include "tests/unit/platform/rig.h"
#include "tests/unit/platform/transfer.h"

static void expect_delivery(struct rig *rig, const struct address *target, size_t size)
{
    struct buffer message = {0};
    loop_random(rig->loop, buffer_extend(&message, size), size);
    struct transfer transfer = {.ended = rig_finish, .context = rig};
    transfer_listen(&transfer, rig->loop, &rig->address);
    transfer_send(&transfer, rig->loop, target, buffer_bytes(&message));
    rig_run(rig);
    ck_assert(bytes_equal(buffer_bytes(&transfer.received), buffer_bytes(&message)));
    transfer_deinit(&transfer);
    buffer_deinit(&message);
}

START_TEST(all_that_was_written_before_closing_arrives_in_order)
{
    struct rig *rig = rig_open();
    expect_delivery(rig, &rig->address, 8 * MIB);
    rig_close(&rig);
}
END_TEST

START_TEST(a_host_is_found_by_name_and_a_port_can_be_used_again_at_once)
{
    struct rig *rig = rig_open();
    const struct address named = {.host = "localhost", .port = rig->address.port};
    struct socket *abandoned = socket_connect(rig->loop, &named);
    socket_close(&abandoned);
    expect_delivery(rig, &named, 10);
    expect_delivery(rig, &named, 10);
    rig_close(&rig);
}
END_TEST

START_TEST(a_port_that_nobody_listens_on_refuses)
{
    struct rig *rig = rig_open();
    struct transfer transfer = {.ended = rig_finish, .context = rig};
    transfer_send(&transfer, rig->loop, &rig->address, BYTES("anyone?"));
    ck_assert(!transfer.has_ended);
    rig_run(rig);
    ck_assert_int_eq(transfer.client_status, SOCKET_REFUSED);
    transfer_deinit(&transfer);
    rig_close(&rig);
}
END_TEST

static void hang_up(void *context, struct socket *socket)
{
    (void)context;
    socket_close(&socket);
}

START_TEST(a_writer_learns_that_its_peer_has_closed)
{
    struct rig *rig = rig_open();
    struct error err;
    struct acceptor *acceptor = acceptor_open(rig->loop, &rig->address, hang_up, NULL, &err);
    uint8_t *flood = memory_zeroed(64, MIB);
    struct transfer transfer = {.ended = rig_finish, .context = rig};
    transfer_send(&transfer, rig->loop, &rig->address, bytes_at(flood, 64 * MIB));
    rig_run(rig);
    ck_assert_int_eq(transfer.client_status, SOCKET_CLOSED);
    transfer_deinit(&transfer);
    memory_free(flood);
    acceptor_close(&acceptor);
    rig_close(&rig);
}
END_TEST

START_TEST(a_port_in_use_is_reported_by_address)
{
    struct rig *rig = rig_open();
    struct error err;
    struct acceptor *first = acceptor_open(rig->loop, &rig->address, hang_up, NULL, &err);
    ck_assert_ptr_null(acceptor_open(rig->loop, &rig->address, hang_up, NULL, &err));
    ck_assert_int_eq(err.code, EADDRINUSE);
    ck_assert_ptr_nonnull(strstr(err.message, address_format(&rig->address).text));
    acceptor_close(&first);
    rig_close(&rig);
}
END_TEST

SUITE(socket, all_that_was_written_before_closing_arrives_in_order,
      a_host_is_found_by_name_and_a_port_can_be_used_again_at_once,
      a_port_that_nobody_listens_on_refuses, a_writer_learns_that_its_peer_has_closed,
      a_port_in_use_is_reported_by_address)
