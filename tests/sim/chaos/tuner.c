#include "tests/sim/chaos/tuner.h"

#include "protocol/messages/create_partitions.h"
#include "tests/sim/drill/alteration.h"

enum {
    CALL_LIMIT_MS = 500
};

struct tuner tuner_draw(struct plan *plan)
{
    struct site *site = &plan->drill->site;
    struct tuner tuner = {.plan = plan, .percent = SITE_CHOOSE(site, 0, 15, 50)};
    if (plan->has_relaxed_topics && !plan->is_reckless) {
        tuner.habit = site_chance(site, 50) ? DURABILITY_FLIPPED : DURABILITY_HARDENED;
    }
    return tuner;
}

/* True if the changes are known to be stored. */
static bool try_at(struct drill_node *broker, int8_t type, const char *name, const char *changes,
                   int64_t limit_ms)
{
    if (!node_is_awake(broker)) {
        return false;
    }
    struct drill *drill = broker->drill;
    const char *owner = name[0] != '\0' ? name : "every broker";
    sim_note(drill->sim, "ask for %s of %s", changes, owner);
    const struct incremental_alter_configs_response *response =
        call_within(broker, &incremental_alter_configs_api,
                    alteration_of(drill, type, name, changes), limit_ms);
    const bool is_stored =
        response != NULL && response->responses.items[0].error_code == KAFKA_NONE;
    if (is_stored) {
        sim_note(drill->sim, "stored %s of %s", changes, owner);
    }
    return is_stored;
}

static struct drill_node *draw_broker(struct drill *drill)
{
    return drill_broker(drill, site_pick(&drill->site, 1, drill->site.broker_count));
}

/* Often too short for an answer, so that the next fault finds the change under way. */
static int64_t draw_limit_ms(struct site *site)
{
    return site_chance(site, 30) ? site_pick(site, 1, 30) : CALL_LIMIT_MS;
}

static bool try_anywhere(struct drill *drill, int8_t type, const char *name, const char *changes)
{
    struct drill_node *broker = draw_broker(drill);
    return try_at(broker, type, name, changes, draw_limit_ms(&drill->site));
}

static bool try_topic(struct drill_topic *topic, const char *changes)
{
    return try_anywhere(topic->drill, TOPIC, topic->ledger.name.data, changes);
}

static bool harden(struct tuner *tuner)
{
    struct drill *drill = tuner->plan->drill;
    size_t seen = 0;
    LIST_EACH (topic, &drill->topics, struct drill_topic, node) {
        if (++seen <= tuner->hardened_count) {
            continue;
        }
        /* One whose deletion is unconfirmed may be gone, and may be in use. */
        topic->ledger.is_waived |= topic->is_doomed;
        if (!topic->is_doomed && !try_topic(topic, "durability=sync")) {
            return false;
        }
        tuner->hardened_count++;
    }
    sim_note(drill->sim, "every topic is durable");
    tuner->plan->has_relaxed_topics = false;
    tuner->habit = DURABILITY_KEPT;
    return true;
}

static struct drill_topic *draw_topic(struct drill *drill)
{
    struct drill_topic *drawn = NULL;
    int32_t count = 0;
    LIST_EACH (topic, &drill->topics, struct drill_topic, node) {
        if (!topic->is_doomed && site_pick(&drill->site, 0, count++) == 0) {
            drawn = topic;
        }
    }
    return drawn;
}

static void change_min_isr(const struct plan *plan, struct drill_topic *topic)
{
    struct site *site = &plan->drill->site;
    const int32_t least = plan->loss_tolerance + 1;
    const int32_t most =
        site_chance(site, 70) ? MIN(least + 1, site->broker_count) : site->broker_count;
    const struct bytes change =
        arena_format(&plan->drill->arena, "min.insync.replicas=%d", site_pick(site, least, most));
    try_topic(topic, (const char *)change.data);
}

static void change_throttles(struct drill_topic *topic)
{
    static const char *const lists[] = {
        LEADER_LIST "=* " FOLLOWER_LIST "=*",
        LEADER_LIST "=0:1,0:2 " FOLLOWER_LIST,
        LEADER_LIST " " FOLLOWER_LIST "=0:2,0:3,1:3",
    };
    struct drill *drill = topic->drill;
    struct site *site = &drill->site;
    const int32_t leader_rate = SITE_CHOOSE(site, 2000, 50000, 5000000);
    const int32_t follower_rate = SITE_CHOOSE(site, 2000, 50000, 5000000);
    const struct bytes rates = arena_format(&drill->arena, LEADER_RATE "=%d " FOLLOWER_RATE "=%d",
                                            leader_rate, follower_rate);
    try_topic(topic, lists[site_pick(site, 0, COUNT_OF(lists) - 1)]);
    try_anywhere(drill, BROKER, "", (const char *)rates.data);
}

/* No client writes to them, but they too must be whole and agree in the end. */
static void add_partitions(struct drill_topic *topic)
{
    struct site *site = &topic->drill->site;
    struct create_partitions_request_topic growth = {
        .name = string_bytes(topic->ledger.name),
        .count = topic->ledger.partition_count + site_pick(site, 1, 3),
        .assignments.is_null = true,
    };
    const struct create_partitions_request request = {.topics = {.items = &growth, .count = 1},
                                                      .timeout_ms = CALL_LIMIT_MS};
    struct drill_node *broker = draw_broker(topic->drill);
    const struct create_partitions_response *response =
        call_within(broker, &create_partitions_api, &request, draw_limit_ms(site));
    if (response != NULL && response->results.items[0].error_code == KAFKA_NONE) {
        sim_note(site->sim, "grew %s to %d partitions", topic->ledger.name.data, growth.count);
    }
}

bool tuner_tune(struct tuner *tuner)
{
    struct drill *drill = tuner->plan->drill;
    struct site *site = &drill->site;
    if (!site_chance(site, tuner->percent)) {
        return false;
    }
    if (tuner->habit == DURABILITY_HARDENED && site_chance(site, 30)) {
        return harden(tuner);
    }
    struct drill_topic *topic = draw_topic(drill);
    if (tuner->habit == DURABILITY_FLIPPED && site_chance(site, 70)) {
        try_topic(topic, site_chance(site, 50) ? "durability=sync" : "durability=relaxed");
    } else if (site_chance(site, 10)) {
        add_partitions(topic);
    } else if (site_chance(site, 70)) {
        change_min_isr(tuner->plan, topic);
    } else {
        tuner->has_throttled = true;
        change_throttles(topic);
    }
    return false;
}

static bool has_lifted(void *broker)
{
    return try_at(broker, BROKER, "", LEADER_RATE " " FOLLOWER_RATE, DRILL_PATIENCE_MS);
}

void tuner_lift_throttles(struct tuner *tuner)
{
    struct drill *drill = tuner->plan->drill;

    /* Through each broker in turn, since any may still be trying to pass on an older request. */
    for (int32_t id = 1; tuner->has_throttled && id <= drill->site.broker_count; id++) {
        drill_await(drill, "the throttles to be lifted", has_lifted, drill_broker(drill, id),
                    DRILL_PATIENCE_MS);
    }
}
