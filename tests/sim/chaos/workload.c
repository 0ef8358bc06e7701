#include "tests/sim/chaos/workload.h"

#include "metadata/topic.h"
#include "tests/sim/chaos/firm.h"
#include "tests/sim/clients/committer.h"
#include "tests/sim/clients/consumer.h"
#include "tests/sim/clients/member.h"
#include "tests/sim/clients/producer.h"
#include "tests/sim/clients/troop.h"
#include "tests/sim/clients/watcher.h"
#include "tests/sim/drill/moves.h"

enum {
    LASTING_MAX = 3,
    PRODUCERS_PER_TOPIC = 2,
    MEMBER_COUNT = 3,
    SUCCESSION_PERCENT = 15,
};

/* The clients of one topic. */
struct crew {
    struct drill_topic *topic; /* NULL for none. */
    struct producer *producers[PRODUCERS_PER_TOPIC];
    struct consumer *consumer;
    struct watcher *watcher;
    int64_t backlog; /* The consumer's, when it was last looked at. */
};

enum churn_step {
    CHURN_PLAN,
    CHURN_CREATE,
    CHURN_ADOPT,
    CHURN_DELETE,
};

struct workload {
    const struct plan *plan;
    struct drill *drill;
    struct crew crews[LASTING_MAX + 1]; /* The last is the passing topic's. */
    struct drill_topic *guest;
    struct committer *committer;
    struct member *members[MEMBER_COUNT];
    struct troop *troop;
    struct firm *firm; /* NULL in a run without transactions. */
    struct consumer *firm_reader;

    enum churn_step step;
    int32_t name_number;
    const char *name;
    const char *spec;
    bool is_name_reused;
};

static struct producer_habits draw_habits(const struct plan *plan, const struct ledger *ledger,
                                          bool is_first)
{
    struct site *site = &plan->drill->site;
    struct producer_habits habits = {.partition_count = ledger->partition_count,
                                     .record_limit = INT64_MAX};

    /* A partition forgets a producer with its last record, so idempotence needs lasting ones. */
    habits.is_idempotent =
        !ledger->has_retention && !ledger->is_waived && (is_first || site_chance(site, 60));
    habits.acks =
        habits.is_idempotent || is_first || site_chance(site, 50) ? ACKS_ALL : ACKS_LEADER;
    habits.pause_max_ms = plan->is_quiet ? 4000 : SITE_CHOOSE(site, 60, 250, 250, 1000);
    habits.batch_max_records = SITE_CHOOSE(site, 1, 4, 10);
    habits.padding_max_bytes = plan->is_bulky ? SITE_CHOOSE(site, 500, 4000) : 60;
    habits.timeout_ms = SITE_CHOOSE(site, 300, 1500, 5000);
    return habits;
}

static void crew_init(struct crew *crew, const struct plan *plan, struct drill_topic *topic,
                      const char *spec)
{
    struct site *site = &plan->drill->site;
    struct ledger *ledger = &topic->ledger;

    /* A relaxed topic owes a transaction all that any other does, whatever else it may lose. */
    if (plan->has_transactions && !ledger->is_waived && strstr(spec, "unclean") == NULL) {
        txn_ledger_enlist(&plan->drill->transactions, ledger);
    }
    ledger->is_waived |= plan_waives(plan, spec);
    crew->topic = topic;
    for (size_t i = 0; i < PRODUCERS_PER_TOPIC; i++) {
        crew->producers[i] = producer_open(site, ledger, draw_habits(plan, ledger, i == 0));
    }
    crew->consumer = consumer_open(site, ledger);
    crew->watcher = watcher_open(site, ledger);
}

static void crew_deinit(struct crew *crew)
{
    if (crew->topic != NULL) {
        for (size_t i = 0; i < PRODUCERS_PER_TOPIC; i++) {
            producer_close(&crew->producers[i]);
        }
        consumer_close(&crew->consumer);
        watcher_close(&crew->watcher);
        crew->topic = NULL;
    }
}

static bool crew_has_produced(void *context)
{
    const struct crew *crew = context;
    for (size_t i = 0; i < PRODUCERS_PER_TOPIC; i++) {
        if (!producer_is_done(crew->producers[i])) {
            return false;
        }
    }
    return true;
}

static bool crew_has_consumed_more(void *context)
{
    const struct crew *crew = context;
    return consumer_backlog(crew->consumer) < crew->backlog;
}

