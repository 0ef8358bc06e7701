#include "controller/quorum/machine.h"

/* The log may always grow to this before a snapshot; past it, to the size of the last snapshot. */
#define INTERVAL_BYTES (16 * MIB)

/* What is kept of the log behind a snapshot, for followers that lag a little. */
#define TRAILING_BYTES (4 * MIB)

/* Entries and snapshots */

static struct raft_buffer wrap(enum entry_kind kind, struct bytes content)
{
    uint8_t *entry = libraft_alloc(1 + content.size);
    entry[0] = (uint8_t)kind;
    memcpy(entry + 1, content.data, content.size);
    return (struct raft_buffer){.base = entry, .len = 1 + content.size};
}

struct raft_buffer machine_wrap_entry(struct bytes entry)
{
    return wrap(ENTRY_OF_LISTENER, entry);
}

struct raft_buffer machine_wrap_roster(const struct roster *roster)
{
    struct buffer content = {0};
    roster_encode(roster, &content);
    const struct raft_buffer entry = wrap(ENTRY_OF_ROSTER, buffer_bytes(&content));
    buffer_deinit(&content);
    return entry;
}

/* Whether `entry` is of that kind. If so, `content` is the rest of it. */
static bool unwrap(struct raft_buffer entry, enum entry_kind kind, struct bytes *content)
{
    const struct bytes whole = libraft_bytes(entry);
    if (whole.size == 0 || whole.data[0] != kind) {
        return false;
    }
    *content = bytes_range(whole, 1, whole.size);
    return true;
}

static bool read_roster(struct raft_buffer entry, struct roster *roster, struct error *err)
{
    struct bytes content;
    return unwrap(entry, ENTRY_OF_ROSTER, &content) ? roster_decode(&content, roster, err)
                                                    : error_set(err, "it is of an unknown kind");
}

static struct buffer encode_snapshot(const struct machine *machine, const struct roster *roster)
{
    struct buffer content = {0};
    roster_encode(roster, &content);
    machine->listener->snapshot(machine->listener->context, &content);
    return content;
}

struct raft_buffer machine_first_snapshot(const struct machine *machine,
                                          const struct roster *roster)
{
    struct buffer content = encode_snapshot(machine, roster);
    const struct raft_buffer snapshot = libraft_copy(buffer_bytes(&content));
    buffer_deinit(&content);
    return snapshot;
}

void machine_find_newest_roster(const struct machine *machine, struct roster *roster)
{
    const struct raft *raft = machine->raft;
    for (raft_index index = libraft_last_index(raft); index > raft->last_applied; index--) {
        const struct raft_entry *entry = libraft_entry_at(raft, index);
        struct bytes content;
        struct error unused;
        if (entry != NULL && entry->type == RAFT_COMMAND &&
            unwrap(entry->buf, ENTRY_OF_ROSTER, &content) &&
            roster_decode(&content, roster, &unused)) {
            return;
        }
    }
    *roster = machine->roster;
}

/* When to take a snapshot */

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

/* The library's calls */

static bool apply_entry(struct machine *machine, struct raft_buffer entry, struct error *err)
{
    const struct quorum_listener *listener = machine->listener;
    struct bytes content;
    return unwrap(entry, ENTRY_OF_LISTENER, &content)
               ? listener->apply(listener->context, content, err)
               : read_roster(entry, &machine->roster, err);
}

/* A failure is never returned: the library would ignore it, or retry for ever. */
static int apply(struct raft_fsm *methods, const struct raft_buffer *entry, void **result)
{
    struct machine *machine = methods->data;
    *result = NULL;
    if (!machine->has_failed && !apply_entry(machine, *entry, &machine->failure)) {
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
    struct bytes rest = libraft_bytes(*snapshot);
    if (!machine->has_failed && !(roster_decode(&rest, &machine->roster, &machine->failure) &&
                                  listener->restore(listener->context, rest, &machine->failure))) {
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
    const struct buffer content = encode_snapshot(machine, &machine->roster);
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

static bool can_read_entry(const struct machine *machine, struct raft_buffer entry,
                           struct error *err)
{
    struct bytes content;
    struct roster roster;
    return unwrap(entry, ENTRY_OF_LISTENER, &content) ? machine->listener->check_entry(content, err)
                                                      : read_roster(entry, &roster, err);
}

bool machine_can_read(const struct machine *machine, const struct raft_message *message,
                      struct error *err)
{
    if (message->type == RAFT_IO_INSTALL_SNAPSHOT) {
        struct bytes rest = libraft_bytes(message->install_snapshot.data);
        struct roster roster;
        return (roster_decode(&rest, &roster, err) &&
                machine->listener->check_snapshot(rest, err)) ||
               error_wrap(err, "cannot read its snapshot");
    }
    if (message->type == RAFT_IO_APPEND_ENTRIES) {
        for (unsigned i = 0; i < message->append_entries.n_entries; i++) {
            const struct raft_entry *entry = &message->append_entries.entries[i];
            if (entry->type == RAFT_COMMAND && !can_read_entry(machine, entry->buf, err)) {
                return error_wrap(err, "cannot read its entry");
            }
        }
    }
    return true;
}
