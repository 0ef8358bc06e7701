#include "controller/quorum/io.h"

#include "controller/quorum/guard.h"
#include "platform/job.h"

enum operation_kind {
    OPERATION_SEND,
    OPERATION_PUT_VOTE,
    OPERATION_APPEND,
    OPERATION_TRUNCATE,
    OPERATION_PUT_SNAPSHOT,
    OPERATION_GET_SNAPSHOT,
};

/* The library keeps entries and snapshots alive until their callback. */
struct operation {
    enum operation_kind kind;
    union {
        struct {
            struct raft_io_send *request;
            struct raft_message held; /* Of type 0 if it went out at once. */
            int status;
        } send;
        struct {
            struct raft_io_append *request;
            raft_index index;
            const struct raft_entry *entries;
            unsigned count;
        } append;
        raft_index truncate_from;
        struct {
            struct raft_io_snapshot_put *request;
            struct raft_snapshot snapshot; /* Borrows the library's contents. */
            unsigned trailing; /* 0 for a leader's snapshot, which replaces the whole log. */
        } put;
        struct {
            struct raft_io_snapshot_get *request;
            struct raft_snapshot *snapshot;
        } get;
    };
};

struct batch {
    ARRAY_OF(struct operation);
    bool needs_disk;
};

enum commit_state {
    COMMIT_NONE,
    COMMIT_RUNNING,
    COMMIT_FAILED
};

/* The batch that is being stored. The job owns all but `state` and `began` while it runs. */
struct commit {
    struct job job;
    struct batch batch;
    struct standing standing;
    enum commit_state state;
    struct instant began;
    bool is_durable;
    struct error failure;
};

struct io {
    struct raft_io methods;
    struct io_options options;
    raft_io_tick_cb tick;
    raft_io_recv_cb receive;
    struct guard guard;

    struct database *database;
    struct lane *lane;
    struct stored_state loaded; /* Until the library takes it. */
    struct standing standing;   /* As it will be once `next` is stored. */

    struct batch next;
    struct commit commit;
};

static int note(struct io *io, struct operation operation)
{
    ARRAY_PUSH(io->next, operation);
    io->next.needs_disk |= operation.kind != OPERATION_SEND;
    return 0;
}

/* The commit */

static void store_snapshot(struct database *database, const struct raft_snapshot *snapshot,
                           unsigned trailing)
{
    database_put_snapshot(database, snapshot);
    if (trailing == 0) {
        database_remove_entries(database, 0, DATABASE_INDEX_END);
    } else if (snapshot->index > trailing) {
        database_remove_entries(database, 0, snapshot->index - trailing + 1);
    }
}

static void store_operation(struct database *database, struct operation *operation)
{
    switch (operation->kind) {
    case OPERATION_SEND:
    case OPERATION_PUT_VOTE: /* Every commit stores it. */
        break;
    case OPERATION_APPEND:
        for (unsigned i = 0; i < operation->append.count; i++) {
            database_put_entry(database, operation->append.index + i,
                               &operation->append.entries[i]);
        }
        break;
    case OPERATION_TRUNCATE:
        database_remove_entries(database, operation->truncate_from, DATABASE_INDEX_END);
        break;
    case OPERATION_PUT_SNAPSHOT:
        store_snapshot(database, &operation->put.snapshot, operation->put.trailing);
        break;
    case OPERATION_GET_SNAPSHOT:
        /* It goes out under the term stored with it: the log may have lost that entry by now. */
        operation->get.snapshot = database_get_snapshot(database);
        break;
    }
}

/* Job thread. */
static void store_batch(void *context)
{
    struct io *io = context;
    database_begin(io->database);
    EACH (operation, io->commit.batch) {
        store_operation(io->database, operation);
    }
    io->commit.is_durable = database_commit(io->database, io->commit.standing, &io->commit.failure);
}

static void batch_stored(void *context)
{
    struct io *io = context;
    io->commit.state = io->commit.is_durable ? COMMIT_NONE : COMMIT_FAILED;
    task_schedule(io->options.stored);
}

static void complete_put(struct operation *operation, int status)
{
    /* When the library gives up on a leader's snapshot, it frees all but this array. */
    const bool is_abandoned = status != 0 && operation->put.trailing == 0;
    struct raft_buffer *leaked = is_abandoned ? operation->put.snapshot.bufs : NULL;
    operation->put.request->cb(operation->put.request, status);
    raft_free(leaked);
}

