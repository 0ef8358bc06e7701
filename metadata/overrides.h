/* The values that topics and brokers are given through the API, in place of those in the files. */
#pragma once

#include "common/settings/dynamic_settings.h"
#include "common/settings/topic_settings.h"
#include "metadata/image.h"

/* In place of a broker's id: the default of all brokers. */
#define ALL_BROKERS (-1)

/* Room for both lists of throttled replicas, at the most that a string on the wire holds. */
#define OVERRIDE_MAX_BYTES ((size_t)INT16_MAX)
#define TOPIC_MAX_SETTINGS_BYTES (80 * KIB)

/* The numbers are Kafka's. */
enum setting_operation {
    OPERATION_SET = 0,
    OPERATION_DELETE = 1,
    OPERATION_APPEND = 2,
    OPERATION_SUBTRACT = 3,
};

/* Null if there is none. */
struct bytes overrides_find(struct setting_array overrides, struct bytes name);

/* In any order. */
bool overrides_equal(struct setting_array a, struct setting_array b);

/* Checks what no single override shows. Each has passed topic_settings_set. */
bool overrides_suit_topic(struct setting_array overrides, enum durability durability,
                          struct error *err);

/* `from_file`, with the overrides of all brokers and then those of this one. */
struct dynamic_settings broker_effective_settings(const struct image *image, int32_t broker_id,
                                                  struct dynamic_settings from_file);

/* A copy that owns its array and its strings. */
struct setting_array overrides_copy(struct setting_array overrides);
void overrides_free(struct setting_array *overrides);
