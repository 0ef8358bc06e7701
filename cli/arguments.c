#include "cli/arguments.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_SECONDS = 1000000
};

struct option_form {
    const char *name;
    const char *value; /* NULL if it takes none. */
    const char *help;
};

static const struct option_form forms[OPTION_COUNT] = {
    [OPTION_CLUSTER_FILE] = {"--cluster-file", "PATH",
                             "the cluster's id and secret; made if missing"},
    [OPTION_BROKERS] = {"--brokers", "N", "brokers in a new cluster (default: as among the files)"},
    [OPTION_WITHOUT] = {"--without", "NODE", "leave out one such as broker-3; may be repeated"},
    [OPTION_USER] = {"--user", "NAME", "a user, or '*' for each that has none of its own"},
    [OPTION_PASSWORD_FILE] = {"--password-file", "PATH",
                              "holds the password (default: standard input)"},
    [OPTION_ITERATIONS] = {"--iterations", "N", "of the salting, from 4096 (default) to 16384"},
    [OPTION_CLIENT_ID] = {"--client-id", "ID", "a client id, or '*' likewise"},
    [OPTION_IP] = {"--ip", "ADDRESS", "a numeric address, or '*' likewise"},
    [OPTION_WAIT] = {"--wait", "SECONDS", "wait until the cluster serves, at every broker given"},
    [OPTION_PARTITIONS] = {"--partitions", "N", "in all (default for a new topic: num.partitions)"},
    [OPTION_REPLICATION_FACTOR] = {"--replication-factor", "N",
                                   "default: the broker's default.replication.factor"},
    [OPTION_SET] = {"--set", "NAME=VALUE", "a setting of the topic's own; may be repeated"},
    [OPTION_UNSET] = {"--unset", "NAME", "return a setting to its default; may be repeated"},
    [OPTION_IF_NOT_EXISTS] = {"--if-not-exists", NULL,
                              "succeed if a topic exists, and leave it as it is"},
    [OPTION_IF_EXISTS] = {"--if-exists", NULL, "succeed if a topic does not exist"},
    [OPTION_ALL] = {"--all", NULL, "all, internal topics included"},
    [OPTION_PLAN] = {"--plan", "FILE", "a plan in the JSON of kafka-reassign-partitions.sh"},
    [OPTION_LEADER] = {"--leader", "ID", "the broker whose log is kept (default: the best)"},
    [OPTION_TOPIC] = {"--topic", "TOPIC", "what is open in this topic, in place of an ID"},
    [OPTION_PARTITION] = {"--partition", "N", "only this partition"},
    [OPTION_PRODUCER] = {"--producer", "N", "the id of the producer whose transaction hangs"},
    [OPTION_KEY_SEPARATOR] = {"--key-separator", "TEXT", "each line is a key, TEXT and a value"},
    [OPTION_NULL_MARKER] = {"--null-marker", "TEXT", "what stands for a null key or value"},
    [OPTION_HEADER] = {"--header", "NAME=VALUE", "a header for every record; may be repeated"},
    [OPTION_COMPRESSION] = {"--compression", "CODEC", "none (default), gzip, snappy, lz4 or zstd"},
    [OPTION_GROUP] = {"--group", "GROUP", "read as a member of this group, and commit"},
    [OPTION_TRANSACTIONAL_ID] = {"--transactional-id", "ID", "a transactional id; may be repeated"},
    [OPTION_CLUSTER] = {"--cluster", NULL, "the cluster itself"},
    [OPTION_HOST] = {"--host", "ADDRESS", "only for clients at this numeric address"},
    [OPTION_FROM] = {"--from", "POSITION", "where to begin (default: start)"},
    [OPTION_UNTIL_END] = {"--until-end", NULL, "stop at the last record that is there now"},
    [OPTION_MAX_RECORDS] = {"--max-records", "N", "stop after that many"},
    [OPTION_DETAILS] = {"--details", NULL, "also the partition, offset, time, key and headers"},
    [OPTION_UNCOMMITTED] = {"--uncommitted", NULL, "also open and aborted transactions' records"},
    [OPTION_TO] = {"--to", "POSITION", "where the group is to go on"},
    [OPTION_OFFSETS_OF] = {"--offsets-of", "TOPIC", "delete only the offsets in this topic"},
    [OPTION_JSON] = {"--json", NULL, "print the tables as JSON"},
    [OPTION_YES] = {"--yes", NULL, "go ahead without asking"},
    [OPTION_BOOTSTRAP_SERVER] = {"--bootstrap-server", "HOST:PORT,...",
                                 "brokers to ask (default: 127.0.0.1:9092)"},
    [OPTION_COMMAND_CONFIG] = {"--command-config", "FILE",
                               "client properties (default: $BALLAST_COMMAND_CONFIG)"},
    [OPTION_CONTROLLER_SETTINGS] = {"--controller-settings", "FILE",
                                    "any node's settings, by which to ask the controllers"},
    [OPTION_TIMEOUT] = {"--timeout", "SECONDS", "how long to wait for an answer (default: 10)"},
    [OPTION_HELP] = {"--help", NULL, "explain the program, or a command"},
    [OPTION_VERSION] = {"--version", NULL, "print the version"},
};

