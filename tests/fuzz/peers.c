/* What nodes send each other and store: every schema's codec, and what reads their contents. */
#include "broker/cluster/directory.h"
#include "common/crc32c.h"
#include "controller/quorum/machine.h"
#include "controller/quorum/wire.h"
#include "controller/state/state.h"
#include "controller/store/state.h"
#include "metadata/partition_pack.h"
#include "protocol/frame.h"
#include "tests/fuzz/batch_mutation.h"
#include "tests/fuzz/links.h"
#include "tests/fuzz/specimen.h"
#include "tests/sim/sim.h"

#define ROLES (FORM_PEER_REQUEST | FORM_RESPONSE | FORM_STORED)

static const struct uuid topic_id = {"0123456789abcdef"};

static void hint_cluster(void)
{
    hint_bytes("topic_id id", uuid_bytes(&topic_id));
    hint_words("setting.name", LEADER_THROTTLED_REPLICAS " retention.ms");
    hint_words("setting.value", "0:1,1:2 * 1000");
    hint_words("name group_id", "orders Orders a.b a_b");
    hint_words("host", "127.0.0.1 *");
    hint_words("principal", "User:alice User:*");
    hint_words("user resource_name", "alice");
    hint_words("salt stored_key server_key", "0123456789abcdef0123456789abcdef");
    hint_number("resource_type", 2);
    hint_number("pattern_type operation permission permission_type", 3);
    hint_number("iterations value port", 4096);
    hint_number("mechanism", 1);
    hint_number("partition_count", 2);
    hint_number("broker_id leader replicas isr last_term previous_term previous_index type", 1);
    hint_number("term last_index", 2);
    hint_number("is_last", true);
}

/* Messages */

static void release(struct raft_message *message)
{
    if (message->type == RAFT_IO_APPEND_ENTRIES && message->append_entries.entries != NULL) {
        raft_free(message->append_entries.entries[0].batch);
        raft_free(message->append_entries.entries);
    } else if (message->type == RAFT_IO_INSTALL_SNAPSHOT) {
        raft_free(message->install_snapshot.data.base);
    }
}

/* The store's own checks have a parser of their own. */
static bool accept_content(struct bytes content, struct error *err)
{
    (void)content;
    (void)err;
    return true;
}

static void read_for_raft(const struct api *api, const void *in, struct snapshot_assembly *assembly)
{
    struct raft_message out = {0};
    if ((api == &quorum_vote_api && wire_read_vote(in, &out)) ||
        (api == &quorum_vote_result_api && wire_read_vote_result(in, &out)) ||
        (api == &quorum_append_api && wire_read_append(in, &out)) ||
        (api == &quorum_append_result_api && wire_read_append_result(in, &out)) ||
        (api == &quorum_snapshot_api && wire_read_snapshot(in, assembly, &out))) {
        const struct quorum_listener listener = {accept_content, accept_content};
        struct error err;
        (void)machine_can_read(&(struct machine){.listener = &listener}, &out, &err);
        release(&out);
    }
}

/* Takes the body for a frame too, so that a header is made of its first bytes. */
static void read_as_frame(const struct specimen *specimen, struct arena *arena)
{
    const struct api *api = specimen->form->api;
    const bool is_response = specimen->form->role == FORM_RESPONSE;
    void *message = message_new(is_response ? api->response : api->request, arena);
    struct error err;
    (void)(is_response ? frame_decode_response : frame_decode_peer_request)(
        api, specimen->version, specimen->body, arena, message, &err);
}

static void read_as_stored(const struct specimen *specimen, struct bytes stored,
                           struct arena *arena)
{
    const struct stored_type *type = specimen->form->stored;
    struct error err;
    ASSERT(stored_decode_prefix(type, stored, arena, message_new(type->message, arena), &err) ||
           specimen->message == NULL);
    struct buffer line = {0};
    if (stored_print(type, stored, &line, &err)) {
        ASSERT(memchr(buffer_bytes(&line).data, '\n', line.size) == NULL);
    }
    buffer_deinit(&line);
}

