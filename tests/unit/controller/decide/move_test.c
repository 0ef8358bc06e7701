/* Every partition here begins on brokers 1, 2 and 3. */
#include "controller/decide/move.h"
#include "tests/unit/controller/decide/scene.h"

/* `aims` holds sets of digits, with spaces between, that the move is aimed at in turn. */
static struct partition_record aimed(struct scene scene, const char *aims)
{
    struct partition_record record = *scene_facts(scene).record;
    for (struct bytes rest = bytes_of(aims); !bytes_is_null(rest);) {
        const struct bytes aim = arena_copy(scene_arena(), bytes_split(&rest, ' '));
        const struct partition_change change =
            move_aim(&record, scene_brokers((const char *)aim.data), scene_arena());
        record = change.is_needed ? change.next : record;
    }
    return record;
}

static struct partition_change advanced(struct scene scene, const char *aims)
{
    const struct partition_facts facts = scene_facts_at(scene, aimed(scene, aims));
    return move_advance(&facts, scene_arena());
}

static const char *assignment(struct partition_record record)
{
    const struct bytes replicas = brokers_format(record.replicas, scene_arena());
    const struct bytes adding = brokers_format(record.adding, scene_arena());
    const struct bytes removing = brokers_format(record.removing, scene_arena());
    return (const char *)arena_format(scene_arena(), "%.*s +%.*s -%.*s", BYTES_ARG(replicas),
                                      BYTES_ARG(adding), BYTES_ARG(removing))
        .data;
}

static const struct scene healthy = {.leader = 1, .isr = "123"};

START_TEST(aiming_adds_replicas_and_changes_nothing_else)
{
    const struct partition_record record = aimed(healthy, "456");
    ck_assert_str_eq(assignment(record), "[4,5,6,1,2,3] +[4,5,6] -[1,2,3]");
    ck_assert_int_eq(record.min_isr, 2);
    ck_assert_int_eq(partition_factor(&record), 3);
    ck_assert_int_eq(record.leader_epoch, SCENE_LEADER_EPOCH);
    ck_assert_int_eq(record.partition_epoch, SCENE_PARTITION_EPOCH + 1);
    ck_assert_int_eq(aimed(healthy, "456 456").partition_epoch, record.partition_epoch);
    ck_assert_str_eq(assignment(aimed(healthy, "312")), "[3,1,2] +[] -[]");
}
END_TEST

START_TEST(a_move_finishes_only_when_its_whole_target_is_live_and_in_sync)
{
    ck_assert(!advanced((struct scene){.leader = 1, .isr = "1234"}, "345").is_needed);
    ck_assert(!advanced((struct scene){.leader = 1, .isr = "1245"}, "345").is_needed);
    ck_assert(
        !advanced((struct scene){.leader = 1, .isr = "1345", .silent = "5"}, "345").is_needed);

    const struct partition_change done =
        advanced((struct scene){.leader = 1, .isr = "1345"}, "534");
    ck_assert_str_eq(assignment(done.next), "[5,3,4] +[] -[]");
    ck_assert_str_eq(scene_outcome(done), "leader 5, isr [5,3,4], witnesses [5,3,4], suspects []");
}
END_TEST

START_TEST(a_leader_that_stays_takes_a_new_epoch_only_if_a_replica_goes)
{
    const struct scene scene = {.leader = 1, .isr = "1234"};
    ck_assert_int_eq(advanced(scene, "412").next.leader, 1);
    ck_assert_int_eq(advanced(scene, "412").next.leader_epoch, SCENE_LEADER_EPOCH + 1);
    ck_assert_int_eq(advanced(scene, "234").next.leader_epoch, SCENE_LEADER_EPOCH + 1);
    ck_assert_int_eq(advanced(scene, "1234").next.leader_epoch, SCENE_LEADER_EPOCH);
}
END_TEST

START_TEST(the_minimum_isr_follows_the_factor_as_the_move_finishes)
{
    struct scene scene = {.leader = 1, .isr = "12345"};
    ck_assert_int_eq(aimed(scene, "12345").min_isr, 2);
    ck_assert_int_eq(advanced(scene, "12345").next.min_isr, 3);
    ck_assert_int_eq(advanced(healthy, "12").next.min_isr, 1);
    scene.min_isr = 2;
    ck_assert_int_eq(advanced(scene, "12345").next.min_isr, 2);
    ck_assert_int_eq(advanced(scene, "45").next.min_isr, 2);
    ck_assert_int_eq(
        advanced((struct scene){.leader = 1, .isr = "123", .min_isr = 3}, "2").next.min_isr, 1);
}
END_TEST

