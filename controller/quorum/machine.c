#include "controller/quorum/machine.h"

/* The log may always grow to this before a snapshot; past it, to the size of the last snapshot. */
#define INTERVAL_BYTES (16 * MIB)

/* What is kept of the log behind a snapshot, for followers that lag a little. */
#define TRAILING_BYTES (4 * MIB)

static void count_entry(struct machine *machine, size_t size)
{
    if (machine->recent_bytes + size > TRAILING_BYTES) {
        machine->recent_entries = 0;
        machine->recent_bytes = 0;
    }
    machine->recent_entries++;
    machine->recent_bytes += size;
    machine->applied_bytes += size;

    const bool is_long = machine->applied_bytes > MAX(INTERVAL_BYTES, machine->snapshot_bytes);
    raft_set_snapshot_threshold(machine->raft, is_long ? 1 : machine->interval_entries);
}

static void count_snapshot(struct machine *machine, size_t size)
{
    machine->snapshot_bytes = size;
    machine->applied_bytes = 0;
    machine->recent_entries = 0;
    machine->recent_bytes = 0;
    raft_set_snapshot_threshold(machine->raft, machine->interval_entries);
}

/* A failure is never returned: the library would ignore it, or retry for ever. */
static int apply(struct raft_fsm *methods, const struct raft_buffer *entry, void **result)
{
    struct machine *machine = methods->data;
    const struct quorum_listener *listener = machine->listener;
    *result = NULL;
    if (!machine->has_failed &&
        !listener->apply(listener->context, libraft_bytes(*entry), &machine->failure)) {
        machine->has_failed = true;
        error_wrap(&machine->failure, "cannot apply a committed entry");
    }
    count_entry(machine, entry->len);
    return 0;
}

static int restore(struct raft_fsm *methods, struct raft_buffer *snapshot)
{
    struct machine *machine = methods->data;
    const struct quorum_listener *listener = machine->listener;
    if (!machine->has_failed &&
        !listener->restore(listener->context, libraft_bytes(*snapshot), &machine->failure)) {
        machine->has_failed = true;
        error_wrap(&machine->failure, "cannot restore a snapshot");
    }
    count_snapshot(machine, snapshot->len);
    raft_free(snapshot->base);
    return 0;
}

static int take_snapshot(struct raft_fsm *methods, struct raft_buffer **parts, unsigned *count)
{
    struct machine *machine = methods->data;
    if (machine->has_failed) {
        return RAFT_BUSY;
    }
    struct buffer content = {0};
    machine->listener->snapshot(machine->listener->context, &content);
    machine->snapshot = (struct raft_buffer){.base = content.data, .len = content.size};
    *parts = &machine->snapshot;
    *count = 1;

    /* Never 0, which would drop the entries after the snapshot too. */
    raft_set_snapshot_trailing(machine->raft, MAX(machine->recent_entries, 1));
    count_snapshot(machine, content.size);
    return 0;
}

static int release_snapshot(struct raft_fsm *methods, struct raft_buffer **parts, unsigned *count)
{
    struct machine *machine = methods->data;
    memory_free(machine->snapshot.base);
    machine->snapshot = (struct raft_buffer){0};
    *parts = NULL;
    *count = 0;
    return 0;
}

void machine_init(struct machine *machine, struct raft *raft,
                  const struct quorum_listener *listener, unsigned interval_entries)
{
    *machine = (struct machine){
        .methods = {.version = 2,
                    .data = machine,
                    .apply = apply,
                    .restore = restore,
                    .snapshot = take_snapshot,
                    .snapshot_finalize = release_snapshot},
        .raft = raft,
        .listener = listener,
        .interval_entries = interval_entries,
    };
}

bool machine_can_read(const struct machine *machine, const struct raft_message *message,
                      struct error *err)
{
    const struct quorum_listener *listener = machine->listener;
    if (message->type == RAFT_IO_INSTALL_SNAPSHOT) {
        return listener->check_snapshot(libraft_bytes(message->install_snapshot.data), err) ||
               error_wrap(err, "cannot read its snapshot");
    }
    if (message->type == RAFT_IO_APPEND_ENTRIES) {
        for (unsigned i = 0; i < message->append_entries.n_entries; i++) {
            const struct raft_entry *entry = &message->append_entries.entries[i];
            if (entry->type == RAFT_COMMAND &&
                !listener->check_entry(libraft_bytes(entry->buf), err)) {
                return error_wrap(err, "cannot read its entry");
            }
        }
    }
    return true;
}
