#include "storage/identity.h"

#include <errno.h>
#include <inttypes.h>

#include "common/crc32c.h"
#include "common/cursor.h"

#define META_FILE "meta.properties"
#define SECRET_FILE "cluster.secret"
#define FIRST_USER_FILE "first-user.secret"

/* Kafka's own meta.properties has a `version` key, so ours is named otherwise. */
#define FORMAT_KEY "ballast.format"
#define FORMAT_VERSION 1

#define SIZE_LIMIT (64 * KIB)

/* The checksum covers the values and the first user, so that none can change unnoticed. */
static void describe(const struct identity *identity, struct buffer *text)
{
    buffer_format(text,
                  FORMAT_KEY "=%d\ncluster.id=%s\nbroker.count=%" PRId32
                             "\nprocess.roles=%s\nnode.id=%" PRId32 "\ndirectory.id=%s\n",
                  FORMAT_VERSION, uuid_format(identity->key.cluster_id).text,
                  identity->broker_count, node_role_name(identity->role), identity->node_id,
                  uuid_format(identity->disk_id).text);
    const uint32_t crc =
        crc32c_extend(crc32c(buffer_bytes(text)), first_user_bytes(&identity->first_user));
    buffer_format(text, "checksum=%08" PRIx32 "\n", crc);
}

/* With a checksum of its own, so that a rotation replaces one file. */
static void encode_key(const struct cluster_key *key, struct buffer *out)
{
    buffer_put(out, uuid_bytes(&key->cluster_id));
    buffer_put_int32(out, key->number);
    buffer_put_int8(out, (int8_t)key->stage);
    buffer_put(out, bytes_at(key->secret, sizeof key->secret));
    buffer_put(out, bytes_at(key->spare, sizeof key->spare));
    buffer_put(out, uuid_bytes(&key->decoy_seed));
    buffer_put_int32(out, (int32_t)crc32c(buffer_bytes(out)));
}

/* Fails unless it is of the cluster that `key` names already. */
static bool decode_key(struct bytes stored, struct cluster_key *key)
{
    struct cursor cursor = cursor_over(stored);
    cursor_take(&cursor, sizeof key->cluster_id.data);
    const int32_t number = cursor_int32(&cursor);
    const int8_t stage = cursor_int8(&cursor);
    const struct bytes secret = cursor_take(&cursor, sizeof key->secret);
    const struct bytes spare = cursor_take(&cursor, sizeof key->spare);
    const struct bytes seed = cursor_take(&cursor, sizeof key->decoy_seed.data);
    if (cursor.failed || !cluster_key_may_be_at(number, stage)) {
        return false;
    }
    key->number = number;
    key->stage = (enum rotation_stage)stage;
    memcpy(key->secret, secret.data, sizeof key->secret);
    memcpy(key->spare, spare.data, sizeof key->spare);
    memcpy(key->decoy_seed.data, seed.data, sizeof key->decoy_seed.data);

    struct buffer expected = {0};
    encode_key(key, &expected);
    const bool ok = bytes_equal(stored, buffer_bytes(&expected));
    buffer_deinit(&expected);
    return ok;
}

bool identity_write_key(struct dir *dir, const struct cluster_key *key, struct error *err)
{
    struct buffer stored = {0};
    encode_key(key, &stored);
    const bool ok = file_replace(dir, SECRET_FILE, buffer_bytes(&stored), FILE_PRIVATE, err);
    buffer_deinit(&stored);
    return ok;
}

static struct dir *open_locked(struct loop *loop, const char *path, bool create, struct error *err)
{
    struct dir *dir = dir_open(loop, path, create, err);
    if (dir != NULL && !dir_lock(dir, err)) {
        if (err->code == EWOULDBLOCK) {
            error_set(err, "the data folder %s is in use by another process", path);
            err->code = EWOULDBLOCK;
        }
        dir_close(&dir);
    }
    return dir;
}

