#include "tests/unit/controller/quorum/council.h"

#include <inttypes.h>

#include "common/crc32c.h"

#define LEDGER "ledger"
#define WRITE_GAP_MAX_MS 40

/* Checks */

static uint32_t digest_of(const struct store *store)
{
    uint32_t digest = 0;
    MAP_EACH (item, store_entries(store)) {
        const struct store_entry *entry = item->value;
        digest = crc32c_extend(digest, item->key);
        digest = crc32c_extend(digest, entry->value);
        digest = crc32c_extend(digest, bytes_at(&entry->version, sizeof entry->version));
    }
    return digest | 1;
}

static void audit(struct member *member)
{
    struct council *council = member->council;
    if (member->store == NULL || store_revision(member->store) == member->audited_revision) {
        return;
    }
    const int64_t revision = store_revision(member->store);
    const char *name = sim_node_name(member->node);
    ck_assert_msg(revision > member->audited_revision, "%s went back", name);
    member->audited_revision = revision;

    const struct bytes own = member_value(member, LEDGER);
    const size_t shared = MIN(own.size, council->ledger.size);
    ck_assert_msg(shared == 0 || memcmp(own.data, council->ledger.data, shared) == 0,
                  "%s has another history at revision %" PRId64, name, revision);
    if (own.size > shared) {
        buffer_put(&council->ledger, bytes_range(own, shared, own.size));
    }

    while (council->digests.count <= (size_t)revision) {
        ARRAY_PUSH(council->digests, 0);
    }
    uint32_t *known = &council->digests.items[revision];
    const uint32_t digest = digest_of(member->store);
    ck_assert_msg(*known == 0 || *known == digest, "%s differs at revision %" PRId64, name,
                  revision);
    *known = digest;
}

/* The store's listener */

static void pace_writer(struct member *member)
{
    timer_start(&member->writer,
                1 + (int64_t)sim_random_below(member->council->sim, WRITE_GAP_MAX_MS));
}

static void pursue_change(const struct member *member)
{
    struct council *council = member->council;
    if (council->change.subject != NULL && council->change.outcome == CHANGE_PENDING &&
        member == council_active(council)) {
        council->change.outcome = (council->change.is_removal ? quorum_remove : quorum_add)(
            store_quorum(member->store), council->change.subject->settings.node_id,
            &council->change.reason);
    }
}

static void write_if_busy(void *context)
{
    struct member *member = context;
    if (member->council->is_busy && !member->is_committing) {
        member_begin_write(member);
    }
    pursue_change(member);
    pace_writer(member);
}

static void took_office(void *context, int32_t epoch)
{
    struct member *member = context;
    ck_assert_int_eq(member->epoch, 0);
    EACH (taken, member->council->epochs) {
        ck_assert_int_ne(*taken, epoch);
    }
    ARRAY_PUSH(member->council->epochs, epoch);
    member->epoch = epoch;
    audit(member);
    pace_writer(member);
}

static void left_office(void *context)
{
    struct member *member = context;
    member->epoch = 0;
    member->is_committing = false;
    timer_stop(&member->writer);
}

static void changed(void *context, struct bytes key, const struct store_entry *entry)
{
    struct member *member = context;
    ck_assert(member->is_committing);
    if (entry != NULL) {
        buffer_format(&member->changes, "put %.*s@%" PRId64 " ", BYTES_ARG(key), entry->version);
    } else {
        buffer_format(&member->changes, "delete %.*s ", BYTES_ARG(key));
    }
}

static void finished(void *context, enum store_outcome outcome)
{
    struct member *member = context;
    ck_assert(member->is_committing);
    member->is_committing = false;
    member->outcome = outcome;
    member->council->commits += outcome == STORE_COMMITTED;
    audit(member);
}

/* Members */

static void close_member(void *context)
{
    struct member *member = context;
    left_office(member);
    server_close(&member->server);
    store_close(&member->store);
    dir_close(&member->dir);
}

static bool open_member(struct member *member, struct error *err)
{
    struct loop *loop = sim_node_loop(member->node);
    const struct voter *own = &member->settings.voters.items[member->settings.node_id];
    const struct server_options options = {.address = own->address,
                                           .keyring = &member->keyring,
                                           .request_max_bytes = STORE_REQUEST_MAX_BYTES,
                                           .queued_max_bytes = STORE_REQUEST_MAX_BYTES};
    const struct store_listener listener = {took_office, left_office, changed, finished, member};
    member->server = server_open(loop, &options, err);
    ck_assert_ptr_nonnull(member->server);
    member->dir = dir_open(loop, "/data", true, err);
    if (member->dir != NULL) {
        member->store =
            store_open(loop, member->dir, &member->settings, member->server, listener, err);
    }
    return member->store != NULL;
}