START_TEST(an_override_keeps_the_origin_and_drops_what_only_the_last_aim_wanted)
{
    ck_assert_str_eq(assignment(aimed(healthy, "345 356")), "[3,5,6,4,1,2] +[5,6,4] -[4,1,2]");
    ck_assert_str_eq(assignment(advanced(healthy, "345 356").next), "[3,5,6,1,2] +[5,6] -[1,2]");
}
END_TEST

START_TEST(a_cancellation_restores_the_order_and_waits_for_no_dead_original)
{
    const struct partition_change done =
        advanced((struct scene){.leader = 4, .isr = "124", .gone = "3"}, "543 356 123");
    ck_assert_str_eq(assignment(done.next), "[1,2,3] +[] -[]");
    ck_assert_str_eq(scene_outcome(done), "leader 1, isr [1,2], witnesses [1,2], suspects []");
    ck_assert_uint_eq(done.next.former_order.count, 0);
}
END_TEST

START_TEST(a_cancellation_keeps_a_witness_that_the_originals_cannot_do_without)
{
    const struct scene scene = {.leader = 4, .isr = "14", .gone = "23"};
    const struct partition_change step = advanced(scene, "456 123");
    ck_assert_str_eq(assignment(step.next), "[1,2,3,4] +[4] -[4]");
    ck_assert_str_eq(scene_outcome(step), "leader 4, isr [1,4], witnesses [1,4], suspects []");
}
END_TEST

START_TEST(nothing_is_dropped_while_any_copy_may_be_the_best_that_is_left)
{
    const struct scene frozen = {.witnesses = "1", .suspects = "1"};
    ck_assert_str_eq(scene_outcome(advanced(frozen, "456 123")), "no change");
    const struct scene silent = {.leader = 1, .isr = "1", .silent = "1"};
    ck_assert_str_eq(scene_outcome(advanced(silent, "456 123")), "no change");
}
END_TEST

static const char *digits_of(unsigned set)
{
    char *digits = arena_alloc(scene_arena(), 6, 1);
    for (size_t count = 0, id = 1; id <= 5; id++) {
        if ((set >> (id - 1) & 1) != 0) {
            digits[count++] = (char)('0' + id);
        }
    }
    return digits;
}

static void check_step(struct scene scene, const struct partition_record *old,
                       const struct partition_record *next)
{
    const struct partition_facts facts = scene_facts_at(scene, *next);
    const bool drops_witness =
        brokers_except(old->witnesses, next->replicas, scene_arena()).count > 0;
    const bool is_safe =
        brokers_except(next->isr, old->isr, scene_arena()).count == 0 &&
        brokers_contain(next->isr, next->leader) &&
        int32_arrays_equal(partition_target(next), partition_target(old)) &&
        (!drops_witness ||
         (int64_t)partition_live_among(&facts, next->isr, scene_arena()).count >= next->min_isr);
    if (!is_safe || move_advance(&facts, scene_arena()).is_needed) {
        ck_abort_msg("%s with ISR %s and %s silent gives %s", assignment(*old), scene.isr,
                     scene.silent, assignment(*next));
    }
}

START_TEST(no_step_drops_a_witness_unless_enough_live_members_remain)
{
    size_t step_count = 0;
    for (unsigned number = 0; number < 31 * 31 * 32; number++) {
        struct scene scene = {.isr = digits_of(1 + number % 31), .silent = digits_of(number / 961)};
        scene.leader = scene.isr[0] - '0';
        const char *aims =
            (const char *)arena_format(scene_arena(), "345 %s", digits_of(1 + number / 31 % 31))
                .data;
        const struct partition_facts facts = scene_facts_at(scene, aimed(scene, aims));
        const struct partition_change step = move_advance(&facts, scene_arena());
        if (step.is_needed) {
            check_step(scene, facts.record, &step.next);
            step_count++;
        }
        arena_deinit(scene_arena());
    }
    ck_assert_uint_gt(step_count, 5000);
}
END_TEST

SUITE(move, nothing_is_dropped_while_any_copy_may_be_the_best_that_is_left,
      aiming_adds_replicas_and_changes_nothing_else,
      a_move_finishes_only_when_its_whole_target_is_live_and_in_sync,
      a_leader_that_stays_takes_a_new_epoch_only_if_a_replica_goes,
      the_minimum_isr_follows_the_factor_as_the_move_finishes,
      an_override_keeps_the_origin_and_drops_what_only_the_last_aim_wanted,
      a_cancellation_restores_the_order_and_waits_for_no_dead_original,
      a_cancellation_keeps_a_witness_that_the_originals_cannot_do_without,
      no_step_drops_a_witness_unless_enough_live_members_remain)
