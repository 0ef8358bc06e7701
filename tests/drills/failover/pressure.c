#include "tests/drills/failover/pressure.h"

#include <inttypes.h>
#include <unistd.h>

#include "tests/client/writes.h"
#include "tests/drills/load/worker.h"

#define SPINNERS_PER_CORE 2
#define PARTITION_COUNT (2 * BROKER_COUNT)
#define BATCH ((struct batch_shape){256, KIB})
#define READY_TIMEOUT_MS 60000

struct writer {
    struct pressure *pressure;
    struct address leader;
    struct connection connection;
    struct produce_request request;
    struct worker worker;
};

struct pressure {
    const struct timeline *timeline;
    struct arena arena;
    struct worker *spinners;
    size_t spinner_count;
    struct writer writers[PARTITION_COUNT];
    _Atomic int64_t written_bytes;
};

static void spin(void *context)
{
    (void)context;
}

/* With nobody fenced, no leader moves and no write has cause to fail. */
static void write_batch(void *context)
{
    struct writer *writer = context;
    struct error err;
    if (!writes_try(&writer->connection, &writer->leader, &writer->request, &err)) {
        timeline_fail(writer->pressure->timeline, "%s", err.message);
    }
    writer->pressure->written_bytes += BATCH.record_count * (int64_t)BATCH.value_size;
}

struct pressure *pressure_open(uint16_t first_port, const struct timeline *timeline)
{
    const struct topic topic = {"pressure", PARTITION_COUNT, .first_port = first_port};
    const char *const settings[] = {"segment.bytes=33554432", "retention.bytes=67108864", NULL};
    struct error err;
    if (!topic_create(&topic, settings, &err) ||
        !topic_await_whole(&topic, READY_TIMEOUT_MS, &err)) {
        timeline_fail(timeline, "%s", err.message);
    }

    struct pressure *pressure = NEW(struct pressure);
    struct arena *arena = &pressure->arena;
    pressure->timeline = timeline;
    pressure->spinner_count = SPINNERS_PER_CORE * (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    pressure->spinners = arena_alloc(arena, pressure->spinner_count, sizeof(struct worker));
    for (size_t i = 0; i < pressure->spinner_count; i++) {
        worker_start(&pressure->spinners[i], spin, NULL);
    }
    for (int32_t partition = 0; partition < PARTITION_COUNT; partition++) {
        struct writer *writer = &pressure->writers[partition];
        writer->pressure = pressure;
        writer->leader = topic_broker_address(&topic, topic_preferred_leader(&topic, partition));
        writer->request =
            writes_make_request(&topic, writes_one_partition(partition, arena), BATCH, arena);
        worker_start(&writer->worker, write_batch, writer);
    }
    timeline_note(timeline, "%zu threads spin, and %d write as fast as they can",
                  pressure->spinner_count, PARTITION_COUNT);
    return pressure;
}

void pressure_close(struct pressure **pressure)
{
    for (size_t i = 0; i < (*pressure)->spinner_count; i++) {
        worker_stop(&(*pressure)->spinners[i]);
    }
    for (size_t i = 0; i < COUNT_OF((*pressure)->writers); i++) {
        worker_stop(&(*pressure)->writers[i].worker);
        connection_deinit(&(*pressure)->writers[i].connection);
    }
    timeline_note((*pressure)->timeline, "the pressure ends, having written %" PRId64 " MB",
                  (*pressure)->written_bytes / 1000000);
    arena_deinit(&(*pressure)->arena);
    memory_free(*pressure);
    *pressure = NULL;
}
