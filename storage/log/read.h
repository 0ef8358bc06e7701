/* The reads that only the store makes. */
#pragma once

#include "storage/log/segment_index.h"

struct segment;

/* How much of one of its segments is in that segment's file. */
int64_t log_written_size(const struct log *log, const struct segment *segment);

/* The offset after that. */
int64_t log_written_end(const struct log *log, const struct segment *segment);

/* Fails the unfinished reads of the log that start below `offset`. */
void log_overtake_reads(struct log *log, int64_t offset);

/*
 * The summary has changed below `offset`, and the files are about to. Reads there, those under way
 * included, begin again when they are released.
 */
void log_hold_reads(struct log *log, int64_t offset);
void log_release_reads(struct log *log);

/* Checks about `size` bytes of one segment's file, from the boundary `from` on. */
struct log_read *log_verify_open(struct log *log, struct index_entry from, size_t size,
                                 struct task *wake);

struct verdict {
    struct index_entry reached;  /* All before it is sound. */
    bool is_at_end;              /* Of what the file held. */
    const struct error *failure; /* What is wrong at `reached`; or NULL. Borrowed from the read. */
};

/* Of a finished log_verify_open. False if it was overtaken. */
bool log_verify_result(const struct log_read *read, struct verdict *verdict);
