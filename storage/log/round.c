#include "storage/log/round.h"

#include <errno.h>

static bool write_journal(const struct round *round, struct journal *journal, struct error *err)
{
    EACH (write, round->journaled) {
        journal_add(journal, write->entry, &round->parts.items[write->parts.first],
                    write->parts.count);
        if (journal_frame_is_full(journal) && !journal_write(journal, round->syncs_journal, err)) {
            return false;
        }
    }
    return journal_write(journal, round->syncs_journal, err);
}

static bool create_segment(const struct round *round, struct segment_name name, struct error *err)
{
    struct sync_set syncs = {.chore = round->chore};

    /* An index can outlive a segment that was lost. */
    if (!folder_erase(name.root, segment_path(name, INDEX_SUFFIX).text, false, err) ||
        !segment_file_truncate(name, SEGMENT_SUFFIX, 0, err)) {
        return false;
    }
    sync_set_add_file(&syncs, segment_path(name, SEGMENT_SUFFIX).text);
    sync_set_add_folder(&syncs, name.folder);
    return sync_set_run(&syncs, name.root, err);
}

/* A segment is whole on disk before the next exists, so recovery can call any gap damage. */
static bool close_segment(const struct round *round, const struct segment_write *write,
                          struct error *err)
{
    struct sync_set syncs = {.chore = round->chore};
    segment_writer_close(write->writer);
    sync_set_add_file(&syncs, segment_path(write->name, SEGMENT_SUFFIX).text);
    sync_set_add_file(&syncs, segment_path(write->name, INDEX_SUFFIX).text);
    return sync_set_run(&syncs, write->name.root, err);
}

static bool write_segment(const struct round *round, const struct segment_write *write,
                          struct segment_writers *writers, struct error *err)
{
    if (write->creates && !create_segment(round, write->name, err)) {
        return false;
    }
    if (write->parts.count > 0 &&
        !segment_writer_append(writers, write->writer, write->name, write->position,
                               &round->parts.items[write->parts.first], write->parts.count,
                               write->path, err)) {
        if (err->code == EIO) {
            chore_spoil(round->chore, segment_path(write->name, SEGMENT_SUFFIX).text);
        }
        return false;
    }
    if (write->index_entries.count > 0 &&
        !index_append(write->name, write->filed_entries,
                      &round->index_entries.items[write->index_entries.first],
                      write->index_entries.count, err)) {
        return false;
    }
    if ((write->unpads || write->closes) && !segment_writer_unpad(write->writer, err)) {
        return false;
    }
    if (write->releases) {
        segment_writer_close(write->writer);
    }
    return !write->closes || close_segment(round, write, err);
}

static bool write_all(struct round *round, struct journal *journal, struct segment_writers *writers,
                      struct error *err)
{
    for (; round->steps_done <= round->written.count; round->steps_done++) {
        if (round->steps_done == 0
                ? !write_journal(round, journal, err)
                : !write_segment(round, &round->written.items[round->steps_done - 1], writers,
                                 err)) {
            return false;
        }
    }
    return true;
}

bool round_run(struct round *round, struct dir *root, struct journal *journal,
               struct segment_writers *writers, struct error *err)
{
    /* Whichever chore has had a file replaced, the new one may lack what went to the old. */
    const unsigned replaced_count = round->chore->chores->replaced_count;
    if (round->replaced_count != replaced_count) {
        round->replaced_count = replaced_count;
        round->steps_done = MIN(round->steps_done, 1);
    }
    struct sync_set syncs = {.chore = round->chore};
    bool ok = write_all(round, journal, writers, err);
    EACH (write, round->written) {
        if (write->syncs && !write->closes) {
            sync_set_add_file(&syncs, segment_path(write->name, SEGMENT_SUFFIX).text);
        }
    }
    ok = ok && sync_set_run(&syncs, root, err);
    sync_set_deinit(&syncs);
    ok = ok && (!round->closes_idle_files || segment_writers_close_idle(writers, err));
    if (ok && round->turns_journal) {
        journal_turn(journal);
    }
    round->generation = journal->generation;
    round->journal_size = journal->position;
    round->has_open_files = !list_is_empty(&writers->open);
    return ok;
}

void round_clear(struct round *round)
{
    round->journaled.count = 0;
    round->written.count = 0;
    round->parts.count = 0;
    round->index_entries.count = 0;
    round->syncs_journal = false;
    round->steps_done = 0;
}

void round_deinit(struct round *round)
{
    ARRAY_DEINIT(round->journaled);
    ARRAY_DEINIT(round->written);
    ARRAY_DEINIT(round->parts);
    ARRAY_DEINIT(round->index_entries);
}
