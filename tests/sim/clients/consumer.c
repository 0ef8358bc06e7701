#include "tests/sim/clients/consumer.h"

#include "protocol/messages/fetch.h"
#include "tests/sim/checks/txn_ledger.h"
#include "tests/sim/clients/router.h"

enum {
    TIMEOUT_GRACE_MS = 1000,
    IDLE_MS = 50,
    REWIND_PERCENT = 1,
    REWIND_MAX_RECORDS = 2000,
};

/* What a session's broker has been told about one partition. */
struct subscription {
    bool is_active;
    bool is_at_follower;
    int64_t offset;
    int32_t epoch;
    int64_t watermark_floor;
};

struct session {
    struct consumer *consumer;
    int32_t broker;
    int32_t id;
    int32_t epoch; /* 0 for a full fetch. */
    struct subscription *subscriptions;
    struct timer next;
};

struct consumer {
    struct site *site;
    struct ledger *ledger;
    struct router router;
    int16_t version;
    enum isolation isolation;
    int32_t wait_ms;
    int32_t min_bytes;
    int32_t max_bytes;
    char rack[2]; /* A broker's id, which is its rack if it has one; or empty. */
    bool is_finishing;

    int64_t *positions;
    int32_t *followers; /* By partition: the one that its leader has named to read from, or 0. */
    struct session sessions[SITE_BROKER_LIMIT + 1];
};

static void forget_session(struct session *session)
{
    session->epoch = 0;
    memset(session->subscriptions, 0,
           (size_t)session->consumer->ledger->partition_count * sizeof(struct subscription));
}

/* -1 if it is not known. */
static int32_t source_of(const struct consumer *consumer, int32_t index)
{
    const int32_t leader = consumer->router.routes[index].leader;
    return leader >= 0 && consumer->followers[index] > 0 ? consumer->followers[index] : leader;
}

static void doubt_source(struct consumer *consumer, int32_t index)
{
    consumer->followers[index] = 0;
    router_doubt(&consumer->router, index);
}

static void on_partition_error(struct session *session,
                               const struct fetch_response_partition *answer)
{
    struct consumer *consumer = session->consumer;
    struct ledger *ledger = consumer->ledger;
    const int32_t index = answer->partition_index;
    const enum kafka_error error = answer->error_code;
    const bool is_excused =
        (error == KAFKA_STORAGE_ERROR &&
         (consumer->site->faulty_disks >> session->broker & 1) != 0) ||
        (error == KAFKA_OFFSET_OUT_OF_RANGE && session->subscriptions[index].is_at_follower);
    if (error == KAFKA_OFFSET_OUT_OF_RANGE && (ledger->has_retention || ledger->is_waived)) {
        /* Stands in for asking where the log is. A guess that misses is made again. */
        consumer->site->counts.offsets_out_of_range++;
        consumer->positions[index] = ledger->is_waived && site_chance(consumer->site, 50)
                                         ? 0
                                         : ledger_committed_end(ledger, index);
    } else if (!is_excused && error != KAFKA_NOT_LEADER_OR_FOLLOWER &&
               error != KAFKA_FENCED_LEADER_EPOCH && error != KAFKA_UNKNOWN_LEADER_EPOCH &&
               error != KAFKA_UNKNOWN_TOPIC_ID && error != KAFKA_UNKNOWN_TOPIC_OR_PARTITION) {
        ledger_object(ledger, index, "broker %d answered a fetch from offset %ld with %s",
                      session->broker, session->subscriptions[index].offset,
                      kafka_error_name(error));
    }
    doubt_source(consumer, index);
    if (answer->current_leader.leader_id >= 0) {
        router_learn(
            &consumer->router, index,
            (struct route){answer->current_leader.leader_id, answer->current_leader.leader_epoch});
    }
}

static void read_committed(struct consumer *consumer, const struct fetch_response_partition *answer,
                           bool is_at_follower)
{
    struct txn_subject *subject = consumer->ledger->subject;
    const struct stable_sight sight = {answer->log_start_offset, answer->last_stable_offset,
                                       answer->high_watermark};
    txn_ledger_see_stable(subject, answer->partition_index, sight);
    const size_t skipped_count = txn_ledger_read(subject, answer);
    consumer->site->counts.records_skipped += skipped_count;
    consumer->site->counts.records_skipped_at_followers += is_at_follower ? skipped_count : 0;
}