static bool check_empty(struct dir *dir, struct error *err)
{
    struct dir_listing listing = {0};
    bool ok = dir_list(dir, &listing, err);
    EACH (entry, listing) {
        if (strcmp(entry->name.data, META_FILE) == 0) {
            ok = error_set(err, "the data folder %s is formatted already", dir_path(dir));
        } else if (ok && strcmp(entry->name.data, "lost+found") != 0 &&
                   strcmp(entry->name.data, CONTROLLER_SUBFOLDER) != 0) {
            ok = error_set(err, "the data folder %s is not empty: it holds %s", dir_path(dir),
                           entry->name.data);
        }
    }
    dir_listing_deinit(&listing);
    return ok;
}

bool identity_check_blank(struct loop *loop, const char *path, struct error *err)
{
    struct dir *dir = open_locked(loop, path, false, err);
    const bool is_blank = dir != NULL ? check_empty(dir, err) : err->code == ENOENT;
    dir_close(&dir);
    return is_blank;
}

bool identity_format(struct loop *loop, const char *path, const struct identity *identity,
                     struct error *err)
{
    struct dir *dir = open_locked(loop, path, true, err);
    if (dir == NULL) {
        return false;
    }
    struct buffer text = {0};
    describe(identity, &text);
    const struct bytes user = first_user_bytes(&identity->first_user);

    /* The folder counts as formatted once it has the last file. */
    const bool ok =
        check_empty(dir, err) && identity_write_key(dir, &identity->key, err) &&
        (user.size == 0 || file_replace(dir, FIRST_USER_FILE, user, FILE_PRIVATE, err)) &&
        file_replace(dir, META_FILE, buffer_bytes(&text), 0, err);
    buffer_deinit(&text);
    dir_close(&dir);
    return ok;
}

static struct bytes find_value(struct bytes text, const char *key)
{
    while (!bytes_is_null(text)) {
        struct bytes line = bytes_split(&text, '\n');
        if (bytes_equal(bytes_split(&line, '='), bytes_of(key)) && !bytes_is_null(line)) {
            return line;
        }
    }
    return BYTES("");
}

static bool find_int32(struct bytes text, const char *key, int32_t *value)
{
    int64_t wide = 0;
    const bool ok = bytes_to_int64(find_value(text, key), &wide) && wide == (int32_t)wide;
    *value = (int32_t)wide;
    return ok;
}

static bool is_of_broker(struct bytes text)
{
    return bytes_equal(find_value(text, "process.roles"), BYTES("broker"));
}

static bool parse(struct bytes text, struct bytes secret, struct bytes user,
                  struct identity *identity)
{
    *identity = (struct identity){.role = is_of_broker(text) ? ROLE_BROKER : ROLE_CONTROLLER};
    if (!first_user_set(&identity->first_user, user) ||
        !uuid_parse(find_value(text, "cluster.id"), &identity->key.cluster_id) ||
        !decode_key(secret, &identity->key) ||
        !uuid_parse(find_value(text, "directory.id"), &identity->disk_id) ||
        !find_int32(text, "broker.count", &identity->broker_count) ||
        !find_int32(text, "node.id", &identity->node_id)) {
        return false;
    }
    struct buffer expected = {0};
    describe(identity, &expected);
    const bool ok = bytes_equal(text, buffer_bytes(&expected));
    buffer_deinit(&expected);
    return ok;
}

static bool load_meta(struct dir *dir, struct buffer *text, struct error *err)
{
    if (!file_load(dir, META_FILE, SIZE_LIMIT, text, err)) {
        if (err->code == ENOENT) {
            error_set(err, "the data folder %s is not formatted: run `ballast format`",
                      dir_path(dir));
            err->code = ENOENT;
        }
        return false;
    }
    int32_t version = 0;
    if (!find_int32(buffer_bytes(text), FORMAT_KEY, &version)) {
        error_set(err, "%s/" META_FILE " is damaged, or not Ballast's", dir_path(dir));
        err->code = EBADMSG;
        return false;
    }
    if (version > FORMAT_VERSION) {
        return error_set(err,
                         "the data folder %s has format %" PRId32 ", newer than this build's %d",
                         dir_path(dir), version, FORMAT_VERSION);
    }
    return true;
}

