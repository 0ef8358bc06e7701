/* What each ask makes of each state. */
#include "broker/txn/rules.h"

#include "tests/unit/harness.h"

#define PRODUCER_ID 7
#define SPARE_ID 8
#define TIMEOUT_MS 1000

static struct txn_state state;
static struct txn_facts facts;

static struct txn_producer at_epoch(int epoch)
{
    return (struct txn_producer){PRODUCER_ID, (int16_t)epoch};
}

static struct txn_ruling follow(struct txn_ruling ruling)
{
    if (ruling.action == TXN_STORE_AND_ANSWER || ruling.action == TXN_STORE_AND_HOLD) {
        state = ruling.next;
    }
    return ruling;
}

static struct txn_ruling ask_v1(enum txn_verb verb, struct txn_producer producer)
{
    const struct txn_ask ask = {.verb = verb, .producer = producer, .timeout_ms = TIMEOUT_MS};
    return follow(txn_judge(&state, &ask, facts));
}

static struct txn_ruling ask_v2(enum txn_verb verb, struct txn_producer producer)
{
    const struct txn_ask ask = {.verb = verb, .producer = producer, .wants_new_epoch = true};
    return follow(txn_judge(&state, &ask, facts));
}

static void land_markers(void)
{
    state = txn_completed(&state);
}

static void begin_at(int epoch)
{
    state = TXN_STATE_DEAD;
    facts = (struct txn_facts){.wall_ms = 5000, .spare_producer_id = PRODUCER_ID};
    ask_v1(TXN_INIT, TXN_NO_PRODUCER);
    state.producer.epoch = (int16_t)epoch;
    facts.spare_producer_id = SPARE_ID;
}

static void open_at(int epoch)
{
    begin_at(epoch);
    ask_v1(TXN_ADD, at_epoch(epoch));
    facts.has_partitions = true;
}

static void expect(struct txn_ruling ruling, enum txn_action action, struct txn_producer producer)
{
    ck_assert_int_eq(ruling.action, action);
    ck_assert_int_eq(ruling.answer.error, KAFKA_NONE);
    ck_assert_int_eq(ruling.answer.producer.id, producer.id);
    ck_assert_int_eq(ruling.answer.producer.epoch, producer.epoch);
}

static enum kafka_error refusal(struct txn_ruling ruling)
{
    ck_assert_int_eq(ruling.action, TXN_CONFIRM_AND_ANSWER);
    return ruling.answer.error;
}

START_TEST(an_unknown_id_takes_only_an_initialization)
{
    state = TXN_STATE_DEAD;
    facts = (struct txn_facts){.spare_producer_id = -1};
    for (enum txn_verb verb = TXN_ADD; verb <= TXN_ABORT; verb++) {
        ck_assert_int_eq(refusal(ask_v1(verb, TXN_NO_PRODUCER)), KAFKA_INVALID_PRODUCER_ID_MAPPING);
        ck_assert_int_eq(refusal(ask_v2(verb, at_epoch(0))), KAFKA_INVALID_PRODUCER_ID_MAPPING);
    }
    ck_assert_int_eq(ask_v1(TXN_INIT, at_epoch(3)).action, TXN_FIND_PRODUCER_ID);

    /* The id has expired under its producer, whose first answer is then lost. */
    facts.spare_producer_id = SPARE_ID;
    expect(ask_v1(TXN_INIT, at_epoch(3)), TXN_STORE_AND_ANSWER, (struct txn_producer){SPARE_ID, 0});
    expect(ask_v1(TXN_INIT, at_epoch(3)), TXN_STORE_AND_ANSWER, (struct txn_producer){SPARE_ID, 0});
}
END_TEST

START_TEST(a_new_instance_aborts_what_is_open_and_the_old_one_never_gets_back)
{
    open_at(4);
    ck_assert_int_eq(ask_v1(TXN_INIT, TXN_NO_PRODUCER).action, TXN_STORE_AND_HOLD);
    ck_assert_int_eq(state.phase, TXN_PREPARE_ABORT);
    ck_assert_int_eq(state.producer.epoch, 5);
    ck_assert_int_eq(ask_v1(TXN_INIT, TXN_NO_PRODUCER).action, TXN_HOLD);
    land_markers();
    for (enum txn_verb verb = TXN_INIT; verb <= TXN_ABORT; verb++) {
        ck_assert_int_eq(refusal(ask_v1(verb, at_epoch(4))), KAFKA_PRODUCER_FENCED);
        ck_assert_int_eq(refusal(ask_v2(verb, at_epoch(4))), KAFKA_PRODUCER_FENCED);
    }
    expect(ask_v1(TXN_INIT, TXN_NO_PRODUCER), TXN_STORE_AND_ANSWER, at_epoch(6));
}
END_TEST

