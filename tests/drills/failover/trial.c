#include "tests/drills/failover/trial.h"

#include <inttypes.h>

#include "tests/client/clock.h"
#include "tests/drills/failover/pressure.h"
#include "tests/drills/failover/prober.h"
#include "tests/drills/failover/replicas.h"
#include "tests/drills/load/consumer.h"
#include "tests/drills/load/producer.h"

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

struct trial {
    struct timeline timeline;
    struct nodes nodes;
    struct topic numbered;
    struct topic probed;
    struct partition_state states[PARTITION_COUNT]; /* Of the numbered topic, as last seen. */
    struct client_progress progress;
    struct prober *prober;
    struct numbered_producer *producer;
    struct numbered_consumer *consumer;
    int64_t failover_ms; /* The longest. */
};

static void require(const struct trial *trial, bool holds, const struct error *err)
{
    if (!holds) {
        timeline_fail(&trial->timeline, "%s", err->message);
    }
}

static bool is_running(const struct node *node)
{
    return node != NULL && node->pid != 0 && !node->is_paused;
}

static void watch_partitions(struct trial *trial)
{
    int32_t witness = BROKER_COUNT;
    while (!is_running(nodes_broker(&trial->nodes, witness))) {
        witness--;
    }
    struct partition_state states[PARTITION_COUNT];
    struct error err;
    if (!topic_describe(&trial->numbered, witness, states, &err)) {
        return;
    }
    struct buffer news = {0};
    bool has_changed = false;
    for (int32_t i = 0; i < PARTITION_COUNT; i++) {
        has_changed = has_changed || states[i].leader != trial->states[i].leader ||
                      states[i].isr_size != trial->states[i].isr_size;
        trial->states[i] = states[i];
        buffer_format(&news, "%spartition %d: leader %d, %zu in sync", i > 0 ? "; " : "", i,
                      states[i].leader, states[i].isr_size);
    }
    if (has_changed) {
        timeline_note(&trial->timeline, "%.*s", BYTES_ARG(buffer_bytes(&news)));
    }
    buffer_deinit(&news);
}

static void watch(struct trial *trial)
{
    nodes_watch(&trial->nodes);
    watch_partitions(trial);
}

/* One turn of a wait for `subject` that began at `start`. */
static void keep_waiting(struct trial *trial, struct instant start, const char *subject)
{
    if (!clock_pause_before(instant_after(start, WAIT_TIMEOUT_MS), WATCH_PAUSE_MS)) {
        timeline_fail(&trial->timeline, "gave up after %d s: %s", WAIT_TIMEOUT_MS / 1000, subject);
    }
    watch(trial);
}

static void await_count(struct trial *trial, struct progress *progress, int64_t count,
                        const char *subject)
{
    const struct instant start = clock_now();
    while (progress_count(progress) < count) {
        keep_waiting(trial, start, subject);
    }
}

static void await_flow(struct trial *trial)
{
    struct client_progress *progress = &trial->progress;
    await_count(trial, &progress->probed, progress_count(&progress->probed) + PROBES_FOR_PROOF,
                "no broker takes acks=all writes");
    for (int32_t i = 0; i < PARTITION_COUNT; i++) {
        const int64_t sent = numbered_producer_sent_count(trial->producer, i);
        await_count(trial, &progress->acknowledged[i], sent + 1, "the producer is stuck");
        await_count(trial, &progress->consumed[i], sent + 1, "the consumer is stuck");
    }
}

static void await_controller(struct trial *trial)
{
    const struct instant start = clock_now();
    while (!is_running(trial->nodes.active_controller)) {
        keep_waiting(trial, start, "no controller takes office");
    }
}

