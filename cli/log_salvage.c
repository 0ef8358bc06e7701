#include <inttypes.h>

#include "cli/command.h"
#include "cli/record_text.h"
#include "cli/table.h"
#include "storage/log/salvage.h"

/* What has been read of one file. */
struct haul {
    struct invocation *invocation;
    struct inflater *inflater;           /* NULL if the records are only counted. */
    struct aborted_transactions aborted; /* To be left out. */
    int64_t aborted_record_count;
    int64_t first_offset;
    int64_t last_offset;
    int64_t record_count;
    int64_t unreadable_bytes;
    bool has_output_failed;
};

/* False unless all of the batch could be read. */
static bool print_batch(struct haul *haul, const struct batch *batch)
{
    struct record_reader reader;
    if (record_reader_init(&reader, batch, haul->inflater) != KAFKA_NONE) {
        return false;
    }
    for (struct record record; !haul->has_output_failed && record_reader_next(&reader, &record);) {
        record_text_put(&haul->invocation->output, record);
        if (haul->invocation->output.size >= FLUSH_BYTES) {
            haul->has_output_failed = !command_flush(haul->invocation);
        }
    }
    return !reader.cursor.failed;
}

static void take_batch(void *context, const struct batch *batch)
{
    struct haul *haul = context;
    if (batch->header.is_control) {
        return;
    }
    if (haul->record_count == 0) {
        haul->first_offset = batch->header.base_offset;
    }
    haul->last_offset = batch->header.end_offset - 1;
    haul->record_count += batch->header.record_count;
    if (aborted_contain(&haul->aborted, &batch->header)) {
        haul->aborted_record_count += batch->header.record_count;
    } else if (haul->inflater != NULL && !print_batch(haul, batch)) {
        haul->unreadable_bytes += (int64_t)batch->bytes.size;
    }
}

static bool read_file(struct dir *root, const struct aside_file *file, struct haul *haul,
                      struct error *err)
{
    return salvage_read(root, file->path.data, (struct salvage_visitor){take_batch, haul},
                        &haul->unreadable_bytes, err);
}

static enum exit_status list_files(struct invocation *invocation, struct dir *root,
                                   const struct aside_files *files)
{
    if (files->count == 0) {
        command_say(invocation, "Nothing is set aside in %s", dir_path(root));
        return EXIT_OK;
    }
    enum exit_status status = EXIT_OK;
    struct table table = {.columns = 6};
    table_add_words(&table, "PARTITION OFFSETS RECORDS BYTES UNREADABLE FILE");
    EACH (file, *files) {
        struct haul haul = {0};
        struct error err;
        if (!read_file(root, file, &haul, &err)) {
            status = command_fail(invocation, EXIT_FAILED, &err);
            continue;
        }
        table_add(&table, string_bytes(file->folder));
        table_add(&table, haul.record_count == 0
                              ? BYTES_NULL
                              : arena_format(&invocation->arena, "%" PRId64 "-%" PRId64,
                                             haul.first_offset, haul.last_offset));
        table_add_number(&table, haul.record_count);
        table_add_number(&table, file->size);
        table_add_number(&table, haul.unreadable_bytes);
        table_add(&table, string_bytes(file->path));
    }
    table_finish(&table, &invocation->output);
    return status;
}

/* Bytes that hold no records are the usual reason for such a file, so they are no failure. */
static enum exit_status print_file(struct invocation *invocation, struct dir *root,
                                   const struct aside_files *files, const struct aside_file *file)
{
    struct haul haul = {.invocation = invocation, .inflater = inflater_open(INFLATED_BYTES_MAX)};
    struct error err;
    salvage_find_aborted(root, files, file, &haul.aborted);
    const bool is_read = read_file(root, file, &haul, &err);
    inflater_close(&haul.inflater);
    ARRAY_DEINIT(haul.aborted);
    if (!is_read) {
        return command_fail(invocation, EXIT_FAILED, &err);
    }
    if (haul.unreadable_bytes > 0) {
        error_set(&err, "%s: skipped %" PRId64 " unreadable bytes", file->path.data,
                  haul.unreadable_bytes);
        console_complain("ballast", err.message);
    }
    if (haul.aborted_record_count > 0) {
        error_set(&err, "%s: left out %" PRId64 " of its records as aborted", file->path.data,
                  haul.aborted_record_count);
        console_complain("ballast", err.message);
    }
    return haul.has_output_failed ? EXIT_FAILED : EXIT_OK;
}

static enum exit_status print_named(struct invocation *invocation, struct dir *root,
                                    const struct aside_files *files, const char *name)
{
    enum exit_status worst = EXIT_OK;
    bool is_found = false;
    EACH (file, *files) {
        if (strcmp(name, file->path.data) == 0 || strcmp(name, file->folder.data) == 0) {
            is_found = true;
            worst = exit_status_worse(worst, print_file(invocation, root, files, file));
        }
    }
    if (!is_found) {
        struct error err;
        error_set(&err, "nothing named \"%s\" is set aside in %s", name, dir_path(root));
        return command_fail(invocation, EXIT_FAILED, &err);
    }
    return worst;
}

static enum exit_status run(struct invocation *invocation)
{
    const struct words *operands = &invocation->arguments.operands;
    struct aside_files files = {0};
    struct error err;
    enum exit_status status = EXIT_OK;
    struct dir *root = dir_open(invocation->loop, operands->items[0], false, &err);
    if (root == NULL || !salvage_list(root, &files, &err)) {
        status = command_fail(invocation, EXIT_FAILED, &err);
    } else if (operands->count == 1) {
        status = list_files(invocation, root, &files);
    } else {
        for (size_t i = 1; i < operands->count; i++) {
            status = exit_status_worse(status,
                                       print_named(invocation, root, &files, operands->items[i]));
        }
    }
    aside_files_deinit(&files);
    dir_close(&root);
    return status;
}

const struct command log_salvage_command = {
    .group = "log",
    .name = "salvage",
    .synopsis = " FOLDER [TOPIC-N | FILE]...",
    .summary = "list and read the records that a broker has set aside",
    .help = "Lists what has been set aside in a broker's data folder: by a lossy election, after\n"
            "damage, or because a log was not assigned there. It needs no cluster, writes\n"
            "nothing, and works whether or not the broker runs.\n\n"
            "With partitions or files of that list, it prints their records, one to a line: the\n"
            "offset, timestamp, key and value, then each header's key and value, with tabs\n"
            "between. Null is \\N, a backslash is doubled, and a control character is \\xNN.\n\n"
            "An aborted transaction's records are left out. Those of an undecided one are\n"
            "printed: its marker was not set aside with them, or a batch before it is lost.\n\n"
            "Examples:\n"
            "  ballast log salvage /var/lib/ballast\n"
            "  ballast log salvage /var/lib/ballast orders-0 | cut -f 4\n",
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
