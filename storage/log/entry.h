/*
 * What the journal and the checkpoint file hold: entries about logs, in checksummed frames.
 * docs/storage.md has the layout.
 */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"
#include "storage/log/log.h"

/* These numbers are stored. A summary and a departure void all earlier entries about their log. */
enum entry_kind {
    ENTRY_DATA = 1,    /* Bytes of a segment. */
    ENTRY_START = 2,   /* Retention has moved the start. */
    ENTRY_SUMMARY = 3, /* All that the summary describes is synced in the segments. */
    ENTRY_GONE = 4,    /* The log's folder has been deleted or moved aside. */
    ENTRY_SWAP = 5, /* Compacted files take the place of segments, and void their data entries. */
    ENTRY_DELETED = 6, /* Clients have deleted the records before an offset. */
};

struct entry {
    enum entry_kind kind;
    struct log_id id;
    int64_t offset;   /* DATA: the segment's base. START, DELETED: the new start. */
    int64_t position; /* DATA: in the segment. */

    /*
     * DATA: with this entry on disk, the log is durable up to here; or 0. DELETED: the watermark.
     */
    int64_t synced_end;

    /* DATA: batches. SUMMARY: the folder's name, a NUL and the summary. SWAP: the swap. */
    struct bytes body;
};

#define ENTRY_HEADER_SIZE ((size_t)45)

/* Writes ENTRY_HEADER_SIZE bytes. Of the body, only the size is used. */
void entry_encode_header(const struct entry *entry, uint8_t *out);

void entry_put(struct buffer *out, const struct entry *entry);

/* False at the end of `in`, and at a malformed entry. */
bool entry_take(struct cursor *in, struct entry *entry);

/* A log's id as a key for common/map.h. Use as `LOG_KEY(id)`. */
struct log_key {
    uint8_t data[sizeof(struct uuid) + sizeof(int32_t)];
};

struct log_key log_key_of(struct log_id id);

#define LOG_KEY(id) bytes_at(log_key_of(id).data, sizeof(struct log_key))

#define STORED_FRAME_VERSION 1
#define STORED_FRAME_HEADER_SIZE ((size_t)32)

struct stored_frame {
    int32_t version;
    int64_t generation; /* Of the journal. */
    int64_t nonce;
    struct bytes entries;
};

/* Fills in the header of `size` bytes whose entries start at STORED_FRAME_HEADER_SIZE. */
void stored_frame_seal(uint8_t *data, size_t size, int64_t generation, int64_t nonce);

/* False unless `bytes` start with a whole and intact frame, of any version. */
bool stored_frame_parse(struct bytes bytes, struct stored_frame *frame);