static void on_partition(struct session *session, const struct fetch_response_partition *answer)
{
    struct consumer *consumer = session->consumer;
    struct ledger *ledger = consumer->ledger;
    const int32_t index = answer->partition_index;
    const struct subscription *asked = &session->subscriptions[index];
    if (!asked->is_active) {
        sim_fail(ledger->sim, "broker %d answered for %s-%d, which is not in the fetch session",
                 session->broker, ledger->name.data, index);
    }
    if (answer->error_code != KAFKA_NONE) {
        on_partition_error(session, answer);
        return;
    }
    if (!asked->is_at_follower) {
        ledger_see_leader(ledger, index, asked->epoch, session->broker);
        ledger_see_watermark(ledger, index, asked->epoch, answer->high_watermark,
                             asked->watermark_floor);
    }
    if (answer->preferred_read_replica >= 0) {
        consumer->followers[index] = answer->preferred_read_replica;
    }
    const int64_t next =
        ledger_consume(ledger, index, asked->offset, answer->records.bytes, answer->high_watermark);
    if (consumer->isolation == ISOLATION_COMMITTED) {
        read_committed(consumer, answer, asked->is_at_follower);
    }
    const uint64_t count = (uint64_t)(next - asked->offset);
    consumer->site->counts.records_consumed += count;
    consumer->site->counts.records_from_followers += asked->is_at_follower ? count : 0;

    int64_t *position = &consumer->positions[index];
    if (*position == asked->offset) {
        *position = next;
    }
    if (!consumer->is_finishing && site_chance(consumer->site, REWIND_PERCENT)) {
        const int64_t distance = site_pick(consumer->site, 0, REWIND_MAX_RECORDS);
        *position = MAX(*position - distance, 0);
    }
}

static void on_fetched(void *context, const void *response)
{
    struct session *session = context;
    struct consumer *consumer = session->consumer;
    const struct fetch_response *out = response;
    timer_start(&session->next, site_pick(consumer->site, 0, IDLE_MS));
    if (out == NULL || out->error_code != KAFKA_NONE) {
        for (int32_t i = 0; i < consumer->ledger->partition_count; i++) {
            if (source_of(consumer, i) == session->broker) {
                doubt_source(consumer, i);
            }
        }
        forget_session(session);
        return;
    }
    EACH (topic, out->topics) {
        EACH (answer, topic->partitions) {
            on_partition(session, answer);
        }
    }
    consumer->site->counts.incremental_fetches += session->epoch > 0;
    session->id = out->session_id;
    session->epoch++;
    if (session->id == 0) {
        forget_session(session);
    }
}

/* Puts what has changed into `request`. Returns the number of partitions in the session. */
static int32_t subscribe(struct session *session, struct fetch_request *request,
                         struct arena *arena)
{
    struct consumer *consumer = session->consumer;
    const struct ledger *ledger = consumer->ledger;
    struct fetch_request_topic changed = {.topic = string_bytes(ledger->name),
                                          .topic_id = ledger->topic_id};
    struct fetch_request_forgotten_topic dropped = {.topic = changed.topic,
                                                    .topic_id = changed.topic_id};
    int32_t count = 0;
    for (int32_t i = 0; i < ledger->partition_count; i++) {
        const struct route route = consumer->router.routes[i];
        const struct subscription old = session->subscriptions[i];
        const struct subscription new = {
            .is_active = source_of(consumer, i) == session->broker,
            .is_at_follower = route.leader != session->broker,
            .offset = consumer->positions[i],
            .epoch = route.epoch,
            .watermark_floor = ledger_watermark(ledger, i, MAX(route.epoch, 0), route.epoch),
        };
        if (new.is_active &&
            (!old.is_active || old.offset != new.offset || old.epoch != new.epoch)) {
            struct fetch_request_partition *asked =
                fetch_request_partition_array_push(&changed.partitions, arena);
            asked->partition = i;
            asked->current_leader_epoch = new.epoch;
            asked->fetch_offset = new.offset;
            asked->partition_max_bytes = consumer->max_bytes;
        } else if (old.is_active && !new.is_active) {
            *int32_array_push(&dropped.partitions, arena) = i;
        }
        session->subscriptions[i] = new;
        count += new.is_active;
    }
    if (changed.partitions.count > 0) {
        *fetch_request_topic_array_push(&request->topics, arena) = changed;
    }
    if (dropped.partitions.count > 0) {
        *fetch_request_forgotten_topic_array_push(&request->forgotten_topics_data, arena) = dropped;
    }
    return count;
}

