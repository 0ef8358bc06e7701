#include "tests/sim/chaos/plan.h"

#include "tests/sim/clients/member.h"

static void draw_settings(struct site *dice, const struct plan *plan, struct buffer *text)
{
    const int internal_factor = MAX(3, 2 * plan->loss_tolerance + 1);
    buffer_format(text, "offsets.topic.replication.factor=%d", internal_factor);
    buffer_format(text, " offsets.topic.num.partitions=%d", site_pick(dice, 1, 3));
    buffer_format(text, " transaction.state.log.replication.factor=%d", internal_factor);
    buffer_format(text, " transaction.state.log.num.partitions=%d", site_pick(dice, 1, 2));
    buffer_format(text, " group.min.session.timeout.ms=%d", MEMBER_SESSION_MS);
    buffer_format(text, " group.consumer.session.timeout.ms=%d", MEMBER_SESSION_MS);
    buffer_format(text, " group.initial.rebalance.delay.ms=%d", SITE_CHOOSE(dice, 0, 300));
    buffer_format(text, " broker.session.timeout.ms=%d", SITE_CHOOSE(dice, 300, 1000, 1000, 3000));
    buffer_format(text, " replica.lag.time.max.ms=%d", SITE_CHOOSE(dice, 500, 3000));
    buffer_format(text, " disk.stall.max.ms=%d", SITE_CHOOSE(dice, 1000, 5000));
    buffer_format(text, " controlled.shutdown.enable=%s", site_chance(dice, 85) ? "true" : "false");
    buffer_format(text, " log.memory.bytes=%zu", (site_chance(dice, 70) ? 1 : 32) * MIB);
    buffer_format(text, " queued.max.request.bytes=%zu", (site_chance(dice, 30) ? 1 : 256) * MIB);
    buffer_format(text, " log.retention.check.interval.ms=%d", SITE_CHOOSE(dice, 200, 3000));
    buffer_format(text, " log.segment.bytes=%d", SITE_CHOOSE(dice, 2048, 1 << 30));
    buffer_format(text, " max.incremental.fetch.session.cache.slots=%d",
                  SITE_CHOOSE(dice, 1, 1000, 1000));
    buffer_format(text, " metadata.snapshot.interval.entries=%d", SITE_CHOOSE(dice, 3, 20, 1024));
    buffer_format(text, " leader.imbalance.check.interval.seconds=%d", SITE_CHOOSE(dice, 0, 2, 30));
    buffer_format(text, " log.scrub.interval.ms=%d", SITE_CHOOSE(dice, 3000, 15000));
    if (site_chance(dice, 50)) {
        buffer_format(text, " broker.rack=%%id%% replica.selector.class="
                            "org.apache.kafka.common.replica.RackAwareReplicaSelector");
    }
    buffer_format(text, " log.cleaner.backoff.ms=%d", SITE_CHOOSE(dice, 200, 2000));
    buffer_format(text, " log.cleaner.dedupe.buffer.size=%d", SITE_CHOOSE(dice, 1024, 65536));
    buffer_format(text, " log.cleaner.delete.retention.ms=0"); /* For the offsets topic. */
    buffer_format(text, " offsets.topic.segment.bytes=%d", SITE_CHOOSE(dice, 4096, 1 << 30));
    buffer_format(text, " transaction.state.log.segment.bytes=%d",
                  SITE_CHOOSE(dice, 4096, 1 << 30));
    /* The internal topics must not follow this. */
    buffer_format(text, " durability=%s", plan->has_relaxed_topics ? "relaxed" : "sync");
    /*
     * Compaction waits for a move between folders, so the slowest must end within the checks' wait.
     */
    const int32_t slow_rate = plan->is_bulky ? 1000000 : 100000;
    buffer_format(text, " replica.alter.log.dirs.io.max.bytes.per.second=%d",
                  SITE_CHOOSE(dice, slow_rate, INT32_MAX, INT32_MAX));
    /* No simulated loop is busy enough for the default. */
    buffer_format(text, " network.handover.load.percent=%d", SITE_CHOOSE(dice, 0, 1, 60));
    buffer_put_int8(text, '\0');
}

static void draw_conditions(struct site *dice, const struct plan *plan,
                            struct sim_conditions *conditions)
{
    conditions->network_delay_us = SITE_CHOOSE(dice, 100, 500, 3000, 15000);
    conditions->job_delay_us = SITE_CHOOSE(dice, 100, 500, 3000, 15000);
    conditions->short_percent = (unsigned)SITE_CHOOSE(dice, 0, 10, 40);
    if (!plan->is_bulky && site_chance(dice, 30)) {
        conditions->socket_buffer = 8 * KIB;
    }
}

