#include "cli/cluster_file.h"

#include <inttypes.h>

#include "common/base64.h"
#include "metadata/users.h"
#include "net/named_file.h"

#define FORMAT_KEY "ballast.cluster.format"
#define FORMAT_VERSION "1"

static struct bytes value_of(const struct properties *properties, const char *key)
{
    const struct property *property = properties_find(properties, bytes_of(key));
    return property != NULL ? property->value : BYTES("");
}

static bool parse_hex(struct bytes text, uint8_t *out, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    if (text.size != 2 * size) {
        return false;
    }
    memset(out, 0, size);
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (digit == NULL) {
            return false;
        }
        out[i / 2] = (uint8_t)(out[i / 2] << 4 | (digit - digits));
    }
    return true;
}

static bool parse_user(struct bytes text, struct first_user *user)
{
    struct buffer stored = {0};
    struct arena arena = {0};
    struct user_record record;
    struct error ignored;
    const bool ok =
        base64_decode(&stored, text, BASE64_URL) && first_user_set(user, buffer_bytes(&stored)) &&
        (user->size == 0 || user_read(first_user_bytes(user), &arena, &record, &ignored));
    arena_deinit(&arena);
    buffer_deinit(&stored);
    return ok;
}

/* During a rotation, the file has the next secret or the last one too. */
static const char *spare_name(enum rotation_stage stage)
{
    return stage == ROTATION_ANNOUNCED ? "next.secret" : "last.secret";
}

static bool parse_key(const struct properties *properties, struct cluster_key *key)
{
    *key = (struct cluster_key){0};
    if (value_of(properties, spare_name(ROTATION_ANNOUNCED)).size > 0) {
        key->stage = ROTATION_ANNOUNCED;
    } else if (value_of(properties, spare_name(ROTATION_SWITCHED)).size > 0) {
        key->stage = ROTATION_SWITCHED;
    }
    int64_t number = 0;
    const bool has_number = bytes_to_int64(value_of(properties, "secret.number"), &number) &&
                            cluster_key_may_be_at(number, key->stage);
    key->number = (int32_t)number;
    return has_number && uuid_parse(value_of(properties, "cluster.id"), &key->cluster_id) &&
           uuid_parse(value_of(properties, "decoy.seed"), &key->decoy_seed) &&
           parse_hex(value_of(properties, "secret"), key->secret, sizeof key->secret) &&
           (key->stage == ROTATION_SETTLED ||
            parse_hex(value_of(properties, spare_name(key->stage)), key->spare, sizeof key->spare));
}

static bool parse(const struct properties *properties, struct cluster_file *cluster)
{
    int64_t count = 0;
    if (!bytes_equal(value_of(properties, FORMAT_KEY), BYTES(FORMAT_VERSION)) ||
        !parse_key(properties, &cluster->key) ||
        !parse_user(value_of(properties, "first.user"), &cluster->first_user) ||
        !bytes_to_int64(value_of(properties, "broker.count"), &count) || count < 1 ||
        count > INT32_MAX) {
        return false;
    }
    cluster->broker_count = (int32_t)count;
    return true;
}

bool cluster_file_find(const struct arguments *arguments, const char **path, struct error *err)
{
    *path = arguments_text(arguments, OPTION_CLUSTER_FILE);
    return (*path != NULL && **path != '\0') || error_set(err, "--cluster-file is required");
}

bool cluster_file_load(struct loop *loop, const char *path, struct cluster_file *cluster,
                       struct error *err)
{
    struct buffer text = {0};
    struct properties properties = {0};
    bool ok = named_file_load(loop, path, &text, err);
    if (ok && (!properties_parse(&properties, path, buffer_bytes(&text), err) ||
               !parse(&properties, cluster))) {
        ok = error_set(err, "%s is not a cluster file that this version of Ballast can read", path);
    }
    properties_deinit(&properties);
    buffer_deinit(&text);
    return ok;
}

static void put_secret(struct buffer *text, const char *name, const uint8_t *secret)
{
    buffer_format(text, "\n%s=", name);
    for (size_t i = 0; i < CLUSTER_SECRET_SIZE; i++) {
        buffer_format(text, "%02x", secret[i]);
    }
}

bool cluster_file_save(struct loop *loop, const char *path, const struct cluster_file *cluster,
                       struct error *err)
{
    struct buffer text = {0};
    const struct cluster_key *key = &cluster->key;
    buffer_format(&text,
                  "# Whoever can read this file can act as a node of the cluster.\n" FORMAT_KEY
                  "=" FORMAT_VERSION "\ncluster.id=%s\nbroker.count=%" PRId32
                  "\ndecoy.seed=%s\nsecret.number=%" PRId32,
                  uuid_format(key->cluster_id).text, cluster->broker_count,
                  uuid_format(key->decoy_seed).text, key->number);
    put_secret(&text, "secret", key->secret);
    if (key->stage != ROTATION_SETTLED) {
        put_secret(&text, spare_name(key->stage), key->spare);
    }
    if (cluster->first_user.size > 0) {
        buffer_put(&text, BYTES("\nfirst.user="));
        base64_encode(&text, first_user_bytes(&cluster->first_user), BASE64_URL);
    }
    buffer_put(&text, BYTES("\n"));

    const char *name = NULL;
    struct dir *dir = named_file_folder(loop, path, &name, err);
    const bool ok = dir != NULL && file_replace(dir, name, buffer_bytes(&text), FILE_PRIVATE, err);
    dir_close(&dir);
    buffer_deinit(&text);
    return ok || error_set_errno(err, err->code, "cannot write the cluster file %s", path);
}
