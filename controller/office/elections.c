#include "controller/office/elections.h"

#include "controller/decide/election.h"
#include "controller/decide/move.h"
#include "controller/office/inquiry.h"

/* How long a recovery waits for one more answer before it makes do with enough of them. */
#define RECOVERY_PATIENCE_MS 500

/* The least time from one handover to the next. It doubles for as long as they do not help. */
#define HANDOVER_PAUSE_MIN_MS 10000
#define HANDOVER_PAUSE_MAX_MS 300000

struct testimony {
    int32_t broker_id;
    int64_t broker_epoch;
    struct log_report report;
};

/* What is known of a partition beyond its record. */
struct docket {
    struct elections *owner;
    struct key partition;
    struct list_node due;
    struct instant handed_over_at;
    int64_t handover_pause_ms; /* 0 until the first. */

    /* The rest holds for one leader epoch. */
    int32_t leader_epoch;
    struct timer wait;
    bool has_waited;
    struct {
        ARRAY_OF(struct testimony);
    } testimonies;
    struct string last_complaint;

    /* What heartbeats have said since the last decision. */
    struct int32_array damaged; /* On the heap. */
    bool is_stranded;
};

static struct docket *find_docket(const struct elections *elections, struct key partition)
{
    return map_get(&elections->dockets, KEY_BYTES(partition));
}

static void forget_troubles(struct docket *docket)
{
    ARRAY_DEINIT(docket->damaged);
    docket->is_stranded = false;
}

static void clear_docket(struct docket *docket)
{
    timer_stop(&docket->wait);
    docket->has_waited = false;
    ARRAY_DEINIT(docket->testimonies);
    string_deinit(&docket->last_complaint);
    forget_troubles(docket);
}

static void close_docket(struct docket *docket)
{
    clear_docket(docket);
    list_remove(&docket->due);
    map_remove(&docket->owner->dockets, KEY_BYTES(docket->partition));
    memory_free(docket);
}

static void make_due(struct docket *docket)
{
    list_include(&docket->owner->due, &docket->due);
    task_schedule(docket->owner->term->plan);
}

static void on_waited(void *context)
{
    struct docket *docket = context;
    docket->has_waited = true;
    make_due(docket);
}

void elections_review(struct elections *elections, struct key partition)
{
    struct docket *docket = find_docket(elections, partition);
    const struct partition_record *record = state_partition(elections->term->state, partition);
    if (record == NULL) {
        if (docket != NULL) {
            close_docket(docket);
        }
        return;
    }
    if (docket == NULL) {
        docket = NEW(struct docket);
        *docket = (struct docket){.owner = elections, .partition = partition};
        timer_init(&docket->wait, elections->term->loop, on_waited, docket);
        map_put(&elections->dockets, KEY_BYTES(partition), docket);
    }
    if (docket->leader_epoch != record->leader_epoch) {
        clear_docket(docket);
        docket->leader_epoch = record->leader_epoch;
    }
    make_due(docket);
}

/* `troubled` are the brokers that are not live. */
static void review_unless_idle(struct elections *elections, const struct partition_record *record,
                               struct int32_array troubled)
{
    bool is_idle = partition_is_at_rest(record);
    EACH (id, record->replicas) {
        is_idle = is_idle && !brokers_contain(troubled, *id);
    }
    if (!is_idle) {
        elections_review(elections, partition_key(record->topic_id, record->index));
    }
}

static void review_all(struct elections *elections, struct int32_array troubled)
{
    MAP_EACH (entry, &elections->term->state->image.topics_by_id) {
        const struct image_topic *topic = entry->value;
        for (int32_t index = 0; index < topic->record.partition_count; index++) {
            review_unless_idle(elections, &topic->partitions[index], troubled);
        }
    }
}

static void review_held(struct elections *elections, int32_t broker_id, struct int32_array troubled)
{
    const struct state *state = elections->term->state;
    struct partition_list held = holdings_list(&state->holdings, &state->image, broker_id);
    EACH (record, held) {
        review_unless_idle(elections, *record, troubled);
    }
    ARRAY_DEINIT(held);
}

void elections_review_brokers(struct elections *elections, struct int32_array broker_ids)
{
    struct arena arena = {0};
    if (elections->has_reviewed_all) {
        EACH (id, broker_ids) {
            review_held(elections, *id, members_in_trouble(elections->members, &arena));
        }
    } else {
        review_all(elections, members_in_trouble(elections->members, &arena));
        elections->has_reviewed_all = true;
    }
    arena_deinit(&arena);
}

