/* Opening, closing and waiting. */
#include "tests/sim/drill/private.h"

enum {
    POLL_MIN_MS = 2,
    POLL_MAX_MS = 100,
};

struct drill *drill_open(struct drill_shape shape)
{
    shape.brokers = shape.brokers > 0 ? shape.brokers : 3;
    shape.controllers = MAX(shape.controllers, 1);
    ASSERT(shape.brokers <= SITE_BROKER_LIMIT);

    struct drill *drill = NEW(struct drill);
    drill->sim = sim_open(shape.seed);
    drill->clients = sim_add_node(drill->sim, "clients");
    drill->site.sim = drill->transactions.sim = drill->sim;
    drill->site.loop = sim_node_loop(drill->clients);
    drill->keyring.key.cluster_id = loop_random_uuid(drill->site.loop);
    loop_random(drill->site.loop, drill->keyring.key.secret, sizeof drill->keyring.key.secret);
    nodes_init(drill, &shape);
    const struct cluster_key key = drill->keyring.key;
    struct error err;
    if (!keyring_init(&drill->keyring, drill->site.loop, &key,
                      &drill->nodes.items[0].settings.node_links, &err)) {
        sim_fail(drill->sim, "%s", err.message);
    }
    survey_await_health(drill, DRILL_PATIENCE_MS);
    return drill;
}

void drill_close(struct drill **drill)
{
    audit_run(*drill);
    drill_abandon(drill);
}

void drill_abandon(struct drill **drill)
{
    struct drill *closing = *drill;
    *drill = NULL;
    calls_deinit(closing);
    keyring_deinit(&closing->keyring);
    nodes_deinit(closing);
    txn_ledger_deinit(&closing->transactions);
    LIST_EACH (topic, &closing->topics, struct drill_topic, node) {
        ledger_deinit(&topic->ledger);
    }
    map_deinit(&closing->site.producer_ids);
    sim_close(&closing->sim);
    arena_deinit(&closing->arena);
    memory_free(closing);
}

struct sim *drill_sim(struct drill *drill)
{
    return drill->sim;
}

struct arena *drill_arena(struct drill *drill)
{
    return &drill->arena;
}

void drill_await(struct drill *drill, const char *what, bool (*holds)(void *context), void *context,
                 int64_t limit_ms)
{
    const int64_t start_ms = sim_elapsed_ms(drill->sim);
    while (!holds(context)) {
        const int64_t waited_ms = sim_elapsed_ms(drill->sim) - start_ms;
        if (waited_ms >= limit_ms) {
            sim_fail(drill->sim, "waited %ld ms for %s", waited_ms, what);
        }
        /* A tenth of the wait so far keeps a timing sharp, and a long wait cheap. */
        sim_run_for(drill->sim, MAX(MIN(waited_ms / 10, POLL_MAX_MS), POLL_MIN_MS));
    }
}

struct sighting {
    struct sim *sim;
    const char *text;
    size_t count;
};

static bool is_sighted(void *context)
{
    const struct sighting *sighting = context;
    return sim_count_diagnostics(sighting->sim, sighting->text) >= sighting->count;
}

void drill_await_lines(struct drill *drill, const char *text, size_t count)
{
    const struct bytes what = arena_format(&drill->arena, "%zu of the line \"%s\"", count, text);
    drill_await(drill, (const char *)what.data, is_sighted,
                &(struct sighting){drill->sim, text, count}, DRILL_PATIENCE_MS);
}
