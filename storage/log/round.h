/* One round of writing as the write lane sees it: a list of what to write, from round_plan.c. */
#pragma once

#include "storage/log/chore.h"
#include "storage/log/journal.h"
#include "storage/log/segment_index.h"
#include "storage/log/segment_writer.h"

/* A stretch of one of the round's arrays. */
struct part_range {
    size_t first;
    size_t count;
};

struct journal_write {
    struct entry entry;
    struct part_range parts;
};

struct segment_write {
    struct segment_writer *writer;
    struct segment_name name;
    int64_t position;
    struct part_range parts;
    int64_t filed_entries; /* In the index, before these: */
    struct part_range index_entries;
    enum write_path path;
    bool creates;
    bool unpads;
    bool syncs;
    bool releases; /* The log will have no more use for this lane. */
    bool closes;   /* The next write creates the log's next segment. */
};

/* Zeroed is empty. */
struct round {
    struct {
        ARRAY_OF(struct journal_write);
    } journaled;
    struct {
        ARRAY_OF(struct segment_write);
    } written;
    struct byte_parts parts;
    struct index_entries index_entries;
    bool syncs_journal;
    bool turns_journal; /* At the end. */
    bool closes_idle_files;
    size_t steps_done;       /* A round that is repeated goes on from there. */
    unsigned replaced_count; /* The chores', when it was last run. */
    struct chore *chore;

    /* How things stand afterwards. */
    int64_t generation;
    int64_t journal_size;
    bool has_open_files;
};

/* Blocks. */
bool round_run(struct round *round, struct dir *root, struct journal *journal,
               struct segment_writers *writers, struct error *err);

/* Empties the round and keeps its memory. */
void round_clear(struct round *round);
void round_deinit(struct round *round);
