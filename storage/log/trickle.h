/*
 * When journaled batches go to their segments. No append waits for those writes, but any may wait
 * behind one. Logs that are fed alike all want theirs at the same moment, so while rounds are small
 * the logs take turns, in small pieces and with pauses. Large rounds mean that the disk is the
 * limit, and then the writes are large and made at once.
 */
#pragma once

#include "storage/log/store_private.h"

struct trickle *trickle_open(struct log_store *store);
void trickle_close(struct trickle **trickle);

/* A round has been planned that takes this many newly appended bytes. */
void trickle_note_round(struct trickle *trickle, int64_t size);

/* Whether the log has so much unwritten that it should not wait for a turn. */
bool trickle_is_bypassed(const struct log *log);

/* A round has been planned that leaves batches of the log to the journal alone. */
void trickle_note_unwritten(struct log *log);

/* The tail will soon need the memory of the log's unwritten batches. */
void trickle_press(struct log *log);

/* A checkpoint is due, and its round should find little of the log left to write. */
void trickle_settle(struct log *log);
bool trickle_has_settled(const struct trickle *trickle);

/* Before a round is planned. Puts the logs whose turn has come in it. */
void trickle_release(struct trickle *trickle, bool round_has_appends);

/* The log is being written anyway, or never again. */
void trickle_forget(struct log *log);
