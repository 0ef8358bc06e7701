#include "controller/quorum/wire.h"

#define PIECE_BYTES (4 * MIB)

/* The longest blob that SQLite stores, less room for the rest of its row. */
#define SNAPSHOT_MAX_BYTES (950 * MIB)

/* Far from overflow, whatever the library adds to a term or an index. */
#define NUMBER_MAX (INT64_MAX / 2)

static void send_append(struct link *link, struct quorum_sender sender,
                        const struct raft_append_entries *append)
{
    struct quorum_append_request request = {
        .sender = sender,
        .term = (int64_t)append->term,
        .previous_index = (int64_t)append->prev_log_index,
        .previous_term = (int64_t)append->prev_log_term,
        .commit_index = (int64_t)append->leader_commit,
    };
    struct quorum_append_request_entry *entries =
        memory_zeroed(MAX(append->n_entries, 1), sizeof *entries);
    request.entries.items = entries;

    size_t size = 0;
    for (unsigned i = 0; i < append->n_entries; i++) {
        const struct raft_entry *entry = &append->entries[i];
        size += sizeof *entry + entry->buf.len;
        if (i > 0 && size > PIECE_BYTES) {
            break;
        }
        entries[request.entries.count++] = (struct quorum_append_request_entry){
            .term = (int64_t)entry->term,
            .type = (int8_t)entry->type,
            .data = libraft_entry_data(entry),
        };
    }
    link_send(link, &quorum_append_api, &request);
    memory_free(entries);
}

static void send_snapshot(struct link *link, struct quorum_sender sender,
                          const struct raft_install_snapshot *snapshot)
{
    const struct bytes data = libraft_bytes(snapshot->data);
    size_t position = 0;
    do {
        const size_t end = MIN(position + PIECE_BYTES, data.size);
        link_send(link, &quorum_snapshot_api,
                  &(struct quorum_snapshot_request){
                      .sender = sender,
                      .term = (int64_t)snapshot->term,
                      .last_index = (int64_t)snapshot->last_index,
                      .last_term = (int64_t)snapshot->last_term,
                      .position = (int64_t)position,
                      .data = bytes_range(data, position, end),
                      .is_last = end == data.size,
                  });
        position = end;
    } while (position < data.size);
}

void wire_send(struct link *link, struct quorum_sender sender, const struct raft_message *message)
{
    switch (message->type) {
    case RAFT_IO_APPEND_ENTRIES:
        send_append(link, sender, &message->append_entries);
        break;
    case RAFT_IO_INSTALL_SNAPSHOT:
        send_snapshot(link, sender, &message->install_snapshot);
        break;
    case RAFT_IO_APPEND_ENTRIES_RESULT:
        link_send(link, &quorum_append_result_api,
                  &(struct quorum_append_result_request){
                      .sender = sender,
                      .term = (int64_t)message->append_entries_result.term,
                      .rejected_index = (int64_t)message->append_entries_result.rejected,
                      .last_index = (int64_t)message->append_entries_result.last_log_index,
                  });
        break;
    case RAFT_IO_REQUEST_VOTE:
        link_send(link, &quorum_vote_api,
                  &(struct quorum_vote_request){
                      .sender = sender,
                      .term = (int64_t)message->request_vote.term,
                      .last_index = (int64_t)message->request_vote.last_log_index,
                      .last_term = (int64_t)message->request_vote.last_log_term,
                      .is_pre_vote = message->request_vote.pre_vote,
                  });
        break;
    case RAFT_IO_REQUEST_VOTE_RESULT:
        link_send(link, &quorum_vote_result_api,
                  &(struct quorum_vote_result_request){
                      .sender = sender,
                      .term = (int64_t)message->request_vote_result.term,
                      .is_granted = message->request_vote_result.vote_granted,
                      .is_pre_vote = message->request_vote_result.pre_vote == raft_tribool_true,
                  });
        break;
    default:
        UNREACHABLE(); /* Leadership is never transferred. */
    }
}

static bool is_within(int64_t number, int64_t lowest, int64_t highest)
{
    return lowest <= number && number <= highest;
}

static bool is_term(int64_t term)
{
    return is_within(term, 1, NUMBER_MAX);
}

static bool is_index(int64_t index)
{
    return is_within(index, 0, NUMBER_MAX);
}

/* Whether the sender of a message in `sender_term` can have an entry there. */
static bool is_entry(int64_t index, int64_t term, int64_t sender_term)
{
    return is_term(sender_term) && is_within(index, 1, NUMBER_MAX) &&
           is_within(term, 1, sender_term);
}