static void crew_finish(struct crew *crew, struct drill *drill)
{
    sim_note(drill->sim, "finish the clients of %s", crew->topic->ledger.name.data);
    for (size_t i = 0; i < PRODUCERS_PER_TOPIC; i++) {
        producer_finish(crew->producers[i]);
    }
    consumer_finish(crew->consumer);
    drill_await(drill, "the producers to finish", crew_has_produced, crew, DRILL_PATIENCE_MS);
    while ((crew->backlog = consumer_backlog(crew->consumer)) > 0) {
        drill_await(drill, "the consumer to advance", crew_has_consumed_more, crew,
                    DRILL_PATIENCE_MS);
    }
}

struct workload *workload_open(const struct plan *plan, struct drill_topic *guest)
{
    static const char *const names[LASTING_MAX] = {"red", "green", "blue"};
    struct workload *workload = NEW(struct workload);
    struct site *site = &plan->drill->site;
    workload->plan = plan;
    workload->guest = guest;
    workload->drill = plan->drill;

    /* Transactions bring a topic of their own. */
    const int32_t most = plan->has_transactions ? LASTING_MAX - 1 : LASTING_MAX;
    for (int32_t i = site_pick(site, 0, most - 1); i >= 0; i--) {
        const char *spec = plan_topic(plan);
        crew_init(&workload->crews[i], plan, drill_topic(plan->drill, names[i], spec), spec);
    }
    if (plan->has_transactions) {
        workload->firm = firm_open(plan);
        workload->firm_reader = consumer_open(site, &firm_topic(workload->firm)->ledger);
    }
    workload->committer = committer_open(site, "commits", names[0]);
    for (size_t i = 0; i < MEMBER_COUNT; i++) {
        workload->members[i] = member_open(site, "readers", i == 0 ? "static" : NULL);
    }
    workload->troop = troop_open(site, &workload->crews[0].topic->ledger, "gr.*|passing\\d+");
    return workload;
}

void workload_close(struct workload **workload)
{
    struct workload *closing = *workload;
    *workload = NULL;
    for (size_t i = 0; i < COUNT_OF(closing->crews); i++) {
        crew_deinit(&closing->crews[i]);
    }
    if (closing->firm != NULL) {
        consumer_close(&closing->firm_reader);
        firm_close(&closing->firm);
    }
    troop_close(&closing->troop);
    committer_close(&closing->committer);
    for (size_t i = 0; i < MEMBER_COUNT; i++) {
        member_close(&closing->members[i]);
    }
    memory_free(closing);
}

static void plan_passing_topic(struct workload *workload)
{
    struct drill *drill = workload->drill;
    workload->is_name_reused = workload->name != NULL && site_chance(&drill->site, 50);
    if (!workload->is_name_reused) {
        workload->name =
            (const char *)arena_format(&drill->arena, "passing%d", ++workload->name_number).data;
    }
    workload->spec = plan_topic(workload->plan);
    sim_note(drill->sim, "create %s: %s", workload->name, workload->spec);
}

static bool adopt_passing_topic(struct workload *workload)
{
    struct drill *drill = workload->drill;
    struct drill_node *broker =
        drill_broker(drill, site_pick(&drill->site, 1, drill->site.broker_count));
    const struct metadata_response_topic *listed =
        survey_topic(survey_broker(broker), bytes_of(workload->name));
    struct drill_topic *topic = listed != NULL ? topic_adopt(drill, listed, workload->spec) : NULL;
    if (topic == NULL) {
        return false;
    }
    /* Requests that name a topic, and were held back, may reach the other topic of that name. */
    topic->ledger.is_waived = workload->is_name_reused;
    crew_init(&workload->crews[LASTING_MAX], workload->plan, topic, workload->spec);
    return true;
}

void workload_churn(struct workload *workload)
{
    struct crew *crew = &workload->crews[LASTING_MAX];
    if (workload->step == CHURN_PLAN) {
        plan_passing_topic(workload);
        workload->step = CHURN_CREATE;
    }
    if (workload->step == CHURN_CREATE &&
        topic_try_create(workload->drill, workload->name, workload->spec)) {
        workload->step = CHURN_ADOPT;
    }
    if (workload->step == CHURN_ADOPT && adopt_passing_topic(workload)) {
        workload->step = CHURN_DELETE;
    } else if (workload->step == CHURN_DELETE) {
        sim_note(workload->drill->sim, "delete %s", workload->name);
        if (topic_try_delete(crew->topic)) {
            crew_deinit(crew);
            workload->step = CHURN_PLAN;
        }
    }
}

