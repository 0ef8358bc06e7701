#include "common/settings/security.h"

#include "common/assert.h"
#include "common/settings/joint.h"
#include "common/settings/value.h"

#define OVERRIDE_PREFIX BYTES("listener.name.")

const char *security_protocol_name(enum security_protocol protocol)
{
    static const char *const names[] = {
        [SECURITY_PLAINTEXT] = "PLAINTEXT",
        [SECURITY_SSL] = "SSL",
        [SECURITY_SASL_PLAINTEXT] = "SASL_PLAINTEXT",
        [SECURITY_SASL_SSL] = "SASL_SSL",
    };
    return names[protocol];
}

bool security_protocol_parse(struct bytes name, enum security_protocol *protocol)
{
    for (enum security_protocol known = 0; known <= SECURITY_SASL_SSL; known++) {
        if (bytes_equal_in_any_case(name, bytes_of(security_protocol_name(known)))) {
            *protocol = known;
            return true;
        }
    }
    return false;
}

static int mechanism_named(struct bytes name)
{
    enum sasl_mechanism mechanism = SASL_PLAIN;
    return sasl_mechanism_parse(name, &mechanism) ? (int)mechanism : ANY_MECHANISM;
}

struct scoped_name scoped_name_of(struct bytes key)
{
    struct scoped_name scoped = {.mechanism = ANY_MECHANISM, .name = key};
    if (bytes_start_with(key, OVERRIDE_PREFIX)) {
        scoped.name = bytes_range(key, OVERRIDE_PREFIX.size, key.size);
        scoped.listener = bytes_split(&scoped.name, '.');
        struct bytes rest = scoped.name;
        scoped.mechanism = mechanism_named(bytes_split(&rest, '.'));
        scoped.name = scoped.mechanism != ANY_MECHANISM ? rest : scoped.name;
    }
    return scoped;
}

/* One struct of settings that is being read. */
struct reading {
    const struct security_source *source;
    enum security_layer layer;
    int mechanism;
    void *holder;
};

/* How closely a line is aimed at what is being read: 0 if it is for something else. */
static int precedence_of(const struct reading *reading, struct scoped_name scoped)
{
    if (bytes_is_null(scoped.listener)) {
        return 1;
    }
    if (!bytes_equal_in_any_case(scoped.listener, bytes_of(reading->source->listener_name))) {
        return 0;
    }
    if (scoped.mechanism == ANY_MECHANISM) {
        return 2;
    }
    return scoped.mechanism == reading->mechanism ? 3 : 0;
}

/* NULL if no line gives it. */
static const struct property *deciding_line(const struct reading *reading, struct bytes name)
{
    const struct property *best = NULL;
    int best_precedence = 0;
    EACH (given, *reading->source->file) {
        const struct scoped_name scoped = scoped_name_of(given->key);
        if (bytes_equal(scoped.name, name) && precedence_of(reading, scoped) > best_precedence) {
            best = given;
            best_precedence = precedence_of(reading, scoped);
        }
    }
    return best;
}

static bool is_active_in(const struct setting *setting, enum security_layer layer)
{
    return setting->layers == (unsigned)layer && setting->effect == SETTING_ACTIVE;
}

static bool read_layer(const struct reading *reading, struct error *err)
{
    const struct setting_table table = setting_table();
    EACH (setting, table) {
        if (is_active_in(setting, reading->layer) && setting->preset != NULL) {
            const bool ok =
                setting_parse(setting, bytes_of(setting->preset), 1, reading->holder, err);
            ASSERT(ok);
        }
    }
    EACH (given, *reading->source->file) {
        const struct bytes name = scoped_name_of(given->key).name;
        const struct setting *setting = setting_find(name, err);
        if (setting == NULL || (setting->layers & (unsigned)reading->layer) == 0 ||
            deciding_line(reading, name) != given ||
            (given->value.size == 0 && !setting_is_text(setting))) {
            continue;
        }
        if (!setting_parse(setting, given->value, 1, reading->holder, err)) {
            return error_set(err, "%s:%zu: %.*s %s", reading->source->file_name, given->line,
                             BYTES_ARG(given->key), err->message);
        }
    }
    return true;
}

static bool read_tls(struct security *security, const struct security_source *source,
                     struct error *err)
{
    const struct reading reading = {source, LAYER_TLS, ANY_MECHANISM, &security->tls};
    const bool ok = read_layer(&reading, err);

    /* As in Kafka, clients that log in are asked for a certificate only by their listener's line.
     */
    const struct property *asking = deciding_line(&reading, BYTES("ssl.client.auth"));
    if (security_has(security, LAYER_SASL) && asking != NULL &&
        !bytes_start_with(asking->key, OVERRIDE_PREFIX)) {
        security->tls.client_auth = CLIENT_AUTH_NONE;
    }
    return ok;
}

static bool read_sasl(struct security *security, const struct security_source *source,
                      struct error *err)
{
    for (int i = 0; i < SASL_MECHANISM_COUNT; i++) {
        if (!read_layer(&(struct reading){source, LAYER_SASL, i, &security->sasl[i]}, err)) {
            return false;
        }
    }
    return source->listener_name == NULL || sasl_settings_check(security->sasl, err) ||
           error_wrap(err, "%s: the listener %s", source->file_name, source->listener_name);
}

bool security_read(struct security *security, const struct security_source *source,
                   struct error *err)
{
    return (!security_has(security, LAYER_TLS) || read_tls(security, source, err)) &&
           (!security_has(security, LAYER_SASL) || read_sasl(security, source, err));
}

static void free_layer(enum security_layer layer, void *holder)
{
    const struct setting_table table = setting_table();
    EACH (setting, table) {
        if (is_active_in(setting, layer) && setting_is_text(setting)) {
            string_deinit((void *)((char *)holder + setting->offset));
        }
    }
}

void security_deinit(struct security *security)
{
    free_layer(LAYER_TLS, &security->tls);
    for (size_t i = 0; i < SASL_MECHANISM_COUNT; i++) {
        free_layer(LAYER_SASL, &security->sasl[i]);
    }
}