/* Troubles */

/* NULL if the broker spoke of a record that has since changed. */
static struct docket *open_trouble(struct elections *elections, const struct trouble *trouble)
{
    const struct key key = partition_key(trouble->topic_id, trouble->index);
    const struct partition_record *record = state_partition(elections->term->state, key);
    if (record == NULL || record->partition_epoch != trouble->partition_epoch) {
        return NULL;
    }
    elections_review(elections, key);
    return find_docket(elections, key);
}

void elections_hear(struct elections *elections, const struct broker_heartbeat_request *heartbeat)
{
    EACH (trouble, heartbeat->damaged) {
        struct docket *docket = open_trouble(elections, trouble);
        if (docket != NULL && !brokers_contain(docket->damaged, heartbeat->broker_id)) {
            ARRAY_PUSH(docket->damaged, heartbeat->broker_id);
        }
    }
    EACH (trouble, heartbeat->stranded) {
        struct docket *docket = open_trouble(elections, trouble);
        if (docket != NULL) {
            docket->is_stranded = true;
        }
    }
}

static struct partition_change hand_over(struct docket *docket, const struct partition_facts *facts,
                                         struct arena *arena)
{
    const struct instant now = loop_now(docket->owner->term->loop);
    const int64_t pause_ms = docket->handover_pause_ms;
    if (pause_ms > 0 && instant_ms_between(docket->handed_over_at, now) < pause_ms) {
        return (struct partition_change){0};
    }
    const struct partition_change change = decide_handover(facts, arena);
    if (change.is_needed) {
        docket->handed_over_at = now;
        docket->handover_pause_ms =
            MIN(MAX(2 * pause_ms, HANDOVER_PAUSE_MIN_MS), HANDOVER_PAUSE_MAX_MS);
    }
    return change;
}

/* Recovery */

static bool is_answer_wanted(void *context, struct key partition, int32_t leader_epoch)
{
    const struct elections *elections = context;
    const struct docket *docket = find_docket(elections, partition);
    return docket != NULL && docket->leader_epoch == leader_epoch;
}

static struct testimony *find_testimony(const struct docket *docket, int32_t broker_id)
{
    EACH (testimony, docket->testimonies) {
        if (testimony->broker_id == broker_id) {
            return testimony;
        }
    }
    return NULL;
}

static void take_answer(void *context, struct key partition, int32_t leader_epoch,
                        int32_t broker_id, struct log_report report)
{
    struct elections *elections = context;
    if (!is_answer_wanted(elections, partition, leader_epoch)) {
        return;
    }
    struct docket *docket = find_docket(elections, partition);
    const struct member *member = members_find(elections->members, broker_id);
    const struct testimony testimony = {broker_id, member->facts.broker_epoch, report};
    struct testimony *earlier = find_testimony(docket, broker_id);
    if (earlier != NULL) {
        *earlier = testimony;
    } else {
        ARRAY_PUSH(docket->testimonies, testimony);
    }
    docket->has_waited = false;
    timer_start(&docket->wait, RECOVERY_PATIENCE_MS);
    make_due(docket);
}

static void ask(struct docket *docket, int32_t broker_id)
{
    struct elections *elections = docket->owner;
    struct inquiry *inquiry = map_get(&elections->inquiries, KEY_BYTES(broker_key(broker_id)));
    if (inquiry == NULL) {
        inquiry = inquiry_open(members_find(elections->members, broker_id),
                               (struct inquiry_listener){is_answer_wanted, take_answer, elections});
        map_put(&elections->inquiries, KEY_BYTES(broker_key(broker_id)), inquiry);
    }
    inquiry_ask(inquiry, docket->partition, docket->leader_epoch);
}

/* Every run is fenced before the next one registers, so no inquiry outlives its member. */
void elections_note_broker(struct elections *elections, int32_t broker_id)
{
    const struct broker_record *broker = image_broker(&elections->term->state->image, broker_id);
    if (broker->is_fenced) {
        struct inquiry *inquiry =
            map_remove(&elections->inquiries, KEY_BYTES(broker_key(broker_id)));
        inquiry_close(&inquiry);
    }
}

static void wait_once(struct docket *docket, int64_t span_ms)
{
    if (!docket->has_waited && !timer_is_running(&docket->wait)) {
        timer_start(&docket->wait, span_ms);
    }
}

