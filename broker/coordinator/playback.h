/* The records of a log, in order and a bounded piece at a time. Loop thread only. */
#pragma once

#include "protocol/record.h"
#include "storage/log/log.h"

struct playback {
    int64_t next; /* Every record before this offset has been delivered. */
    struct task *wake;
    struct inflater *inflater;
    bool (*deliver)(void *context, const struct record *record, struct error *err);
    void *context;

    struct log_pin pin;    /* A missed tombstone would bring back what it deleted. */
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
