/*
 * Works on many partitions, connections or groups of a local cluster, one step for each line of
 * standard input, so that a table can harm the cluster in between. It answers each line with the
 * step's time in milliseconds, and exits at the first failure.
 */
#include <stdio.h>
#include <stdlib.h>

#include "bench/scale/flock.h"
#include "bench/scale/throng.h"
#include "protocol/messages/api_versions.h"
#include "tests/client/arguments.h"
#include "tests/client/clock.h"
#include "tests/client/writes.h"

#define API_VERSIONS ((struct dialect){&api_versions_api, 0})

enum {
    NUMBERS_MAX = 2,
    PROBE_COUNT = 501,

    /* A lone one takes less time than the wake-ups around it, which vary threefold. */
    METADATA_DEPTH = 50,
};

struct stage {
    struct pool pool;
    struct flock flock;
    struct throng throng;
    struct {
        ARRAY_OF(struct connection);
    } idlers;

    struct topic small; /* One partition, which broker 1 leads. */
    unsigned newcomer_count;

    int32_t numbers[NUMBERS_MAX]; /* Of the present line. */
    int64_t figure_us;            /* If a step leaves it at 0, the figure is its whole time. */
};

static bool create(struct stage *stage, struct error *err)
{
    flock_deinit(&stage->flock);
    flock_init(&stage->flock, &stage->pool, "flock", stage->numbers[0], stage->numbers[1]);
    return flock_create(&stage->flock, false, err) && flock_write(&stage->flock, err);
}

static bool write_to_each(struct stage *stage, struct error *err)
{
    return flock_write(&stage->flock, err);
}

static bool await_whole(struct stage *stage, struct error *err)
{
    return flock_await_whole(&stage->flock, err);
}

static bool delete (struct stage *stage, struct error *err)
{
    return flock_delete(&stage->flock, err);
}

static bool create_newcomer(struct stage *stage, struct error *err)
{
    struct string name = string_format("newcomer%u", stage->newcomer_count++);
    struct flock flock;
    flock_init(&flock, &stage->pool, name.data, 1, 1);
    const bool ok = flock_create(&flock, false, err) && flock_write(&flock, err);
    flock_deinit(&flock);
    string_deinit(&name);
    return ok;
}

static bool find_slowest_commit(struct stage *stage, struct error *err)
{
    struct flock flock;
    flock_init(&flock, &stage->pool, "unmade", 1, 1);
    bool ok = true;
    for (int32_t i = 0; ok && i < stage->numbers[0]; i++) {
        const struct instant began = clock_now();
        ok = flock_create(&flock, true, err);
        stage->figure_us = MAX(stage->figure_us, clock_now().us - began.us);
    }
    flock_deinit(&flock);
    return ok;
}

/* Small requests */

static bool create_small(struct stage *stage, struct error *err)
{
    return topic_create(&stage->small, (const char *[]){NULL}, err) &&
           topic_await_whole(&stage->small, PATIENCE_MS, err);
}

static int compare_times(const void *a, const void *b)
{
    const int64_t *first = a;
    const int64_t *second = b;
    return (*first > *second) - (*first < *second);
}

static bool check_metadata(const void *request, const void *answer, struct error *err)
{
    (void)request;
    const struct metadata_response *response = answer;
    EACH (topic, response->topics) {
        if (!accepts(topic->error_code, "Metadata", err)) {
            return false;
        }
    }
    return response->topics.count > 0 || error_set(err, "Metadata lists no topic");
}

static bool check_write(const void *request, const void *response, struct error *err)
{
    return writes_check_response(request, response, err);
}

struct probe {
    struct dialect dialect;
    const void *request;
    bool (*check)(const void *request, const void *response, struct error *err);
    size_t count;
    size_t depth;    /* Requests that are sent at once, and timed together. */
    bool reconnects; /* On a young connection, Metadata is never held for news of a failure. */
};

/* The figure is the median round trip to broker 1. */
static bool run_probe(struct stage *stage, struct probe probe, struct error *err)
{
    int64_t times_us[PROBE_COUNT] = {0};
    struct connection connection = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < probe.count; i++) {
        if (i == 0 || probe.reconnects) {
            connection_deinit(&connection);
            ok = pool_connect(&stage->pool, 1, &connection, err);
        }
        struct arena arena = {0};
        void *response = message_new(probe.dialect.api->response, &arena);
        const struct instant began = clock_now();
        for (size_t sent = 0; ok && sent < probe.depth; sent++) {
            ok = connection_send(&connection, probe.dialect, probe.request, err);
        }
        for (size_t answered = 0; ok && answered < probe.depth; answered++) {
            ok = connection_await(&connection, probe.dialect, &arena, response, err) &&
                 probe.check(probe.request, response, err);
        }
        times_us[i] = clock_now().us - began.us;
        arena_deinit(&arena);
    }
    connection_deinit(&connection);
    qsort(times_us, probe.count, sizeof *times_us, compare_times);
    stage->figure_us = times_us[probe.count / 2];
    return ok;
}

