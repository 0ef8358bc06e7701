#include "net/server_private.h"
#include "tests/unit/net/caller.h"

START_TEST(a_muted_client_that_sends_on_is_left_in_its_socket)
{
    struct quotas quotas = {0};
    struct quota_limit limit = {QUOTA_PRODUCER_BYTE_RATE, 1};
    quotas_add(&quotas, &(struct quota_record){.client_id = BYTES(""),
                                               .limits = {.items = &limit, .count = 1}});
    const struct budget budget = {.connections_bytes = MIB,
                                  .request_items_max = 100,
                                  .replies_bytes = 64 * MIB,
                                  .sockets_bytes = 64 * MIB};
    struct rig *rig = rig_open(_i);
    rig->options.budget = &budget;
    rig->options.quotas.table = &quotas;
    rig_listen(rig);
    server_add_toll(rig->server, &rig->pipelined_api, QUOTA_PRODUCER_BYTE_RATE, INT16_MAX);

    struct caller caller;
    caller_connect(&caller, rig);
    CALLER_SEND(&caller, .tag = 1, .key = KEY_PIPELINED, .size = 200 * KIB);
    rig_settle(rig);
    CALLER_SEND(&caller, .tag = 2, .key = KEY_PIPELINED, .size = 200 * KIB);
    rig_settle(rig);
    ck_assert_uint_eq(rig->count, 1);
    ck_assert_uint_le(rig->server->pool.used, 2 * STREAM_ALLOWANCE);

    quotas_deinit(&quotas);
    server_review_quotas(rig->server);
    rig_settle(rig);
    ck_assert_replies(&caller, "1 2");
    caller_close(&caller);
    rig_close(&rig);
}
END_TEST

LOOP_SUITE(restraint, 2, a_muted_client_that_sends_on_is_left_in_its_socket)