struct plan plan_open(uint64_t seed)
{
    /* The shape must be known before the cluster's own world exists. */
    struct site dice = {.sim = sim_open(~seed)};
    struct drill_shape shape = {.seed = seed};
    shape.brokers = SITE_CHOOSE(&dice, 1, 2, 3, 3, 3, 3, 3, 4, 5, 5);
    shape.controllers = SITE_CHOOSE(&dice, 1, 1, 3, 3, 3, 5);

    struct plan plan = {0};
    plan.loss_tolerance = site_chance(&dice, 70) ? site_pick(&dice, 1, 2) : 0;
    plan.loss_tolerance = MIN(plan.loss_tolerance, (shape.brokers - 1) / 2);
    plan.has_relaxed_topics = site_chance(&dice, 40);
    plan.is_reckless = plan.has_relaxed_topics && site_chance(&dice, 30);
    plan.is_bulky = site_chance(&dice, 15);
    plan.is_quiet = !plan.is_bulky && site_chance(&dice, 20);
    plan.has_transactions = site_chance(&dice, 60);

    struct buffer settings = {0};
    draw_settings(&dice, &plan, &settings);
    shape.folders = SITE_CHOOSE(&dice, 1, 1, 1, 2, 3);
    sim_close(&dice.sim);
    shape.settings = (const char *)settings.data;
    plan.drill = drill_open(shape);

    struct sim *sim = plan.drill->sim;
    struct sim_conditions *conditions = sim_conditions(sim);
    draw_conditions(&plan.drill->site, &plan, conditions);
    plan.has_slow_disks = conditions->job_delay_us > 3000;
    sim_note(sim, "%d brokers, of which %d may lose data%s, and %d controllers; %s", shape.brokers,
             plan.loss_tolerance, plan.is_reckless ? ", power cuts aside" : "", shape.controllers,
             shape.settings);
    sim_note(sim, "each broker has %d data folders", shape.folders);
    sim_note(sim, "packets take up to %ld us, and jobs %ld us", conditions->network_delay_us,
             conditions->job_delay_us);
    buffer_deinit(&settings);
    return plan;
}

const char *plan_topic(const struct plan *plan)
{
    struct site *site = &plan->drill->site;
    const bool is_unclean = site_chance(site, 10);
    const int32_t least = is_unclean ? 1 : plan->loss_tolerance + 1;
    const int32_t usual = MAX(MIN(3, site->broker_count), least);
    const int32_t replicas =
        site_chance(site, 60) ? usual : site_pick(site, least, site->broker_count);
    const int32_t min_isr =
        site_chance(site, 70) ? MAX((replicas + 1) / 2, least) : site_pick(site, least, replicas);
    const int32_t scale = plan->is_bulky ? 40 : 1;
    const int32_t tiny = plan->has_slow_disks ? 4096 : 1024;

    struct buffer text = {0};
    buffer_format(&text, "replicas=%d min.insync.replicas=%d", replicas, min_isr);
    buffer_format(&text, " partitions=%d", SITE_CHOOSE(site, 1, 1, 2, 3, 6));
    const int32_t segment_bytes = scale * SITE_CHOOSE(site, tiny, 10000, 1 << 24);
    buffer_format(&text, " segment.bytes=%d", MAX(segment_bytes, plan->segment_min_bytes));
    buffer_format(&text, " index.interval.bytes=%d", SITE_CHOOSE(site, 0, 300, 4096));
    const bool is_relaxed = plan->has_relaxed_topics && site_chance(site, 70);
    buffer_format(&text, " durability=%s", is_relaxed ? "relaxed" : "sync");
    if (is_unclean) {
        buffer_format(&text, " unclean.leader.election.enable=true");
    }
    if (site_chance(site, 12)) {
        buffer_format(&text, " retention.bytes=%d", scale * SITE_CHOOSE(site, 0, 30000));
    } else if (site_chance(site, 12)) {
        buffer_format(&text, " segment.ms=1000 retention.ms=%d", SITE_CHOOSE(site, 500, 5000));
    }
    const struct bytes spec = arena_copy(&plan->drill->arena, buffer_bytes(&text));
    buffer_deinit(&text);
    return (const char *)spec.data;
}

bool plan_waives(const struct plan *plan, const char *spec)
{
    return strstr(spec, "unclean") != NULL ||
           ((plan->is_reckless || !plan->has_relaxed_topics) && strstr(spec, "relaxed") != NULL);
}
