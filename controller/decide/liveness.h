/*
 * When a broker has failed. A `struct pulse` is what the active controller has heard of one run of
 * a broker. None of it is stored, so a new controller starts afresh.
 */
#pragma once

#include "common/array.h"
#include "common/instant.h"

#define TAKEOVER_GRACE_MS 2000
#define RECONNECT_GRACE_MS 200
#define MASS_SILENCE_GRACE_MS 2000
#define LONG_PAUSE_MS 250
#define LAG_RESEND_MS 2000
#define LAG_MAX_MS 5000

/* Why the deadline is where it is. */
enum symptom {
    SYMPTOM_SILENCE,
    SYMPTOM_UNHEARD, /* By this controller. */
    SYMPTOM_DISCONNECTED,
    SYMPTOM_DISK_STALLED,
    SYMPTOM_DISK_FAILED,
    SYMPTOM_BEHIND,
    SYMPTOM_REFUSED,
    SYMPTOM_RESTARTED,
};

struct pulse {
    int32_t timeout_ms;
    enum symptom symptom;
    struct instant doubted_from; /* From here on, it looks like failing soon. */
    struct instant deadline;     /* From here on, it has failed. */
};

struct pulses {
    ARRAY_OF(struct pulse);
};

/* What a heartbeat shows, besides that the process runs. */
struct vitals {
    int64_t disk_busy_ms;
    int64_t disk_stall_max_ms;
    bool has_disk_failed;
    int64_t lag_ms;
};

/* For how long a broker's heartbeats have shown the same outdated metadata. Zeroed is none. */
struct lag {
    int64_t version;
    struct instant noted_at;
    int64_t span_ms;
    bool is_behind;
};

/* At each heartbeat. Returns whether it is time to send the broker everything again. */
bool lag_note(struct lag *lag, int64_t its_version, int64_t our_version, struct instant now);

struct pulse pulse_heard(int32_t timeout_ms, struct instant now);

/* At each heartbeat. Returns whether the broker is fit to serve. */
bool pulse_beat(struct pulse *pulse, struct vitals vitals, struct instant now);

/* For a broker that was registered when this controller took office. */
struct pulse pulse_inherited(int32_t timeout_ms, struct instant now);

/* A closed socket is not a dead broker, but it leaves only a moment to connect again. */
void pulse_disconnect(struct pulse *pulse, struct instant now);

/* For a symptom that leaves no doubt. */
void pulse_fail(struct pulse *pulse, enum symptom symptom, struct instant now);

/* The controller itself did not run for the last `pause_ms`, so that silence does not count. */
void pulse_excuse(struct pulse *pulse, int64_t pause_ms, struct instant now);

bool pulse_has_run_out(const struct pulse *pulse, struct instant now);

/* Whether the process has ended, and has not just gone quiet. */
bool pulse_is_gone(const struct pulse *pulse);

/* Words that follow "broker 1". */
const char *symptom_text(enum symptom symptom);

/*
 * Given the unfenced brokers: when to fence those whose deadline has passed, if nothing more is
 * heard. Brokers that fail together are fenced together, so that none is handed the others' work.
 */
struct instant decide_fencing_time(const struct pulses *unfenced, struct instant now);
