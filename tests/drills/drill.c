#include "tests/drills/drill.h"

#include <inttypes.h>

#include "tests/client/clock.h"
#include "tests/drills/consumer.h"
#include "tests/drills/pressure.h"
#include "tests/drills/prober.h"
#include "tests/drills/producer.h"
#include "tests/drills/replicas.h"

#define PARTITION_COUNT 2
#define WAIT_TIMEOUT_MS 60000
#define WATCH_PAUSE_MS 10
#define CALM_MS 200 /* Before the first fault. */

/* More than can have been on their way when a fault struck. */
#define PROBES_FOR_PROOF 10

struct client_progress {
    struct progress probed;
    struct progress acknowledged[PARTITION_COUNT];
    struct progress consumed[PARTITION_COUNT];
};

struct drill {
    struct timeline timeline;
    struct nodes nodes;
    struct topic numbered;
    struct topic probed;
    struct partition_state states[PARTITION_COUNT]; /* Of the numbered topic, as last seen. */
    struct client_progress progress;
    struct prober *prober;
    struct producer *producer;
    struct consumer *consumer;
    int64_t failover_ms; /* The longest. */
};

static void require(const struct drill *drill, bool holds, const struct error *err)
{
    if (!holds) {
        timeline_fail(&drill->timeline, "%s", err->message);
    }
}

static bool is_running(const struct node *node)
{
    return node != NULL && node->pid != 0 && !node->is_paused;
}

static void watch_partitions(struct drill *drill)
{
    int32_t witness = BROKER_COUNT;
    while (!is_running(nodes_broker(&drill->nodes, witness))) {
        witness--;
    }
    struct partition_state states[PARTITION_COUNT];
    struct error err;
    if (!topic_describe(&drill->numbered, witness, states, &err)) {
        return;
    }
    struct buffer news = {0};
    bool has_changed = false;
    for (int32_t i = 0; i < PARTITION_COUNT; i++) {
        has_changed = has_changed || states[i].leader != drill->states[i].leader ||
                      states[i].isr_size != drill->states[i].isr_size;
        drill->states[i] = states[i];
        buffer_format(&news, "%spartition %d: leader %d, %zu in sync", i > 0 ? "; " : "", i,
                      states[i].leader, states[i].isr_size);
    }
    if (has_changed) {
        timeline_note(&drill->timeline, "%.*s", BYTES_ARG(buffer_bytes(&news)));
    }
    buffer_deinit(&news);
}

static void watch(struct drill *drill)
{
    nodes_watch(&drill->nodes);
    watch_partitions(drill);
}

/* One turn of a wait for `subject` that began at `start`. */
static void keep_waiting(struct drill *drill, struct instant start, const char *subject)
{
    if (!clock_pause_before(instant_after(start, WAIT_TIMEOUT_MS), WATCH_PAUSE_MS)) {
        timeline_fail(&drill->timeline, "gave up after %d s: %s", WAIT_TIMEOUT_MS / 1000, subject);
    }
    watch(drill);
}

static void await_count(struct drill *drill, struct progress *progress, int64_t count,
                        const char *subject)
{
    const struct instant start = clock_now();
    while (progress_count(progress) < count) {
        keep_waiting(drill, start, subject);
    }
}

static void await_flow(struct drill *drill)
{
    struct client_progress *progress = &drill->progress;
    await_count(drill, &progress->probed, progress_count(&progress->probed) + PROBES_FOR_PROOF,
                "no broker takes acks=all writes");
    for (int32_t i = 0; i < PARTITION_COUNT; i++) {
        const int64_t sent = producer_sent_count(drill->producer, i);
        await_count(drill, &progress->acknowledged[i], sent + 1, "the producer is stuck");
        await_count(drill, &progress->consumed[i], sent + 1, "the consumer is stuck");
    }
}

