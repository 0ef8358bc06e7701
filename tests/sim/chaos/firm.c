#include "tests/sim/chaos/firm.h"

#include "tests/sim/clients/transactor.h"
#include "tests/sim/drill/transactions.h"

enum {
    DESK_COUNT = 2
};

struct desk {
    struct txn_author *author;
    struct transactor *holder;
    struct transactor *zombie; /* Or NULL. */
};

struct firm {
    const struct plan *plan;
    struct drill_topic *topic;
    struct desk desks[DESK_COUNT];
};

/* Only transactions write to it, so no power cut excuses a loss, even if it is relaxed. */
static struct drill_topic *create_topic(const struct plan *plan)
{
    struct drill *drill = plan->drill;
    struct site *site = &drill->site;
    const int32_t least = plan->loss_tolerance + 1;
    const int32_t replicas = MAX(MIN(3, site->broker_count), least);
    const bool is_relaxed = plan->has_relaxed_topics && site_chance(site, 70);
    const int32_t segment_bytes = MAX(SITE_CHOOSE(site, 1500, 4000), plan->segment_min_bytes);
    const int32_t grace_ms = SITE_CHOOSE(site, 0, 0, 2000, INT32_MAX);
    const struct bytes spec = arena_format(
        &drill->arena,
        "replicas=%d min.insync.replicas=%d durability=%s segment.bytes=%d cleanup.policy=compact "
        "min.cleanable.dirty.ratio=0.2 delete.retention.ms=%d",
        replicas, MAX((replicas + 1) / 2, least), is_relaxed ? "relaxed" : "sync", segment_bytes,
        grace_ms);
    struct drill_topic *topic = drill_topic(drill, "balances", (const char *)spec.data);
    topic->ledger.has_retention = false;
    topic->ledger.is_compacted = true;
    txn_ledger_enlist(&drill->transactions, &topic->ledger);
    return topic;
}

static void seat(const struct firm *firm, struct desk *desk)
{
    struct drill *drill = firm->plan->drill;
    struct site *site = &drill->site;
    struct transactor_habits habits = {0};
    habits.pause_max_ms = firm->plan->is_quiet ? 1000 : SITE_CHOOSE(site, 200, 600, 600);
    habits.timeout_ms = SITE_CHOOSE(site, 1500, 4000, 10000);
    desk->holder = transactor_open(site, &drill->transactions, desk->author, habits);
}

struct firm *firm_open(const struct plan *plan)
{
    struct firm *firm = NEW(struct firm);
    firm->plan = plan;
    firm->topic = create_topic(plan);
    for (size_t i = 0; i < DESK_COUNT; i++) {
        firm->desks[i].author = txn_ledger_add_author(&plan->drill->transactions);
        seat(firm, &firm->desks[i]);
    }
    return firm;
}

static void dismiss_all(struct firm *firm)
{
    for (size_t i = 0; i < DESK_COUNT; i++) {
        transactor_close(&firm->desks[i].holder);
        transactor_close(&firm->desks[i].zombie);
    }
}

void firm_close(struct firm **firm)
{
    dismiss_all(*firm);
    memory_free(*firm);
    *firm = NULL;
}

struct drill_topic *firm_topic(const struct firm *firm)
{
    return firm->topic;
}

void firm_replace(struct firm *firm)
{
    struct drill *drill = firm->plan->drill;
    struct site *site = &drill->site;
    struct desk *desk = &firm->desks[site_pick(site, 0, DESK_COUNT - 1)];
    if (site_chance(site, 50)) {
        transactor_close(&desk->zombie);
        desk->zombie = desk->holder;
        transactor_supersede(desk->zombie);
    } else {
        transactor_close(&desk->holder);
        if (site_chance(site, 50)) {
            desk->author = txn_ledger_add_author(&drill->transactions);
        }
    }
    seat(firm, desk);
}

static bool have_committed(void *context)
{
    const struct firm *firm = context;
    bool are_done = true;
    for (size_t i = 0; i < DESK_COUNT; i++) {
        are_done &= transactor_is_done(firm->desks[i].holder);
    }
    return are_done;
}

void firm_finish(struct firm *firm)
{
    struct drill *drill = firm->plan->drill;
    sim_note(drill->sim, "finish the transactions");
    for (size_t i = 0; i < DESK_COUNT; i++) {
        transactor_close(&firm->desks[i].zombie);
        transactor_finish(firm->desks[i].holder);
    }
    drill_await(drill, "each transactional producer to commit", have_committed, firm,
                DRILL_PATIENCE_MS);
    dismiss_all(firm);
    drill_await_no_transactions(drill);
}