static bool probe_produce(struct stage *stage, struct error *err)
{
    struct arena arena = {0};
    const struct produce_request request = writes_make_request(
        &stage->small, writes_one_partition(0, &arena), (struct batch_shape){1, 100}, &arena);
    const bool ok = run_probe(
        stage, (struct probe){PRODUCE, &request, check_write, PROBE_COUNT, 1, false}, err);
    arena_deinit(&arena);
    return ok;
}

static bool probe_metadata(struct stage *stage, struct error *err)
{
    struct metadata_request_topic topic = {.name = bytes_of(stage->small.name)};
    const struct metadata_request request = {.topics = {.items = &topic, .count = 1}};
    return run_probe(
        stage,
        (struct probe){METADATA, &request, check_metadata, PROBE_COUNT, METADATA_DEPTH, true}, err);
}

static bool probe_listing(struct stage *stage, struct error *err)
{
    const struct metadata_request all = metadata_of_all();
    return run_probe(
        stage,
        (struct probe){METADATA, &all, check_metadata, .count = 11, .depth = 1, .reconnects = true},
        err);
}

/* Connections and groups */

static bool connect_idlers(struct stage *stage, struct error *err)
{
    bool ok = true;
    for (int32_t i = 0; ok && i < stage->numbers[0]; i++) {
        ARRAY_PUSH(stage->idlers, (struct connection){0});
        struct connection *idler = &ARRAY_LAST(stage->idlers);
        struct arena arena = {0};
        struct api_versions_response response;
        ok = pool_connect(&stage->pool, 1, idler, err) &&
             connection_call(idler, API_VERSIONS, &(struct api_versions_request){0}, &arena,
                             &response, err) &&
             accepts(response.error_code, "ApiVersions", err);
        arena_deinit(&arena);
    }
    return ok;
}

static bool form_groups(struct stage *stage, struct error *err)
{
    stage->throng =
        (struct throng){&stage->pool, bytes_of(stage->small.name), (size_t)stage->numbers[0]};
    return throng_commit(&stage->throng, err) && throng_join(&stage->throng, err);
}

static bool list_groups(struct stage *stage, struct error *err)
{
    return throng_list(&stage->throng, err);
}

static bool fetch_offsets(struct stage *stage, struct error *err)
{
    return throng_fetch_offsets(&stage->throng, err);
}

static const struct step {
    const char *name;
    size_t number_count;
    bool (*run)(struct stage *stage, struct error *err);
} steps[] = {
    {"create", 2, create},
    {"write", 0, write_to_each},
    {"await-whole", 0, await_whole},
    {"delete", 0, delete},
    {"create-newcomer", 0, create_newcomer},
    {"slowest-commit", 1, find_slowest_commit},
    {"create-small", 0, create_small},
    {"probe-produce", 0, probe_produce},
    {"probe-metadata", 0, probe_metadata},
    {"probe-listing", 0, probe_listing},
    {"connect", 1, connect_idlers},
    {"form-groups", 1, form_groups},
    {"list-groups", 0, list_groups},
    {"fetch-offsets", 0, fetch_offsets},
};

/* NULL unless the line is a step's name and its numbers. */
static const struct step *parse(struct bytes line, int32_t *numbers)
{
    const struct bytes name = bytes_split(&line, ' ');
    size_t count = 0;
    for (int64_t number = 0; !bytes_is_null(line); numbers[count++] = (int32_t)number) {
        if (count == NUMBERS_MAX || !bytes_to_int64(bytes_split(&line, ' '), &number) ||
            number < 1 || number > INT32_MAX) {
            return NULL;
        }
    }
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (bytes_equal(name, bytes_of(steps[i].name)) && count == steps[i].number_count) {
            return &steps[i];
        }
    }
    return NULL;
}

static bool follow_input(struct stage *stage, struct error *err)
{
    for (char text[256]; fgets(text, sizeof text, stdin) != NULL;) {
        const struct bytes line = bytes_trim(bytes_of(text));
        const struct step *step = parse(line, stage->numbers);
        if (step == NULL) {
            return error_set(err, "there is no step \"%.*s\"", BYTES_ARG(line));
        }
        const struct instant began = clock_now();
        stage->figure_us = 0;
        if (!step->run(stage, err)) {
            return error_wrap(err, "%s", step->name);
        }
        const int64_t us = stage->figure_us > 0 ? stage->figure_us : clock_now().us - began.us;
        printf("%.3f\n", (double)us / 1000);
    }
    return true;
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    struct arguments arguments = {.port = 9092};
    struct error err;
    bool ok = (arguments_parse(&arguments, argc, argv) && arguments.operand_count == 0) ||
              error_set(&err, "usage: scalegen [--port P] < STEPS");
    struct stage stage = {.pool.first_port = arguments.port,
                          .flock.pool = &stage.pool,
                          .throng.pool = &stage.pool,
                          .small = {"loadgen-small", 1, arguments.port}};
    ok = ok && follow_input(&stage, &err);
    if (!ok) {
        fprintf(stderr, "scalegen: %s\n", err.message);
    }
    EACH (idler, stage.idlers) {
        connection_deinit(idler);
    }
    ARRAY_DEINIT(stage.idlers);
    flock_deinit(&stage.flock);
    pool_deinit(&stage.pool);
    ARRAY_DEINIT(arguments.settings);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
