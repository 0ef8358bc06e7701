#include "tests/sim/chaos/keyed_topic.h"

#include "tests/sim/chaos/inspector.h"
#include "tests/sim/clients/keyer.h"
#include "tests/sim/drill/alteration.h"

#define NAME "keyed"

enum {
    PRESENT_PERCENT = 60,
    CALL_LIMIT_MS = 2000,
    BATCH_MAX_BYTES = 1200,
};

struct keyed_topic {
    struct drill_topic *topic;
    struct key_ledger keys;
    struct keyer *keyer;
    bool expires;            /* By time. */
    int32_t retention_bytes; /* -1 if it does not apply. */
    int32_t segment_bytes;
};

static void draw_compaction(struct site *site, struct keyed_topic *keyed, struct buffer *spec)
{
    buffer_format(spec, " min.cleanable.dirty.ratio=0.%d", SITE_CHOOSE(site, 0, 2, 5));
    buffer_format(spec, " min.compaction.lag.ms=%d", SITE_CHOOSE(site, 0, 0, 500));
    if (site_chance(site, 40)) {
        buffer_format(spec, " max.compaction.lag.ms=1000");
    }
    keyed->keys.may_purge = site_chance(site, 80);
    buffer_format(spec, " delete.retention.ms=%d",
                  keyed->keys.may_purge ? SITE_CHOOSE(site, 0, 0, 500, 4000) : INT32_MAX);
}

static struct keyer_habits draw(const struct plan *plan, struct keyed_topic *keyed,
                                struct buffer *spec)
{
    struct site *site = &plan->drill->site;
    const int32_t least = plan->loss_tolerance + 1;
    const int32_t replicas = MAX(MIN(3, site->broker_count), least);
    const bool is_relaxed = plan->has_relaxed_topics && site_chance(site, 50);
    keyed->segment_bytes = SITE_CHOOSE(site, 1500, 4000);
    buffer_format(spec, "replicas=%d min.insync.replicas=%d durability=%s segment.bytes=%d",
                  replicas, MAX((replicas + 1) / 2, least), is_relaxed ? "relaxed" : "sync",
                  keyed->segment_bytes);
    buffer_format(spec, " index.interval.bytes=%d", SITE_CHOOSE(site, 0, 300, 4096));

    const bool compacts = keyed->keys.may_compact = site_chance(site, 80);
    const bool deletes = !compacts || site_chance(site, 40);
    buffer_format(spec, " cleanup.policy=%s%s%s", compacts ? "compact" : "",
                  compacts && deletes ? "," : "", deletes ? "delete" : "");
    draw_compaction(site, keyed, spec);

    /* They are set whatever the policy, which must then ignore them. */
    const int32_t retention_ms = SITE_CHOOSE(site, -1, -1, -1, 10000);
    const int32_t retention_bytes = SITE_CHOOSE(site, -1, -1, -1, 8000);
    buffer_format(spec, " retention.ms=%d retention.bytes=%d", retention_ms, retention_bytes);
    buffer_put_int8(spec, '\0');
    keyed->expires = deletes && retention_ms >= 0;
    keyed->retention_bytes = deletes ? retention_bytes : -1;
    return (struct keyer_habits){
        .pause_max_ms = plan->is_quiet ? 1500 : SITE_CHOOSE(site, 100, 300),
        .padding_max_bytes = SITE_CHOOSE(site, 20, 200),
        .deletes = deletes,
        .has_retention = keyed->expires || keyed->retention_bytes >= 0,
    };
}

struct keyed_topic *keyed_topic_open(const struct plan *plan)
{
    struct drill *drill = plan->drill;
    if (!site_chance(&drill->site, PRESENT_PERCENT)) {
        return NULL;
    }
    struct keyed_topic *keyed = NEW(struct keyed_topic);
    struct buffer text = {0};
    const struct keyer_habits habits = draw(plan, keyed, &text);
    const char *spec = (const char *)text.data;
    keyed->topic = drill_topic(drill, NAME, spec);
    keyed->topic->has_own_checks = true;
    keyed->keys.ledger = &keyed->topic->ledger;
    keyed->keys.ledger->is_waived = plan_waives(plan, spec);
    keyed->keyer = keyer_open(&drill->site, &keyed->keys, habits);
    buffer_deinit(&text);
    return keyed;
}

struct drill_topic *keyed_topic_subject(const struct keyed_topic *keyed)
{
    return keyed != NULL ? keyed->topic : NULL;
}

static bool has_hurried_cleaner(void *context)
{
    struct drill *drill = context;
    const struct incremental_alter_configs_response *response = call_within(
        drill_broker(drill, 1), &incremental_alter_configs_api,
        alteration_of(drill, TOPIC, NAME, "max.compaction.lag.ms=500 delete.retention.ms=0"),
        CALL_LIMIT_MS);
    return response != NULL && response->responses.items[0].error_code == KAFKA_NONE;
}

static bool has_nothing_due(void *context)
{
    const struct keyed_topic *keyed = context;
    const struct sweep *sweep = keyer_final_sweep(keyed->keyer);
    if (sweep == NULL || keyed->keys.ledger->is_waived) {
        return sweep != NULL;
    }
    if (keyed->retention_bytes >= 0) {
        const struct log *log = inspector_log(survey_await_leader(keyed->topic, 0),
                                              (struct log_id){keyed->keys.ledger->topic_id, 0});
        const int64_t size_max = keyed->retention_bytes + keyed->segment_bytes + BATCH_MAX_BYTES;
        if (log == NULL || log_size_bytes(log) > size_max) {
            return false;
        }
    }
    return sweep->end_offset >= keyed->keys.acknowledged_end &&
           (!keyed->keys.may_compact || sweep->surplus == 0) &&
           (!keyed->expires || sweep->start_offset == sweep->end_offset);
}

void keyed_topic_finish(struct keyed_topic *keyed)
{
    if (keyed == NULL) {
        return;
    }
    struct drill *drill = keyed->topic->drill;
    keyer_finish(keyed->keyer);
    keyed->keys.may_purge = true;
    drill_await(drill, "the cleaner to be hurried", has_hurried_cleaner, drill, DRILL_PATIENCE_MS);
    drill_await(drill, NAME " to lose all that is due", has_nothing_due, keyed, DRILL_PATIENCE_MS);
    keyer_close(&keyed->keyer);
}

void keyed_topic_audit(struct keyed_topic **keyed)
{
    struct keyed_topic *closing = *keyed;
    *keyed = NULL;
    if (closing == NULL) {
        return;
    }
    struct drill *drill = closing->topic->drill;
    EACH (broker, drill->brokers) {
        struct error err;
        sim_restart(broker->machine);
        struct dir *data = node_open_home(broker, NAME "-0");
        struct dir *folder = dir_open_child(data, NAME "-0", &err);
        if (folder != NULL) {
            struct replica replica;
            replica_load(&replica, drill->sim, data, sim_node_name(broker->machine), NAME "-0");
            key_ledger_audit(&closing->keys, &replica);
            replica_deinit(&replica);
        }
        dir_close(&folder);
        node_close_data(broker, &data);
    }
    key_ledger_deinit(&closing->keys);
    memory_free(closing);
}
