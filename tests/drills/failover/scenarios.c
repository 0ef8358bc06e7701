#include "tests/drills/failover/scenarios.h"

#include <signal.h>

/* Longer than a broker's session, so that a controller that means to fence someone has done so. */
#define AFTERMATH_MS 1500

enum victim {
    LEADER = 1 << 0,
    FOLLOWER = 1 << 1,
    CONTROLLER = 1 << 2,
};

static void strike(struct trial *trial, const struct scenario *scenario, int64_t span_ms)
{
    (void)span_ms;
    struct node *victims[3] = {0};
    size_t count = 0;
    if ((scenario->victims & (LEADER | FOLLOWER)) != 0) {
        victims[count++] = scenario->victims & LEADER ? trial_leader(trial) : trial_follower(trial);
    }
    if ((scenario->victims & CONTROLLER) != 0) {
        victims[count++] = trial_active_controller(trial);
    }

    trial_signal(trial, victims, scenario->signal_number);
    trial_await_failover(trial);
    trial_heal(trial);

    /* The harm that a controller can do comes late: a new one's fencing, or an old one's return. */
    if ((scenario->victims & CONTROLLER) != 0) {
        trial_hold(trial, AFTERMATH_MS);
        trial_await_failover(trial);
    }
}

static void restart(struct trial *trial, struct node *node, int signal_number)
{
    trial_signal(trial, (struct node *[]){node, NULL}, signal_number);
    trial_await_failover(trial);
    trial_heal(trial);
}

static void roll(struct trial *trial, const struct scenario *scenario, int64_t span_ms)
{
    (void)span_ms;
    struct nodes *nodes = trial_nodes(trial);
    for (int32_t id = 1; id <= CONTROLLER_COUNT; id++) {
        restart(trial, nodes_controller(nodes, id), scenario->signal_number);
    }
    for (int32_t id = 1; id <= BROKER_COUNT; id++) {
        restart(trial, nodes_broker(nodes, id), scenario->signal_number);
    }
}

static void saturate(struct trial *trial, const struct scenario *scenario, int64_t span_ms)
{
    (void)scenario;
    trial_hold_under_pressure(trial, span_ms);
}

/* scripts/drill lists these too, so that it can describe them before anything is built. */
static const struct scenario scenarios[] = {
    {"kill-leader", strike, LEADER, SIGKILL, {100, 500}, 0},
    {"pause-leader", strike, LEADER, SIGSTOP, {1500, 3000}, 500},
    {"pause-follower", strike, FOLLOWER, SIGSTOP, {1500, 3000}, 500},
    {"kill-controller", strike, CONTROLLER, SIGKILL, {0, 0}, 0},
    {"pause-controller", strike, CONTROLLER, SIGSTOP, {0, 0}, 0},
    {"kill-node", strike, LEADER | CONTROLLER, SIGKILL, {1000, 0}, 0},
    {"pause-node", strike, LEADER | CONTROLLER, SIGSTOP, {4000, 0}, 0},
    {"rolling-restart", roll, 0, SIGTERM, {0, 0}, 0},
    {"saturate", saturate, 0, 0, {0, 0}, 0},
};

const struct scenario *scenario_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        if (strcmp(scenarios[i].name, name) == 0) {
            return &scenarios[i];
        }
    }
    return NULL;
}
