#include "controller/store/store.h"

enum office {
    OFFICE_NONE,
    OFFICE_SETTLING, /* A multi-op of an office that this node has left is in flight again. */
    OFFICE_CLAIMING,
    OFFICE_HELD,
};

/* This node's command in flight. */
struct proposal {
    struct buffer encoded; /* Empty if there is none. */
    struct store_command command;
    bool is_applied;
    enum command_result result;
};

struct store {
    struct loop *loop;
    struct store_listener listener;
    struct store_state state;
    struct quorum *quorum;

    uint64_t leadership; /* In which the office was claimed. */
    enum office office;
    int32_t epoch; /* Of the office. */
    struct proposal proposal;
    size_t new_writes; /* Multi-ops that have committed since the quorum's last step. */

    bool is_resigning;
    struct task resignation;
};

/* The state machine, as the quorum sees it */

static bool check_entry(struct bytes entry, struct error *err)
{
    struct store_command command;
    return store_command_decode(entry, &command, err);
}

static bool apply_entry(void *context, struct bytes entry, struct error *err)
{
    struct store *store = context;
    struct proposal *own = &store->proposal;
    struct store_command command;
    if (!store_command_decode(entry, &command, err)) {
        return false;
    }
    const enum command_result result = store_state_apply(&store->state, &command);
    store->new_writes += command.kind == COMMAND_MULTI_OP && result == COMMAND_APPLIED;
    if (result == COMMAND_FENCED) {
        diag_info(loop_diag(store->loop),
                  "a write of controller epoch %d failed whole on the epoch check: the epoch is %d",
                  command.epoch, store->state.epoch);
    }
    if (own->encoded.size > 0 && command.request_id == own->command.request_id) {
        own->is_applied = true;
        own->result = result;
    }
    return true;
}

static bool restore_snapshot(void *context, struct bytes snapshot, struct error *err)
{
    struct store *store = context;
    return store_state_restore(&store->state, snapshot, err);
}

static void take_snapshot(void *context, struct buffer *out)
{
    const struct store *store = context;
    store_state_snapshot(&store->state, out);
}

/* The office */

static void propose(struct store *store, enum command_kind kind, struct bytes steps)
{
    struct proposal *proposal = &store->proposal;
    ASSERT(proposal->encoded.size == 0);
    proposal->command = (struct store_command){.kind = kind, .epoch = store->epoch, .steps = steps};
    loop_random(store->loop, &proposal->command.request_id, sizeof proposal->command.request_id);
    store_command_encode(&proposal->command, &proposal->encoded);

    const struct bytes entry = buffer_bytes(&proposal->encoded);
    proposal->command.steps = bytes_range(entry, entry.size - steps.size, entry.size);
    quorum_propose(store->quorum, entry);
}

static void forget_proposal(struct store *store)
{
    buffer_deinit(&store->proposal.encoded);
    store->proposal = (struct proposal){0};
}

static void leave_office(struct store *store)
{
    const bool was_held = store->office == OFFICE_HELD;
    store->office = OFFICE_NONE;
    store->is_resigning = false;
    if (was_held) {
        store->listener.left_office(store->listener.context);
    }
}

/*
 * A multi-op that was queued when the lead was lost goes first, so a lapse that nobody else used
 * costs no decision. Whether it still holds is for the checks to say, like any other's.
 */
static void seek_office(struct store *store)
{
    const struct proposal *left = &store->proposal;
    if (left->command.kind == COMMAND_MULTI_OP && !left->is_applied) {
        store->office = OFFICE_SETTLING;
        quorum_propose(store->quorum, buffer_bytes(&left->encoded));
        return;
    }
    if (store->new_writes > 0) {
        diag_info(loop_diag(store->loop),
                  "applied %zu writes of controller epoch %d or earlier just before the claim",
                  store->new_writes, store->state.epoch);
    }
    forget_proposal(store);
    store->office = OFFICE_CLAIMING;
    propose(store, COMMAND_CLAIM, BYTES(""));
}

