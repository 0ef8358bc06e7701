#include "broker/coordinator/playback.h"

#include <inttypes.h>

#include "protocol/marker.h"

/* A few thousand records: a millisecond or two of the loop. */
#define PIECE_BYTES (256 * KIB)

static bool deliver_record(const struct playback *playback, const struct batch_header *header,
                           const struct record *record, struct error *err)
{
    const struct shard_machine *machine = playback->machine;
    if (!header->is_transactional) {
        return machine->apply(playback->state, record, err);
    }
    return machine->apply_pending != NULL
               ? machine->apply_pending(playback->state, header->producer_id, record, err)
               : error_set(err, "a record belongs to a transaction");
}

static bool deliver_records(const struct playback *playback, const struct batch *batch,
                            struct error *err)
{
    struct record_reader reader;
    const enum kafka_error error = record_reader_init(&reader, batch, playback->inflater);
    if (error != KAFKA_NONE) {
        return error_set(err, "%s", kafka_error_text(error));
    }
    for (struct record record; record_reader_next(&reader, &record);) {
        if (!deliver_record(playback, &batch->header, &record, err)) {
            return false;
        }
    }
    return !reader.cursor.failed || error_set(err, "a record is malformed");
}

static bool deliver_batch(struct playback *playback, const struct batch *batch, struct error *err)
{
    struct marker marker;
    if (!batch->header.is_control) {
        if (!deliver_records(playback, batch, err)) {
            return false;
        }
    } else if (playback->machine->resolve != NULL && marker_read(batch, &marker)) {
        playback->machine->resolve(playback->state, marker.producer_id, marker.is_commit);
    }
    playback->next = playback->pin.offset = batch->header.end_offset;
    return true;
}

static bool deliver_piece(struct playback *playback, const struct chain *piece, struct error *err)
{
    if (piece->size == 0) {
        return error_set(err, "the log has no batch there");
    }
    struct buffer whole = {0};
    chain_copy_out(piece, buffer_extend(&whole, piece->size));

    bool is_sound = true;
    for (struct bytes rest = buffer_bytes(&whole); is_sound && rest.size > 0;) {
        struct batch batch;
        is_sound = batch_take(&rest, &batch) == BATCH_OK ? deliver_batch(playback, &batch, err)
                                                         : error_set(err, "a batch is malformed");
    }
    buffer_deinit(&whole);
    return is_sound;
}

enum playback_status playback_advance(struct playback *playback, struct log *log, int64_t end,
                                      struct error *err)
{
    log_pin(log, &playback->pin, playback->next);
    if (playback->next >= end) {
        return PLAYBACK_CAUGHT_UP;
    }

    bool is_sound = false;
    if (playback->read != NULL) {
        const struct log_read_result *result = log_read_result(playback->read);
        if (!result->is_done) {
            return PLAYBACK_READING;
        }
        is_sound = result->error == KAFKA_NONE
                       ? deliver_piece(playback, &result->records, err)
                       : error_set(err, "%s", kafka_error_text(result->error));
        log_read_close(&playback->read);
    } else {
        const struct log_range range = {playback->next, end, PIECE_BYTES, .at_least_one = true};
        struct chain piece = {0};
        int64_t after_piece = 0;
        if (!log_read_tail(log, range, &piece, &after_piece)) {
            playback->read = log_read_open(log, range, playback->wake);
            return PLAYBACK_READING;
        }
        is_sound = deliver_piece(playback, &piece, err);
        chain_deinit(&piece);
    }

    if (!is_sound) {
        error_wrap(err, "reading offset %" PRId64, playback->next);
        return PLAYBACK_FAILED;
    }
    return playback->next < end ? PLAYBACK_BEHIND : PLAYBACK_CAUGHT_UP;
}

void playback_deinit(struct playback *playback)
{
    list_remove(&playback->pin.node);
    log_read_close(&playback->read);
}