bool member_start(struct member *member)
{
    if (!sim_is_running(member->node)) {
        sim_restart(member->node);
    }
    member->audited_revision = -1;
    if (!open_member(member, &member->failure) || !sim_is_running(member->node)) {
        sim_crash(member->node);
        close_member(member);
        return false;
    }
    sim_on_exit(member->node, close_member, member);
    return true;
}

void member_reformat(struct member *member)
{
    sim_wipe_disk(member->node);
}

void member_begin_change(struct member *subject, bool is_removal)
{
    struct council *council = subject->council;
    sim_note(council->sim, "%s %s", is_removal ? "remove" : "add", sim_node_name(subject->node));
    council->change.subject = subject;
    council->change.is_removal = is_removal;
    council->change.outcome = CHANGE_PENDING;
}

static bool is_change_over(void *context)
{
    const struct council *council = context;
    return council->change.outcome != CHANGE_PENDING;
}

enum quorum_change member_change(struct member *subject, bool is_removal)
{
    member_begin_change(subject, is_removal);
    council_await(subject->council, is_change_over, subject->council);
    return subject->council->change.outcome;
}

const char *member_voters(const struct member *member)
{
    struct arena scratch = {0};
    struct quorum_view view;
    quorum_describe(store_quorum(member->store), &scratch, &view);
    struct bytes text = BYTES("");
    EACH (voter, view.voters) {
        text = arena_format(&scratch, "%.*s%d%s", BYTES_ARG(text), voter->id,
                            voter->is_reachable ? "" : "?");
    }
    text = arena_copy(&member->council->arena, text);
    arena_deinit(&scratch);
    return (const char *)text.data;
}

struct member *member_after(const struct member *member, size_t steps)
{
    struct council *council = member->council;
    return &council->items[((size_t)(member - council->items) + steps) % council->count];
}

void member_isolate(const struct member *member)
{
    for (size_t steps = 1; steps < member->council->count; steps++) {
        sim_cut(member->node, member_after(member, steps)->node);
    }
}

struct bytes member_value(const struct member *member, const char *key)
{
    const struct store_entry *entry = store_get(member->store, bytes_of(key));
    return entry != NULL ? entry->value : BYTES_NULL;
}

void member_begin(struct member *member, const struct multi_op *op)
{
    member->is_committing = true;
    member->changes.size = 0;
    store_commit(member->store, op);
}

void member_begin_write(struct member *member)
{
    const uint64_t token = sim_random_below(member->council->sim, INT32_MAX);
    const struct store_entry *old = store_get(member->store, BYTES(LEDGER));
    struct buffer ledger = {0};
    buffer_put(&ledger, member_value(member, LEDGER));
    buffer_put_int32(&ledger, (int32_t)token);

    struct multi_op op = {0};
    multi_op_check(&op, BYTES(LEDGER), old != NULL ? old->version : STORE_ABSENT);
    multi_op_put(&op, BYTES(LEDGER), buffer_bytes(&ledger));
    multi_op_put(&op, bytes_at(&"abcdefg"[token % 7], 1), bytes_at(&token, sizeof token));
    multi_op_delete(&op, bytes_at(&"abcde"[token % 5], 1));
    member_begin(member, &op);
    multi_op_deinit(&op);
    buffer_deinit(&ledger);
}

static bool is_idle(void *context)
{
    const struct member *member = context;
    return !member->is_committing;
}

static enum store_outcome await_outcome(struct member *member)
{
    const int32_t epoch = member->epoch;
    council_await(member->council, is_idle, member);
    ck_assert_int_eq(member->epoch, epoch);
    return member->outcome;
}

enum store_outcome member_commit(struct member *member, struct multi_op *op)
{
    member_begin(member, op);
    multi_op_deinit(op);
    return await_outcome(member);
}

void member_write(struct member *member, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        member_begin_write(member);
        ck_assert_int_eq(await_outcome(member), STORE_COMMITTED);
    }
}

/* The council */

