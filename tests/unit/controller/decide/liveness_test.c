#include "controller/decide/liveness.h"
#include "tests/unit/harness.h"

static struct instant at(int64_t ms)
{
    return instant_after((struct instant){0}, ms);
}

static struct pulse heard_at(int64_t ms)
{
    return pulse_heard(1000, at(ms));
}

static struct pulse refused_at(int64_t ms)
{
    struct pulse pulse = heard_at(ms);
    pulse_fail(&pulse, SYMPTOM_REFUSED, at(ms));
    return pulse;
}

static int64_t fencing_ms(int64_t now_ms, struct pulse a, struct pulse b, struct pulse c)
{
    struct pulse all[] = {a, b, c};
    return decide_fencing_time(&(struct pulses){.items = all, .count = 3}, at(now_ms)).us / 1000;
}

static struct vitals busy_for(int64_t ms)
{
    return (struct vitals){.disk_busy_ms = ms, .disk_stall_max_ms = 5000};
}

START_TEST(a_lone_failure_is_fenced_at_its_deadline)
{
    ck_assert_int_eq(fencing_ms(1000, heard_at(0), heard_at(950), heard_at(990)), 1000);
    ck_assert_int_eq(fencing_ms(70, refused_at(70), heard_at(0), heard_at(0)), 70);
}
END_TEST

START_TEST(a_failure_waits_for_a_broker_that_is_about_to_fail)
{
    ck_assert_int_eq(fencing_ms(1000, heard_at(0), heard_at(80), heard_at(990)), 1080);
}
END_TEST

START_TEST(the_silence_of_most_brokers_is_doubted_but_their_refusal_is_not)
{
    ck_assert_int_eq(fencing_ms(1080, heard_at(0), heard_at(80), heard_at(990)),
                     1000 + MASS_SILENCE_GRACE_MS);
    ck_assert_int_eq(fencing_ms(80, refused_at(70), refused_at(80), heard_at(0)), 70);
}
END_TEST

START_TEST(a_new_controller_hands_no_work_to_a_broker_it_has_not_heard)
{
    const struct pulse unheard = pulse_inherited(1000, at(0));
    ck_assert_int_eq(fencing_ms(5, refused_at(5), unheard, heard_at(3)), TAKEOVER_GRACE_MS);
}
END_TEST

START_TEST(a_closed_session_leaves_a_moment_to_reconnect)
{
    struct pulse pulse = heard_at(0);
    pulse_disconnect(&pulse, at(30));
    ck_assert(!pulse_has_run_out(&pulse, at(29 + RECONNECT_GRACE_MS)));
    ck_assert(pulse_has_run_out(&pulse, at(30 + RECONNECT_GRACE_MS)));
    ck_assert(!pulse_is_gone(&pulse));
}
END_TEST

START_TEST(our_own_pause_excuses_silence_and_nothing_else)
{
    struct pulse pulse = heard_at(0);
    pulse_excuse(&pulse, 100, at(900));
    ck_assert_int_eq(pulse.deadline.us, at(1100).us);
    pulse_excuse(&pulse, LONG_PAUSE_MS + 1, at(1300));
    ck_assert_int_eq(pulse.deadline.us, at(2300).us);

    pulse = refused_at(0);
    pulse_excuse(&pulse, 3000, at(3000));
    ck_assert(pulse_has_run_out(&pulse, at(3000)));
}
END_TEST

START_TEST(a_heartbeat_does_not_save_a_stalled_disk)
{
    struct pulse pulse = heard_at(0);
    ck_assert(pulse_beat(&pulse, busy_for(4999), at(100)));
    ck_assert(!pulse_beat(&pulse, busy_for(5000), at(200)));
    ck_assert_int_eq(pulse.symptom, SYMPTOM_DISK_STALLED);
    ck_assert(pulse_beat(&pulse, busy_for(0), at(300)));
}
END_TEST

START_TEST(a_broker_that_trails_but_moves_is_not_lagging)
{
    struct lag lag = {0};
    for (int64_t beat = 0; beat < 100; beat++) {
        ck_assert(!lag_note(&lag, beat, beat + 5, at(100 * beat)));
    }
    ck_assert_int_eq(lag.span_ms, 0);
}
END_TEST

START_TEST(a_stuck_broker_is_sent_everything_once)
{
    struct lag lag = {0};
    for (int64_t ms = 0; ms <= LAG_MAX_MS; ms += 100) {
        ck_assert_int_eq(lag_note(&lag, 7, 8, at(ms)), ms == LAG_RESEND_MS);
    }
    ck_assert_int_eq(lag.span_ms, LAG_MAX_MS);
}
END_TEST

START_TEST(a_pause_between_two_heartbeats_is_little_lag)
{
    struct lag lag = {0};
    lag_note(&lag, 7, 8, at(0));
    ck_assert(!lag_note(&lag, 7, 8, at(60000)));
    ck_assert_int_eq(lag.span_ms, LONG_PAUSE_MS);
}
END_TEST

SUITE(liveness, a_lone_failure_is_fenced_at_its_deadline,
      a_failure_waits_for_a_broker_that_is_about_to_fail,
      the_silence_of_most_brokers_is_doubted_but_their_refusal_is_not,
      a_new_controller_hands_no_work_to_a_broker_it_has_not_heard,
      a_closed_session_leaves_a_moment_to_reconnect, our_own_pause_excuses_silence_and_nothing_else,
      a_heartbeat_does_not_save_a_stalled_disk, a_broker_that_trails_but_moves_is_not_lagging,
      a_stuck_broker_is_sent_everything_once, a_pause_between_two_heartbeats_is_little_lag)
