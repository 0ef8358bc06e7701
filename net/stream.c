#include "net/stream.h"

#include "protocol/frame.h"

/* One read of small frames: enough to spread the cost of a turn, and still within the L2 cache. */
#define READ_SIZE (256 * KIB)

/* From this size on, a frame is read on its own, into a blob that fits it. */
#define LARGE_FRAME_SIZE (READ_SIZE / 2)

#define MAX_EXPECTED_SIZE (4 * MIB)

enum {
    GROWTH_FACTOR = 4,    /* Of the room for a frame whose claimed size is not trusted. */
    MAX_PINNED_FACTOR = 8 /* A kept frame pins at most this many times its own size. */
};

static void on_socket(void *context, unsigned events);

static void watch(struct stream *stream)
{
    const bool awaits_room = stream->is_connecting || stream->is_congested;
    const unsigned events =
        (stream->is_reading ? SOCKET_READABLE : 0U) | (awaits_room ? SOCKET_WRITABLE : 0U);
    if (stream->is_securing) {
        return;
    }
    socket_watch(stream->socket, stream->is_lent ? 0 : events, on_socket, stream);
    if (stream->tls == NULL) {
        return;
    }
    if (stream->is_lent || !stream->is_reading || !tls_session_has_input(stream->tls)) {
        timer_stop(&stream->rest);
    } else if (!timer_is_running(&stream->rest)) {
        timer_start(&stream->rest, 0);
    }
}

/* A timer and not a task, since a fast sender could keep a task going for ever. */
static void offer_rest(void *context)
{
    struct stream *stream = context;
    timer_start(&stream->rest, 0); /* Until it is read, as a socket would. */
    stream->handler(stream->context, STREAM_READY);
}

static void on_socket(void *context, unsigned events)
{
    struct stream *stream = context;
    const bool is_ready = stream->is_connecting || (events & SOCKET_READABLE) != 0;
    if (stream->is_connecting || (events & SOCKET_WRITABLE) != 0) {
        stream->is_connecting = false;
        stream->is_congested = false;
        watch(stream);
        task_schedule(&stream->flush);
    }
    if (is_ready) {
        stream->handler(stream->context, STREAM_READY);
    }
}

/* Leaves `output` as it is, since the last release of a blob may be for the loop alone. */
static void write_plainly(struct socket *socket, const struct chain *output,
                          struct transfer *transfer)
{
    for (size_t first = 0; first < output->count; first += SOCKET_MAX_PARTS) {
        struct bytes parts[SOCKET_MAX_PARTS];
        const size_t count = MIN(output->count - first, COUNT_OF(parts));
        size_t offered = 0;
        for (size_t i = 0; i < count; i++) {
            parts[i] = output->items[first + i].bytes;
            offered += parts[i].size;
        }
        size_t sent = 0;
        const enum socket_status status = socket_write(socket, parts, count, &sent);
        transfer->has_written = true;
        transfer->sent += sent;
        transfer->write_status = status == SOCKET_OK && sent < offered ? SOCKET_AGAIN : status;
        if (transfer->write_status != SOCKET_OK) {
            return;
        }
    }
}

static void write_out(struct socket *socket, struct tls_session *tls, const struct chain *output,
                      struct transfer *transfer)
{
    if (tls == NULL) {
        write_plainly(socket, output, transfer);
    } else if (output->size + tls_session_backlog(tls) > 0) {
        transfer->has_written = true;
        transfer->write_status = tls_session_write(tls, output, &transfer->sent);
    }
}

static void note_sealed_size(struct stream *stream)
{
    stream->sealed_size = stream->tls != NULL ? tls_session_backlog(stream->tls) : 0;
}

static void flush(void *context)
{
    struct stream *stream = context;
    if (stream_backlog(stream) == 0 ||
        (stream->lender != NULL && stream->lender(stream->context))) {
        return;
    }
    struct transfer transfer = {0};
    write_out(stream->socket, stream->tls, &stream->output, &transfer);
    note_sealed_size(stream);
    chain_drop(&stream->output, transfer.sent);
    if (transfer.write_status == SOCKET_AGAIN) {
        stream->is_congested = true;
        watch(stream);
    }
    stream->handler(stream->context,
                    transfer_has_stopped(transfer) ? STREAM_STOPPED : STREAM_WROTE);
}

static void flush_soon(struct stream *stream)
{
    if (!stream->is_connecting && !stream->is_securing && !stream->is_congested &&
        !stream->is_lent) {
        task_schedule(&stream->flush);
    }
}

void stream_send(struct stream *stream, struct chain *frames)
{
    chain_take(&stream->output, frames);
    flush_soon(stream);
}

void stream_init(struct stream *stream, struct socket *socket, const struct stream_options *options)
{
    *stream = (struct stream){
        .socket = socket,
        .handler = options->handler,
        .lender = options->lender,
        .context = options->context,
        .pool = options->pool,
        .is_reading = true,
    };
    task_init(&stream->flush, options->loop, flush, stream);
    timer_init(&stream->rest, options->loop, offer_rest, stream);
    watch(stream);
}

