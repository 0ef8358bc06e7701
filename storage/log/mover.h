/*
 * Moves logs between data folders while they serve. A lane copies one log's files at a time, in
 * passes, until a pass is short; handover.h has the rest. A copy that a stop has interrupted is
 * begun again at the next start. Loop thread only.
 */
#pragma once

#include "storage/log/log_dirs.h"
#include "storage/log/store_private.h"

struct mover;

/* `*bytes_per_second` is borrowed, and may change. */
struct mover *mover_open(struct loop *loop, const int64_t *bytes_per_second);

/* Before the stores are closed. */
void mover_close(struct mover **mover);

/* Blocks. Ends any handover, for the stores' shutdown. False if a log is still held. */
bool mover_shut_down(struct mover *mover);

/* Replaces any earlier move of the log. Its own store as the target calls that off. */
void mover_move(struct mover *mover, struct log *log, struct log_store *target);

/* Removes an unfinished copy that no log wants. */
void mover_erase(struct mover *mover, struct log_id id, struct log_store *store);

/* For a log that is about to be removed, and for one whose name another topic's log will take. */
void mover_forget(struct log *log);

/* For how long the end of a move has been holding a log; or 0. */
int64_t mover_held_ms(const struct mover *mover);

/* This is log_dirs_future. */
struct log_future mover_future(const struct log *log);
