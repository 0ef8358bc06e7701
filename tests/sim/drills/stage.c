#include "tests/sim/drills/stage.h"

#include "storage/log/salvage.h"
#include "tests/sim/checks/replicas.h"
#include "tests/sim/clients/consumer.h"
#include "tests/sim/clients/producer.h"

enum {
    FLOW_RECORDS = 50
};

struct stage stage_open(struct drill_shape shape, const char *spec)
{
    struct drill *drill = drill_open(shape);
    struct stage stage = {.drill = drill,
                          .sim = drill_sim(drill),
                          .a = drill_broker(drill, 1),
                          .b = drill_broker(drill, 2),
                          .c = drill_broker(drill, 3)};
    stage.orders = drill_topic(drill, "orders", spec);
    drill_produce(stage.orders, ACKS_ALL, STAGE_RECORDS);
    stage.controller = drill_active_controller(drill);
    return stage;
}

struct stage stage_open_plain(int seed, const char *spec)
{
    return stage_open((struct drill_shape){.seed = (uint64_t)seed}, spec);
}

void stage_cut(struct drill_node *a, struct drill_node *b)
{
    sim_note(a->drill->sim, "cut %s <-> %s", sim_node_name(a->machine), sim_node_name(b->machine));
    sim_cut(a->machine, b->machine);
}

void stage_heal(struct drill_node *a, struct drill_node *b)
{
    sim_note(a->drill->sim, "heal %s <-> %s", sim_node_name(a->machine), sim_node_name(b->machine));
    sim_heal(a->machine, b->machine);
}

void stage_hang_disk(struct drill_node *node)
{
    sim_note(node->drill->sim, "hang the disk of %s", sim_node_name(node->machine));
    sim_hang_lanes(node->machine, "");
}

void stage_lose_unsynced(struct drill_node *node)
{
    sim_set_power_loss(node->machine, SIM_LOSS_TOTAL);
    drill_power_cut(node);
}

void stage_leave_a_alone(const struct stage *stage)
{
    drill_kill(stage->c);
    drill_await_isr_size(stage->orders, 2);
    drill_kill(stage->b);
    drill_await_isr_size(stage->orders, 1);
}

void stage_cut_log(struct drill_node *broker)
{
    struct error err;
    struct dir *data = node_open_data(broker);
    struct file *file = file_open(data, "orders-0/00000000000000000000.log", FILE_WRITE, &err);
    uint8_t start[BATCH_HEADER_SIZE];
    size_t got = 0;
    ck_assert_msg(file != NULL && file_read(file, 0, start, sizeof start, &got, &err), "%s",
                  err.message);
    struct batch_header first;
    ck_assert_int_eq(batch_parse_header(bytes_at(start, got), &first), BATCH_OK);
    ck_assert_msg(file_truncate(file, (int64_t)first.size, &err) && file_sync(file, &err), "%s",
                  err.message);
    file_close(&file);
    node_close_data(broker, &data);
}

void stage_roll_back(struct drill_node *broker)
{
    drill_stop(broker);
    stage_cut_log(broker);
    static const char *const tales[] = {"checkpoint", "journal.0", "journal.1", "clean-shutdown"};
    struct dir *data = node_open_data(broker);
    struct error err;
    for (size_t i = 0; i < COUNT_OF(tales); i++) {
        (void)dir_remove(data, tales[i], &err);
    }
    node_close_data(broker, &data);
}

void stage_blackout(const struct stage *stage, struct drill_node *wiped)
{
    /* Real processes go one after another, and none may outlive the others by a sync. */
    EACH (node, stage->drill->nodes) {
        drill_pause(node);
    }
    EACH (node, stage->drill->nodes) {
        stage_lose_unsynced(node);
    }
    if (wiped != NULL) {
        drill_wipe(wiped);
    }
    EACH (node, stage->drill->nodes) {
        drill_restart(node);
    }
}

void stage_await_line(const struct stage *stage, const char *text)
{
    drill_await_lines(stage->drill, text, 1);
}

struct view_wait {
    struct drill_node *broker;
    int32_t leader;
    size_t isr_size;
};

static bool has_view(void *context)
{
    const struct view_wait *wait = context;
    const struct metadata_response_topic *topic =
        survey_topic(survey_broker(wait->broker), BYTES("orders"));
    return topic != NULL && topic->partitions.items[0].leader_id == wait->leader &&
           topic->partitions.items[0].isr_nodes.count == wait->isr_size;
}

void stage_await_view(const struct stage *stage, struct drill_node *broker,
                      struct drill_node *leader, size_t isr_size)
{
    struct view_wait wait = {broker, leader != NULL ? leader->id : -1, isr_size};
    const struct bytes what =
        arena_format(&stage->drill->arena, "broker %d to show leader %d and an ISR of %zu",
                     broker->id, wait.leader, isr_size);
    drill_await(stage->drill, (const char *)what.data, has_view, &wait, DRILL_PATIENCE_MS);
}

uint64_t stage_bytes(struct drill_node *from, struct drill_node *to, uint16_t port)
{
    return sim_bytes_carried(from->machine, to->machine, port);
}

struct bytes_wait {
    struct drill_node *from;
    struct drill_node *to;
    uint16_t port;
    uint64_t total;
};

static bool has_bytes(void *context)
{
    const struct bytes_wait *wait = context;
    return stage_bytes(wait->from, wait->to, wait->port) >= wait->total;
}

void stage_await_bytes(struct drill_node *from, struct drill_node *to, uint16_t port,
                       uint64_t total)
{
    struct sim *sim = from->drill->sim;
    if (!sim_run_until(sim, has_bytes, &(struct bytes_wait){from, to, port, total},
                       DRILL_PATIENCE_MS)) {
        sim_fail(sim, "waited %d ms for bytes from %s to %s", DRILL_PATIENCE_MS,
                 sim_node_name(from->machine), sim_node_name(to->machine));
    }
}

