/* Runs one trial on a topic that exists, or creates that. Each figure is a line: NAME VALUE. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/groups/trial.h"
#include "protocol/messages/find_coordinator.h"
#include "protocol/messages/offset_fetch.h"
#include "tests/client/arguments.h"
#include "tests/client/clock.h"

enum {
    PATIENCE_MS = 60000
};

void trial_report(const char *name, double value)
{
    printf("%s %.3f\n", name, value);
}

bool trial_accepts(enum kafka_error code, const char *what, struct error *err)
{
    return code == KAFKA_NONE || error_set(err, "%s: %s", what, kafka_error_name(code));
}

static bool ask_once(const struct trial *trial, int32_t broker, struct dialect dialect,
                     const void *request, void *response, struct error *err)
{
    const struct address address = topic_broker_address(trial->topic, broker);
    struct connection connection = {0};
    struct arena arena = {0};
    const bool ok = connection_init(&connection, &address, PATIENCE_MS, err) &&
                    connection_call(&connection, dialect, request, &arena, response, err);
    connection_deinit(&connection);
    arena_deinit(&arena);
    return ok;
}

bool trial_find_coordinator(const struct trial *trial, const char *group, int32_t *broker,
                            struct error *err)
{
    const struct find_coordinator_request search = {.key = bytes_of(group)};
    const struct offset_fetch_request probe = {.group_id = bytes_of(group), .topics.is_null = true};
    struct find_coordinator_response found;
    struct offset_fetch_response fetched;
    const struct instant deadline = instant_after(clock_now(), PATIENCE_MS);
    while (!ask_once(trial, 1, (struct dialect){&find_coordinator_api, 3}, &search, &found, err) ||
           !trial_accepts(found.error_code, "FindCoordinator", err) ||
           !ask_once(trial, found.node_id, (struct dialect){&offset_fetch_api, 7}, &probe, &fetched,
                     err) ||
           !trial_accepts(fetched.error_code, "OffsetFetch", err)) {
        if (!clock_pause_before(deadline, 100)) {
            return false;
        }
    }
    *broker = found.node_id;
    return true;
}

bool trial_connect(const struct trial *trial, const char *group, struct connection *connection,
                   struct error *err)
{
    int32_t broker = 0;
    if (!trial_find_coordinator(trial, group, &broker, err)) {
        return false;
    }
    const struct address address = topic_broker_address(trial->topic, broker);
    return connection_init(connection, &address, PATIENCE_MS, err);
}

static bool prepare(const struct trial *trial, struct error *err)
{
    return topic_create(trial->topic, (const char *[]){NULL}, err);
}

static const struct {
    const char *name;
    bool (*run)(const struct trial *trial, struct error *err);
} trials[] = {
    {"prepare", prepare},
    {"commits", trial_commits},
    {"rejoin", trial_rejoin},
    {"classic", trial_classic_crowd},
    {"consumer", trial_consumer_crowd},
    {"resume", trial_resume},
};

static bool run(const struct arguments *arguments, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        if (arguments->operand_count == 1 && strcmp(arguments->operands[0], trials[i].name) == 0) {
            struct string group = string_format("trial-%d", getpid());
            const struct topic topic = {.name = "grouped",
                                        .partition_count = TRIAL_PARTITIONS,
                                        .first_port = arguments->port,
                                        .is_alone = arguments->is_alone};
            const bool ok =
                (trials[i].run == prepare || topic_await_whole(&topic, PATIENCE_MS, err)) &&
                trials[i].run(&(struct trial){&topic, group.data, arguments->span_ms}, err);
            string_deinit(&group);
            return ok;
        }
    }
    return error_set(err, "usage: groupgen [--port P] [--seconds S] "
                          "prepare|commits|rejoin|classic|consumer|resume");
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    struct arguments arguments = {.port = 9092, .span_ms = 3000};
    if (!arguments_parse(&arguments, argc, argv)) {
        arguments.operand_count = 0;
    }
    struct error err;
    const bool ok = run(&arguments, &err);
    if (!ok) {
        fprintf(stderr, "groupgen: %s\n", err.message);
    }
    ARRAY_DEINIT(arguments.settings);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
