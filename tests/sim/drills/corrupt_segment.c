/* Bits flip in segments that were written long ago. drill_close compares the replicas' files. */
#include "tests/sim/api/asks.h"
#include "tests/sim/drill/damage.h"
#include "tests/sim/drill/private.h"

#define SEGMENT "orders-0/00000000000000000000.log"
#define SCRUBBING "log.scrub.interval.ms=1000"
#define NOT_SCRUBBING "log.scrub.bytes.per.second=0"

enum {
    BATCHES = 30,
    RECORDS_PER_BATCH = 10,
    RECORDS = BATCHES * RECORDS_PER_BATCH,
};

/* Leaves every replica with the same batches in its file, and none in its memory. */
static struct drill_topic *fill(struct drill *drill, const char *spec)
{
    struct drill_topic *orders = drill_topic(drill, "orders", spec);
    for (int i = 0; i < BATCHES; i++) {
        drill_produce(orders, ACKS_ALL, RECORDS_PER_BATCH);
    }
    const size_t factor = drill_describe(orders)->replica_nodes.count;
    for (int32_t id = 1; id <= (int32_t)factor; id++) {
        drill_stop(drill_broker(drill, id));
        drill_restart(drill_broker(drill, id));
        survey_await_health(drill, DRILL_PATIENCE_MS);
    }
    return orders;
}

static struct ask ask_leader(struct drill *drill, struct drill_topic *orders)
{
    return (struct ask){drill, drill_leader(orders), BYTES("orders"), drill_topic_id(orders), 0};
}

/* Returns the error that ends a reading of the log from its start. */
static enum kafka_error read_until_error(struct ask ask)
{
    for (int64_t offset = 0; offset >= 0;) {
        const struct fetch_response_partition *answer =
            fetch_answer(send_fetch(ask, fetch_from(ask, offset)));
        if (answer->error_code != KAFKA_NONE) {
            return answer->error_code;
        }
        offset = fetched_end(answer);
    }
    return KAFKA_NONE;
}

START_TEST(a_leader_that_reads_a_bad_batch_steps_down_and_is_mended)
{
    struct drill *drill =
        drill_open((struct drill_shape){.seed = (uint64_t)_i, .settings = NOT_SCRUBBING});
    struct drill_topic *orders = fill(drill, "on=1,2,3");
    const struct ask old = ask_leader(drill, orders);
    drill_flip_bit(old.broker, SEGMENT, 50);
    ck_assert_error(read_until_error(old), STORAGE_ERROR);

    drill_await_leader_other_than(orders, old.broker);
    drill_await_lines(drill, "orders-0 is whole again", 1);
    drill_await_isr_size(orders, 3);
    drill_produce(orders, ACKS_ALL, 10);
    ck_assert_int_eq(drill_consume_all(orders), RECORDS + 10);
    drill_close(&drill);
}
END_TEST

START_TEST(replicas_that_all_have_a_different_bad_batch_mend_each_other)
{
    struct drill *drill =
        drill_open((struct drill_shape){.seed = (uint64_t)_i, .settings = SCRUBBING});
    struct drill_topic *orders = fill(drill, "on=1,2,3");
    drill_isolate_from_peers(drill_broker(drill, 1));
    sim_cut(drill_machine(drill_broker(drill, 2)), drill_machine(drill_broker(drill, 3)));
    for (int32_t id = 1; id <= 3; id++) {
        drill_flip_bit(drill_broker(drill, id), SEGMENT, 25 * id);
    }
    drill_await_lines(drill, "orders-0 has a bad batch", 3);

    drill_heal(drill);
    drill_await_lines(drill, "orders-0 is whole again", 3);
    drill_await_isr_size(orders, 3);
    ck_assert_int_eq(drill_consume_all(orders), RECORDS);
    drill_close(&drill);
}
END_TEST

START_TEST(a_flawed_follower_stays_out_of_the_isr_until_a_sound_copy_returns)
{
    struct drill *drill =
        drill_open((struct drill_shape){.seed = (uint64_t)_i, .settings = SCRUBBING});
    struct drill_topic *orders = fill(drill, "on=1,2,3");
    drill_stop(drill_broker(drill, 3));
    drill_await_isr_size(orders, 2);
    drill_pause(drill_broker(drill, 1));
    drill_flip_bit(drill_broker(drill, 1), SEGMENT, 50);
    drill_flip_bit(drill_broker(drill, 2), SEGMENT, 50);
    drill_resume(drill_broker(drill, 1));
    drill_await_lines(drill, "orders-0 has a bad batch", 2);
    sim_run_for(drill_sim(drill), 5000);
    ck_assert_uint_eq(drill_describe(orders)->isr_nodes.count, 1);

    drill_restart(drill_broker(drill, 3));
    drill_await_lines(drill, "orders-0 is whole again", 2);
    drill_await_isr_size(orders, 3);
    ck_assert_int_eq(drill_consume_all(orders), RECORDS);
    drill_close(&drill);
}
END_TEST

