#include "tests/sim/clients/producer.h"

#include "protocol/messages/init_producer_id.h"
#include "protocol/messages/produce.h"
#include "tests/sim/clients/router.h"

enum {
    WINDOW = 5, /* Batches per partition: as many as a broker remembers. */
    RETRY_MS = 10,
    TIMEOUT_GRACE_MS = 500,
};

enum parcel_state {
    PARCEL_WAITING,
    PARCEL_SENT,
    PARCEL_SETTLED,
};

struct parcel {
    enum parcel_state state;
    struct mark first;
    int32_t count;
    struct batch_builder builder;
    struct bytes bytes;
    bool has_been_sent;
    bool went_first; /* All before it were settled when it was last sent. */
};

/* The unsettled batches of one partition, oldest first. */
struct queue {
    ARRAY_OF(struct parcel *);
    uint32_t next_number;
    int32_t sent_count;
    int32_t sent_to;
    bool is_draining; /* One failed, so nothing is sent until the others have their answers. */
    bool has_finished;
};

struct producer {
    struct site *site;
    struct ledger *ledger;
    struct producer_habits habits;
    struct router router;
    uint32_t writer;
    int16_t version;

    int64_t producer_id; /* -1 until it is granted. */
    int16_t producer_epoch;
    int32_t asked_for_id; /* The broker that has yet to answer, or 0. */

    struct queue *queues;
    int64_t records_owed; /* Acknowledged, or on their way. */
    bool is_finishing;
    struct timer tick;
};

/* One Produce request. */
struct shipment {
    struct producer *producer;
    struct parcel *parcels[]; /* By partition; NULL where it has none. */
};

static bool wants_more(const struct producer *producer, const struct queue *queue)
{
    if (producer->is_finishing) {
        return !queue->has_finished && queue->count == 0;
    }
    return queue->count < WINDOW && producer->records_owed < producer->habits.record_limit;
}

static void add_parcel(struct producer *producer, struct queue *queue)
{
    struct site *site = producer->site;
    const struct producer_habits *habits = &producer->habits;
    const int64_t room = MAX(habits->record_limit - producer->records_owed, 1);
    struct parcel *parcel = NEW(struct parcel);
    parcel->first = (struct mark){producer->writer, queue->next_number};
    parcel->count = site_pick(site, 1, (int32_t)MIN(habits->batch_max_records, room));
    for (int32_t i = 0; i < parcel->count; i++) {
        ledger_build_record(&parcel->builder, (struct mark){producer->writer, queue->next_number++},
                            (size_t)site_pick(site, 0, habits->padding_max_bytes),
                            loop_wall_ms(site->loop));
    }
    const struct producer_stamp stamp = {producer->producer_id, producer->producer_epoch,
                                         (int32_t)parcel->first.number};
    parcel->bytes =
        batch_builder_finish(&parcel->builder, habits->is_idempotent ? stamp : NO_PRODUCER).bytes;
    producer->records_owed += parcel->count;
    ARRAY_PUSH(*queue, parcel);
}

static void drop_first_parcel(struct queue *queue)
{
    batch_builder_deinit(&queue->items[0]->builder);
    memory_free(queue->items[0]);
    ARRAY_REMOVE(*queue, 0, 1);
}

/* The errors that clients take to mean that nothing was appended. */
static bool means_not_written(enum kafka_error error)
{
    return error == KAFKA_NOT_ENOUGH_REPLICAS || error == KAFKA_STORAGE_ERROR ||
           error == KAFKA_UNKNOWN_TOPIC_OR_PARTITION || error == KAFKA_UNKNOWN_TOPIC_ID;
}

static bool is_retriable(enum kafka_error error, const struct parcel *parcel)
{
    return means_not_written(error) || error == KAFKA_NETWORK_EXCEPTION ||
           error == KAFKA_NOT_LEADER_OR_FOLLOWER || error == KAFKA_LEADER_NOT_AVAILABLE ||
           error == KAFKA_REQUEST_TIMED_OUT || error == KAFKA_NOT_ENOUGH_REPLICAS_AFTER_APPEND ||
           (error == KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER && !parcel->went_first);
}