static void await_controller(struct drill *drill)
{
    const struct instant start = clock_now();
    while (!is_running(drill->nodes.active_controller)) {
        keep_waiting(drill, start, "no controller takes office");
    }
}

static void await_whole(struct drill *drill)
{
    const struct instant start = clock_now();
    struct error err;
    while (!topic_check_whole(&drill->numbered, &err) || !topic_check_whole(&drill->probed, &err)) {
        keep_waiting(drill, start, err.message);
    }
    watch(drill);
}

/* Of whichever numbered partition waited longest. */
static int64_t take_longest_gap_ms(struct progress *by_partition)
{
    int64_t longest_ms = 0;
    for (int32_t i = 0; i < PARTITION_COUNT; i++) {
        const int64_t gap_ms = progress_take_longest_gap_ms(&by_partition[i]);
        longest_ms = MAX(longest_ms, gap_ms);
    }
    return longest_ms;
}

struct drill *drill_open(const char *cluster_script, const char *folder,
                         const struct arguments *arguments, const char *const *client_settings)
{
    struct drill *drill = NEW(struct drill);
    const struct timeline *timeline = &drill->timeline;
    drill->timeline.origin = clock_now();
    drill->numbered = (struct topic){"numbered", PARTITION_COUNT, arguments->port};
    drill->probed = (struct topic){"probed", 1, arguments->port};
    nodes_init(&drill->nodes, cluster_script, folder, arguments, timeline);

    const char *const settings[] = {"min.insync.replicas=2", NULL};
    struct error err;
    require(drill, topic_create(&drill->numbered, settings, &err), &err);
    require(drill, topic_create(&drill->probed, settings, &err), &err);
    await_whole(drill);
    await_controller(drill);

    struct client_progress *progress = &drill->progress;
    progress_init(&progress->probed);
    for (int32_t i = 0; i < PARTITION_COUNT; i++) {
        progress_init(&progress->acknowledged[i]);
        progress_init(&progress->consumed[i]);
    }
    drill->prober = prober_open(&drill->probed, timeline, &progress->probed);
    drill->producer =
        producer_open(&drill->numbered, client_settings, timeline, progress->acknowledged);
    drill->consumer =
        consumer_open(&drill->numbered, client_settings, timeline, progress->consumed);
    await_flow(drill);
    timeline_note(timeline, "records flow");
    drill_hold(drill, CALM_MS);

    /* The wait for a first answer is no gap. */
    progress_take_longest_gap_ms(&progress->probed);
    take_longest_gap_ms(progress->acknowledged);
    take_longest_gap_ms(progress->consumed);
    return drill;
}

struct nodes *drill_nodes(struct drill *drill)
{
    return &drill->nodes;
}

struct node *drill_leader(struct drill *drill)
{
    await_whole(drill);
    return nodes_broker(&drill->nodes, drill->states[0].leader);
}

struct node *drill_follower(struct drill *drill)
{
    _Static_assert(PARTITION_COUNT == 2 && BROKER_COUNT == 3, "one broker must lead nothing");
    await_whole(drill);
    int32_t id = BROKER_COUNT;
    while (id == drill->states[0].leader || id == drill->states[1].leader) {
        id--;
    }
    return nodes_broker(&drill->nodes, id);
}

struct node *drill_active_controller(struct drill *drill)
{
    watch(drill);
    return drill->nodes.active_controller;
}

void drill_signal(struct drill *drill, struct node *const *victims, int signal_number)
{
    progress_take_longest_gap_ms(&drill->progress.probed);
    nodes_signal(&drill->nodes, victims, signal_number);
}

static void record_failover(struct drill *drill)
{
    const int64_t gap_ms = progress_take_longest_gap_ms(&drill->progress.probed);
    drill->failover_ms = MAX(drill->failover_ms, gap_ms);
}

void drill_await_failover(struct drill *drill)
{
    await_controller(drill);
    await_flow(drill);
    record_failover(drill);
}