START_TEST(a_sole_replica_with_a_bad_batch_serves_the_rest_and_takes_no_writes)
{
    struct drill *drill =
        drill_open((struct drill_shape){.seed = (uint64_t)_i, .settings = SCRUBBING});
    struct drill_topic *orders = fill(drill, "on=1");
    drill_flip_bit(drill_broker(drill, 1), SEGMENT, 10);
    drill_await_lines(drill, "orders-0 has a bad batch", 1);
    sim_run_for(drill_sim(drill), 2000);

    const struct ask ask = ask_leader(drill, orders);
    ck_assert_error(ask_produce(ask, drill_batch(drill, NO_PRODUCER, 1))->error_code,
                    STORAGE_ERROR);
    ck_assert_error(read_until_error(ask), STORAGE_ERROR);
    ck_assert_int_eq(fetched_end(fetch_answer(send_fetch(ask, fetch_from(ask, RECORDS - 1)))),
                     RECORDS);
    drill_abandon(&drill);
}
END_TEST

static void remove_segment(struct drill_node *broker)
{
    struct error err;
    struct dir *data = node_open_data(broker);
    ck_assert(dir_remove(data, SEGMENT, &err) && dir_sync_everything(data, &err));
    node_close_data(broker, &data);
}

START_TEST(a_replica_that_lacks_its_oldest_segment_gets_it_back_before_it_leads)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i});
    struct drill_topic *orders = fill(drill, "on=1,2,3 segment.bytes=4000");
    drill_stop(drill_broker(drill, 1));
    remove_segment(drill_broker(drill, 1));
    drill_restart(drill_broker(drill, 1));
    drill_await_isr_size(orders, 3);

    drill_stop(drill_broker(drill, 2));
    drill_stop(drill_broker(drill, 3));
    ck_assert_int_eq(drill_node_id(drill_leader(orders)), 1);
    ck_assert_int_eq(drill_consume_all(orders), RECORDS);
    drill_close(&drill);
}
END_TEST

START_TEST(a_follower_rejoins_when_the_others_no_longer_have_its_bad_batch)
{
    struct drill *drill =
        drill_open((struct drill_shape){.seed = (uint64_t)_i, .settings = SCRUBBING});
    struct drill_topic *orders = fill(drill, "on=1,2,3 segment.bytes=4000");

    /* The first two lose a segment, and then give it up. */
    drill_stop(drill_broker(drill, 3));
    for (int round = 0; round < 2; round++) {
        for (int32_t id = 1; id <= 2; id++) {
            drill_stop(drill_broker(drill, id));
            remove_segment(drill_broker(drill, id));
        }
        for (int32_t id = 1; id <= 2; id++) {
            drill_restart(drill_broker(drill, id));
        }
        drill_leader(orders);
    }
    drill_await_isr_size(orders, 2);

    drill_isolate_from_peers(drill_broker(drill, 3));
    drill_restart(drill_broker(drill, 3));
    drill_flip_bit(drill_broker(drill, 3), SEGMENT, 50);
    drill_await_lines(drill, "orders-0 has a bad batch", 1);
    drill_heal(drill);
    drill_await_isr_size(orders, 3);
    drill_abandon(&drill);
}
END_TEST

/* NATS #7549. The one that was harmed while it was down returns first, and may be trusted. */
START_TEST(flipped_bits_in_one_broker_of_three_lose_nothing)
{
    struct drill *drill =
        drill_open((struct drill_shape){.seed = (uint64_t)_i, .settings = SCRUBBING});
    struct drill_topic *orders = fill(drill, "on=1,2,3");
    struct drill_node *harmed = drill_broker(drill, 1);
    for (int32_t id = 3; id >= 1; id--) {
        (_i % 2 == 0 ? drill_stop : drill_kill)(drill_broker(drill, id));
    }
    struct dir *data = node_open_data(harmed);
    for (int64_t percent = 0; percent < 100; percent += 33) {
        drill_flip_bit(harmed, SEGMENT, percent);
    }
    node_close_data(harmed, &data);

    drill_restart(harmed);
    drill_await_lines(drill, "orders-0 has a bad batch", 1);
    audit_restore(drill);
    ck_assert_int_eq(drill_consume_all(orders), RECORDS);
    drill_await_lines(drill, "orders-0 is whole again", 1);
    drill_close(&drill);
}
END_TEST

LOOP_SUITE(corrupt_segment, 4, a_leader_that_reads_a_bad_batch_steps_down_and_is_mended,
           replicas_that_all_have_a_different_bad_batch_mend_each_other,
           a_flawed_follower_stays_out_of_the_isr_until_a_sound_copy_returns,
           a_sole_replica_with_a_bad_batch_serves_the_rest_and_takes_no_writes,
           a_replica_that_lacks_its_oldest_segment_gets_it_back_before_it_leads,
           a_follower_rejoins_when_the_others_no_longer_have_its_bad_batch,
           flipped_bits_in_one_broker_of_three_lose_nothing)