static void run_messages(struct parts parts, struct arena *arena)
{
    struct snapshot_assembly assembly = {0};
    EACH (part, parts) {
        struct specimen specimen;
        if (!specimen_read(*part, ROLES, arena, &specimen)) {
            continue;
        }
        if (specimen.form->role == FORM_STORED) {
            read_as_stored(&specimen, specimen_stored_bytes(*part), arena);
        } else {
            read_as_frame(&specimen, arena);
        }
        if (specimen.message != NULL) {
            specimen_check_round_trip(&specimen, arena);
        }
        if (specimen.message != NULL && specimen.form->role == FORM_PEER_REQUEST) {
            read_for_raft(specimen.form->api, specimen.message, &assembly);
        }
    }
    buffer_deinit(&assembly.data);
}

static void seed_messages(struct arena *arena)
{
    hint_cluster();
    specimen_seed_all(ROLES, arena);
}

/* The controller's state: a part for each key, and one for its value, which deletes if empty */

static void run_state(struct parts parts, struct arena *arena)
{
    struct state state = {0};
    bool ok = true;
    for (size_t i = 0; ok && i + 1 < parts.count; i += 2) {
        struct key key;
        struct key again;
        if (key_parse(parts.items[i], &key)) {
            ASSERT(key_parse(key_format(key, arena), &again));
            ASSERT(bytes_equal(KEY_BYTES(key), KEY_BYTES(again)));
        }
        const struct bytes value = parts.items[i + 1];
        const struct store_entry entry = {specimen_stored_bytes(value), (int64_t)i + 1};
        struct error err;
        ok = state_apply(&state, parts.items[i], value.size > 0 ? &entry : NULL, entry.version,
                         &key, &err);
    }
    state_deinit(&state);
}

static void seed_entry(struct key key, const char *record, struct arena *arena)
{
    seed_part(key_format(key, arena));
    seed_part(record != NULL ? specimen_sample_part(record, arena) : BYTES(""));
}

static void seed_state(struct arena *arena)
{
    struct specimen partition;
    ASSERT(specimen_read(specimen_sample_part("partition_record", arena), FORM_STORED, arena,
                         &partition));
    struct partition_record *record = partition.message;
    record->adding.count = record->removing.count = 0;

    seed_entry(broker_key(1), "broker_record", arena);
    seed_entry(topic_key(topic_id), "topic_record", arena);
    seed_part(key_format(partition_key(topic_id, 0), arena));
    seed_part(specimen_write(&partition, arena));
    seed_entry(removal_key(1, topic_id, WHOLE_TOPIC), "removal", arena);
    seed_entry(topic_key(topic_id), NULL, arena);
    seed_end();

    /* A key of each kind with a record of each kind, of which the fuzzer keeps those that fit. */
    for (int kind = 0; kind <= KEY_PARTITION; kind++) {
        const struct key key = {.kind = (enum key_kind)kind, .topic_id = topic_id, .number = 1};
        EACH (form, catalog) {
            if (form->role == FORM_STORED) {
                seed_entry(key, form->layout->name, arena);
                seed_entry(key, NULL, arena);
                seed_end();
            }
        }
    }
}

/* The store: a snapshot, and then commands */

static void run_store(struct parts parts, struct arena *arena)
{
    (void)arena;
    struct store_state state = {0};
    struct buffer written = {0};
    struct error err;
    if (store_state_restore(&state, parts.items[0], &err)) {
        store_state_snapshot(&state, &written);
        ASSERT(bytes_equal(buffer_bytes(&written), parts.items[0]));
    }
    for (size_t i = 1; i < parts.count; i++) {
        struct store_command command;
        if (store_command_decode(parts.items[i], &command, &err)) {
            written.size = 0;
            store_command_encode(&command, &written);
            ASSERT(bytes_equal(buffer_bytes(&written), parts.items[i]));
            (void)store_state_apply(&state, &command);
        }
    }
    buffer_deinit(&written);
    store_state_deinit(&state);
}