static void on_failure(struct producer *producer, int32_t partition, struct parcel *parcel,
                       const struct produce_response_partition *answer)
{
    if (!is_retriable(answer->error_code, parcel)) {
        ledger_object(producer->ledger, partition, "broker %d answered record %u.%u with %s",
                      producer->queues[partition].sent_to, parcel->first.writer,
                      parcel->first.number, kafka_error_name(answer->error_code));
    }
    if (producer->habits.is_idempotent) {
        parcel->state = PARCEL_WAITING;
    } else {
        producer->records_owed -= parcel->count;
        if (means_not_written(answer->error_code)) {
            ledger_refuse(producer->ledger, partition, parcel->first, parcel->count);
        }
    }
    if (answer->error_code == KAFKA_NETWORK_EXCEPTION) {
        producer->router.shunned = producer->queues[partition].sent_to;
    }
    producer->queues[partition].is_draining = true;
    router_doubt(&producer->router, partition);
    producer->site->counts.batches_out_of_order +=
        answer->error_code == KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER;
    if (answer->current_leader.leader_id >= 0) {
        producer->site->counts.hints_followed++;
        router_learn(
            &producer->router, partition,
            (struct route){answer->current_leader.leader_id, answer->current_leader.leader_epoch});
    }
}

static void on_answer(struct producer *producer, struct parcel *parcel,
                      const struct produce_response_partition *answer)
{
    struct queue *queue = &producer->queues[answer->index];
    queue->sent_count--;
    parcel->state = PARCEL_SETTLED;
    if (answer->error_code != KAFKA_NONE) {
        on_failure(producer, answer->index, parcel, answer);
    } else {
        queue->has_finished = producer->is_finishing;
        if (producer->habits.acks == -1) {
            producer->site->counts.records_acknowledged += (uint64_t)parcel->count;
            ledger_acknowledge(producer->ledger, answer->index, parcel->first, parcel->count,
                               answer->base_offset);
        }
    }
    while (queue->count > 0 && queue->items[0]->state == PARCEL_SETTLED) {
        drop_first_parcel(queue);
    }
}

static void on_produced(void *context, const void *response)
{
    struct shipment *shipment = context;
    struct producer *producer = shipment->producer;
    const struct produce_response *out = response;
    size_t answered = 0;
    for (int32_t i = 0; i < producer->habits.partition_count; i++) {
        if (shipment->parcels[i] == NULL) {
            continue;
        }
        struct produce_response_partition answer = {
            .index = i, .error_code = KAFKA_NETWORK_EXCEPTION, .current_leader = {-1, -1}};
        if (out != NULL) {
            ASSERT(out->topics.count == 1 && answered < out->topics.items[0].partitions.count);
            answer = out->topics.items[0].partitions.items[answered++];
            ASSERT(answer.index == i);
        }
        on_answer(producer, shipment->parcels[i], &answer);
    }
    memory_free(shipment);
}

/* NULL if the partition has nothing that may go to `broker` now. */
static struct parcel *take_parcel(struct producer *producer, int32_t partition, int32_t broker)
{
    struct queue *queue = &producer->queues[partition];
    queue->is_draining &= queue->sent_count > 0;
    if (producer->router.routes[partition].leader != broker || queue->is_draining ||
        (queue->sent_count > 0 && queue->sent_to != broker)) {
        return NULL;
    }
    EACH (slot, *queue) {
        struct parcel *parcel = *slot;
        if (parcel->state == PARCEL_WAITING) {
            producer->site->counts.batches_resent += parcel->has_been_sent;
            parcel->state = PARCEL_SENT;
            parcel->has_been_sent = true;
            parcel->went_first = slot == queue->items;
            queue->sent_count++;
            queue->sent_to = broker;
            return parcel;
        }
    }
    return NULL;
}