static void await_whole(struct trial *trial)
{
    const struct instant start = clock_now();
    struct error err;
    while (!topic_check_whole(&trial->numbered, &err) || !topic_check_whole(&trial->probed, &err)) {
        keep_waiting(trial, start, err.message);
    }
    watch(trial);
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

struct trial *trial_open(const char *cluster_script, const char *folder,
                         const struct arguments *arguments, const char *const *client_settings)
{
    struct trial *trial = NEW(struct trial);
    const struct timeline *timeline = &trial->timeline;
    trial->timeline.origin = clock_now();
    trial->numbered = (struct topic){"numbered", PARTITION_COUNT, .first_port = arguments->port};
    trial->probed = (struct topic){"probed", 1, .first_port = arguments->port};
    nodes_init(&trial->nodes, cluster_script, folder, arguments, timeline);

    const char *const settings[] = {"min.insync.replicas=2", NULL};
    struct error err;
    require(trial, topic_create(&trial->numbered, settings, &err), &err);
    require(trial, topic_create(&trial->probed, settings, &err), &err);
    await_whole(trial);
    await_controller(trial);

    struct client_progress *progress = &trial->progress;
    progress_init(&progress->probed);
    for (int32_t i = 0; i < PARTITION_COUNT; i++) {
        progress_init(&progress->acknowledged[i]);
        progress_init(&progress->consumed[i]);
    }
    trial->prober = prober_open(&trial->probed, timeline, &progress->probed);
    trial->producer =
        numbered_producer_open(&trial->numbered, client_settings, timeline, progress->acknowledged);
    trial->consumer =
        numbered_consumer_open(&trial->numbered, client_settings, timeline, progress->consumed);
    await_flow(trial);
    timeline_note(timeline, "records flow");
    trial_hold(trial, CALM_MS);

    /* The wait for a first answer is no gap. */
    progress_take_longest_gap_ms(&progress->probed);
    take_longest_gap_ms(progress->acknowledged);
    take_longest_gap_ms(progress->consumed);
    return trial;
}

struct nodes *trial_nodes(struct trial *trial)
{
    return &trial->nodes;
}

struct node *trial_leader(struct trial *trial)
{
    await_whole(trial);
    return nodes_broker(&trial->nodes, trial->states[0].leader);
}

struct node *trial_follower(struct trial *trial)
{
    _Static_assert(PARTITION_COUNT == 2 && BROKER_COUNT == 3, "one broker must lead nothing");
    await_whole(trial);
    int32_t id = BROKER_COUNT;
    while (id == trial->states[0].leader || id == trial->states[1].leader) {
        id--;
    }
    return nodes_broker(&trial->nodes, id);
}

struct node *trial_active_controller(struct trial *trial)
{
    watch(trial);
    return trial->nodes.active_controller;
}

void trial_signal(struct trial *trial, struct node *const *victims, int signal_number)
{
    progress_take_longest_gap_ms(&trial->progress.probed);
    nodes_signal(&trial->nodes, victims, signal_number);
}

static void record_failover(struct trial *trial)
{
    const int64_t gap_ms = progress_take_longest_gap_ms(&trial->progress.probed);
    trial->failover_ms = MAX(trial->failover_ms, gap_ms);
}

void trial_await_failover(struct trial *trial)
{
    await_controller(trial);
    await_flow(trial);
    record_failover(trial);
}

void trial_heal(struct trial *trial)
{
    for (size_t i = 0; i < COUNT_OF(trial->nodes.all); i++) {
        nodes_revive(&trial->nodes, &trial->nodes.all[i]);
    }
    await_whole(trial);
    await_flow(trial);
}

void trial_hold(struct trial *trial, int64_t span_ms)
{
    const struct instant end = instant_after(clock_now(), span_ms);
    while (clock_pause_before(end, WATCH_PAUSE_MS)) {
        watch(trial);
    }
}

void trial_hold_under_pressure(struct trial *trial, int64_t span_ms)
{
    const struct nodes *nodes = &trial->nodes;
    const int64_t fenced_count = nodes->fenced_count;
    const int64_t controller_epoch = nodes->controller_epoch;
    struct pressure *pressure = pressure_open(trial->numbered.first_port, &trial->timeline);
    trial_hold(trial, span_ms);
    pressure_close(&pressure);
    record_failover(trial);

    watch(trial);
    if (nodes->fenced_count != fenced_count || nodes->controller_epoch != controller_epoch) {
        timeline_fail(
            &trial->timeline,
            "brokers were fenced %" PRId64 " times, and the office changed hands %" PRId64,
            nodes->fenced_count - fenced_count, nodes->controller_epoch - controller_epoch);
    }
    timeline_note(&trial->timeline, "nobody was fenced");
}

static void stop_everything(struct trial *trial)
{
    struct client_progress *progress = &trial->progress;
    prober_close(&trial->prober);
    numbered_producer_close(&trial->producer);
    for (int32_t i = 0; i < PARTITION_COUNT; i++) {
        await_count(trial, &progress->consumed[i], progress_count(&progress->acknowledged[i]),
                    "the consumer misses the last records");
    }
    numbered_consumer_close(&trial->consumer);
    await_whole(trial);
    nodes_shut_down(&trial->nodes);
    timeline_note(&trial->timeline, "the cluster has shut down");
}

/* Returns how many records were acknowledged. */
static int64_t audit(struct trial *trial)
{
    struct nodes *nodes = &trial->nodes;
    struct error err;
    int64_t total = 0;
    for (int32_t i = 0; i < PARTITION_COUNT; i++) {
        const int64_t count = progress_count(&trial->progress.acknowledged[i]);
        require(trial, replicas_check_numbers(nodes, &trial->numbered, i, count, &err), &err);
        total += count;
    }
    require(trial, replicas_check_identical(nodes, &trial->numbered, &err), &err);
    require(trial, replicas_check_identical(nodes, &trial->probed, &err), &err);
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

void trial_close(struct trial **trial_pointer, struct trial_targets targets)
{
    struct trial *trial = *trial_pointer;
    struct client_progress *progress = &trial->progress;
    await_flow(trial);
    const int64_t producer_gap_ms = take_longest_gap_ms(progress->acknowledged);
    const int64_t consumer_gap_ms = take_longest_gap_ms(progress->consumed);

    stop_everything(trial);
    const int64_t count = audit(trial);

    putchar('\n');
    print_time("cluster's failover", trial->failover_ms, targets.failover_ms);
    print_time("producer's longest gap", producer_gap_ms, targets.client_gap_ms);
    print_time("consumer's longest gap", consumer_gap_ms, 0);
    printf("PASSED: %" PRId64 " records acknowledged; none lost, doubled or reordered; no write"
           " failed;\n        replicas identical; ISR whole again; no process exited unasked\n",
           count);

    nodes_deinit(&trial->nodes);
    memory_free(trial);
    *trial_pointer = NULL;
}