static void seed_store(struct arena *arena)
{
    (void)arena;
    struct multi_op op = {0};
    multi_op_check(&op, BYTES("c"), STORE_ABSENT);
    multi_op_put(&op, BYTES("a"), BYTES("1"));
    multi_op_put(&op, BYTES("b"), BYTES(""));
    multi_op_delete(&op, BYTES("d"));
    const struct store_command commands[] = {
        {COMMAND_MULTI_OP, .steps = buffer_bytes(&op.encoded)},
        {.kind = COMMAND_CLAIM},
    };
    struct store_state state = {0};
    store_state_apply(&state, &commands[0]);
    struct buffer part = {0};
    store_state_snapshot(&state, &part);
    seed_part(buffer_bytes(&part));
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        part.size = 0;
        store_command_encode(&commands[i], &part);
        seed_part(buffer_bytes(&part));
    }
    seed_end();
    buffer_deinit(&part);
    store_state_deinit(&state);
    multi_op_deinit(&op);
}

/* The quorum's roster */

static void run_roster(struct parts parts, struct arena *arena)
{
    (void)arena;
    struct bytes rest = parts.items[0];
    struct roster roster;
    struct error err;
    if (!roster_decode(&rest, &roster, &err)) {
        return;
    }
    struct buffer written = {0};
    roster_encode(&roster, &written);
    rest = buffer_bytes(&written);
    struct roster again;
    ASSERT(roster_decode(&rest, &again, &err) && rest.size == 0 && again.count == roster.count);
    roster_format(&roster, &written);
    buffer_deinit(&written);
}

static void seed_roster(struct arena *arena)
{
    (void)arena;
    struct roster roster = {.quorum_id = 11, .version = 1};
    roster_seat(&roster, &(struct seat){1, 11, {"127.0.0.1", 9093}});
    roster_seat(&roster, &(struct seat){2, 12, {"second", 9093}});
    struct buffer part = {0};
    roster_encode(&roster, &part);
    seed_whole(buffer_bytes(&part));
    buffer_deinit(&part);
}

/* A broker's list of controllers, which gets its checksum */

static void run_directory(struct parts parts, struct arena *arena)
{
    (void)arena;
    struct buffer content = {0};
    buffer_put(&content, specimen_stored_bytes(parts.items[0]));
    buffer_put_int32(&content, (int32_t)crc32c(buffer_bytes(&content)));
    struct sim *sim = sim_open(1);
    struct loop *loop = sim_node_loop(sim_add_node(sim, "broker"));
    struct error err;
    struct dir *dir = dir_open(loop, "data", true, &err);
    ASSERT(file_replace(dir, DIRECTORY_FILE, buffer_bytes(&content), 0, &err));
    static const struct settings settings;
    struct directory *directory = directory_open(loop, dir, &settings, NULL);
    directory_close(&directory);
    dir_close(&dir);
    sim_close(&sim);
    buffer_deinit(&content);
}

static void seed_directory(struct arena *arena)
{
    seed_whole(specimen_sample_part("quorum_view", arena));
}

/* Users, ACLs and quotas, each under the key that is right for it. A repeat removes it. */

static const char *const entitlement_records[ENTITLEMENT_KIND_COUNT] = {
    [ENTITLEMENT_ACL] = "acl_record",
    [ENTITLEMENT_QUOTA] = "quota_record",
    [ENTITLEMENT_USER] = "user_record",
};

