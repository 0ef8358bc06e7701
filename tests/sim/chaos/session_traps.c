/* The traps of brokers' sessions with the active controller. */
#include "controller/office/office.h"
#include "tests/sim/chaos/traps.h"
#include "tests/sim/chaos/wrap.h"

WRAP(decide_fencing_time);
WRAP(member_open_session);
WRAP(office_open);
WRAP(pulse_excuse);

void wrap_pulse_excuse(struct pulse *pulse, int64_t pause_ms, struct instant now)
{
    const bool had_run_out = pulse_has_run_out(pulse, now);
    real_pulse_excuse(pulse, pause_ms, now);
    traps_note(pause_ms > LONG_PAUSE_MS && had_run_out && !pulse_has_run_out(pulse, now),
               "a session that expired in a pause of the controller");
}

struct instant wrap_decide_fencing_time(const struct pulses *unfenced, struct instant now)
{
    const struct instant due = real_decide_fencing_time(unfenced, now);
    size_t expired_count = 0;
    EACH (pulse, *unfenced) {
        expired_count += pulse_has_run_out(pulse, now);
    }
    traps_note(expired_count > MAX(unfenced->count / 2, 1) && instant_before(now, due),
               "the silence of most brokers");
    return due;
}

void wrap_member_open_session(struct member *member, uint64_t connection_id,
                              int64_t metadata_version)
{
    traps_note(member->pulse.symptom == SYMPTOM_DISCONNECTED && !member->has_failed,
               "a closed session of a live broker");
    real_member_open_session(member, connection_id, metadata_version);
}

struct office *wrap_office_open(struct store *store, struct term term, struct state *state)
{
    traps_look_for_lost_pushes();
    return real_office_open(store, term, state);
}