void stream_connect(struct stream *stream, const struct address *address,
                    const struct stream_options *options)
{
    stream_init(stream, socket_connect(options->loop, address), options);
    stream->is_connecting = true;
    watch(stream);
}

/* The session may have brought input with it, or been left with some output. */
static void follow_session(struct stream *stream)
{
    note_sealed_size(stream);
    watch(stream);
    if (stream_backlog(stream) > 0) {
        flush_soon(stream);
    }
}

static void on_handshake_end(void *context, bool is_established)
{
    struct stream *stream = context;
    if (is_established) {
        stream->is_securing = false;
        follow_session(stream);
    }
    stream->handler(stream->context, is_established ? STREAM_SECURED : STREAM_STOPPED);
}

void stream_secure(struct stream *stream, struct tls_context *tls, const char *host,
                   const struct cluster_key *key)
{
    ASSERT(stream->input.bytes.size == 0 && stream->output.size == 0);
    task_cancel(&stream->flush);
    stream->is_securing = true;
    stream->tls = tls_session_open(
        tls, &(struct tls_handshake_options){stream->socket, host, key, on_handshake_end, stream});
}

void stream_identify_channel(const struct stream *stream, uint8_t *out, size_t size)
{
    if (stream->tls != NULL) {
        tls_session_identify(stream->tls, out, size);
    } else {
        memset(out, 0, size);
    }
}

const char *stream_failure(const struct stream *stream)
{
    return stream->tls != NULL ? tls_session_failure(stream->tls) : NULL;
}

void stream_deinit(struct stream *stream)
{
    ASSERT(!stream->is_lent);
    timer_stop(&stream->rest);
    tls_session_close(&stream->tls);
    task_cancel(&stream->flush);
    socket_close(&stream->socket);
    blob_release(&stream->input.blob);
    chain_deinit(&stream->output);
    *stream = (struct stream){0};
}

void stream_set_reading(struct stream *stream, bool is_reading)
{
    if (stream->is_reading != is_reading) {
        stream->is_reading = is_reading;
        watch(stream);
    }
}

/* With its prefix, which `input` must hold. A negative size comes out as a huge one. */
static size_t claimed_size(struct bytes input)
{
    return FRAME_PREFIX_SIZE + (uint32_t)load_int32(input.data);
}

/* From the start of the input to the end of its blob. */
static size_t room_of(struct slice input)
{
    return input.blob != NULL ? (size_t)(input.blob->data + input.blob->size - input.bytes.data)
                              : 0;
}

/*
 * What may be set aside for bytes that have not come. It runs out when half the pool is used, so
 * size prefixes alone, however many, leave the other half to those who really send something.
 */
static size_t credit(const struct blob_pool *pool)
{
    const size_t half = pool->limit / 2;
    return MAX(pool->used < half ? (half - pool->used) / 2 : 0, STREAM_ALLOWANCE);
}

struct read_plan {
    size_t new_room; /* If not 0, the input first moves to a blob of this size. */
    size_t goal;     /* How long the input may get. */
};

static struct read_plan plan_read(const struct stream *stream)
{
    const struct bytes input = stream->input.bytes;
    const size_t frame_size =
        input.size >= FRAME_PREFIX_SIZE ? claimed_size(input) : stream->expected_size;

    /* Stop at the next prefix: what lay beyond it would have to be copied to the next blob. */
    const bool is_large = frame_size >= LARGE_FRAME_SIZE;
    const size_t usual_goal = is_large ? frame_size + FRAME_PREFIX_SIZE : READ_SIZE;
    const size_t goal = MAX(stream->is_frugal ? STREAM_ALLOWANCE : usual_goal, input.size + 1);

    const size_t room = room_of(stream->input);
    const size_t earned = MIN(GROWTH_FACTOR * input.size, MAX(frame_size, input.size + 1));
    const size_t granted = MIN(goal, MAX(credit(stream->pool), earned));
    const bool moves = room == input.size || (room < goal && granted == goal);
    return (struct read_plan){.new_room = moves ? granted : 0, .goal = goal};
}

static struct slice copy_to_blob(struct blob_pool *pool, struct bytes bytes, size_t room)
{
    struct blob *blob = blob_pool_take(pool, room);
    if (bytes.size > 0) {
        memcpy(blob->data, bytes.data, bytes.size);
    }
    return (struct slice){blob, {blob->data, bytes.size}};
}

static void move_input(struct stream *stream, size_t room)
{
    ASSERT(!stream->is_lent);
    struct slice old = stream->input;
    stream->input = copy_to_blob(stream->pool, old.bytes, room);
    blob_release(&old.blob);
}

bool stream_needs_memory(const struct stream *stream)
{
    return plan_read(stream).new_room > STREAM_ALLOWANCE;
}

/* Returns how much the next read may add to the input. */
static size_t make_room(struct stream *stream)
{
    const struct read_plan plan = plan_read(stream);
    if (plan.new_room > 0) {
        move_input(stream, plan.new_room);
    }
    return MIN(plan.goal, room_of(stream->input)) - stream->input.bytes.size;
}

