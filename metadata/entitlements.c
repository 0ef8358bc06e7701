#include "metadata/entitlements.h"

#include <openssl/sha.h>

#include "common/assert.h"
#include "metadata/image.h"
#include "metadata/pack.h"

/* What differs between the kinds. */
struct kind {
    const char *name;
    const char *plural;
    size_t max_count;
    const struct stored_type *stored;
    void (*identify)(const void *record, struct buffer *out);
    bool (*check)(const void *record, struct error *err);
    void (*add)(struct image *image, const void *record);
    void (*remove)(struct image *image, const void *record);
};

static void identify_acl(const void *record, struct buffer *out)
{
    const struct acl_binding *acl = &((const struct acl_record *)record)->binding;
    const int8_t numbers[] = {acl->resource_type, acl->pattern_type, acl->operation,
                              acl->permission_type};
    buffer_put(out, bytes_at(numbers, sizeof numbers));
    const struct bytes names[] = {acl->resource_name, acl->principal, acl->host};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        buffer_put_int32(out, (int32_t)names[i].size);
        buffer_put(out, names[i]);
    }
}

static bool check_acl(const void *record, struct error *err)
{
    return acl_check(&((const struct acl_record *)record)->binding, err);
}

static void add_acl(struct image *image, const void *record)
{
    const bool is_valid = acls_put(&image->access.acls, record);
    ASSERT(is_valid);
    image->access_version++;
}

static void remove_acl(struct image *image, const void *record)
{
    acls_remove(&image->access.acls, ((const struct acl_record *)record)->id);
    image->access_version++;
}

static void identify_quota(const void *record, struct buffer *out)
{
    quota_identify(record, out);
}

static bool check_quota(const void *record, struct error *err)
{
    return quota_check(record, err);
}

static void add_quota(struct image *image, const void *record)
{
    quotas_add(&image->quotas, record);
}

static void remove_quota(struct image *image, const void *record)
{
    quotas_remove(&image->quotas, record);
}

static void identify_user(const void *record, struct buffer *out)
{
    buffer_put(out, ((const struct user_record *)record)->name);
}

static bool check_user(const void *record, struct error *err)
{
    return user_check(record, err);
}

static void add_user(struct image *image, const void *record)
{
    users_add(&image->users, record);
}

static void remove_user(struct image *image, const void *record)
{
    users_remove(&image->users, ((const struct user_record *)record)->name);
}

static const struct kind kinds[ENTITLEMENT_KIND_COUNT] = {
    [ENTITLEMENT_ACL] = {"acl", "ACLs", 500000, &acl_record_stored, identify_acl, check_acl,
                         add_acl, remove_acl},
    [ENTITLEMENT_QUOTA] = {"quota", "entities with quotas", 100000, &quota_record_stored,
                           identify_quota, check_quota, add_quota, remove_quota},
    [ENTITLEMENT_USER] = {"user", "users", 100000, &user_record_stored, identify_user, check_user,
                          add_user, remove_user},
};

union any_record {
    struct acl_record acl;
    struct quota_record quota;
    struct user_record user;
};

/* The indexes borrow their strings from it. */
struct kept_value {
    size_t size;
    uint8_t data[];
};

static struct bytes bytes_of_kept(const struct kept_value *kept)
{
    return kept != NULL ? bytes_at(kept->data, kept->size) : BYTES_NULL;
}

const char *entitlement_kind_name(enum entitlement_kind kind)
{
    return kinds[kind].name;
}

bool entitlement_kind_parse(struct bytes name, enum entitlement_kind *kind)
{
    for (*kind = 0; *kind < ENTITLEMENT_KIND_COUNT; (*kind)++) {
        if (bytes_equal(name, bytes_of(kinds[*kind].name))) {
            return true;
        }
    }
    return false;
}

struct entitlement_key entitlement_key_of(enum entitlement_kind kind, const void *record)
{
    struct buffer identity = {0};
    kinds[kind].identify(record, &identity);
    uint8_t digest[SHA256_DIGEST_LENGTH];
    const bool is_hashed = SHA256(buffer_bytes(&identity).data, identity.size, digest) != NULL;
    ASSERT(is_hashed);
    buffer_deinit(&identity);
    struct entitlement_key key = {.kind = (uint8_t)kind};
    memcpy(key.id.data, digest, sizeof key.id.data);
    return key;
}

bool entitlement_encode(enum entitlement_kind kind, const void *record, struct buffer *out,
                        struct error *err)
{
    stored_encode(kinds[kind].stored, record, out);
    return kinds[kind].check(record, err);
}

bool entitlement_print(enum entitlement_kind kind, struct bytes value, struct buffer *out,
                       struct error *err)
{
    if (kind != ENTITLEMENT_USER) {
        return stored_print(kinds[kind].stored, value, out, err);
    }
    struct arena arena = {0};
    struct user_record user;
    const bool is_read = stored_decode(&user_record_stored, value, &arena, &user, err);
    if (is_read) {
        buffer_put(out, BYTES("name="));
        message_print_text(out, user.name);
        buffer_put(out, BYTES(" credentials=["));
        EACH (credential, user.credentials) {
            buffer_format(out, "%s{mechanism=%d iterations=%d}",
                          credential > user.credentials.items ? "," : "", credential->mechanism,
                          credential->iterations);
        }
        buffer_put(out, BYTES("]"));
    }
    arena_deinit(&arena);
    return is_read;
}

void entitlement_tally_change(struct entitlement_tally *tally, enum entitlement_kind kind,
                              struct bytes old, struct bytes next)
{
    tally->counts[kind] = tally->counts[kind] + !bytes_is_null(next) - !bytes_is_null(old);
    tally->bytes = tally->bytes + next.size - old.size;
}

