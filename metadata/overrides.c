#include "metadata/overrides.h"

struct bytes overrides_find(struct setting_array overrides, struct bytes name)
{
    EACH (override, overrides) {
        if (bytes_equal(override->name, name)) {
            return override->value;
        }
    }
    return BYTES_NULL;
}

bool overrides_equal(struct setting_array a, struct setting_array b)
{
    EACH (override, a) {
        const struct bytes other = overrides_find(b, override->name);
        if (bytes_is_null(other) || !bytes_equal(other, override->value)) {
            return false;
        }
    }
    return a.count == b.count;
}

bool overrides_suit_topic(struct setting_array overrides, enum durability durability,
                          struct error *err)
{
    struct topic_settings own = {.max_compaction_lag_ms = INT64_MAX};
    size_t size = 0;
    EACH (override, overrides) {
        if (override->value.size > OVERRIDE_MAX_BYTES) {
            return error_set(err, "%.*s can take at most %zu bytes, not %zu",
                             BYTES_ARG(override->name), OVERRIDE_MAX_BYTES, override->value.size);
        }
        if (!topic_setting_suits(durability, override->name, override->value, err) ||
            !topic_settings_set(&own, override->name, override->value, err)) {
            return false;
        }
        size += override->name.size + sizeof "=" + override->value.size;
    }
    if (own.min_compaction_lag_ms > own.max_compaction_lag_ms) {
        return error_set(err, "min.compaction.lag.ms cannot be more than max.compaction.lag.ms");
    }
    return size <= TOPIC_MAX_SETTINGS_BYTES ||
           error_set(err, "a topic's settings can take at most %zu bytes, not %zu",
                     TOPIC_MAX_SETTINGS_BYTES, size);
}

static void apply(struct dynamic_settings *settings, struct setting_array overrides)
{
    EACH (override, overrides) {
        struct error ignored; /* It may be one that only a newer broker understands. */
        (void)dynamic_settings_set(settings, override->name, override->value, &ignored);
    }
}

struct dynamic_settings broker_effective_settings(const struct image *image, int32_t broker_id,
                                                  struct dynamic_settings from_file)
{
    struct dynamic_settings settings = from_file;
    apply(&settings, image_broker_overrides(image, ALL_BROKERS));
    apply(&settings, image_broker_overrides(image, broker_id));
    return settings;
}