static struct member *add_member(struct council *council)
{
    ck_assert_uint_lt(council->count, COUNCIL_MAX);
    const int32_t id = (int32_t)council->count++;
    struct member *member = &council->items[id];
    *member = (struct member){
        .council = council,
        .node = sim_add_node(council->sim,
                             (const char *)arena_format(&council->arena, "voter-%d", id).data),
        .settings = {.node_id = id,
                     .election_timeout_ms = COUNCIL_TIMEOUT_MS,
                     .disk_stall_max_ms = 3000,
                     .snapshot_interval_entries = 1024},
        .keyring = {.key = {.cluster_id = {{1}}}},
    };
    timer_init(&member->writer, sim_node_loop(member->node), write_if_busy, member);
    return member;
}

static void name_everyone(struct member *member)
{
    EACH (other, *member->council) {
        ARRAY_PUSH(member->settings.voters,
                   (struct voter){.id = other->settings.node_id,
                                  .address = sim_address(other->node, COUNCIL_PORT)});
    }
}

struct council *council_open(int seed, size_t voters)
{
    struct council *council = NEW(struct council);
    council->sim = sim_open((uint64_t)seed);
    while (council->count < voters) {
        add_member(council);
    }
    EACH (member, *council) {
        name_everyone(member);
    }
    return council;
}

struct member *council_add_newcomer(struct council *council)
{
    struct member *newcomer = add_member(council);
    name_everyone(newcomer);
    return newcomer;
}

void council_close(struct council **council)
{
    struct council *closing = *council;
    sim_close(&closing->sim);
    EACH (member, *closing) {
        ARRAY_DEINIT(member->settings.voters);
        buffer_deinit(&member->changes);
    }
    buffer_deinit(&closing->ledger);
    arena_deinit(&closing->arena);
    ARRAY_DEINIT(closing->digests);
    ARRAY_DEINIT(closing->epochs);
    memory_free(closing);
    *council = NULL;
}

void council_set_snapshot_interval(struct council *council, int32_t entries)
{
    EACH (member, *council) {
        member->settings.snapshot_interval_entries = entries;
    }
}

void council_start(struct council *council)
{
    EACH (member, *council) {
        if (member->store == NULL) {
            ck_assert_msg(member_start(member), "%s", member->failure.message);
        }
    }
}

struct watch {
    struct council *council;
    bool (*holds)(void *context); /* NULL means never. */
    void *context;
};

static bool audit_and_ask(void *context)
{
    const struct watch *watch = context;
    EACH (member, *watch->council) {
        audit(member);
    }
    return watch->holds != NULL && watch->holds(watch->context);
}

void council_run_for(struct council *council, int64_t span_ms)
{
    sim_run_until(council->sim, audit_and_ask, &(struct watch){.council = council}, span_ms);
}

void council_await(struct council *council, bool (*holds)(void *context), void *context)
{
    struct watch watch = {council, holds, context};
    if (!sim_run_until(council->sim, audit_and_ask, &watch, COUNCIL_PATIENCE_MS)) {
        sim_print_diagnostics(council->sim, 30);
        ck_abort_msg("what the test waited for never came");
    }
}

struct member *council_active(struct council *council)
{
    struct member *active = NULL;
    EACH (member, *council) {
        if (member->epoch > (active != NULL ? active->epoch : 0)) {
            active = member;
        }
    }
    return active;
}

struct vacancy {
    struct council *council;
    int32_t last_epoch;
};

static bool is_filled(void *context)
{
    const struct vacancy *vacancy = context;
    const struct member *active = council_active(vacancy->council);
    return active != NULL && active->epoch > vacancy->last_epoch;
}

struct member *council_await_office(struct council *council, int32_t epoch)
{
    council_await(council, is_filled, &(struct vacancy){council, epoch});
    return council_active(council);
}

static bool is_agreed(void *context)
{
    struct council *council = context;
    const struct member *active = council_active(council);
    if (active == NULL) {
        return false;
    }
    const char *voters = member_voters(active);
    size_t in_office = 0;
    EACH (member, *council) {
        if (member->store != NULL && strchr(voters, '0' + member->settings.node_id) != NULL &&
            (member->is_committing || member_value(member, LEDGER).size < council->ledger.size ||
             (size_t)store_revision(member->store) + 1 < council->digests.count)) {
            return false;
        }
        in_office += member->epoch != 0;
    }
    return in_office == 1;
}

struct member *council_await_agreement(struct council *council)
{
    council_await(council, is_agreed, council);
    return council_active(council);
}