bool wire_read_vote(const struct quorum_vote_request *in, struct raft_message *out)
{
    if (!is_entry(in->last_index, in->last_term, in->term)) {
        return false;
    }
    out->type = RAFT_IO_REQUEST_VOTE;
    out->request_vote = (struct raft_request_vote){
        .term = (raft_term)in->term,
        .candidate_id = (raft_id)in->sender.member_id,
        .last_log_index = (raft_index)in->last_index,
        .last_log_term = (raft_term)in->last_term,
        .pre_vote = in->is_pre_vote,
    };
    return true;
}

bool wire_read_vote_result(const struct quorum_vote_result_request *in, struct raft_message *out)
{
    if (!is_term(in->term)) {
        return false;
    }
    out->type = RAFT_IO_REQUEST_VOTE_RESULT;
    out->request_vote_result = (struct raft_request_vote_result){
        .term = (raft_term)in->term,
        .vote_granted = in->is_granted,
        .pre_vote = TO_RAFT_TRIBOOL(in->is_pre_vote),
    };
    return true;
}

bool wire_read_append_result(const struct quorum_append_result_request *in,
                             struct raft_message *out)
{
    if (!is_term(in->term) || !is_index(in->rejected_index) || !is_index(in->last_index)) {
        return false;
    }
    out->type = RAFT_IO_APPEND_ENTRIES_RESULT;
    out->append_entries_result = (struct raft_append_entries_result){
        .term = (raft_term)in->term,
        .rejected = (raft_index)in->rejected_index,
        .last_log_index = (raft_index)in->last_index,
    };
    return true;
}

static bool is_valid_append(const struct quorum_append_request *in)
{
    int64_t index = in->previous_index;
    int64_t term = in->previous_term;
    const bool is_from_start = index == 0 && term == 0 && is_term(in->term);
    if (!(is_from_start || is_entry(index, term, in->term)) || !is_index(in->commit_index)) {
        return false;
    }
    EACH (entry, in->entries) {
        index++;
        const bool fits =
            index > FOUNDING_INDEX && (entry->type == RAFT_COMMAND || entry->type == RAFT_BARRIER);
        if (!fits || entry->term < term || !is_entry(index, entry->term, in->term)) {
            return false;
        }
        term = entry->term;
    }
    return true;
}

/* The library frees one array, and one batch that every entry names. */
static struct raft_entry *copy_entries(const struct quorum_append_request *in)
{
    size_t size = 0;
    EACH (entry, in->entries) {
        size += entry->data.size;
    }
    struct raft_entry *copies = libraft_alloc(in->entries.count * sizeof *copies);
    uint8_t *batch = libraft_alloc(size);

    size_t position = 0;
    for (size_t i = 0; i < in->entries.count; i++) {
        const struct quorum_append_request_entry *entry = &in->entries.items[i];
        memcpy(batch + position, entry->data.data, entry->data.size);
        copies[i] = (struct raft_entry){
            .term = (raft_term)entry->term,
            .type = (unsigned short)entry->type,
            .buf = {.base = batch + position, .len = entry->data.size},
            .batch = batch,
        };
        position += entry->data.size;
    }
    return copies;
}

bool wire_read_append(const struct quorum_append_request *in, struct raft_message *out)
{
    if (!is_valid_append(in)) {
        return false;
    }
    out->type = RAFT_IO_APPEND_ENTRIES;
    out->append_entries = (struct raft_append_entries){
        .term = (raft_term)in->term,
        .prev_log_index = (raft_index)in->previous_index,
        .prev_log_term = (raft_term)in->previous_term,
        .leader_commit = (raft_index)in->commit_index,
        .entries = in->entries.count > 0 ? copy_entries(in) : NULL,
        .n_entries = (unsigned)in->entries.count,
    };
    return true;
}

bool wire_read_snapshot(const struct quorum_snapshot_request *in,
                        struct snapshot_assembly *assembly, struct raft_message *out)
{
    if (in->position == 0) {
        assembly->last_index = in->last_index;
        assembly->data.size = 0;
    }
    if (!is_entry(in->last_index, in->last_term, in->term) ||
        in->last_index != assembly->last_index || in->position != (int64_t)assembly->data.size ||
        assembly->data.size + in->data.size > SNAPSHOT_MAX_BYTES) {
        buffer_deinit(&assembly->data);
        return false;
    }
    buffer_put(&assembly->data, in->data);
    if (in->is_last) {
        out->type = RAFT_IO_INSTALL_SNAPSHOT;
        out->install_snapshot = (struct raft_install_snapshot){
            .term = (raft_term)in->term,
            .last_index = (raft_index)in->last_index,
            .last_term = (raft_term)in->last_term,
            .data = libraft_copy(buffer_bytes(&assembly->data)),
        };
        buffer_deinit(&assembly->data);
    }
    return true;
}