static void take_office(struct store *store)
{
    forget_proposal(store);
    store->office = OFFICE_HELD;
    store->epoch = store->state.epoch;
    store->listener.took_office(store->listener.context, store->epoch);
}

static void report_changes(const struct store *store)
{
    struct cursor cursor = cursor_over(store->proposal.command.steps);
    for (struct multi_op_step step; multi_op_next(&cursor, &step);) {
        const struct store_entry entry = {.value = step.value, .version = store->state.revision};
        if (step.verb != MULTI_OP_CHECK) {
            store->listener.changed(store->listener.context, step.key,
                                    step.verb == MULTI_OP_PUT ? &entry : NULL);
        }
    }
}

static void finish_multi_op(struct store *store)
{
    const enum command_result result = store->proposal.result;
    if (result == COMMAND_FENCED) {
        leave_office(store);
        return;
    }
    if (result == COMMAND_APPLIED) {
        report_changes(store);
    }
    forget_proposal(store);
    store->listener.finished(store->listener.context,
                             result == COMMAND_APPLIED ? STORE_COMMITTED : STORE_STALE);
}

static void follow_quorum(void *context, uint64_t leadership)
{
    struct store *store = context;
    if (store->is_resigning) {
        forget_proposal(store);
    }
    if (leadership != store->leadership || store->is_resigning) {
        store->leadership = leadership;
        leave_office(store);
    }
    if (store->proposal.is_applied) {
        switch (store->office) {
        case OFFICE_NONE:
        case OFFICE_SETTLING:
            forget_proposal(store);
            store->office = OFFICE_NONE;
            break;
        case OFFICE_CLAIMING:
            take_office(store);
            break;
        case OFFICE_HELD:
            finish_multi_op(store);
            break;
        }
    }
    if (store->office == OFFICE_NONE && leadership != 0) {
        seek_office(store);
    }
    store->new_writes = 0;
}

static void resign(void *context)
{
    struct store *store = context;
    follow_quorum(store, store->leadership);
}

/* The owner's calls */

struct store *store_open(struct loop *loop, struct dir *dir, const struct settings *settings,
                         struct server *server, struct store_listener listener, struct error *err)
{
    struct store *store = NEW(struct store);
    store->loop = loop;
    store->listener = listener;
    task_init(&store->resignation, loop, resign, store);

    const struct quorum_listener machine = {.check_entry = check_entry,
                                            .check_snapshot = store_snapshot_check,
                                            .apply = apply_entry,
                                            .restore = restore_snapshot,
                                            .snapshot = take_snapshot,
                                            .stepped = follow_quorum,
                                            .context = store};
    store->quorum = quorum_open(loop, dir, settings, server, machine, err);
    if (store->quorum == NULL) {
        store_close(&store);
    }
    return store;
}

void store_close(struct store **store)
{
    if (*store != NULL) {
        quorum_close(&(*store)->quorum);
        task_cancel(&(*store)->resignation);
        forget_proposal(*store);
        store_state_deinit(&(*store)->state);
        memory_free(*store);
        *store = NULL;
    }
}

void store_commit(struct store *store, const struct multi_op *op)
{
    ASSERT(store->office == OFFICE_HELD);
    ASSERT(multi_op_size(op) <= MULTI_OP_MAX_BYTES);
    propose(store, COMMAND_MULTI_OP, buffer_bytes(&op->encoded));
}

void store_resign(struct store *store)
{
    if (store->office == OFFICE_HELD) {
        store->is_resigning = true;
        task_schedule(&store->resignation);
    }
}

const struct store_entry *store_get(const struct store *store, struct bytes key)
{
    return store_state_get(&store->state, key);
}

const struct store_state *store_contents(const struct store *store)
{
    return &store->state;
}

const struct map *store_entries(const struct store *store)
{
    return &store->state.entries;
}

int64_t store_revision(const struct store *store)
{
    return store->state.revision;
}

struct quorum *store_quorum(const struct store *store)
{
    return store->quorum;
}
