#include "storage/log/producer.h"

const struct producer unknown_producer = {.phase = {.open_offset = -1,
                                                    .open_epoch = -1,
                                                    .marker_offset = -1,
                                                    .marker_ms = -1,
                                                    .coordinator_epoch = -1,
                                                    .marker_epoch = -1}};

static int32_t span_of(const struct batch_header *batch)
{
    return (int32_t)(batch->end_offset - batch->base_offset);
}

static void remember(struct producer *producer, struct sent_batch batch)
{
    if (producer->count == PRODUCER_BATCHES_MAX) {
        array_remove(producer->batches, &producer->count, 0, 1, sizeof batch);
        producer->has_older = true;
    }
    producer->batches[producer->count++] = batch;
}

void producer_remember(struct producer *producer, const struct batch_header *batch)
{
    remember(producer,
             (struct sent_batch){batch->base_offset, batch->max_timestamp_ms, span_of(batch),
                                 batch->base_sequence, batch->producer_epoch});
}

static const struct sent_batch *last_batch(const struct producer *producer)
{
    static const struct sent_batch none = {
        .base_offset = -1, .max_timestamp_ms = -1, .base_sequence = -1, .epoch = -1};
    return producer->count > 0 ? &producer->batches[producer->count - 1] : &none;
}

int64_t producer_last_offset(const struct producer *producer)
{
    return MAX(last_batch(producer)->base_offset, producer->phase.marker_offset);
}

static int16_t latest_epoch(const struct producer *producer)
{
    const struct producer_phase *phase = &producer->phase;
    return (int16_t)MAX(last_batch(producer)->epoch, MAX(phase->marker_epoch, phase->open_epoch));
}

/* Sequences wrap from INT32_MAX to 0. */
static int32_t last_sequence(const struct producer *producer, int16_t epoch)
{
    const struct sent_batch *last = last_batch(producer);
    return last->epoch == epoch && last->base_sequence >= 0
               ? (int32_t)(((int64_t)last->base_sequence + last->span - 1) & INT32_MAX)
               : -1;
}

static struct sequence_verdict check_sequence(const struct producer *producer,
                                              const struct batch_header *batch)
{
    const int16_t epoch = batch->producer_epoch;
    if (producer->count == 0 && (producer->has_older || producer->phase.marker_offset < 0)) {
        return (struct sequence_verdict){.is_new_producer = true};
    }
    for (size_t i = producer->count - MIN(producer->count, PRODUCER_RETRY_WINDOW);
         i < producer->count; i++) {
        const struct sent_batch *sent = &producer->batches[i];
        if (sent->epoch == epoch && sent->base_sequence == batch->base_sequence &&
            sent->span == span_of(batch)) {
            return (struct sequence_verdict){.is_duplicate = true,
                                             .base_offset = sent->base_offset,
                                             .end_offset = sent->base_offset + sent->span,
                                             .max_timestamp_ms = sent->max_timestamp_ms};
        }
    }
    const int64_t expected = ((int64_t)last_sequence(producer, epoch) + 1) & INT32_MAX;
    return (struct sequence_verdict){
        .error = batch->base_sequence == expected ? KAFKA_NONE : KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER,
    };
}

struct sequence_verdict producer_check(const struct producer *producer,
                                       const struct batch_header *batch)
{
    if (batch->producer_epoch < latest_epoch(producer)) {
        return (struct sequence_verdict){.error = KAFKA_INVALID_PRODUCER_EPOCH};
    }
    const struct sequence_verdict verdict =
        batch->base_sequence >= 0 ? check_sequence(producer, batch) : (struct sequence_verdict){0};
    if (verdict.error == KAFKA_NONE && !verdict.is_duplicate && !batch->is_transactional &&
        producer->phase.open_offset >= 0) {
        return (struct sequence_verdict){.error = KAFKA_INVALID_TXN_STATE};
    }
    return verdict;
}