static enum socket_status read_in(struct socket *socket, struct tls_session *tls,
                                  struct slice *input, size_t wanted, size_t *got)
{
    uint8_t *end = input->blob->data + (input->bytes.data - input->blob->data) + input->bytes.size;
    const enum socket_status status = tls != NULL ? tls_session_read(tls, end, wanted, got)
                                                  : socket_read(socket, end, wanted, got);
    input->bytes.size += *got;
    return status;
}

enum socket_status stream_read(struct stream *stream)
{
    const size_t wanted = make_room(stream);
    size_t got = 0;
    const enum socket_status status =
        read_in(stream->socket, stream->tls, &stream->input, wanted, &got);
    if (stream->tls != NULL) {
        follow_session(stream);
    }
    return status;
}

struct loan stream_lend(struct stream *stream, bool reads)
{
    ASSERT(!stream->is_lent);
    struct loan loan = {
        .socket = stream->socket,
        .tls = stream->tls,
        .writes = !stream->is_congested,
        .wanted = reads ? make_room(stream) : 0,
        .transfer = {.write_status = SOCKET_AGAIN, .read_status = SOCKET_AGAIN},
    };
    loan.input = stream->input;
    if (loan.writes) {
        loan.output = stream->output;
        stream->output = (struct chain){0};
        stream->lent_output_size = loan.output.size + stream->sealed_size;
        stream->sealed_size = 0;
    }
    stream->is_lent = true;
    task_cancel(&stream->flush);
    watch(stream);
    return loan;
}

void loan_transfer(struct loan *loan)
{
    struct transfer *transfer = &loan->transfer;
    if (loan->writes) {
        write_out(loan->socket, loan->tls, &loan->output, transfer);
    }
    if (loan->wanted > 0) {
        transfer->read_status =
            read_in(loan->socket, loan->tls, &loan->input, loan->wanted, &transfer->got);
    }
}

void stream_reclaim(struct stream *stream, struct loan *loan)
{
    stream->is_congested |=
        loan->transfer.has_written && loan->transfer.write_status == SOCKET_AGAIN;
    chain_drop(&loan->output, loan->transfer.sent);
    chain_take(&loan->output, &stream->output);
    stream->output = loan->output;
    stream->input = loan->input;
    stream->lent_output_size = 0;
    stream->is_lent = false;
    follow_session(stream);
}

static void explain_size(struct bytes input, size_t max_size, struct error *err)
{
    if (tls_is_spoken_in(input)) {
        error_set(err, "it speaks TLS, and this side does not");
    } else if (bytes_start_with(input, BYTES("GET ")) || bytes_start_with(input, BYTES("POST")) ||
               bytes_start_with(input, BYTES("HTTP"))) {
        error_set(err, "it speaks HTTP, not Kafka's protocol");
    } else {
        error_set(err, "it announced a frame of %d bytes, and the limit is %zu",
                  load_int32(input.data), max_size);
    }
}

enum frame_status stream_find_frame(struct bytes input, size_t max_size, struct bytes *frame,
                                    struct error *err)
{
    if (input.size < FRAME_PREFIX_SIZE) {
        return FRAME_UNFINISHED;
    }
    const size_t size = claimed_size(input);
    if (size - FRAME_PREFIX_SIZE > MIN(max_size, INT32_MAX)) {
        explain_size(input, max_size, err);
        return FRAME_OVERSIZED;
    }
    if (input.size < size) {
        return FRAME_UNFINISHED;
    }
    *frame = bytes_range(input, FRAME_PREFIX_SIZE, size);
    return FRAME_WHOLE;
}

void stream_skip(struct stream *stream, struct bytes frame)
{
    ASSERT(!stream->is_lent);
    const size_t size = FRAME_PREFIX_SIZE + frame.size;
    stream->input.bytes = bytes_range(stream->input.bytes, size, stream->input.bytes.size);

    /* The guess fades slowly, since small frames often come between large ones. */
    const size_t faded = stream->expected_size - stream->expected_size / 4;
    stream->expected_size = MAX(MIN(size, MAX_EXPECTED_SIZE), faded);
}

struct slice stream_take(struct stream *stream, struct bytes frame)
{
    stream_skip(stream, frame);
    return (struct slice){blob_retain(stream->input.blob), frame};
}

struct slice stream_keep(struct stream *stream, struct bytes frame)
{
    if (frame.size * MAX_PINNED_FACTOR >= stream->input.blob->size) {
        return stream_take(stream, frame);
    }
    stream_skip(stream, frame);
    return copy_to_blob(stream->pool, frame, frame.size);
}

void stream_settle(struct stream *stream)
{
    struct slice *input = &stream->input;
    if (input->bytes.size == 0) {
        blob_release(&input->blob);
        input->bytes = BYTES_NULL;
    } else if (input->bytes.size < STREAM_ALLOWANCE && input->blob->size > STREAM_ALLOWANCE) {
        move_input(stream, STREAM_ALLOWANCE);
    }
}
