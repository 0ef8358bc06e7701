/* The command line, split into options and operands. Options may stand anywhere before a "--". */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

enum option {
    OPTION_CLUSTER_FILE,
    OPTION_BROKERS,
    OPTION_WITHOUT,
    OPTION_USER,
    OPTION_PASSWORD_FILE,
    OPTION_ITERATIONS,
    OPTION_CLIENT_ID,
    OPTION_IP,
    OPTION_WAIT,
    OPTION_PARTITIONS,
    OPTION_REPLICATION_FACTOR,
    OPTION_SET,
    OPTION_UNSET,
    OPTION_IF_NOT_EXISTS,
    OPTION_IF_EXISTS,
    OPTION_ALL,
    OPTION_PLAN,
    OPTION_LEADER,
    OPTION_TOPIC,
    OPTION_PARTITION,
    OPTION_PRODUCER,
    OPTION_KEY_SEPARATOR,
    OPTION_NULL_MARKER,
    OPTION_HEADER,
    OPTION_COMPRESSION,
    OPTION_GROUP,
    OPTION_TRANSACTIONAL_ID,
    OPTION_CLUSTER,
    OPTION_HOST,
    OPTION_FROM,
    OPTION_UNTIL_END,
    OPTION_MAX_RECORDS,
    OPTION_DETAILS,
    OPTION_UNCOMMITTED,
    OPTION_TO,
    OPTION_OFFSETS_OF,
    OPTION_JSON,
    OPTION_YES,
    OPTION_BOOTSTRAP_SERVER,
    OPTION_COMMAND_CONFIG,
    OPTION_CONTROLLER_SETTINGS,
    OPTION_TIMEOUT,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT,
};

/* A set of options is a union of these. */
#define OPTION_BIT(name) (UINT64_C(1) << OPTION_##name)

/* Those that say how to reach a cluster. */
#define BROKER_OPTIONS                                                                             \
    (OPTION_BIT(BOOTSTRAP_SERVER) | OPTION_BIT(COMMAND_CONFIG) | OPTION_BIT(TIMEOUT))
#define CONNECTION_OPTIONS (BROKER_OPTIONS | OPTION_BIT(CONTROLLER_SETTINGS))

/* Borrowed from argv. */
struct words {
    ARRAY_OF(const char *);
};

struct arguments {
    struct words operands;
    struct words values[OPTION_COUNT]; /* One for each time that the option was given. */
};

/* Call arguments_deinit even if it fails. */
bool arguments_parse(struct arguments *arguments, int argc, char **argv, struct error *err);
void arguments_deinit(struct arguments *arguments);

/* Fails if an option outside `allowed` was given. */
bool arguments_check_options(const struct arguments *arguments, uint64_t allowed,
                             struct error *err);

bool arguments_have(const struct arguments *arguments, enum option option);

/* The last one given, or NULL. */
const char *arguments_text(const struct arguments *arguments, enum option option);

/* From 1 to `max`. Like the next, it leaves the result alone if the option was not given. */
bool arguments_count(const struct arguments *arguments, enum option option, int64_t max,
                     int64_t *count, struct error *err);

/* Given in seconds, which may have a fraction. */
bool arguments_span_ms(const struct arguments *arguments, enum option option, int64_t *span_ms,
                       struct error *err);

/* Adds a line of help for each option of `set`. `wording` is a command's, or NULL. */
void arguments_write_help(uint64_t set, const char *const *wording, struct buffer *out);
