#include "controller/quorum/libraft.h"

#include "common/assert.h"

void *libraft_alloc(size_t size)
{
    void *memory = raft_calloc(1, MAX(size, 1));
    ASSERT(memory != NULL);
    return memory;
}

struct raft_buffer libraft_copy(struct bytes bytes)
{
    const struct raft_buffer copy = {.base = libraft_alloc(bytes.size), .len = bytes.size};
    if (bytes.size > 0) {
        memcpy(copy.base, bytes.data, bytes.size);
    }
    return copy;
}

struct bytes libraft_entry_data(const struct raft_entry *entry)
{
    return entry->type == RAFT_BARRIER ? BYTES("") : libraft_bytes(entry->buf);
}

raft_index libraft_last_index(const struct raft *raft)
{
    const struct raft_log *ring = &raft->log;
    return ring->offset + (ring->front <= ring->back ? 0 : ring->size) + ring->back - ring->front;
}

const struct raft_entry *libraft_entry_at(const struct raft *raft, raft_index index)
{
    const struct raft_log *ring = &raft->log;
    if (index <= ring->offset || index > libraft_last_index(raft)) {
        return NULL;
    }
    return &ring->entries[(ring->front + (index - ring->offset - 1)) % ring->size];
}

raft_term libraft_term_at(const struct raft *raft, raft_index index)
{
    if (index == raft->log.snapshot.last_index) {
        return raft->log.snapshot.last_term;
    }
    const struct raft_entry *entry = libraft_entry_at(raft, index);
    return entry != NULL ? entry->term : 0;
}

static const struct raft_progress *find_progress(const struct raft *raft, raft_id id)
{
    for (unsigned i = 0; i < raft->configuration.n; i++) {
        if (raft->configuration.servers[i].id == id) {
            return &raft->leader_state.progress[i];
        }
    }
    return NULL;
}

raft_index libraft_match_index(const struct raft *raft, raft_id id)
{
    const struct raft_progress *progress = find_progress(raft, id);
    return progress != NULL ? progress->match_index : 0;
}

static bool has_servers(const struct raft *raft, const struct raft_server *servers, unsigned count)
{
    bool are_same = raft->configuration.n == count;
    for (unsigned i = 0; i < count && are_same; i++) {
        const struct raft_server *known = &raft->configuration.servers[i];
        are_same = known->id == servers[i].id && known->role == servers[i].role;
    }
    return are_same;
}

/* A leader's array lies in the order of its configuration. */
static void rearrange_progress(struct raft *raft, const struct raft_server *servers, unsigned count)
{
    const struct raft_progress unknown = {.next_index = libraft_last_index(raft) + 1};
    struct raft_progress *progress = libraft_alloc(count * sizeof *progress);
    for (unsigned i = 0; i < count; i++) {
        const struct raft_progress *known = find_progress(raft, servers[i].id);
        progress[i] = known != NULL ? *known : unknown;
    }
    raft_free(raft->leader_state.progress);
    raft->leader_state.progress = progress;
}

bool libraft_set_servers(struct raft *raft, const struct raft_server *servers, unsigned count)
{
    if (has_servers(raft, servers, count)) {
        return false;
    }
    ASSERT(raft->state != RAFT_CANDIDATE);
    if (raft->state == RAFT_LEADER) {
        rearrange_progress(raft, servers, count);
    } else {
        /* Its share of the range of timeouts depends on who else there is. */
        const int timeout_ms = (int)raft->election_timeout;
        raft->follower_state.randomized_election_timeout =
            (unsigned)raft->io->random(raft->io, timeout_ms, 2 * timeout_ms);
    }
    raft_configuration_close(&raft->configuration);
    raft_configuration_init(&raft->configuration);
    for (unsigned i = 0; i < count; i++) {
        /* The library only wants addresses to differ. */
        struct string address = string_format("%u", i);
        const int status = raft_configuration_add(&raft->configuration, servers[i].id, address.data,
                                                  servers[i].role);
        ASSERT(status == 0);
        string_deinit(&address);
    }
    return true;
}

bool libraft_is_from_leader(const struct raft_message *message)
{
    return message->type == RAFT_IO_APPEND_ENTRIES || message->type == RAFT_IO_INSTALL_SNAPSHOT;
}

raft_term libraft_message_term(const struct raft_message *message)
{
    /* Every member of the union starts with it. */
    return message->append_entries.term;
}

size_t libraft_message_size(const struct raft_message *message)
{
    size_t size = 0;
    if (message->type == RAFT_IO_INSTALL_SNAPSHOT) {
        size = message->install_snapshot.data.len;
    } else if (message->type == RAFT_IO_APPEND_ENTRIES) {
        for (unsigned i = 0; i < message->append_entries.n_entries; i++) {
            size += message->append_entries.entries[i].buf.len;
        }
    }
    return size;
}

void libraft_message_deinit(struct raft_message *message)
{
    if (message->type == RAFT_IO_INSTALL_SNAPSHOT) {
        raft_configuration_close(&message->install_snapshot.conf);
        raft_free(message->install_snapshot.data.base);
    } else if (message->type == RAFT_IO_APPEND_ENTRIES) {
        libraft_drop_entries(&message->append_entries, message->append_entries.n_entries);
    }
    *message = (struct raft_message){0};
}

void libraft_drop_entries(struct raft_append_entries *append, unsigned count)
{
    ASSERT(count <= append->n_entries);
    append->n_entries -= count;
    if (append->n_entries > 0) {
        memmove(append->entries, append->entries + count,
                append->n_entries * sizeof *append->entries);
    } else if (append->entries != NULL) {
        raft_free(append->entries[0].batch);
        raft_free(append->entries);
        append->entries = NULL;
    }
}

void libraft_snapshot_close(struct raft_snapshot **snapshot)
{
    if (*snapshot != NULL) {
        raft_configuration_close(&(*snapshot)->configuration);
        raft_free((*snapshot)->bufs[0].base);
        raft_free((*snapshot)->bufs);
        raft_free(*snapshot);
        *snapshot = NULL;
    }
}