/* Sends one batch for each partition that has one for `broker`. False if none has. */
static bool ship(struct producer *producer, int32_t broker)
{
    const struct producer_habits *habits = &producer->habits;
    struct arena arena = {0};
    struct produce_request_topic topic = {.name = string_bytes(producer->ledger->name),
                                          .topic_id = producer->ledger->topic_id};
    struct shipment *shipment = NULL;
    for (int32_t i = 0; i < habits->partition_count; i++) {
        struct parcel *parcel = take_parcel(producer, i, broker);
        if (parcel == NULL) {
            continue;
        }
        if (shipment == NULL) {
            shipment = memory_zeroed(1, sizeof *shipment + (size_t)habits->partition_count *
                                                               sizeof(struct parcel *));
            shipment->producer = producer;
        }
        shipment->parcels[i] = parcel;
        *produce_request_partition_array_push(&topic.partitions, &arena) =
            (struct produce_request_partition){.index = i, .records = {.bytes = parcel->bytes}};
    }
    if (shipment != NULL) {
        const struct produce_request request = {.acks = habits->acks,
                                                .timeout_ms = habits->timeout_ms,
                                                .topics = {.items = &topic, .count = 1}};
        channel_send(router_channel(&producer->router, broker),
                     (struct exchange){.api = &produce_api,
                                       .version = producer->version,
                                       .request = &request,
                                       .timeout_ms = habits->timeout_ms + TIMEOUT_GRACE_MS,
                                       .done = on_produced,
                                       .context = shipment});
    }
    arena_deinit(&arena);
    return shipment != NULL;
}

static void on_producer_id(void *context, const void *response)
{
    struct producer *producer = context;
    const struct init_producer_id_response *grant = response;
    const int32_t asked = producer->asked_for_id;
    producer->asked_for_id = 0;
    if (grant == NULL) {
        producer->router.shunned = asked;
    } else if (grant->error_code == KAFKA_NONE) {
        site_note_producer_id(producer->site, grant->producer_id);
        producer->producer_id = grant->producer_id;
        producer->producer_epoch = grant->producer_epoch;
    }
}

static void ask_for_id(struct producer *producer)
{
    const struct init_producer_id_request request = {.producer_id = -1, .producer_epoch = -1};
    producer->asked_for_id = router_pick_broker(&producer->router);
    channel_send(router_channel(&producer->router, producer->asked_for_id),
                 (struct exchange){.api = &init_producer_id_api,
                                   .version = init_producer_id_api.max_version,
                                   .request = &request,
                                   .timeout_ms = TIMEOUT_GRACE_MS,
                                   .done = on_producer_id,
                                   .context = producer});
}

static void on_tick(void *context)
{
    struct producer *producer = context;
    struct site *site = producer->site;
    if (producer->habits.is_idempotent && producer->producer_id < 0) {
        if (producer->asked_for_id == 0) {
            ask_for_id(producer);
        }
        timer_start(&producer->tick, RETRY_MS);
        return;
    }
    for (int32_t burst = site_pick(site, 1, WINDOW); burst > 0; burst--) {
        struct queue *queue =
            &producer->queues[site_pick(site, 0, producer->habits.partition_count - 1)];
        if (wants_more(producer, queue)) {
            add_parcel(producer, queue);
        }
    }
    for (int32_t broker = 1; broker <= site->broker_count; broker++) {
        while (ship(producer, broker)) {
        }
    }
    timer_start(&producer->tick, site_pick(site, 1, producer->habits.pause_max_ms));
}

struct producer *producer_open(struct site *site, struct ledger *ledger,
                               struct producer_habits habits)
{
    struct producer *producer = NEW(struct producer);
    producer->site = site;
    producer->ledger = ledger;
    producer->habits = habits;
    producer->writer = ledger_add_writer(ledger, habits.is_idempotent);
    producer->version = (int16_t)SITE_CHOOSE(site, 3, 7, produce_api.max_version);
    producer->producer_id = -1;
    producer->queues = memory_zeroed((size_t)habits.partition_count, sizeof(struct queue));
    router_init(&producer->router, site, ledger);
    timer_init(&producer->tick, site->loop, on_tick, producer);
    timer_start(&producer->tick, 0);
    return producer;
}

void producer_close(struct producer **producer)
{
    struct producer *closing = *producer;
    *producer = NULL;
    timer_stop(&closing->tick);
    router_deinit(&closing->router);
    for (int32_t i = 0; i < closing->habits.partition_count; i++) {
        while (closing->queues[i].count > 0) {
            drop_first_parcel(&closing->queues[i]);
        }
        ARRAY_DEINIT(closing->queues[i]);
    }
    memory_free(closing->queues);
    memory_free(closing);
}

void producer_finish(struct producer *producer)
{
    producer->is_finishing = true;
}

bool producer_is_done(const struct producer *producer)
{
    for (int32_t i = 0; i < producer->habits.partition_count; i++) {
        if (producer->queues[i].count > 0 || wants_more(producer, &producer->queues[i])) {
            return false;
        }
    }
    return true;
}