bool identity_read(struct dir *dir, struct identity *identity, struct error *err)
{
    struct buffer text = {0};
    struct buffer secret = {0};
    struct buffer user = {0};
    bool ok = load_meta(dir, &text, err) && file_load(dir, SECRET_FILE, SIZE_LIMIT, &secret, err) &&
              (is_of_broker(buffer_bytes(&text)) ||
               file_load(dir, FIRST_USER_FILE, SIZE_LIMIT, &user, err) || err->code == ENOENT);
    if (ok && !parse(buffer_bytes(&text), buffer_bytes(&secret), buffer_bytes(&user), identity)) {
        ok = error_set(err, META_FILE " or %s in %s is damaged",
                       is_of_broker(buffer_bytes(&text)) ? SECRET_FILE : "a .secret file",
                       dir_path(dir));
        err->code = EBADMSG;
    }
    buffer_deinit(&user);
    buffer_deinit(&secret);
    buffer_deinit(&text);
    return ok;
}

static bool check_owner(struct dir *dir, const struct settings *settings,
                        const struct identity *identity, struct error *err)
{
    if (identity->role == settings->role && identity->node_id == settings->node_id) {
        return true;
    }
    return error_set(err, "the data folder %s belongs to %s %" PRId32 ", not to %s %" PRId32,
                     dir_path(dir), node_role_name(identity->role), identity->node_id,
                     node_role_name(settings->role), settings->node_id);
}

struct dir *identity_claim_path(struct loop *loop, const struct settings *settings,
                                const char *path, struct identity *identity, struct error *err)
{
    struct dir *dir = open_locked(loop, path, false, err);
    if (dir == NULL) {
        if (err->code == ENOENT) {
            error_wrap(err, "the data folder is not formatted: run `ballast format`");
        }
        return NULL;
    }
    if (!identity_read(dir, identity, err) || !check_owner(dir, settings, identity, err)) {
        dir_close(&dir);
    }
    return dir;
}

struct dir *identity_claim_folder(struct loop *loop, const struct settings *settings,
                                  struct identity *identity, struct error *err)
{
    struct dir *dir = NULL;
    struct error later;
    for (struct bytes rest = string_bytes(settings->data_path); dir == NULL && !bytes_is_null(rest);
         err = &later) {
        struct string path = string_copy(bytes_split(&rest, ','));
        dir = identity_claim_path(loop, settings, path.data, identity, err);
        string_deinit(&path);
    }
    return dir;
}

/* Takes the first of `*paths`, and needs no lock. */
static struct dir *open_next(struct loop *loop, struct bytes *paths, struct identity *identity,
                             struct error *err)
{
    struct string path = string_copy(bytes_split(paths, ','));
    struct dir *dir = dir_open(loop, path.data, false, err);
    if (dir != NULL && !identity_read(dir, identity, err)) {
        dir_close(&dir);
    }
    string_deinit(&path);
    return dir;
}

bool identity_read_latest(struct loop *loop, const struct settings *settings,
                          struct identity *identity, struct error *err)
{
    bool has_one = false;
    for (struct bytes rest = string_bytes(settings->data_path); !bytes_is_null(rest);) {
        struct identity found;
        struct dir *dir = open_next(loop, &rest, &found, err);
        if (dir != NULL && (!has_one || (cluster_keys_agree(&found.key, &identity->key) &&
                                         cluster_key_is_ahead(&found.key, &identity->key)))) {
            *identity = found;
            has_one = true;
        }
        dir_close(&dir);
    }
    return has_one;
}

struct key_saving identity_save_key(struct loop *loop, const struct settings *settings,
                                    const struct cluster_key *key)
{
    struct key_saving saving = {0};
    for (struct bytes rest = string_bytes(settings->data_path); !bytes_is_null(rest);) {
        struct identity found;
        struct error err;
        struct dir *dir = open_next(loop, &rest, &found, &err);
        if (dir != NULL &&
            (uuid_equal(found.key.cluster_id, key->cluster_id) ||
             error_set(&err, "%s is another cluster's", dir_path(dir))) &&
            identity_write_key(dir, key, &err)) {
            saving.saved_count++;
        } else {
            saving.failed_count++;
            error_set(&saving.failure, "cannot save the cluster's secret: %s", err.message);
        }
        dir_close(&dir);
    }
    return saving;
}
