#include "controller/decide/liveness.h"

#include "common/assert.h"

static struct instant earlier(struct instant a, struct instant b)
{
    return instant_before(a, b) ? a : b;
}

static struct instant later(struct instant a, struct instant b)
{
    return instant_before(a, b) ? b : a;
}

/* Whether all we have is an absence, which could as well be our own fault. */
static bool is_only_silence(const struct pulse *pulse)
{
    return pulse->symptom == SYMPTOM_SILENCE || pulse->symptom == SYMPTOM_UNHEARD ||
           pulse->symptom == SYMPTOM_DISCONNECTED;
}

struct pulse pulse_heard(int32_t timeout_ms, struct instant now)
{
    return (struct pulse){
        .timeout_ms = timeout_ms,
        .symptom = SYMPTOM_SILENCE,
        .doubted_from = instant_after(now, timeout_ms / 2),
        .deadline = instant_after(now, timeout_ms),
    };
}

bool lag_note(struct lag *lag, int64_t its_version, int64_t our_version, struct instant now)
{
    /* A long gap between heartbeats is a pause of one side, in which no push could be taken. */
    const bool is_stuck = lag->is_behind && its_version == lag->version;
    const int64_t gap_ms = MIN(instant_ms_between(lag->noted_at, now), LONG_PAUSE_MS);
    const int64_t old_span_ms = lag->span_ms;
    *lag = (struct lag){.version = its_version,
                        .noted_at = now,
                        .span_ms = is_stuck ? old_span_ms + gap_ms : 0,
                        .is_behind = its_version < our_version};
    return old_span_ms < LAG_RESEND_MS && lag->span_ms >= LAG_RESEND_MS;
}

bool pulse_beat(struct pulse *pulse, struct vitals vitals, struct instant now)
{
    if (vitals.has_disk_failed) {
        pulse_fail(pulse, SYMPTOM_DISK_FAILED, now);
    } else if (vitals.disk_busy_ms >= vitals.disk_stall_max_ms) {
        pulse_fail(pulse, SYMPTOM_DISK_STALLED, now);
    } else if (vitals.lag_ms >= LAG_MAX_MS) {
        pulse_fail(pulse, SYMPTOM_BEHIND, now);
    } else {
        *pulse = pulse_heard(pulse->timeout_ms, now);
        if (vitals.disk_busy_ms >= vitals.disk_stall_max_ms / 2) {
            pulse->doubted_from = now;
        }
    }
    return !pulse_has_run_out(pulse, now);
}

struct pulse pulse_inherited(int32_t timeout_ms, struct instant now)
{
    return (struct pulse){
        .timeout_ms = timeout_ms,
        .symptom = SYMPTOM_UNHEARD,
        .doubted_from = now,
        .deadline = instant_after(now, MAX(timeout_ms, TAKEOVER_GRACE_MS)),
    };
}

void pulse_disconnect(struct pulse *pulse, struct instant now)
{
    if (is_only_silence(pulse) && !pulse_has_run_out(pulse, now)) {
        pulse->symptom = SYMPTOM_DISCONNECTED;
        pulse->doubted_from = now;
        pulse->deadline = earlier(pulse->deadline, instant_after(now, RECONNECT_GRACE_MS));
    }
}

void pulse_fail(struct pulse *pulse, enum symptom symptom, struct instant now)
{
    pulse->symptom = symptom;
    pulse->deadline = earlier(pulse->deadline, now);
}

void pulse_excuse(struct pulse *pulse, int64_t pause_ms, struct instant now)
{
    if (pause_ms <= 0 || !is_only_silence(pulse)) {
        return;
    }
    /* After a long pause the broker may have given up on us, and be trying other controllers. */
    const struct instant restarted = instant_after(now, pulse->timeout_ms);
    const struct instant shifted = earlier(instant_after(pulse->deadline, pause_ms), restarted);
    pulse->deadline = later(pulse->deadline, pause_ms > LONG_PAUSE_MS ? restarted : shifted);
}

bool pulse_has_run_out(const struct pulse *pulse, struct instant now)
{
    return !instant_before(now, pulse->deadline);
}

bool pulse_is_gone(const struct pulse *pulse)
{
    return pulse->symptom == SYMPTOM_REFUSED || pulse->symptom == SYMPTOM_RESTARTED;
}

const char *symptom_text(enum symptom symptom)
{
    switch (symptom) {
    case SYMPTOM_SILENCE:
        return "sent no heartbeat within its session timeout";
    case SYMPTOM_UNHEARD:
        return "has not reported to this controller";
    case SYMPTOM_DISCONNECTED:
        return "lost its session and did not reconnect";
    case SYMPTOM_DISK_STALLED:
        return "has a stalled disk";
    case SYMPTOM_DISK_FAILED:
        return "has a failed disk";
    case SYMPTOM_BEHIND:
        return "takes no metadata at its internal listener";
    case SYMPTOM_REFUSED:
        return "refused connections";
    case SYMPTOM_RESTARTED:
        return "restarted";
    }
    UNREACHABLE();
}

struct instant decide_fencing_time(const struct pulses *unfenced, struct instant now)
{
    struct instant first = instant_after(now, INT64_MAX);
    EACH (pulse, *unfenced) {
        first = earlier(first, pulse->deadline);
    }
    if (instant_before(now, first)) {
        return first;
    }

    struct instant due = first;
    size_t silent_count = 0;
    EACH (pulse, *unfenced) {
        if (pulse_has_run_out(pulse, now)) {
            silent_count += is_only_silence(pulse);
        } else if (pulse->symptom == SYMPTOM_UNHEARD) {
            due = later(due, pulse->deadline);
        } else if (!instant_before(now, pulse->doubted_from)) {
            due = later(due, earlier(pulse->deadline, instant_after(first, pulse->timeout_ms / 2)));
        }
    }
    /* When most brokers go quiet at once, the likelier fault is ours. */
    if (silent_count > 1 && silent_count > unfenced->count / 2) {
        due = later(due, instant_after(first, MASS_SILENCE_GRACE_MS));
    }
    return due;
}
