/*
 * Usage: councilsim BROKERS PARTITIONS
 *
 * Runs three real controllers in the simulator, with stand-ins for the brokers, through a topic's
 * creation, a broker's death and return, and the active controller's death. Prints what each cost,
 * as JSON. A step whose outcome does not reach the brokers aborts it.
 */
#include <stdio.h>
#include <stdlib.h>

#include "bench/council/meter.h"
#include "bench/council/stand_in.h"
#include "controller/controller.h"
#include "net/keyring.h"
#include "protocol/internal/admin.h"
#include "storage/identity.h"

enum {
    CONTROLLER_PORT = 9142,
    BROKERS_MAX = 1000,
    FACTOR = 3,
    TOPIC_PARTITIONS = 100,
    TOPICS_PER_REQUEST = 100,
    PATIENCE_MS = 60000,
    REST_MS = 200,
};

struct seat {
    struct sim_node *node;
    struct settings settings;
    struct controller *controller;
};

struct council {
    struct sim *sim;
    struct keyring keyring;
    int32_t broker_count;
    struct seat seats[CONTROLLER_COUNT];

    /* Broker 1 has a machine of its own, so that it can die alone. */
    struct sim_node *own_machine;
    struct sim_node *shared_machine;
    struct settings broker_settings;
    struct stand_in *brokers[1 + BROKERS_MAX];
    struct tally tally;

    uint64_t sent_before;
};

static void require(struct council *council, bool holds, const struct error *err)
{
    if (!holds) {
        sim_fail(council->sim, "%s", err->message);
    }
}

static void configure(struct council *council, struct settings *settings, const char *role,
                      size_t id)
{
    struct buffer text = {0};
    buffer_format(&text,
                  "process.roles=%s\nnode.id=%zu\nlog.dirs=/data\n"
                  "offsets.topic.num.partitions=1\ntransaction.state.log.num.partitions=1\n"
                  "controller.quorum.voters=",
                  role, id);
    for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
        const struct address address = sim_address(council->seats[i].node, CONTROLLER_PORT);
        buffer_format(&text, "%s%zu@%s", i > 0 ? "," : "", i + 1, address_format(&address).text);
    }
    struct error err;
    require(council, settings_parse(settings, "settings", buffer_bytes(&text), &err), &err);
    buffer_deinit(&text);
}

static void close_controller(void *context)
{
    struct seat *seat = context;
    controller_close(&seat->controller);
    settings_deinit(&seat->settings);
}

static void start_controller(struct council *council, size_t index)
{
    struct seat *seat = &council->seats[index];
    struct loop *loop = sim_node_loop(seat->node);
    configure(council, &seat->settings, "controller", index + 1);
    const struct identity identity = {.key = council->keyring.key,
                                      .broker_count = council->broker_count,
                                      .role = ROLE_CONTROLLER,
                                      .node_id = seat->settings.node_id,
                                      .disk_id = loop_random_uuid(loop)};
    struct error err;
    require(council, identity_format(loop, "/data", &identity, &err), &err);
    seat->controller = controller_open(loop, &seat->settings, &err);
    require(council, seat->controller != NULL, &err);
    sim_on_exit(seat->node, close_controller, seat);
}

static void start_broker(struct council *council, int32_t id)
{
    council->brokers[id] = stand_in_open(
        &(struct stand_in_options){id == 1 ? council->own_machine : council->shared_machine, id,
                                   &council->broker_settings, &council->keyring, &council->tally});
}

static void open_council(struct council *council)
{
    council->sim = sim_open(1);
    sim_conditions(council->sim)->short_percent = 0;
    for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
        struct string name = string_format("controller-%zu", i + 1);
        council->seats[i].node = sim_add_node(council->sim, name.data);
        string_deinit(&name);
    }
    council->own_machine = sim_add_node(council->sim, "broker-1");
    council->shared_machine = sim_add_node(council->sim, "brokers");
    council->keyring.key.cluster_id = loop_random_uuid(sim_node_loop(council->own_machine));
    for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
        start_controller(council, i);
    }
    configure(council, &council->broker_settings, "broker", 1);
    for (int32_t id = 1; id <= council->broker_count; id++) {
        start_broker(council, id);
    }
}

static void close_council(struct council *council)
{
    for (int32_t id = 1; id <= council->broker_count; id++) {
        stand_in_close(&council->brokers[id]);
    }
    sim_close(&council->sim);
    settings_deinit(&council->broker_settings);
}

/* Steps */

struct goal {
    const size_t *count;
    size_t wanted;
};

static bool is_reached(void *context)
{
    const struct goal *goal = context;
    return *goal->count >= goal->wanted;
}

static void run_until(struct council *council, const size_t *count, size_t wanted)
{
    if (!sim_run_until(council->sim, is_reached, &(struct goal){count, wanted}, PATIENCE_MS) ||
        *count != wanted) {
        sim_fail(council->sim, "the brokers were told of %zu, not %zu", *count, wanted);
    }
}

