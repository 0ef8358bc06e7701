/*
 * The machine's limit for the bytes of a produce workload: loadgen's connections, requests and
 * requests in flight, against replicas that do nothing but copy and write.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/bare/replicas.h"
#include "bench/harness.h"
#include "bench/shape.h"
#include "tests/client/clock.h"

struct stream {
    size_t unsent;
    int64_t in_flight;
};

struct client {
    struct bytes request;
    size_t count;
    int *sockets;
    struct stream *streams;
    struct pollfd *watches;
};

/* Returns how many answers have come. */
static int64_t serve(struct stream *stream, struct pollfd *watch, struct bytes request,
                     int32_t max_in_flight)
{
    ssize_t answers = 0;
    if ((watch->revents & ~POLLOUT) != 0) {
        uint8_t scrap[KIB];
        answers = recv(watch->fd, scrap, sizeof scrap, 0);
        require(answers > 0, "receiving answers");
        stream->in_flight -= answers;
    }
    while (watch->revents != 0 && (stream->unsent > 0 || stream->in_flight < max_in_flight)) {
        if (stream->unsent == 0) {
            stream->in_flight++;
            stream->unsent = request.size;
        }
        const uint8_t *rest = request.data + request.size - stream->unsent;
        const ssize_t sent = send(watch->fd, rest, stream->unsent, MSG_DONTWAIT);
        if (sent < 0) {
            require(errno == EAGAIN, "sending a request");
            break;
        }
        stream->unsent -= (size_t)sent;
    }
    watch->events = stream->unsent > 0 ? POLLIN | POLLOUT : POLLIN;
    return answers;
}

static struct load_totals apply_load(const struct client *client, int32_t max_in_flight,
                                     int64_t span_ms)
{
    for (size_t i = 0; i < client->count; i++) {
        client->watches[i] = (struct pollfd){client->sockets[i], 0, POLLOUT};
    }
    struct load_totals totals = {0};
    const struct instant start = clock_now();
    for (;;) {
        const bool may_begin = instant_before(clock_now(), instant_after(start, span_ms));
        int64_t in_flight = 0;
        for (size_t i = 0; i < client->count; i++) {
            totals.requests += serve(&client->streams[i], &client->watches[i], client->request,
                                     may_begin ? max_in_flight : 0);
            in_flight += client->streams[i].in_flight;
        }
        if (in_flight == 0) {
            totals.elapsed_us = clock_now().us - start.us;
            return totals;
        }
        require(poll(client->watches, client->count, SILENCE_TIMEOUT_MS) > 0, "awaiting answers");
    }
}

static bool measure(struct replicas_plan plan, struct shape shape, int64_t span_ms)
{
    const size_t leader_count = (size_t)MIN(shape.partition_count, BROKER_COUNT);
    const size_t batch_count =
        MIN((size_t)shape.batches_per_request, (size_t)shape.partition_count / leader_count);
    const size_t record_count = batch_count * (size_t)shape.batch.record_count;
    plan.request_size = record_count * shape.batch.value_size;
    plan.client_count = (size_t)shape.connections_per_broker;

    struct arena arena = {0};
    struct client client = {.request = writes_make_value(plan.request_size, &arena),
                            .count = leader_count * plan.client_count};
    client.sockets = arena_alloc(&arena, client.count, sizeof *client.sockets);
    client.streams = arena_alloc(&arena, client.count, sizeof *client.streams);
    client.watches = arena_alloc(&arena, client.count, sizeof *client.watches);
    struct replicas *groups[BROKER_COUNT];
    for (size_t i = 0; i < leader_count; i++) {
        groups[i] = replicas_open(&plan, client.sockets + i * plan.client_count);
    }

    harness_begin_timing();
    struct load_totals totals = apply_load(&client, shape.max_in_flight, span_ms);
    totals.records = totals.requests * (int64_t)record_count;
    totals.bytes = totals.requests * (int64_t)plan.request_size;
    harness_end_timing(totals);

    for (size_t i = 0; i < client.count; i++) {
        close(client.sockets[i]);
    }
    int64_t written = 0;
    for (size_t i = 0; i < leader_count; i++) {
        written += replicas_close(&groups[i]);
    }
    arena_deinit(&arena);
    return written == totals.bytes;
}

/* Takes FOLDER and MODE off the operands. */
static bool parse_plan(struct replicas_plan *plan, struct arguments *arguments)
{
    static const char *const modes[] = {
        [WRITE_CACHED] = "cached", [WRITE_DIRECT] = "direct", [WRITE_SYNCED] = "synced"};
    for (size_t i = 0; arguments->operand_count >= 2 && i < COUNT_OF(modes); i++) {
        if (strcmp(arguments->operands[1], modes[i]) == 0) {
            plan->folder = arguments->operands[0];
            plan->mode = (enum write_mode)i;
            arguments->operands += 2;
            arguments->operand_count -= 2;
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    struct arguments arguments = {.span_ms = 3000};
    struct replicas_plan plan = {0};
    struct shape shape = {0};
    const bool is_understood = arguments_parse(&arguments, argc, argv) &&
                               parse_plan(&plan, &arguments) && shape_parse(&shape, &arguments);
    ARRAY_DEINIT(arguments.settings);
    if (!is_understood) {
        fputs("usage: baregen [--seconds S] FOLDER cached|direct|synced\n    " SHAPE_USAGE "\n",
              stderr);
        return 2;
    }
    if (!measure(plan, shape, arguments.span_ms)) {
        fputs("baregen: the replicas have not written what was answered\n", stderr);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