static bool put_entitlement(struct image *image, struct bytes part, struct arena *arena)
{
    struct specimen specimen;
    if (!specimen_read(part, FORM_STORED, arena, &specimen) || specimen.message == NULL) {
        return false;
    }
    if (specimen.form->stored == &acl_record_stored) {
        struct acl_record *acl = specimen.message;
        acl->id = entitlement_key_of(ENTITLEMENT_ACL, acl).id;
    }
    for (enum entitlement_kind kind = 0; kind < ENTITLEMENT_KIND_COUNT; kind++) {
        struct buffer value = {0};
        struct error err;
        if (strcmp(specimen.form->layout->name, entitlement_records[kind]) == 0 &&
            entitlement_encode(kind, specimen.message, &value, &err)) {
            const struct entitlement_key key = entitlement_key_of(kind, specimen.message);
            const bool is_repeat = bytes_equal(entitlement_value(image, key), buffer_bytes(&value));
            ASSERT(
                entitlement_put(image, key, is_repeat ? BYTES_NULL : buffer_bytes(&value), &err));
            buffer_deinit(&value);
            return true;
        }
        buffer_deinit(&value);
    }
    return false;
}

static struct bytes pack_entitlements(const struct image *image, struct arena *arena)
{
    struct batch_builder pack = {0};
    entitlements_pack_all(image, &pack);
    const struct bytes packed =
        pack.record_count > 0 ? arena_copy(arena, batch_builder_finish(&pack, NO_PRODUCER).bytes)
                              : BYTES("");
    batch_builder_deinit(&pack);
    return packed;
}

static void run_entitlements(struct parts parts, struct arena *arena)
{
    struct image image = {0};
    EACH (part, parts) {
        (void)put_entitlement(&image, *part, arena);
    }
    struct image pushed = {0};
    const struct bytes packed = pack_entitlements(&image, arena);
    ASSERT(entitlements_unload(&pushed, packed, true) == 0);
    ASSERT(bytes_equal(pack_entitlements(&pushed, arena), packed));
    image_deinit(&pushed);
    image_deinit(&image);
}

static void seed_entitlements(struct arena *arena)
{
    for (enum entitlement_kind kind = 0; kind < ENTITLEMENT_KIND_COUNT; kind++) {
        seed_part(specimen_sample_part(entitlement_records[kind], arena));
    }
    seed_end();
}

/* Packs, of partitions and of entitlements */

static void run_packs(struct parts parts, struct arena *arena)
{
    (void)arena;
    struct image image = {0};
    const struct topic_record topic = {topic_id, BYTES("orders"), .partition_count = 2};
    ASSERT(image_put_topic(&image, &topic));
    EACH (pack, parts) {
        batches_mend(&(struct buffer){(uint8_t *)pack->data, pack->size, 0});
        ASSERT(partition_pack_unload(*pack, &image) <= INT32_MAX);
        ASSERT(entitlements_unload(&image, *pack, pack->size % 2 == 0) <= INT32_MAX);
    }
    image_deinit(&image);
}

static void seed_packs(struct arena *arena)
{
    struct specimen partition;
    ASSERT(specimen_read(specimen_sample_part("partition_record", arena), FORM_STORED, arena,
                         &partition));
    const struct partition_record *records[] = {partition.message, partition.message};
    struct chain packed = {0};
    partition_pack((struct partition_list){records, .count = COUNT_OF(records)}, &packed);
    seed_whole(packed.items[0].bytes);
    chain_deinit(&packed);

    struct image image = {0};
    for (enum entitlement_kind kind = 0; kind < ENTITLEMENT_KIND_COUNT; kind++) {
        ASSERT(
            put_entitlement(&image, specimen_sample_part(entitlement_records[kind], arena), arena));
    }
    seed_whole(pack_entitlements(&image, arena));
    image_deinit(&image);
}

static const struct parser parsers[] = {
    {"messages", run_messages, seed_messages, specimen_mutate, 3},
    {"state", run_state, seed_state, specimen_mutate, 24},
    {"store", run_store, seed_store, .parts_max = 6},
    {"roster", run_roster, .seed = seed_roster},
    {"packs", run_packs, seed_packs, batches_mutate, 3},
    {"entitlements", run_entitlements, seed_entitlements, specimen_mutate, 8},
    {"directory", run_directory, seed_directory, .mutate = specimen_mutate},
    {"listener", run_internal_listener, seed_internal_listener, .parts_max = 3},
    {"link", run_link, seed_link, .parts_max = 3},
};

TARGET(parsers);
