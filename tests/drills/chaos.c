/*
 * Random faults on one cluster of real daemons, for as long as it is asked. Under them run both the
 * simulator's clients, with their ledger, and librdkafka with numbered records.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "tests/drills/load/consumer.h"
#include "tests/drills/load/producer.h"
#include "tests/drills/storm.h"
#include "tests/drills/world/world.h"
#include "tests/sim/clients/member.h"

#define PARTITION_COUNT 3

/* Each roll takes real syncs, so a log of the simulator's 1 KiB segments takes minutes to copy. */
#define SEGMENT_MIN_BYTES (64 * 1024)

/* librdkafka's side of the load. */
struct numbered {
    struct drill *drill;
    struct timeline timeline;
    struct topic topic;
    const char *bootstrap_setting;
    struct progress acknowledged[PARTITION_COUNT];
    struct progress consumed[PARTITION_COUNT];
    struct numbered_producer *producer;
    struct numbered_consumer *consumer;
    int64_t backlog; /* The consumer's, when it was last looked at. */
};

/* Small limits make a run of minutes roll segments, spill memory and take snapshots. */
static struct drill *open_cluster(uint64_t seed)
{
    struct string settings = string_format(
        "offsets.topic.replication.factor=3 transaction.state.log.replication.factor=3 "
        "group.min.session.timeout.ms=%d "
        "group.initial.rebalance.delay.ms=0 log.memory.bytes=%zu log.segment.bytes=%zu "
        "log.retention.check.interval.ms=3000 metadata.snapshot.interval.entries=50 "
        "leader.imbalance.check.interval.seconds=2 log.scrub.interval.ms=30000 "
        "log.scrub.bytes.per.second=%zu",
        MEMBER_SESSION_MS, MIB, MIB, 32 * MIB);
    struct drill *drill = drill_open((struct drill_shape){.seed = seed,
                                                          .brokers = 3 + (int32_t)(seed % 2),
                                                          .controllers = 3,
                                                          .settings = settings.data});
    drill->sim->diagnostics.is_terse = true;
    string_deinit(&settings);
    return drill;
}

static void open_consumer(struct numbered *numbered, const char *group_setting)
{
    for (size_t i = 0; i < PARTITION_COUNT; i++) {
        progress_init(&numbered->consumed[i]);
    }
    const char *const settings[] = {numbered->bootstrap_setting, "socket.timeout.ms=2000",
                                    "reconnect.backoff.max.ms=1000", group_setting, NULL};
    numbered->consumer =
        numbered_consumer_open(&numbered->topic, settings, &numbered->timeline, numbered->consumed);
}

static bool create_topic(void *context)
{
    struct numbered *numbered = context;
    const struct bytes spec = arena_format(
        &numbered->drill->arena, "partitions=%d replicas=3 min.insync.replicas=2", PARTITION_COUNT);
    return topic_try_create(numbered->drill, numbered->topic.name, (const char *)spec.data);
}

static void numbered_start(struct numbered *numbered, struct drill *drill)
{
    const struct bytes bootstrap = arena_format(&drill->arena, "bootstrap.servers=%s",
                                                address_format(&drill->site.brokers[1]).text);
    *numbered = (struct numbered){.drill = drill,
                                  .timeline = {drill->sim->origin},
                                  .topic = {"numbered", PARTITION_COUNT, DRILL_CLIENT_PORT},
                                  .bootstrap_setting = (const char *)bootstrap.data};
    drill_await(drill, "the numbered topic", create_topic, numbered, DRILL_PATIENCE_MS);
    survey_await_health(drill, DRILL_PATIENCE_MS);
    for (size_t i = 0; i < PARTITION_COUNT; i++) {
        progress_init(&numbered->acknowledged[i]);
    }
    const char *const settings[] = {numbered->bootstrap_setting, "socket.timeout.ms=2000",
                                    "reconnect.backoff.max.ms=1000", NULL};
    numbered->producer = numbered_producer_open(&numbered->topic, settings, &numbered->timeline,
                                                numbered->acknowledged);
    open_consumer(numbered, "group.id=live");
}

static int64_t total(struct progress *by_partition)
{
    int64_t sum = 0;
    for (size_t i = 0; i < PARTITION_COUNT; i++) {
        sum += progress_count(&by_partition[i]);
    }
    return sum;
}

static int64_t backlog_of(struct numbered *numbered)
{
    return total(numbered->acknowledged) - total(numbered->consumed);
}

static bool has_consumed_more(void *context)
{
    struct numbered *numbered = context;
    return backlog_of(numbered) < numbered->backlog;
}

static void finish_consumer(struct numbered *numbered)
{
    while ((numbered->backlog = backlog_of(numbered)) > 0) {
        drill_await(numbered->drill, "librdkafka to read every acknowledged record",
                    has_consumed_more, numbered, 2 * DRILL_PATIENCE_MS);
    }
    numbered_consumer_close(&numbered->consumer);
}

/* Returns how many records were acknowledged. */
static int64_t numbered_finish(struct numbered *numbered)
{
    numbered_producer_close(&numbered->producer);
    finish_consumer(numbered);

    /* A record that was read as it came may have been lost since. */
    sim_note(numbered->drill->sim, "read the numbered records again, from the start");
    open_consumer(numbered, "group.id=audit");
    finish_consumer(numbered);
    return total(numbered->acknowledged);
}

static void run(uint64_t seed, int64_t span_ms)
{
    struct drill *drill = open_cluster(seed);
    const struct plan plan = {
        .drill = drill,
        .loss_tolerance = 1,
        .segment_min_bytes = SEGMENT_MIN_BYTES,
        .has_transactions = true,
    };
    struct workload *workload = workload_open(&plan, NULL);
    struct numbered numbered;
    numbered_start(&numbered, drill);

    struct storm storm;
    storm_init(&storm, drill, workload, "numbered-0", seed);
    const int64_t end_ms = sim_elapsed_ms(drill->sim) + span_ms;
    while (sim_elapsed_ms(drill->sim) < end_ms) {
        storm_burst(&storm);
    }

    storm_finish(&storm);
    workload_finish(workload);
    workload_close(&workload);
    const int64_t numbered_count = numbered_finish(&numbered);
    const struct site_counts counts = drill->site.counts;
    drill_close(&drill);

    printf(
        "\nPASSED: seed %" PRIu64 ", %" PRIu64 " faults, with %" PRIu64 " bits flipped and %" PRIu64
        " controllers replaced;\n"
        "        %" PRId64 " records of librdkafka's,"
        " %" PRIu64 " of the ledger's and %" PRIu64 " offset commits acknowledged;\n"
        "        none lost, doubled or reordered; replicas identical; no process exited unasked\n",
        seed, storm.fault_count, storm.flip_count, storm.replaced_controller_count, numbered_count,
        counts.records_acknowledged, counts.offsets_committed);
}

int main(int argc, char **argv)
{
    int64_t seed = 0;
    int64_t seconds = 0;
    if (argc != 3 || !bytes_to_int64(bytes_of(argv[1]), &seed) || seed < 0 ||
        !bytes_to_int64(bytes_of(argv[2]), &seconds) || seconds < 1 || seconds > INT32_MAX) {
        fputs("usage: chaos SEED SECONDS\n", stderr);
        return 2;
    }
    setlinebuf(stdout);
    run((uint64_t)seed, seconds * 1000);
    return EXIT_SUCCESS;
}
