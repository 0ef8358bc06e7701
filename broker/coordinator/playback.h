/*
 * Gives a machine the records of a log, in order and a bounded piece at a time. Loop thread only.
 */
#pragma once

#include "broker/coordinator/machine.h"
#include "storage/log/log.h"

struct playback {
    int64_t next; /* Every record before this offset has been delivered. */
    struct task *wake;
    struct inflater *inflater;
    const struct shard_machine *machine;
    void *state;

    struct log_pin pin;    /* Compaction must take no tombstone or marker that it has yet to see. */
    struct log_read *read; /* While a piece is on its way from the files. */
};

enum playback_status {
    PLAYBACK_CAUGHT_UP,
    PLAYBACK_BEHIND,  /* It delivered a piece, and there is more. */
    PLAYBACK_READING, /* `wake` is scheduled when the piece has come. */
    PLAYBACK_FAILED,
};

/* Delivers the next piece of the records before `end`, which must not fall between calls. */
enum playback_status playback_advance(struct playback *playback, struct log *log, int64_t end,
                                      struct error *err);

/* Safe to repeat, and on a zeroed playback. */
void playback_deinit(struct playback *playback);