static void complete_get(struct operation *operation, int status)
{
    if (status != 0 || operation->get.snapshot == NULL) {
        libraft_snapshot_close(&operation->get.snapshot);
        status = RAFT_CANCELED;
    }
    operation->get.request->cb(operation->get.request, operation->get.snapshot, status);
}

/* `status` is 0, or RAFT_CANCELED when closing. Callbacks may note more operations. */
static void complete_batch(struct io *io, struct batch *batch, int status)
{
    EACH (operation, *batch) {
        switch (operation->kind) {
        case OPERATION_SEND:
            if (status == 0 && operation->send.held.type != 0) {
                peers_send(io->options.peers, &operation->send.held);
            }
            operation->send.request->cb(operation->send.request, operation->send.status);
            break;
        case OPERATION_APPEND:
            operation->append.request->cb(operation->append.request, status);
            break;
        case OPERATION_PUT_SNAPSHOT:
            complete_put(operation, status);
            break;
        case OPERATION_GET_SNAPSHOT:
            complete_get(operation, status);
            break;
        case OPERATION_PUT_VOTE:
        case OPERATION_TRUNCATE:
            break;
        }
    }
    ARRAY_DEINIT(*batch);
}

bool io_settle(struct io *io)
{
    struct commit *commit = &io->commit;
    while (commit->state == COMMIT_NONE) {
        complete_batch(io, &commit->batch, 0);
        if (io->next.count == 0) {
            return true;
        }
        commit->batch = io->next;
        io->next = (struct batch){0};
        if (commit->batch.needs_disk) {
            commit->standing = io->standing;
            commit->state = COMMIT_RUNNING;
            commit->began = loop_now(io->options.loop);
            lane_submit(io->lane, &commit->job);
        }
    }
    return false;
}

/* The library's calls */

static int init_io(struct raft_io *methods, raft_id id, const char *address)
{
    (void)methods;
    (void)id;
    (void)address;
    return 0;
}

static void close_io(struct raft_io *methods, raft_io_close_cb closed)
{
    struct io *io = methods->impl;
    lane_close(&io->lane);
    complete_batch(io, &io->commit.batch, RAFT_CANCELED);
    complete_batch(io, &io->next, RAFT_CANCELED);
    closed(methods);
}

static int load(struct raft_io *methods, raft_term *term, raft_id *vote,
                struct raft_snapshot **snapshot, raft_index *first_index,
                struct raft_entry **entries, size_t *entry_count)
{
    struct io *io = methods->impl;
    *term = io->standing.term;
    *vote = io->standing.vote;
    *snapshot = io->loaded.snapshot;
    *first_index = io->loaded.first_index;
    *entries = io->loaded.entries;
    *entry_count = io->loaded.entry_count;
    io->loaded = (struct stored_state){0};
    return 0;
}

static int start(struct raft_io *methods, unsigned tick_ms, raft_io_tick_cb tick,
                 raft_io_recv_cb receive)
{
    (void)tick_ms;
    struct io *io = methods->impl;
    io->tick = tick;
    io->receive = receive;
    return 0;
}

/* The library wants this durable on return. It is enough that no message leaves until it is. */
static int put_vote(struct io *io, raft_term term, raft_id vote)
{
    if (term == io->standing.term && vote == io->standing.vote) {
        return 0;
    }
    io->standing.term = term;
    io->standing.vote = vote;
    return note(io, (struct operation){.kind = OPERATION_PUT_VOTE});
}

static int set_term(struct raft_io *methods, raft_term term)
{
    return put_vote(methods->impl, term, 0);
}

static int set_vote(struct raft_io *methods, raft_id vote)
{
    struct io *io = methods->impl;
    return put_vote(io, io->standing.term, vote);
}

static int send_message(struct raft_io *methods, struct raft_io_send *request,
                        const struct raft_message *message, raft_io_send_cb done)
{
    struct io *io = methods->impl;
    struct operation operation = {OPERATION_SEND, .send = {.request = request}};
    request->cb = done;
    if (libraft_is_from_leader(message)) {
        /*
         * A leader's term is durable already, and it counts its own copy of an entry only once that
         * is stored, so its followers may write while it does. A lost AppendEntries is not
         * reported, or the library would start that follower over from its last known match.
         */
        if (!peers_send(io->options.peers, message) && message->type == RAFT_IO_INSTALL_SNAPSHOT) {
            operation.send.status = RAFT_NOCONNECTION;
        }
    } else {
        operation.send.held = *message;
        guard_outgoing(&io->guard, methods->data, &operation.send.held);
    }
    return note(io, operation);
}