void drill_heal(struct drill *drill)
{
    for (size_t i = 0; i < COUNT_OF(drill->nodes.all); i++) {
        nodes_revive(&drill->nodes, &drill->nodes.all[i]);
    }
    await_whole(drill);
    await_flow(drill);
}

void drill_hold(struct drill *drill, int64_t span_ms)
{
    const struct instant end = instant_after(clock_now(), span_ms);
    while (clock_pause_before(end, WATCH_PAUSE_MS)) {
        watch(drill);
    }
}

void drill_hold_under_pressure(struct drill *drill, int64_t span_ms)
{
    const struct nodes *nodes = &drill->nodes;
    const int64_t fenced_count = nodes->fenced_count;
    const int64_t controller_epoch = nodes->controller_epoch;
    struct pressure *pressure = pressure_open(drill->numbered.first_port, &drill->timeline);
    drill_hold(drill, span_ms);
    pressure_close(&pressure);
    record_failover(drill);

    watch(drill);
    if (nodes->fenced_count != fenced_count || nodes->controller_epoch != controller_epoch) {
        timeline_fail(
            &drill->timeline,
            "brokers were fenced %" PRId64 " times, and the office changed hands %" PRId64,
            nodes->fenced_count - fenced_count, nodes->controller_epoch - controller_epoch);
    }
    timeline_note(&drill->timeline, "nobody was fenced");
}

static void stop_everything(struct drill *drill)
{
    struct client_progress *progress = &drill->progress;
    prober_close(&drill->prober);
    producer_close(&drill->producer);
    for (int32_t i = 0; i < PARTITION_COUNT; i++) {
        await_count(drill, &progress->consumed[i], progress_count(&progress->acknowledged[i]),
                    "the consumer misses the last records");
    }
    consumer_close(&drill->consumer);
    await_whole(drill);
    nodes_shut_down(&drill->nodes);
    timeline_note(&drill->timeline, "the cluster has shut down");
}

/* Returns how many records were acknowledged. */
static int64_t audit(struct drill *drill)
{
    struct nodes *nodes = &drill->nodes;
    struct error err;
    int64_t total = 0;
    for (int32_t i = 0; i < PARTITION_COUNT; i++) {
        const int64_t count = progress_count(&drill->progress.acknowledged[i]);
        require(drill, replicas_check_numbers(nodes, &drill->numbered, i, count, &err), &err);
        total += count;
    }
    require(drill, replicas_check_identical(nodes, &drill->numbered, &err), &err);
    require(drill, replicas_check_identical(nodes, &drill->probed, &err), &err);
    return total;
}

static void print_time(const char *name, int64_t span_ms, int64_t target_ms)
{
    printf("%-24s%6" PRId64 " ms", name, span_ms);
    if (target_ms > 0) {
        printf("   target %" PRId64 " ms: %s", target_ms, span_ms <= target_ms ? "met" : "MISSED");
    }
    putchar('\n');
}

void drill_close(struct drill **drill_pointer, struct drill_targets targets)
{
    struct drill *drill = *drill_pointer;
    struct client_progress *progress = &drill->progress;
    await_flow(drill);
    const int64_t producer_gap_ms = take_longest_gap_ms(progress->acknowledged);
    const int64_t consumer_gap_ms = take_longest_gap_ms(progress->consumed);

    stop_everything(drill);
    const int64_t count = audit(drill);

    putchar('\n');
    print_time("cluster's failover", drill->failover_ms, targets.failover_ms);
    print_time("producer's longest gap", producer_gap_ms, targets.client_gap_ms);
    print_time("consumer's longest gap", consumer_gap_ms, 0);
    printf("PASSED: %" PRId64 " records acknowledged; none lost, doubled or reordered; no write"
           " failed;\n        replicas identical; ISR whole again; no process exited unasked\n",
           count);

    nodes_deinit(&drill->nodes);
    memory_free(drill);
    *drill_pointer = NULL;
}
