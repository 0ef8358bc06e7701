#include "metadata/group_settings.h"

#include "metadata/overrides.h"

#define SESSION_TIMEOUT "consumer.session.timeout.ms"
#define HEARTBEAT_INTERVAL "consumer.heartbeat.interval.ms"
#define ASSIGNMENT_INTERVAL "consumer.assignment.interval.ms"

struct allowance {
    int32_t preset;
    int32_t min;
    int32_t max;
};

bool group_setting_exists(struct bytes name)
{
    return bytes_equal(name, BYTES(SESSION_TIMEOUT)) ||
           bytes_equal(name, BYTES(HEARTBEAT_INTERVAL)) ||
           bytes_equal(name, BYTES(ASSIGNMENT_INTERVAL));
}

static struct allowance allowance_for(const struct settings *settings, struct bytes name)
{
    if (bytes_equal(name, BYTES(SESSION_TIMEOUT))) {
        return (struct allowance){settings->consumer_session_timeout_ms,
                                  settings->consumer_min_session_timeout_ms,
                                  settings->consumer_max_session_timeout_ms};
    }
    if (bytes_equal(name, BYTES(ASSIGNMENT_INTERVAL))) {
        return (struct allowance){settings->consumer_assignment_interval_ms,
                                  settings->consumer_min_assignment_interval_ms,
                                  settings->consumer_max_assignment_interval_ms};
    }
    return (struct allowance){settings->consumer_heartbeat_interval_ms,
                              settings->consumer_min_heartbeat_interval_ms,
                              settings->consumer_max_heartbeat_interval_ms};
}

bool group_setting_check(const struct settings *settings, struct setting override,
                         struct error *err)
{
    if (!group_setting_exists(override.name)) {
        return error_set(err,
                         "a group has only " SESSION_TIMEOUT ", " HEARTBEAT_INTERVAL
                         " and " ASSIGNMENT_INTERVAL ", not \"%.*s\"",
                         BYTES_ARG(override.name));
    }
    const struct allowance allowance = allowance_for(settings, override.name);
    int64_t value = 0;
    return (bytes_to_int64(bytes_trim(override.value), &value) && value >= allowance.min &&
            value <= allowance.max) ||
           error_set(err, "%.*s must be a whole number, %d to %d, not \"%.*s\"",
                     BYTES_ARG(override.name), allowance.min, allowance.max,
                     BYTES_ARG(override.value));
}

static int32_t effective_value(const struct settings *settings, struct setting_array overrides,
                               struct bytes name)
{
    const struct allowance allowance = allowance_for(settings, name);
    int64_t value = 0;
    if (!bytes_to_int64(overrides_find(overrides, name), &value)) {
        return allowance.preset;
    }
    return (int32_t)MAX(allowance.min, MIN(value, allowance.max));
}

struct group_settings group_effective_settings(const struct image *image, struct bytes group_id,
                                               const struct settings *settings)
{
    const struct setting_array own = image_group_settings(image, group_id);
    const int32_t timeout_ms = effective_value(settings, own, BYTES(SESSION_TIMEOUT));
    const int32_t interval_ms = effective_value(settings, own, BYTES(HEARTBEAT_INTERVAL));
    return (struct group_settings){timeout_ms, MIN(interval_ms, howmany(timeout_ms, 2)),
                                   effective_value(settings, own, BYTES(ASSIGNMENT_INTERVAL))};
}