void workload_move(struct workload *workload)
{
    struct site *site = &workload->drill->site;
    const int32_t drawn = site_pick(site, -1, LASTING_MAX);
    struct drill_topic *topic = drawn < 0 ? workload->guest : workload->crews[drawn].topic;
    if (topic == NULL && workload->firm != NULL) {
        topic = firm_topic(workload->firm);
    }
    if (topic == NULL) {
        return;
    }
    /* Fewer replicas would lower min.insync.replicas to where the faults can break the promise. */
    const int32_t least = workload->plan->loss_tolerance + 1;
    const int32_t count = site_chance(site, 20) ? 0 : site_pick(site, least, site->broker_count);
    struct int32_array target = {0};
    while (target.count < (size_t)count) {
        const int32_t id = site_pick(site, 1, site->broker_count);
        if (!ids_contain(target, id)) {
            *int32_array_push(&target, &workload->drill->arena) = id;
        }
    }
    /* Mostly the first, so that moves run into each other. */
    const int32_t partition =
        site_chance(site, 60) ? 0 : site_pick(site, 0, topic->ledger.partition_count - 1);
    topic_try_move(topic, partition, target);
}

void workload_move_between_folders(struct workload *workload)
{
    struct site *site = &workload->drill->site;
    struct drill_node *broker =
        drill_broker(workload->drill, site_pick(site, 1, site->broker_count));
    struct bytes name = OFFSETS_TOPIC_NAME;
    int32_t partition = 0;
    int32_t seen = 0;
    LIST_EACH (topic, &workload->drill->topics, struct drill_topic, node) {
        if (!topic->is_deleted && site_pick(site, 0, ++seen) == 0) {
            name = string_bytes(topic->ledger.name);
            partition = site_pick(site, 0, topic->ledger.partition_count - 1);
        }
    }
    drill_try_place(broker, name, partition,
                    node_folder_path(broker, site_pick(site, 0, broker->folder_count - 1)));
}

void workload_replace_producer(struct workload *workload)
{
    struct site *site = &workload->drill->site;
    struct crew *crew = &workload->crews[site_pick(site, 0, LASTING_MAX)];
    if (crew->topic != NULL) {
        /* The first stays, so that one producer's order is checked from end to end. */
        struct ledger *ledger = &crew->topic->ledger;
        struct producer **last = &crew->producers[PRODUCERS_PER_TOPIC - 1];
        producer_close(last);
        *last = producer_open(site, ledger, draw_habits(workload->plan, ledger, false));
    }
    if (workload->firm != NULL && site_chance(site, SUCCESSION_PERCENT)) {
        firm_replace(workload->firm);
    }
}

static bool has_verified_commits(void *context)
{
    return committer_is_done(context);
}

static bool has_shared_out(void *troop)
{
    return troop_is_settled(troop);
}

static bool members_agree(void *context)
{
    const struct workload *workload = context;
    const int32_t generation = member_settled_generation(workload->members[0]);
    for (size_t i = 1; i < MEMBER_COUNT; i++) {
        if (member_settled_generation(workload->members[i]) != generation) {
            return false;
        }
    }
    return generation >= 0;
}

void workload_finish(struct workload *workload)
{
    struct drill *drill = workload->drill;
    struct crew *passing = &workload->crews[LASTING_MAX];
    if (passing->topic != NULL && passing->topic->is_doomed) {
        drill_delete_topic(passing->topic);
        crew_deinit(passing);
    }
    drill_await_no_moves(drill);
    if (workload->firm != NULL) {
        firm_finish(workload->firm);
    }
    troop_finish(workload->troop);
    committer_finish(workload->committer);
    for (size_t i = 0; i < MEMBER_COUNT; i++) {
        member_finish(workload->members[i]);
    }
    for (size_t i = 0; i < COUNT_OF(workload->crews); i++) {
        if (workload->crews[i].topic != NULL) {
            crew_finish(&workload->crews[i], drill);
        }
    }
    drill_await(drill, "the committed offsets to be read back", has_verified_commits,
                workload->committer, DRILL_PATIENCE_MS);
    drill_await(drill, "the group to settle", members_agree, workload, DRILL_PATIENCE_MS);
    drill_await(drill, "each partition to have one owner", has_shared_out, workload->troop,
                DRILL_PATIENCE_MS);
}