/* Takes the option at argv[*index], and the next word too if that is its value. */
static bool take_option(struct arguments *arguments, char **argv, int *index, struct error *err)
{
    struct bytes value = bytes_of(strcmp(argv[*index], "-h") == 0 ? "--help" : argv[*index]);
    const struct bytes name = bytes_split(&value, '=');
    size_t option = 0;
    while (option < OPTION_COUNT && !bytes_equal(name, bytes_of(forms[option].name))) {
        option++;
    }
    if (option == OPTION_COUNT) {
        return error_set(err, "unknown option \"%.*s\"", BYTES_ARG(name));
    }
    const struct option_form *form = &forms[option];
    const char *text = (const char *)value.data;
    if (form->value == NULL && text != NULL) {
        return error_set(err, "%s takes no value", form->name);
    }
    if (form->value != NULL && text == NULL) {
        text = argv[++*index];
        if (text == NULL || bytes_start_with(bytes_of(text), BYTES("--"))) {
            return error_set(err, "%s needs a value: %s", form->name, form->value);
        }
    }
    ARRAY_PUSH(arguments->values[option], text);
    return true;
}

bool arguments_parse(struct arguments *arguments, int argc, char **argv, struct error *err)
{
    *arguments = (struct arguments){0};
    bool takes_options = true;
    for (int i = 1; i < argc; i++) {
        if (!takes_options || argv[i][0] != '-') {
            ARRAY_PUSH(arguments->operands, argv[i]);
        } else if (strcmp(argv[i], "--") == 0) {
            takes_options = false;
        } else if (!take_option(arguments, argv, &i, err)) {
            return false;
        }
    }
    return true;
}

void arguments_deinit(struct arguments *arguments)
{
    ARRAY_DEINIT(arguments->operands);
    for (size_t option = 0; option < OPTION_COUNT; option++) {
        ARRAY_DEINIT(arguments->values[option]);
    }
}

bool arguments_check_options(const struct arguments *arguments, uint64_t allowed, struct error *err)
{
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (arguments_have(arguments, option) && (allowed & UINT64_C(1) << option) == 0) {
            return error_set(err, "%s does not apply to this command", forms[option].name);
        }
    }
    return true;
}

bool arguments_have(const struct arguments *arguments, enum option option)
{
    return arguments->values[option].count > 0;
}

const char *arguments_text(const struct arguments *arguments, enum option option)
{
    return arguments_have(arguments, option) ? ARRAY_LAST(arguments->values[option]) : NULL;
}

bool arguments_count(const struct arguments *arguments, enum option option, int64_t max,
                     int64_t *count, struct error *err)
{
    const char *text = arguments_text(arguments, option);
    if (text == NULL || (bytes_to_int64(bytes_of(text), count) && *count >= 1 && *count <= max)) {
        return true;
    }
    return error_set(err, "%s must be a whole number from 1 to %" PRId64 ", not \"%s\"",
                     forms[option].name, max, text);
}

bool arguments_span_ms(const struct arguments *arguments, enum option option, int64_t *span_ms,
                       struct error *err)
{
    const char *text = arguments_text(arguments, option);
    if (text == NULL) {
        return true;
    }
    char *end = NULL;
    const double seconds = strtod(text, &end);
    if (*end == '\0' && seconds >= 0.001 && seconds <= MAX_SECONDS) {
        *span_ms = (int64_t)(seconds * 1000);
        return true;
    }
    return error_set(err, "%s must be a number of seconds from 0.001 to %d, not \"%s\"",
                     forms[option].name, MAX_SECONDS, text);
}

void arguments_write_help(uint64_t set, const char *const *wording, struct buffer *out)
{
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        const struct option_form *form = &forms[option];
        if ((set & UINT64_C(1) << option) != 0) {
            const bool is_reworded = wording != NULL && wording[option] != NULL;
            buffer_format(out, "  %s %-*s%s\n", form->name, 33 - (int)strlen(form->name),
                          form->value != NULL ? form->value : "",
                          is_reworded ? wording[option] : form->help);
        }
    }
}