static uint64_t bytes_sent(const struct council *council)
{
    uint64_t total = 0;
    for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
        total += sim_bytes_sent(council->seats[i].node);
    }
    return total;
}

static void begin_step(struct council *council)
{
    council->tally = (struct tally){0};
    council->sent_before = bytes_sent(council);
    meter_reset();
}

static void end_step(const struct council *council, const char *name)
{
    const struct reading reading = meter_read();
    printf("\"%s-active-ms\": %.2f, ", name, reading.busiest_ms);
    printf("\"%s-cpu-ms\": %.2f, \"%s-turn-ms\": %.2f, \"%s-bytes\": %ju, ", name, reading.cpu_ms,
           name, reading.longest_turn_ms, name,
           (uintmax_t)(bytes_sent(council) - council->sent_before));
    sim_run_for(council->sim, REST_MS);
}

static const void *offer_topics(void *context, int32_t controller_epoch, struct arena *scratch)
{
    (void)scratch;
    struct forward_create_topics_request *request = context;
    request->controller_epoch = controller_epoch;
    return request;
}

static enum errand_verdict check_topics(void *context, const void *answer)
{
    (void)context;
    const struct forward_create_topics_response *response = answer;
    ASSERT(response->error_code == KAFKA_NONE);
    EACH (result, response->results) {
        ASSERT(result->error_code == KAFKA_NONE);
    }
    return ERRAND_DONE;
}

static void create_topics(struct council *council, size_t first, size_t end)
{
    static const struct errand_type type = {&forward_create_topics_api, offer_topics, check_topics};
    struct arena arena = {0};
    struct forward_create_topics_request request = {0};
    for (size_t number = first; number < end; number++) {
        struct forward_create_topics_request_topic *topic =
            forward_create_topics_request_topic_array_push(&request.topics, &arena);
        topic->topic_id = loop_random_uuid(sim_node_loop(council->own_machine));
        topic->name = arena_format(&arena, "topic-%zu", number);
        topic->partition_count = TOPIC_PARTITIONS;
    }
    struct errand errand = {0};
    errand_start(&errand, session_errands(stand_in_session(council->brokers[1])), &type, &request);
    run_until(council, &council->tally.in_service_count, end * TOPIC_PARTITIONS * FACTOR);
    errand_cancel(&errand);
    arena_deinit(&arena);
}

/* It has sent far more than the others. */
static struct sim_node *active_controller(const struct council *council)
{
    struct sim_node *active = council->seats[0].node;
    for (size_t i = 1; i < CONTROLLER_COUNT; i++) {
        if (sim_bytes_sent(council->seats[i].node) > sim_bytes_sent(active)) {
            active = council->seats[i].node;
        }
    }
    return active;
}

static void run_steps(struct council *council, size_t topic_count)
{
    run_until(council, &council->tally.in_service_count, (size_t)2 * FACTOR); /* Internal topics. */
    printf("{");
    begin_step(council);
    for (size_t first = 0; first < topic_count; first += TOPICS_PER_REQUEST) {
        create_topics(council, first, MIN(first + TOPICS_PER_REQUEST, topic_count));
    }
    end_step(council, "create");

    begin_step(council);
    const size_t held_count = stand_in_replica_count(council->brokers[1]);
    sim_crash(council->own_machine);
    stand_in_close(&council->brokers[1]);
    run_until(council, &council->tally.short_count, held_count * (FACTOR - 1));
    end_step(council, "failure");

    begin_step(council);
    sim_restart(council->own_machine);
    start_broker(council, 1);
    run_until(council, &council->tally.full_count, 1);
    end_step(council, "return");

    const size_t heap_before = meter_heap_bytes();
    sim_crash(active_controller(council));
    const size_t heap_bytes = heap_before - meter_heap_bytes();
    begin_step(council);
    run_until(council, &council->tally.full_count, (size_t)council->broker_count);
    end_step(council, "takeover");
    printf("\"replicas\": %zu, \"heap-bytes\": %zu}\n", held_count, heap_bytes);
}

int main(int argc, char **argv)
{
    int64_t brokers = 0;
    int64_t partitions = 0;
    if (argc != 3 || !bytes_to_int64(bytes_of(argv[1]), &brokers) ||
        !bytes_to_int64(bytes_of(argv[2]), &partitions) || brokers < FACTOR ||
        brokers > BROKERS_MAX || partitions < brokers || partitions % TOPIC_PARTITIONS != 0) {
        fprintf(stderr,
                "usage: councilsim BROKERS PARTITIONS\n%d to %d brokers, and no fewer partitions, "
                "in steps of %d\n",
                FACTOR, BROKERS_MAX, TOPIC_PARTITIONS);
        return EXIT_FAILURE;
    }
    struct council council = {.broker_count = (int32_t)brokers};
    open_council(&council);
    run_steps(&council, (size_t)partitions / TOPIC_PARTITIONS);
    close_council(&council);
    return EXIT_SUCCESS;
}
