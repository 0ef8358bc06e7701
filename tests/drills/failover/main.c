/* Runs one drill on a new cluster. scripts/drill calls it, and clears up after it. */
#include <signal.h>
#include <stdlib.h>

#include "tests/drills/failover/scenarios.h"

enum operand {
    CLUSTER_SCRIPT,
    FOLDER,
    DRILL_NAME,
    OPERAND_COUNT
};

static struct trial_targets choose_targets(const struct scenario *scenario,
                                           const char *const *settings)
{
    struct trial_targets targets = scenario->targets;
    for (; *settings != NULL; settings++) {
        if (strcmp(*settings, SHORT_SESSION) == 0 && scenario->short_session_failover_ms > 0) {
            targets.failover_ms = scenario->short_session_failover_ms;
        }
    }
    return targets;
}

static void run(const struct scenario *scenario, const struct arguments *arguments)
{
    /* A stopped process keeps its connections open, so only a timeout frees a client from it. */
    const char *const impatient[] = {"socket.timeout.ms=1000", NULL};
    struct trial *trial =
        trial_open(arguments->operands[CLUSTER_SCRIPT], arguments->operands[FOLDER], arguments,
                   scenario->signal_number == SIGSTOP ? impatient : NULL);
    scenario->play(trial, scenario, arguments->span_ms);
    trial_close(&trial, choose_targets(scenario, arguments->settings.items));
}

int main(int argc, char **argv)
{
    struct arguments arguments = {.port = 19092, .span_ms = 5 * 60 * 1000};

    /* These two spare the drills a wait for the consumer's group, and `saturate` a full disk. */
    ARRAY_PUSH(arguments.settings, "group.initial.rebalance.delay.ms=0");
    ARRAY_PUSH(arguments.settings, "log.retention.check.interval.ms=1000");

    const struct scenario *scenario =
        arguments_parse(&arguments, argc, argv) && arguments.operand_count == OPERAND_COUNT
            ? scenario_find(arguments.operands[DRILL_NAME])
            : NULL;
    if (scenario != NULL) {
        run(scenario, &arguments);
    }
    ARRAY_DEINIT(arguments.settings);
    return scenario != NULL ? EXIT_SUCCESS : 2;
}