START_TEST(a_producer_may_raise_its_own_epoch_and_repeat_that)
{
    begin_at(4);
    expect(ask_v1(TXN_INIT, at_epoch(4)), TXN_STORE_AND_ANSWER, at_epoch(5));
    expect(ask_v1(TXN_INIT, at_epoch(4)), TXN_STORE_AND_ANSWER, at_epoch(5));
    ask_v1(TXN_ADD, at_epoch(5));
    ck_assert_int_eq(refusal(ask_v1(TXN_INIT, at_epoch(4))), KAFKA_PRODUCER_FENCED);
    ck_assert_int_eq(state.phase, TXN_ONGOING);

    ck_assert_int_eq(ask_v1(TXN_INIT, at_epoch(5)).action, TXN_STORE_AND_HOLD);
    land_markers();
    expect(ask_v1(TXN_INIT, at_epoch(5)), TXN_STORE_AND_ANSWER, at_epoch(6));
}
END_TEST

START_TEST(the_old_protocol_ends_a_transaction_once_and_one_way)
{
    begin_at(0);
    ck_assert_int_eq(refusal(ask_v1(TXN_ABORT, at_epoch(0))), KAFKA_INVALID_TXN_STATE);
    open_at(0);
    expect(ask_v1(TXN_VERIFY, at_epoch(0)), TXN_ANSWER, at_epoch(0));
    expect(ask_v1(TXN_COMMIT, at_epoch(0)), TXN_STORE_AND_ANSWER, at_epoch(0));
    ck_assert_int_eq(ask_v1(TXN_ADD, at_epoch(0)).action, TXN_HOLD);
    for (int round = 0; round < 2; round++) {
        expect(ask_v1(TXN_COMMIT, at_epoch(0)), TXN_CONFIRM_AND_ANSWER, at_epoch(0));
        ck_assert_int_eq(refusal(ask_v1(TXN_ABORT, at_epoch(0))), KAFKA_INVALID_TXN_STATE);
        ck_assert_int_eq(refusal(ask_v1(TXN_VERIFY, at_epoch(0))), KAFKA_TRANSACTION_ABORTABLE);
        state.phase = TXN_COMPLETE_COMMIT;
    }
}
END_TEST

START_TEST(the_new_protocol_keeps_a_late_request_from_the_next_transaction)
{
    open_at(0);
    expect(ask_v2(TXN_COMMIT, at_epoch(0)), TXN_STORE_AND_ANSWER, at_epoch(1));
    expect(ask_v2(TXN_COMMIT, at_epoch(0)), TXN_ANSWER, at_epoch(1));
    ck_assert_int_eq(refusal(ask_v2(TXN_ABORT, at_epoch(0))), KAFKA_INVALID_TXN_STATE);
    land_markers();
    facts.has_tried_commit = true;
    ck_assert_int_eq(refusal(ask_v2(TXN_COMMIT, at_epoch(1))), KAFKA_INVALID_TXN_STATE);
    ask_v2(TXN_ADD, at_epoch(1));
    for (enum txn_verb verb = TXN_ADD; verb <= TXN_ABORT; verb++) {
        ck_assert_int_eq(refusal(ask_v2(verb, at_epoch(0))), KAFKA_PRODUCER_FENCED);
    }
    ck_assert_int_eq(state.phase, TXN_ONGOING);
}
END_TEST

START_TEST(an_empty_abort_waits_for_the_commit_before_it_and_needs_no_markers)
{
    open_at(0);
    ask_v2(TXN_COMMIT, at_epoch(0));
    ck_assert_int_eq(ask_v2(TXN_ABORT, at_epoch(1)).action, TXN_HOLD);
    land_markers();
    expect(ask_v2(TXN_ABORT, at_epoch(1)), TXN_STORE_AND_ANSWER, at_epoch(2));
    ck_assert_int_eq(state.phase, TXN_COMPLETE_ABORT);
    expect(ask_v2(TXN_ABORT, at_epoch(1)), TXN_ANSWER, at_epoch(2));
}
END_TEST

