#include "tests/sim/chaos/run.h"

#include "tests/sim/chaos/faults.h"
#include "tests/sim/chaos/inspector.h"
#include "tests/sim/chaos/keyed_topic.h"
#include "tests/sim/chaos/traps.h"
#include "tests/sim/chaos/tuner.h"
#include "tests/sim/chaos/workload.h"

enum {
    STORM_MIN_MS = 60000,
    FAULT_MIN_COUNT = 10,
    RECOVERY_MAX_MS = 20000,
    COPY_STEP_MS = 2000,
    SMALL_BACKLOG = 1000, /* Records. */
    TEND_MAX_MS = 20,
    CHURN_PERCENT = 25,
    FOLDER_MOVE_PERCENT = 70,
    TURNOVER_PERCENT = 4,
    AMBUSH_PERCENT = 30,
    AIM_PERCENT = 35,
    AIM_MAX_MS = 400,
};

/* Faults come in bursts, since most bugs need a second one while the first is being handled. */
static int64_t draw_gap_ms(struct site *site, int32_t calm_max_ms)
{
    return site_pick(site, 0, SITE_CHOOSE(site, 20, 300, calm_max_ms, calm_max_ms));
}

static void take_few_steps(struct site *site)
{
    const struct sim_conditions *conditions = sim_conditions(site->sim);
    const int64_t step_ms = (conditions->network_delay_us + conditions->job_delay_us) / 1000;
    sim_run_for(site->sim, site_pick(site, 0, SITE_CHOOSE(site, 0, 1, 3) * ((int32_t)step_ms + 1)));
}

/*
 * A diagnostic marks a change that is under way: an election, a cut log, a new controller. Some
 * faults lie in wait for one, and strike its author or another node within the next few steps.
 */
static bool ambush(struct faults *faults, struct site *site)
{
    const struct sim_node *author = sim_run_until_diagnostic(site->sim, TEND_MAX_MS);
    if (author == NULL || !site_chance(site, AMBUSH_PERCENT)) {
        return false;
    }
    take_few_steps(site);
    return faults_inject(faults, site_chance(site, 50) ? author : NULL);
}

/* Transactions write no diagnostics, so other faults wait for one of their windows. */
static bool aim(struct faults *faults, struct drill *drill)
{
    static const char *const names[WINDOW_COUNT] = {"a question", "a decision", "a marker"};
    struct site *site = &drill->site;
    const enum window window = (enum window)site_pick(site, 0, WINDOW_COUNT - 1);
    const struct drill_node *broker = traps_await_window(drill, window, AIM_MAX_MS);
    if (broker == NULL) {
        return false;
    }
    sim_note(drill->sim, "aim at %s of broker %d", names[window], broker->id);
    if (window == WINDOW_QUESTION && site_chance(site, 50)) {
        /* The consent may then come after the transaction's marker. */
        faults_stall(faults, broker, SIM_STALL_REPLIES, site_pick(site, 300, 1000));
        return true;
    }
    if (window == WINDOW_DECISION && site_chance(site, 50)) {
        /* The coordinator gives the connection up, and its markers arrive after their retries. */
        faults_stall(faults, broker, SIM_STALL_REQUESTS, site_pick(site, 3000, 3600));
        return true;
    }
    take_few_steps(site);
    return faults_inject(faults, site_chance(site, 80) ? broker->machine : NULL);
}

static bool strike(const struct plan *plan, struct faults *faults)
{
    return plan->has_transactions && site_chance(&plan->drill->site, AIM_PERCENT)
               ? aim(faults, plan->drill)
               : faults_inject(faults, NULL);
}

static uint64_t storm(const struct plan *plan, struct workload *workload, struct tuner *tuner,
                      struct faults *faults)
{
    struct sim *sim = plan->drill->sim;
    struct site *site = &plan->drill->site;
    const int32_t calm_max_ms = SITE_CHOOSE(site, 1500, 4000, 10000);
    const int32_t move_percent = SITE_CHOOSE(site, 0, 20, 50);
    const int64_t end_ms = sim_elapsed_ms(sim) + STORM_MIN_MS;
    uint64_t fault_count = 0;
    int32_t ambushes_left = 0;
    int64_t next_ms = sim_elapsed_ms(sim) + draw_gap_ms(site, calm_max_ms);
    while (sim_elapsed_ms(sim) < end_ms || fault_count < FAULT_MIN_COUNT) {
        if (ambushes_left == 0) {
            sim_run_for(sim, site_pick(site, 1, TEND_MAX_MS));
        } else if (ambush(faults, site)) {
            fault_count++;
            ambushes_left--;
        }
        faults_tend(faults);
        inspector_inspect(plan->drill);
        traps_look(plan->drill);
        if (!plan->is_quiet && site_chance(site, TURNOVER_PERCENT)) {
            workload_replace_producer(workload);
        }
        if (sim_elapsed_ms(sim) < next_ms) {
            continue;
        }
        if (site_chance(site, CHURN_PERCENT)) {
            workload_churn(workload);
        }
        while (site_chance(site, move_percent)) {
            workload_move(workload);
        }
        while (plan->drill->brokers.items[0].folder_count > 1 &&
               site_chance(site, FOLDER_MOVE_PERCENT)) {
            workload_move_between_folders(workload);
        }
        if (tuner_tune(tuner) ? faults_black_out(faults) : strike(plan, faults)) {
            fault_count++;
            ambushes_left = SITE_CHOOSE(site, 0, 0, 1, 2, 3);
            next_ms = sim_elapsed_ms(sim) + draw_gap_ms(site, calm_max_ms);
        }
    }
    return fault_count;
}

/* Thousands of tiny segments take a slow disk a while, which is no fault as long as it gains. */
static void await_long_copies(struct sim *sim)
{
    int64_t before = INT64_MAX;
    for (int64_t left = inspector_backlog(); left > SMALL_BACKLOG && left < before;
         left = inspector_backlog()) {
        before = left;
        sim_run_for(sim, COPY_STEP_MS);
    }
}

uint64_t run_seed(uint64_t seed, struct coverage *coverage)
{
    inspector_begin();
    struct plan plan = plan_open(seed);
    struct drill *drill = plan.drill;
    struct keyed_topic *keyed = keyed_topic_open(&plan);
    struct workload *workload = workload_open(&plan, keyed_topic_subject(keyed));
    struct faults *faults = faults_open(&plan);
    struct tuner tuner = tuner_draw(&plan);
    drill->site.counts.faults = storm(&plan, workload, &tuner, faults);

    audit_restore(drill);
    faults_await_repairs(faults);
    faults_close(&faults);
    tuner_lift_throttles(&tuner);
    await_long_copies(drill->sim);
    survey_await_health(drill, RECOVERY_MAX_MS);
    workload_finish(workload);
    workload_close(&workload);
    keyed_topic_finish(keyed);
    audit_run(drill);
    keyed_topic_audit(&keyed);

    drill->site.counts.seconds = (uint64_t)sim_elapsed_ms(drill->sim) / 1000;
    coverage_count(coverage, drill->sim, &drill->site.counts);
    const uint64_t hash = sim_trace_hash(drill->sim);
    drill_abandon(&drill);
    traps_forget();
    inspector_end();
    return hash;
}