struct marker_verdict producer_check_marker(const struct producer *producer,
                                            const struct marker *marker)
{
    const struct producer_phase *phase = &producer->phase;
    if (marker->producer_epoch < latest_epoch(producer)) {
        return (struct marker_verdict){.error = KAFKA_INVALID_PRODUCER_EPOCH};
    }
    if (marker->coordinator_epoch < phase->coordinator_epoch) {
        return (struct marker_verdict){.error = KAFKA_TRANSACTION_COORDINATOR_FENCED};
    }
    return (struct marker_verdict){
        .is_repeat = phase->marker_offset >= 0 && marker->producer_epoch == phase->marker_epoch &&
                     marker->timestamp_ms <= phase->marker_ms,
        .end_offset = phase->marker_offset + 1,
    };
}

struct producer_standing producer_describe(const struct producer *producer, int64_t id)
{
    const struct producer_phase *phase = &producer->phase;
    const struct sent_batch *last = last_batch(producer);
    return (struct producer_standing){
        .id = id,
        .epoch = latest_epoch(producer),
        .last_sequence = last_sequence(producer, latest_epoch(producer)),
        .last_timestamp_ms =
            phase->marker_offset > last->base_offset ? phase->marker_ms : last->max_timestamp_ms,
        .transaction_offset = phase->open_offset,
        .coordinator_epoch = phase->coordinator_epoch,
        .marker_ms = phase->marker_ms,
        .has_committed = phase->has_committed,
    };
}

/* Most producers never take part in a transaction, so a phase is stored in optional parts. */
enum phase_flag {
    PHASE_IS_OPEN = 1,
    PHASE_HAS_MARKER = 2,
    PHASE_HAS_COMMITTED = 4,
};

void producer_phase_encode(const struct producer_phase *phase, struct buffer *out)
{
    buffer_put_int8(out, (int8_t)((phase->open_offset >= 0 ? PHASE_IS_OPEN : 0) |
                                  (phase->marker_offset >= 0 ? PHASE_HAS_MARKER : 0) |
                                  (phase->has_committed ? PHASE_HAS_COMMITTED : 0)));
    if (phase->open_offset >= 0) {
        buffer_put_int64(out, phase->open_offset);
        buffer_put_int16(out, phase->open_epoch);
    }
    if (phase->marker_offset >= 0) {
        buffer_put_int64(out, phase->marker_offset);
        buffer_put_int64(out, phase->marker_ms);
        buffer_put_int32(out, phase->coordinator_epoch);
        buffer_put_int16(out, phase->marker_epoch);
    }
}

struct producer_phase producer_phase_decode(struct cursor *in)
{
    struct producer_phase phase = unknown_producer.phase;
    const unsigned flags = (uint8_t)cursor_int8(in);
    if ((flags & PHASE_IS_OPEN) != 0) {
        phase.open_offset = cursor_int64(in);
        phase.open_epoch = cursor_int16(in);
    }
    if ((flags & PHASE_HAS_MARKER) != 0) {
        phase.marker_offset = cursor_int64(in);
        phase.marker_ms = cursor_int64(in);
        phase.coordinator_epoch = cursor_int32(in);
        phase.marker_epoch = cursor_int16(in);
    }
    phase.has_committed = (flags & PHASE_HAS_COMMITTED) != 0;
    return phase;
}

void producer_encode(const struct producer *producer, struct buffer *out)
{
    buffer_put_int64(out, producer->last_append_wall_ms);
    producer_phase_encode(&producer->phase, out);
    buffer_put_int8(out, (int8_t)producer->has_older);
    buffer_put_int8(out, (int8_t)producer->count);
    for (size_t i = 0; i < producer->count; i++) {
        const struct sent_batch *sent = &producer->batches[i];
        buffer_put_int64(out, sent->base_offset);
        buffer_put_int64(out, sent->max_timestamp_ms);
        buffer_put_int32(out, sent->span);
        buffer_put_int32(out, sent->base_sequence);
        buffer_put_int16(out, sent->epoch);
    }
}

struct producer producer_decode(struct cursor *in)
{
    struct producer producer = {.last_append_wall_ms = cursor_int64(in)};
    producer.phase = producer_phase_decode(in);
    producer.has_older = cursor_int8(in) != 0;
    for (int8_t left = cursor_int8(in); left > 0; left--) {
        struct sent_batch sent = {.base_offset = cursor_int64(in)};
        sent.max_timestamp_ms = cursor_int64(in);
        sent.span = cursor_int32(in);
        sent.base_sequence = cursor_int32(in);
        sent.epoch = cursor_int16(in);
        remember(&producer, sent);
    }
    return producer;
}