START_TEST(the_last_epoch_is_followed_by_a_new_producer_id)
{
    const struct txn_producer last = at_epoch(TXN_LAST_EPOCH);
    const struct txn_producer fresh = {SPARE_ID, 0};
    begin_at(TXN_LAST_EPOCH);
    expect(ask_v1(TXN_INIT, last), TXN_STORE_AND_ANSWER, fresh);
    expect(ask_v1(TXN_INIT, last), TXN_STORE_AND_ANSWER, fresh);

    open_at(TXN_LAST_EPOCH);
    facts.spare_producer_id = -1;
    ck_assert_int_eq(ask_v2(TXN_COMMIT, last).action, TXN_FIND_PRODUCER_ID);
    facts.spare_producer_id = SPARE_ID;
    expect(ask_v2(TXN_COMMIT, last), TXN_STORE_AND_ANSWER, fresh);
    ck_assert_int_eq(state.producer.id, PRODUCER_ID);
    ck_assert_int_eq(state.producer.epoch, INT16_MAX);
    ck_assert_int_eq(ask_v2(TXN_ADD, fresh).action, TXN_HOLD);
    land_markers();
    expect(ask_v2(TXN_COMMIT, last), TXN_ANSWER, fresh);
    ck_assert_int_eq(refusal(ask_v2(TXN_ADD, last)), KAFKA_PRODUCER_FENCED);
    expect(ask_v2(TXN_ADD, fresh), TXN_STORE_AND_ANSWER, fresh);
}
END_TEST

START_TEST(a_timeout_fences_a_commit_and_lets_the_producer_start_over)
{
    open_at(0);
    ck_assert_int_eq(txn_time_left_ms(&state, facts.wall_ms + 400, 0), TIMEOUT_MS - 400);
    ck_assert_int_eq(txn_time_left_ms(&state, facts.wall_ms - 400, 0), TIMEOUT_MS);
    ck_assert_int_eq(txn_time_left_ms(&state, INT64_MAX, 0), 0);

    follow(txn_judge_overdue(&state, facts));
    land_markers();
    ck_assert_int_eq(refusal(ask_v1(TXN_COMMIT, at_epoch(0))), KAFKA_PRODUCER_FENCED);
    ck_assert_int_eq(refusal(ask_v2(TXN_COMMIT, at_epoch(0))), KAFKA_PRODUCER_FENCED);
    expect(ask_v2(TXN_ABORT, at_epoch(0)), TXN_ANSWER, at_epoch(1));
    expect(ask_v1(TXN_INIT, at_epoch(0)), TXN_STORE_AND_ANSWER, at_epoch(1));

    follow(txn_judge_overdue(&state, facts));
    ck_assert_int_eq(state.phase, TXN_DEAD);
}
END_TEST

START_TEST(an_operator_aborts_all_of_a_transaction_or_none)
{
    open_at(3);
    expect(ask_v1(TXN_RENOUNCE, at_epoch(2)), TXN_CONFIRM_AND_ANSWER, at_epoch(3));
    facts.has_partitions = false;
    expect(ask_v1(TXN_RENOUNCE, at_epoch(3)), TXN_CONFIRM_AND_ANSWER, at_epoch(3));
    facts.has_partitions = true;
    expect(ask_v1(TXN_RENOUNCE, at_epoch(3)), TXN_STORE_AND_ANSWER, at_epoch(4));
    ck_assert_int_eq(state.phase, TXN_PREPARE_ABORT);

    open_at(3);
    ask_v2(TXN_COMMIT, at_epoch(3));
    ck_assert_int_eq(refusal(ask_v1(TXN_RENOUNCE, at_epoch(3))), KAFKA_INVALID_TXN_STATE);
}
END_TEST

SUITE(txn_rules, an_unknown_id_takes_only_an_initialization,
      a_new_instance_aborts_what_is_open_and_the_old_one_never_gets_back,
      a_producer_may_raise_its_own_epoch_and_repeat_that,
      the_old_protocol_ends_a_transaction_once_and_one_way,
      the_new_protocol_keeps_a_late_request_from_the_next_transaction,
      an_empty_abort_waits_for_the_commit_before_it_and_needs_no_markers,
      the_last_epoch_is_followed_by_a_new_producer_id,
      a_timeout_fences_a_commit_and_lets_the_producer_start_over,
      an_operator_aborts_all_of_a_transaction_or_none)