static int append(struct raft_io *methods, struct raft_io_append *request,
                  const struct raft_entry *entries, unsigned count, raft_io_append_cb done)
{
    struct io *io = methods->impl;
    const raft_index index = io->standing.end_index;
    io->standing.end_index += count;
    request->cb = done;
    return note(io,
                (struct operation){OPERATION_APPEND, .append = {request, index, entries, count}});
}

static int truncate_log(struct raft_io *methods, raft_index from)
{
    struct io *io = methods->impl;
    io->standing.end_index = MIN(io->standing.end_index, from);
    return note(io, (struct operation){OPERATION_TRUNCATE, .truncate_from = from});
}

static int put_snapshot(struct raft_io *methods, unsigned trailing,
                        struct raft_io_snapshot_put *request, const struct raft_snapshot *snapshot,
                        raft_io_snapshot_put_cb done)
{
    struct io *io = methods->impl;
    struct operation operation = {OPERATION_PUT_SNAPSHOT, .put = {request, *snapshot, trailing}};
    if (trailing == 0) {
        guard_installing(&io->guard, methods->data, &operation.put.snapshot);
        io->standing.end_index = snapshot->index + 1;
    }
    request->cb = done;
    return note(io, operation);
}

static int get_snapshot(struct raft_io *methods, struct raft_io_snapshot_get *request,
                        raft_io_snapshot_get_cb done)
{
    request->cb = done;
    return note(methods->impl, (struct operation){OPERATION_GET_SNAPSHOT, .get = {request, NULL}});
}

static raft_time read_clock(struct raft_io *methods)
{
    const struct io *io = methods->impl;
    return (raft_time)election_clock_reading_ms(io->options.clock);
}

/* Each voter draws from a part of the range of its own, so that two seldom stand at once. */
static int draw_election_timeout(struct raft_io *methods, int lowest, int highest)
{
    const struct io *io = methods->impl;
    const struct roster *roster = io->options.roster;
    const struct seat *own = roster_find_member(roster, io->standing.member_id);
    if (own == NULL) {
        return highest;
    }
    const size_t share = (size_t)(highest - lowest) / roster->count;
    const uint64_t jitter = loop_random_below(io->options.loop, share / 3 + 1);
    return lowest + (int)(share * (size_t)(own - roster->items) + jitter);
}

/* The owner's calls */

struct io *io_open(const struct io_options *options, struct error *err)
{
    struct io *io = NEW(struct io);
    io->options = *options;
    io->database = database_open(options->loop, options->dir, &io->loaded, err);
    if (io->database == NULL) {
        io_close(&io);
        return NULL;
    }
    io->standing = io->loaded.standing;
    io->lane = lane_open(options->loop, "quorum");
    io->commit.job = (struct job){.work = store_batch, .done = batch_stored, .context = io};
    io->methods = (struct raft_io){
        .version = 1,
        .impl = io,
        .init = init_io,
        .close = close_io,
        .load = load,
        .start = start,
        .set_term = set_term,
        .set_vote = set_vote,
        .send = send_message,
        .append = append,
        .truncate = truncate_log,
        .snapshot_put = put_snapshot,
        .snapshot_get = get_snapshot,
        .time = read_clock,
        .random = draw_election_timeout,
    };
    return io;
}

void io_close(struct io **io)
{
    if (*io != NULL) {
        database_close(&(*io)->database);
        memory_free(*io);
        *io = NULL;
    }
}

raft_id io_member_id(const struct io *io)
{
    return io->standing.member_id;
}

struct raft_io *io_methods(struct io *io)
{
    return &io->methods;
}

void io_tick(struct io *io)
{
    io->tick(&io->methods);
}

bool io_receive(struct io *io, struct raft_message *message)
{
    if (!guard_incoming(&io->guard, io->methods.data, message)) {
        libraft_message_deinit(message);
        return false;
    }
    io->receive(&io->methods, message);
    return true;
}

void io_raise_term(struct io *io)
{
    struct raft *raft = io->methods.data;
    raft->current_term++;
    raft->voted_for = raft->id;
    put_vote(io, raft->current_term, raft->voted_for);
}

int64_t io_storing_ms(const struct io *io)
{
    return io->commit.state == COMMIT_RUNNING
               ? instant_ms_between(io->commit.began, loop_now(io->options.loop))
               : -1;
}

const struct error *io_failure(const struct io *io)
{
    return io->commit.state == COMMIT_FAILED ? &io->commit.failure : NULL;
}
