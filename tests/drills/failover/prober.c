#include "tests/drills/failover/prober.h"

#include <inttypes.h>

#include "tests/client/clock.h"
#include "tests/client/writes.h"
#include "tests/drills/load/worker.h"

#define PAUSE_MS 2
#define NOTABLE_GAP_MS 200

struct probe {
    struct prober *prober;
    int32_t broker;
    struct address address;
    struct connection connection;
    struct worker worker;
};

struct prober {
    const struct timeline *timeline;
    struct progress *progress;
    struct arena arena;
    struct produce_request request;
    _Atomic int32_t latest_taker;
    struct probe probes[BROKER_COUNT];
};

static void offer_write(void *context)
{
    struct probe *probe = context;
    struct prober *prober = probe->prober;
    struct error refusal;
    if (writes_try(&probe->connection, &probe->address, &prober->request, &refusal)) {
        const int64_t gap_ms = progress_advance(prober->progress);
        const int32_t earlier_taker = atomic_exchange(&prober->latest_taker, probe->broker);
        if (earlier_taker != 0 && (earlier_taker != probe->broker || gap_ms >= NOTABLE_GAP_MS)) {
            timeline_note(prober->timeline,
                          "broker-%d takes acks=all writes, after a gap of %" PRId64 " ms",
                          probe->broker, gap_ms);
        }
    }
    clock_sleep_ms(PAUSE_MS);
}

struct prober *prober_open(const struct topic *topic, const struct timeline *timeline,
                           struct progress *progress)
{
    struct prober *prober = NEW(struct prober);
    prober->timeline = timeline;
    prober->progress = progress;
    prober->request = writes_make_request(topic, writes_one_partition(0, &prober->arena),
                                          (struct batch_shape){1, 16}, &prober->arena);
    for (int32_t broker = 1; broker <= BROKER_COUNT; broker++) {
        struct probe *probe = &prober->probes[broker - 1];
        probe->prober = prober;
        probe->broker = broker;
        probe->address = topic_broker_address(topic, broker);
        worker_start(&probe->worker, offer_write, probe);
    }
    return prober;
}

void prober_close(struct prober **prober)
{
    for (size_t i = 0; i < BROKER_COUNT; i++) {
        worker_stop(&(*prober)->probes[i].worker);
        connection_deinit(&(*prober)->probes[i].connection);
    }
    arena_deinit(&(*prober)->arena);
    memory_free(*prober);
    *prober = NULL;
}