bool entitlement_tally_check(const struct entitlement_tally *tally, struct error *err)
{
    for (size_t kind = 0; kind < ENTITLEMENT_KIND_COUNT; kind++) {
        if (tally->counts[kind] > kinds[kind].max_count) {
            return error_set(err, "a cluster has at most %zu %s", kinds[kind].max_count,
                             kinds[kind].plural);
        }
    }
    return tally->bytes <= ENTITLEMENTS_MAX_BYTES ||
           error_set(err, "a cluster's users, ACLs and quotas take at most %zu MiB",
                     ENTITLEMENTS_MAX_BYTES / MIB);
}

struct bytes entitlement_value(const struct image *image, struct entitlement_key key)
{
    return bytes_of_kept(map_get(&image->entitlements.by_key, entitlement_key_bytes(&key)));
}

static void forget(struct image *image, struct entitlement_key key)
{
    struct kept_value *kept = map_remove(&image->entitlements.by_key, entitlement_key_bytes(&key));
    if (kept == NULL) {
        return;
    }
    struct arena arena = {0};
    union any_record record;
    struct error err;
    const bool is_read =
        stored_decode(kinds[key.kind].stored, bytes_of_kept(kept), &arena, &record, &err);
    ASSERT(is_read);
    kinds[key.kind].remove(image, &record);
    entitlement_tally_change(&image->entitlements.tally, key.kind, bytes_of_kept(kept), BYTES_NULL);
    arena_deinit(&arena);
    memory_free(kept);
}

static bool read_record(struct entitlement_key key, struct bytes value, struct arena *arena,
                        union any_record *record, struct error *err)
{
    const struct kind *kind = &kinds[key.kind];
    if (!stored_decode(kind->stored, value, arena, record, err) || !kind->check(record, err)) {
        return false;
    }
    return (uuid_equal(entitlement_key_of(key.kind, record).id, key.id) &&
            (key.kind != ENTITLEMENT_ACL || uuid_equal(record->acl.id, key.id))) ||
           error_set(err, "it is the record of another key");
}

bool entitlement_put(struct image *image, struct entitlement_key key, struct bytes value,
                     struct error *err)
{
    if (bytes_is_null(value)) {
        forget(image, key);
        return true;
    }
    struct kept_value *kept = memory_alloc(sizeof *kept + value.size);
    kept->size = value.size;
    memcpy(kept->data, value.data, value.size);

    struct arena arena = {0};
    union any_record record;
    const bool is_valid = read_record(key, bytes_of_kept(kept), &arena, &record, err);
    if (is_valid) {
        forget(image, key);
        map_put(&image->entitlements.by_key, entitlement_key_bytes(&key), kept);
        kinds[key.kind].add(image, &record);
        entitlement_tally_change(&image->entitlements.tally, key.kind, BYTES_NULL, value);
    } else {
        memory_free(kept);
    }
    arena_deinit(&arena);
    return is_valid;
}

void entitlements_deinit(struct image *image)
{
    users_deinit(&image->users);
    quotas_deinit(&image->quotas);
    MAP_EACH (entry, &image->entitlements.by_key) {
        memory_free(entry->value);
    }
    map_deinit(&image->entitlements.by_key);
    image->entitlements = (struct entitlements){0};
}

void entitlement_pack(const struct image *image, struct entitlement_key key,
                      struct batch_builder *pack)
{
    batch_builder_add(pack, 0, entitlement_key_bytes(&key), entitlement_value(image, key));
}

void entitlements_pack_all(const struct image *image, struct batch_builder *pack)
{
    MAP_EACH (entry, &image->entitlements.by_key) {
        batch_builder_add(pack, 0, entry->key, bytes_of_kept(entry->value));
    }
}

static bool parse_key(struct bytes bytes, struct entitlement_key *key)
{
    if (bytes.size != sizeof *key) {
        return false;
    }
    memcpy(key, bytes.data, sizeof *key);
    return key->kind < ENTITLEMENT_KIND_COUNT;
}

/* A pack of all is in the order of the keys, so it is compared with the image in one walk. */
struct unloading {
    struct image *image;
    const struct map_entry *unmatched; /* The first that the pack has yet to vouch for. */
};

/* With a null `end`, all that are left. */
static void forget_unmatched(struct unloading *unloading, struct bytes end)
{
    struct entitlement_key key;
    while (unloading->unmatched != NULL &&
           (bytes_is_null(end) || bytes_compare(unloading->unmatched->key, end) < 0) &&
           parse_key(unloading->unmatched->key, &key)) {
        unloading->unmatched = unloading->unmatched->next;
        forget(unloading->image, key);
    }
}

static bool unload_record(void *context, const struct record *record)
{
    struct unloading *unloading = context;
    struct entitlement_key key;
    if (!parse_key(record->key, &key)) {
        return false;
    }
    forget_unmatched(unloading, record->key);
    const struct map_entry *held = unloading->unmatched;
    if (held != NULL && bytes_equal(held->key, record->key)) {
        unloading->unmatched = held->next;
        if (bytes_equal(bytes_of_kept(held->value), record->value)) {
            return true;
        }
    }
    struct error ignored;
    return entitlement_put(unloading->image, key, record->value, &ignored);
}

size_t entitlements_unload(struct image *image, struct bytes packed, bool is_all)
{
    struct unloading unloading = {image, is_all ? image->entitlements.by_key.first : NULL};
    const size_t left_out = pack_unload(packed, unload_record, &unloading);
    if (left_out == 0) { /* Or a denial might go that was only unreadable. */
        forget_unmatched(&unloading, BYTES_NULL);
    }
    return left_out;
}