static void fetch(void *context)
{
    struct session *session = context;
    struct consumer *consumer = session->consumer;
    struct arena arena = {0};
    struct fetch_request *request = message_new(fetch_api.request, &arena);
    request->max_wait_ms = consumer->wait_ms;
    request->min_bytes = consumer->min_bytes;
    request->max_bytes = 2 * consumer->max_bytes;
    request->isolation_level = (int8_t)consumer->isolation;
    request->rack_id = bytes_of(consumer->rack);
    request->session_id = session->id;
    request->session_epoch = session->epoch;
    if (subscribe(session, request, &arena) == 0) {
        forget_session(session);
        timer_start(&session->next, IDLE_MS);
    } else {
        channel_send(router_channel(&consumer->router, session->broker),
                     (struct exchange){.api = &fetch_api,
                                       .version = consumer->version,
                                       .request = request,
                                       .timeout_ms = consumer->wait_ms + TIMEOUT_GRACE_MS,
                                       .done = on_fetched,
                                       .context = session});
    }
    arena_deinit(&arena);
}

struct consumer *consumer_open(struct site *site, struct ledger *ledger)
{
    const size_t partition_count = (size_t)ledger->partition_count;
    struct consumer *consumer = NEW(struct consumer);
    consumer->site = site;
    consumer->ledger = ledger;
    consumer->version = (int16_t)SITE_CHOOSE(site, 11, 12, fetch_api.max_version);
    if (ledger->subject != NULL && site_chance(site, 85)) {
        consumer->isolation = ISOLATION_COMMITTED;
    }
    consumer->wait_ms = SITE_CHOOSE(site, 0, 100, 500, 500, 3000);
    consumer->min_bytes = SITE_CHOOSE(site, 1, 1, 1, 4096);
    consumer->max_bytes = SITE_CHOOSE(site, 500, 20000, 20000, 200000);
    consumer->positions = memory_zeroed(partition_count, sizeof(int64_t));
    consumer->followers = memory_zeroed(partition_count, sizeof(int32_t));
    if (site_chance(site, 50)) {
        consumer->rack[0] = (char)('0' + site_pick(site, 1, site->broker_count));
    }
    router_init(&consumer->router, site, ledger);
    for (int32_t broker = 1; broker <= site->broker_count; broker++) {
        struct session *session = &consumer->sessions[broker];
        session->consumer = consumer;
        session->broker = broker;
        session->subscriptions = memory_zeroed(partition_count, sizeof(struct subscription));
        timer_init(&session->next, site->loop, fetch, session);
        timer_start(&session->next, 0);
    }
    return consumer;
}

void consumer_close(struct consumer **consumer)
{
    struct consumer *closing = *consumer;
    *consumer = NULL;
    router_deinit(&closing->router);
    for (size_t i = 0; i < COUNT_OF(closing->sessions); i++) {
        timer_stop(&closing->sessions[i].next);
        memory_free(closing->sessions[i].subscriptions);
    }
    memory_free(closing->positions);
    memory_free(closing->followers);
    memory_free(closing);
}

void consumer_finish(struct consumer *consumer)
{
    /* A consumer with small fetches may be far behind, and need not hold the run up. */
    consumer->is_finishing = true;
    consumer->max_bytes = 200000;
}

int64_t consumer_backlog(const struct consumer *consumer)
{
    int64_t backlog = 0;
    for (int32_t i = 0; i < consumer->ledger->partition_count; i++) {
        backlog += MAX(ledger_committed_end(consumer->ledger, i) - consumer->positions[i], 0);
    }
    return consumer->ledger->is_waived ? 0 : backlog;
}