static void pursue_recovery(struct docket *docket, const struct partition_facts *facts,
                            struct bytes complaint)
{
    const struct term *term = docket->owner->term;
    EACH (replica, facts->replicas) {
        if (replica->standing == STANDING_LIVE && replica->report == NULL) {
            ask(docket, replica->broker_id);
        }
    }
    wait_once(docket, RECOVERY_PATIENCE_MS);
    if (docket->has_waited && !bytes_equal(complaint, string_bytes(docket->last_complaint))) {
        string_set(&docket->last_complaint, complaint);
        const struct image_topic *topic =
            image_topic_by_id(&term->state->image, docket->partition.topic_id);
        diag_warn(loop_diag(term->loop), "%.*s-%d has no leader: %.*s",
                  BYTES_ARG(topic->record.name), docket->partition.number, BYTES_ARG(complaint));
    }
}

/* Deciding */

struct partition_facts elections_facts(const struct elections *elections,
                                       const struct partition_record *record, struct arena *arena)
{
    const struct image_topic *topic =
        image_topic_by_id(&elections->term->state->image, record->topic_id);
    const struct docket *docket =
        find_docket(elections, partition_key(record->topic_id, record->index));
    struct partition_facts facts = {
        .record = record,
        .replicas.items = arena_alloc(arena, record->replicas.count, sizeof(struct replica_facts)),
        .unclean_election = topic->record.unclean_election,
        .topic_min_isr = topic->record.min_isr,
        .has_waited = docket != NULL && docket->has_waited,
    };
    EACH (id, record->replicas) {
        const struct member *member = members_find(elections->members, *id);
        ASSERT(member != NULL); /* Only registered brokers get replicas, and none is forgotten. */
        struct replica_facts *replica = &facts.replicas.items[facts.replicas.count++];
        *replica = member->facts;
        const struct testimony *testimony = docket != NULL ? find_testimony(docket, *id) : NULL;
        if (testimony != NULL && testimony->broker_epoch == replica->broker_epoch) {
            replica->report = &testimony->report;
        }
    }
    return facts;
}

/* Failures come first, then a move's next step, and last what may merely help. */
static struct partition_change next_change(struct docket *docket,
                                           const struct partition_facts *facts, struct arena *arena)
{
    const struct partition_change election = decide_leadership(facts, arena);
    if (election.is_needed) {
        return election;
    }
    const struct partition_change step = move_advance(facts, arena);
    if (step.is_needed) {
        return step;
    }
    const bool is_stranded = docket->is_stranded && facts->record->leader != NO_LEADER;
    return is_stranded ? hand_over(docket, facts, arena) : election;
}

static void decide(struct docket *docket, struct batch *batch)
{
    const struct elections *elections = docket->owner;
    const struct settings *settings = elections->term->settings;
    const struct partition_record *record = state_partition(batch->state, docket->partition);
    struct arena arena = {0};
    struct partition_facts facts = elections_facts(elections, record, &arena);
    EACH (id, docket->damaged) {
        leadership_discredit(&facts, *id);
    }
    const struct partition_change change = next_change(docket, &facts, &arena);
    forget_troubles(docket);

    if (change.is_needed) {
        batch_change_partition(batch, &change); /* Its commit makes the docket due again. */
    } else if (record->leader == NO_LEADER) {
        pursue_recovery(docket, &facts, change.reason);
    } else if (settings->auto_leader_rebalance && preferred_leader_is_ready(&facts)) {
        wait_once(docket, (int64_t)settings->leader_rebalance_delay_seconds * 1000);
    } else if (docket->handover_pause_ms > 0 && partition_is_below_min_isr(record)) {
        clear_docket(docket); /* It is kept for the sake of that pause. */
    } else {
        close_docket(docket);
    }
    arena_deinit(&arena);
}

void elections_plan(struct elections *elections, struct batch *batch)
{
    while (!list_is_empty(&elections->due) && !batch_is_full(batch)) {
        decide(LIST_POP(&elections->due, struct docket, due), batch);
    }
}

bool elections_are_settled(const struct elections *elections)
{
    return elections->has_reviewed_all && list_is_empty(&elections->due);
}

void elections_init(struct elections *elections, const struct term *term,
                    const struct members *members)
{
    *elections = (struct elections){.term = term, .members = members};
}

void elections_deinit(struct elections *elections)
{
    MAP_EACH (entry, &elections->dockets) {
        close_docket(entry->value);
    }
    MAP_EACH (entry, &elections->inquiries) {
        struct inquiry *inquiry = entry->value;
        inquiry_close(&inquiry);
    }
    map_deinit(&elections->inquiries);
}
