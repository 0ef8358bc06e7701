#include "storage/identity.h"

#include <errno.h>
#include <inttypes.h>

#include "common/crc32c.h"

#define META_FILE "meta.properties"
#define SECRET_FILE "cluster.secret"
#define FIRST_USER_FILE "first-user.secret"

/* Kafka's own meta.properties has a `version` key, so ours is named otherwise. */
#define FORMAT_KEY "ballast.format"
#define FORMAT_VERSION 1

#define SIZE_LIMIT (64 * KIB)

/* The checksum covers the values and the secrets, so that none can change unnoticed. */
static void describe(const struct identity *identity, struct buffer *text)
{
    buffer_format(text,
                  FORMAT_KEY "=%d\ncluster.id=%s\nbroker.count=%" PRId32
                             "\nprocess.roles=%s\nnode.id=%" PRId32 "\ndirectory.id=%s\n",
                  FORMAT_VERSION, uuid_format(identity->key.cluster_id).text,
                  identity->broker_count, node_role_name(identity->role), identity->node_id,
                  uuid_format(identity->disk_id).text);
    const struct bytes secret = bytes_at(identity->key.secret, sizeof identity->key.secret);
    const uint32_t crc = crc32c_extend(crc32c_extend(crc32c(buffer_bytes(text)), secret),
                                       first_user_bytes(&identity->first_user));
    buffer_format(text, "checksum=%08" PRIx32 "\n", crc);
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
    const struct bytes secret = bytes_at(identity->key.secret, sizeof identity->key.secret);
    const struct bytes user = first_user_bytes(&identity->first_user);

    /* The folder counts as formatted once it has the last file. */
    const bool ok =
        check_empty(dir, err) && file_replace(dir, SECRET_FILE, secret, FILE_PRIVATE, err) &&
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
    if (secret.size != sizeof identity->key.secret ||
        !first_user_set(&identity->first_user, user) ||
        !uuid_parse(find_value(text, "cluster.id"), &identity->key.cluster_id) ||
        !uuid_parse(find_value(text, "directory.id"), &identity->disk_id) ||
        !find_int32(text, "broker.count", &identity->broker_count) ||
        !find_int32(text, "node.id", &identity->node_id)) {
        return false;
    }
    memcpy(identity->key.secret, secret.data, secret.size);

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
