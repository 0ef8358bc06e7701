/*
 * A log's aborted transactions, as a plain value; zeroed is empty. The latest are held here. The
 * others are in files, of which it holds the extent and the checksum, so that no file is believed
 * that differs from what was written. Calls that take a `struct dir` block.
 */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"
#include "storage/log/folder.h"
#include "storage/log/log.h"

#define ABORTS_SUFFIX ".aborts"

enum {
    ABORTS_PER_FILE = 8192,

    /* So many stay in memory, for readers near the end. Twice as many are worth a write. */
    ABORTS_KEPT = 256,
};

struct abort_file {
    int64_t base_offset;  /* Of its first marker. It names the file. */
    int64_t end_offset;   /* One past its last marker. */
    int64_t first_offset; /* The lowest of its transactions. */
    int32_t count;
    uint32_t crc;
};

struct abort_files {
    ARRAY_OF(struct abort_file);
};

struct aborts {
    int64_t floor; /* Those with a marker before it no longer count. */
    struct abort_files files;
    struct aborted_transactions unfiled;
    bool has_strays; /* Not stored. The folder may hold files that are not among these. */
};

void aborts_deinit(struct aborts *aborts);

/* Forgets those whose marker lies before `offset`. None of their records may be left. */
void aborts_drop_before(struct aborts *aborts, int64_t offset);

/* Forgets those whose marker lies at or after `offset`, unless they are filed. */
void aborts_cut(struct aborts *aborts, int64_t offset);

/* Fills `part` with all that is needed to find those that overlap the range, for a job to take. */
void aborts_copy_part(const struct aborts *aborts, int64_t from, int64_t to, struct aborts *part);

/* Adds those that overlap the range to `found`. It reads no file that `aborts_copy_part` omits. */
bool aborts_find(const struct aborts *aborts, struct dir *root, const char *folder, int64_t from,
                 int64_t to, struct aborted_transactions *found, struct error *err);

/* Reads every file. */
bool aborts_verify(const struct aborts *aborts, struct dir *root, const char *folder,
                   struct error *err);

/* Removes the folder's files of aborts that are not among these. */
bool aborts_remove_strays(const struct aborts *aborts, struct dir *root, const char *folder,
                          struct error *err);

/* An addition to one file. Writing it is safe to repeat. */
struct abort_filing {
    struct abort_file file; /* As it will be. */
    struct buffer entries;
};

/* Whether enough can be filed. Those from `settled_end` on cannot: a cut may take them back. */
bool aborts_are_due(const struct aborts *aborts, int64_t settled_end);

/* For aborts that are due. The caller frees the entries. */
struct abort_filing aborts_plan_filing(const struct aborts *aborts, int64_t settled_end);

/* Durable on return. */
bool abort_filing_write(const struct abort_filing *filing, struct dir *root, const char *folder,
                        struct error *err);
void aborts_note_filed(struct aborts *aborts, struct abort_file file);

/* All three, for as long as some are due. False if some had to stay in memory. */
bool aborts_file_due(struct aborts *aborts, int64_t settled_end, struct dir *root,
                     const char *folder);

/* Takes over `rebuilt`, which has all that the files should, in their place. */
void aborts_replace_files(struct aborts *aborts, struct aborts *rebuilt);

void aborts_encode(const struct aborts *aborts, struct buffer *out);
void aborts_decode(struct aborts *aborts, struct cursor *in);
