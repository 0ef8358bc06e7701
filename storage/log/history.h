/* What the checkpoint file and the journal say about each log, as recovery finds them. */
#pragma once

#include "common/map.h"
#include "storage/log/journal.h"
#include "storage/log/segment_writer.h"
#include "storage/log/swap.h"

/* Journaled bytes that follow each other in one segment. */
struct journaled_run {
    int64_t base_offset;
    int64_t position;
    int64_t size;
    struct byte_parts parts;
};

/* Its bytes borrow from the history. Zeroed is that of a log of which nothing is known. */
struct log_history {
    struct log_id id;
    struct bytes folder;  /* Null without a summary. */
    struct bytes summary; /* Encoded; or null. */
    int64_t start_offset; /* Retention has removed what lies before it. */
    int64_t synced_end;   /* The journal's word that the log was durable up to here. */
    struct {
        ARRAY_OF(struct journaled_run);
    } runs;

    int64_t deleted_end;
    int64_t high_watermark; /* When that was set. */
    struct {
        ARRAY_OF(struct swap);
    } swaps;
};

struct history {
    struct map by_id;
    struct map by_folder;
    int64_t checkpoint_generation; /* 0 if the file is missing, or cannot be trusted. */
    int64_t next_generation;       /* Later than any in the files. */

    struct buffer checkpoint;
    struct journal_image journal[JOURNAL_FILES];
};

/* Blocks, and changes no file. Refuses a newer format. Deinit it also on failure. */
bool history_load(struct history *history, struct dir *root, struct error *err);
void history_deinit(struct history *history);