static struct drill_call *send_batch(const struct stage *stage, struct drill_connection *connection,
                                     enum acks acks, struct records records)
{
    struct produce_request_partition partition = {.records = records};
    struct produce_request_topic topic = {.name = string_bytes(stage->orders->ledger.name),
                                          .topic_id = stage->orders->ledger.topic_id,
                                          .partitions = {.items = &partition, .count = 1}};
    const struct produce_request request = {.acks = (int16_t)acks,
                                            .timeout_ms = DRILL_PATIENCE_MS / 2,
                                            .topics = {.items = &topic, .count = 1}};
    return drill_send(connection, &produce_api, produce_api.max_version, &request);
}

struct drill_call *stage_send_write(const struct stage *stage, struct drill_connection *connection,
                                    enum acks acks, int32_t count)
{
    return send_batch(stage, connection, acks, drill_batch(stage->drill, NO_PRODUCER, count));
}

enum kafka_error stage_outcome(struct drill_call *write)
{
    const struct produce_response *response = drill_receive(write);
    return response != NULL ? response->topics.items[0].partitions.items[0].error_code
                            : KAFKA_NETWORK_EXCEPTION;
}

void stage_append(const struct stage *stage, struct drill_node *leader, struct drill_node *copier,
                  int32_t count)
{
    sim_note(stage->sim, "append %d to %s with acks=1", count, sim_node_name(leader->machine));
    const struct records records = drill_batch(stage->drill, NO_PRODUCER, count);
    const uint64_t before = copier != NULL ? stage_bytes(leader, copier, DRILL_INTERNAL_PORT) : 0;
    struct drill_connection *connection = drill_connect(leader);

    /* A broker's Metadata can name it as the leader a moment before it is told to lead. */
    enum kafka_error error = KAFKA_NOT_LEADER_OR_FOLLOWER;
    for (int attempt = 0; attempt < 1000 && error == KAFKA_NOT_LEADER_OR_FOLLOWER; attempt++) {
        error = stage_outcome(send_batch(stage, connection, ACKS_LEADER, records));
    }
    ck_assert_int_eq(error, KAFKA_NONE);
    drill_disconnect(connection);
    if (copier != NULL) {
        stage_await_bytes(leader, copier, DRILL_INTERNAL_PORT, before + records.bytes.size);

        /* Its next fetch shows that it has read the response. */
        stage_await_bytes(copier, leader, DRILL_INTERNAL_PORT,
                          stage_bytes(copier, leader, DRILL_INTERNAL_PORT) + 1);
    }
}

void stage_time_write(const struct stage *stage, const char *what, int64_t target_ms)
{
    const int64_t start_us = sim_elapsed_us(stage->sim);
    drill_produce(stage->orders, ACKS_ALL, 1);
    drill_time(stage->drill, what, sim_elapsed_us(stage->sim) - start_us, target_ms * 1000);
}

int64_t stage_stored_end(struct drill_node *broker)
{
    struct dir *data = node_open_data(broker);
    struct replica replica;
    replica_load(&replica, broker->drill->sim, data, sim_node_name(broker->machine), "orders-0");
    const int64_t end = replica.end_offset;
    replica_deinit(&replica);
    node_close_data(broker, &data);
    return end;
}

static void count_records(void *count, const struct batch *batch)
{
    *(int64_t *)count += batch->header.record_count;
}

int64_t stage_stop_and_salvage(struct drill_node *broker)
{
    drill_stop(broker);
    struct dir *data = node_open_data(broker);
    struct aside_files files = {0};
    struct error err;
    int64_t count = 0;
    int64_t skipped = 0;
    ck_assert_msg(salvage_list(data, &files, &err), "%s", err.message);
    EACH (file, files) {
        ck_assert(salvage_read(data, file->path.data,
                               (struct salvage_visitor){count_records, &count}, &skipped, &err));
    }
    aside_files_deinit(&files);
    node_close_data(broker, &data);
    return count;
}

struct load load_start(const struct stage *stage)
{
    struct site *site = &stage->drill->site;
    struct ledger *ledger = &stage->orders->ledger;
    const struct producer_habits habits = {.acks = ACKS_ALL,
                                           .is_idempotent = true,
                                           .partition_count = ledger->partition_count,
                                           .record_limit = INT64_MAX,
                                           .pause_max_ms = 40,
                                           .batch_max_records = 5,
                                           .padding_max_bytes = 100,
                                           .timeout_ms = 500};
    struct load load = {.topic = stage->orders};
    load.producer = producer_open(site, ledger, habits);
    load.consumer = consumer_open(site, ledger);
    consumer_finish(load.consumer);
    load_await_flow(&load);
    return load;
}

static bool has_flowed(void *context)
{
    const struct load *load = context;
    return ledger_committed_end(&load->topic->ledger, 0) - consumer_backlog(load->consumer) >=
           load->goal;
}

void load_await_flow(struct load *load)
{
    load->goal = ledger_committed_end(&load->topic->ledger, 0) + FLOW_RECORDS;
    drill_await(load->topic->drill, "records to flow", has_flowed, load, DRILL_PATIENCE_MS);
}

static bool has_produced(void *producer)
{
    return producer_is_done(producer);
}

void load_finish(struct load *load)
{
    load_await_flow(load);
    producer_finish(load->producer);
    drill_await(load->topic->drill, "the producer to finish", has_produced, load->producer,
                DRILL_PATIENCE_MS);
    producer_close(&load->producer);
    consumer_close(&load->consumer);
}
