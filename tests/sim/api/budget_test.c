/* What a small memory budget makes a broker refuse. */
#include "tests/sim/api/asks.h"

#define LEAST_BUDGET "memory.budget.bytes=134217728"

enum {
    PRODUCERS_SHARE = 8192,
    ITEMS_SHARE = 16384,
    RECOUNT_MS = 10000,
    SILENCE_MS = 300000,
};

static struct records batch_of(struct ask ask, int64_t producer_id, int32_t sequence)
{
    return drill_batch(ask.drill, (struct producer_stamp){producer_id, 0, sequence}, 1);
}

START_TEST(new_producers_are_refused_until_old_ones_have_fallen_silent)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1, .settings = LEAST_BUDGET});
    const struct ask flooded = ask_new_topic(drill, "flooded", "");
    const struct ask quiet = ask_new_topic(drill, "quiet", "");
    struct produce_request *flood = produce_of(flooded, batch_of(flooded, 0, 0));
    for (int64_t id = 1; id <= PRODUCERS_SHARE; id++) {
        *produce_request_partition_array_push(&flood->topics.items[0].partitions,
                                              drill_arena(drill)) =
            (struct produce_request_partition){0, batch_of(flooded, id, 0)};
    }
    drill_request(flooded.broker, &produce_api, produce_api.max_version, flood);

    const struct records newcomer = batch_of(flooded, PRODUCERS_SHARE + 1, 0);
    ck_assert_error(ask_produce(flooded, newcomer)->error_code, THROTTLING_QUOTA_EXCEEDED);
    ck_assert_error(ask_produce(quiet, newcomer)->error_code, NONE);

    sim_run_for(drill_sim(drill), RECOUNT_MS);
    ck_assert_error(ask_produce(flooded, newcomer)->error_code, THROTTLING_QUOTA_EXCEEDED);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "producers are refused"), 1);
    ck_assert_int_eq(ask_produce(flooded, batch_of(flooded, 7, 0))->base_offset, 7);

    sim_run_for(drill_sim(drill), SILENCE_MS);
    ck_assert_error(ask_produce(flooded, newcomer)->error_code, NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(brokers_get_no_more_replicas_than_their_memory_holds)
{
    struct drill *drill = drill_open((struct drill_shape){.settings = LEAST_BUDGET});
    struct create_topics_request_topic topic = topic_named("wide");
    topic.num_partitions = 4000;
    const struct create_topics_response_topic *answer = ask_create(drill_broker(drill, 1), topic);
    ck_assert_error(answer->error_code, POLICY_VIOLATION);
    ck_assert_ptr_nonnull(strstr(text_of(drill, answer->error_message), "room for 3276 replicas"));
    drill_abandon(&drill);
}
END_TEST

static struct fetch_request *waiting_fetch(struct ask ask, int32_t partition_count)
{
    struct fetch_request *fetch = fetch_from(ask, 0);
    for (int32_t index = 1; index < partition_count; index++) {
        fetch_add(fetch, ask_partition(ask, index), 0);
    }
    fetch->min_bytes = INT32_MAX;
    fetch->max_wait_ms = 60000;
    return fetch;
}

START_TEST(a_request_names_fewer_items)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1, .settings = LEAST_BUDGET});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    ck_assert_ptr_null(drill_request(orders.broker, &fetch_api, fetch_api.max_version,
                                     waiting_fetch(orders, ITEMS_SHARE + 1)));
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "limit on the items"), 1);
    drill_abandon(&drill);
}
END_TEST

static size_t fetched_size(struct ask ask)
{
    const struct fetch_response *answer =
        drill_request(ask.broker, &fetch_api, fetch_api.max_version, fetch_from(ask, 0));
    return answer->topics.items[0].partitions.items[0].records.bytes.size;
}

START_TEST(what_waiting_fetches_have_gathered_is_counted)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1, .settings = LEAST_BUDGET});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    append_records(orders, 10000);
    append_records(orders, 10000);
    const size_t size = stored_batch(orders, 0).bytes.size;
    ck_assert_uint_eq(fetched_size(orders), 2 * size);
    for (size_t sent = 0; sent < 4 * MIB; sent += 2 * size) {
        drill_send(drill_connect(orders.broker), &fetch_api, fetch_api.max_version,
                   waiting_fetch(orders, 1));
    }
    sim_run_for(drill_sim(drill), 2000);
    ck_assert_uint_eq(fetched_size(orders), size);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "refused"), 0);
    drill_abandon(&drill);
}
END_TEST

SUITE(memory_budget, new_producers_are_refused_until_old_ones_have_fallen_silent,
      brokers_get_no_more_replicas_than_their_memory_holds, a_request_names_fewer_items,
      what_waiting_fetches_have_gathered_is_counted)
