#include "common/settings/settings.h"

#include <inttypes.h>

#include "common/assert.h"
#include "common/settings/joint.h"
#include "common/settings/value.h"

const char *node_role_name(enum node_role role)
{
    return role == ROLE_BROKER ? "broker" : "controller";
}

const struct property *settings_given(const struct settings *settings, const char *name)
{
    const struct property *given = properties_find(&settings->file, bytes_of(name));
    return given != NULL && given->value.size > 0 ? given : NULL;
}

bool settings_take_item(struct bytes *rest, struct bytes *item)
{
    *item = BYTES_NULL;
    while (item->size == 0 && !bytes_is_null(*rest)) {
        *item = bytes_trim(bytes_split(rest, ','));
    }
    return item->size > 0;
}

bool settings_blame(const struct settings *settings, const struct property *given,
                    struct error *err)
{
    return error_wrap(err, "%s:%zu", settings->file_name.data, given->line);
}

bool settings_refuse(const struct settings *settings, const struct property *given,
                     struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct string reason = string_format_list(format, arguments);
    va_end(arguments);
    error_set(err, "%.*s %s", BYTES_ARG(given->key), reason.data);
    string_deinit(&reason);
    return settings_blame(settings, given, err);
}

/* As settings_blame, for the first of two settings that the file has. One of them must be there. */
static bool blame_either(const struct settings *settings, const char *first, const char *second,
                         struct error *err)
{
    const struct property *given = properties_find(&settings->file, bytes_of(first));
    return settings_blame(
        settings, given != NULL ? given : properties_find(&settings->file, bytes_of(second)), err);
}

static bool apply_line(struct settings *settings, const struct setting *setting,
                       const struct property *given, int64_t unit, struct error *err)
{
    if (setting_parse(setting, given->value, unit, settings, err) &&
        setting_suits_durability(setting, given->value, settings->topic_defaults.durability, err)) {
        return true;
    }
    return settings_refuse(settings, given, err, "%s", err->message);
}

static bool apply_active(struct settings *settings, const struct setting *setting,
                         struct error *err)
{
    int64_t unit = 1;
    const struct property *given = setting_given_in(setting, &settings->file, &unit);
    if (given != NULL && setting_is_for(setting, settings->role)) {
        return apply_line(settings, setting, given, unit, err);
    }
    if (setting->preset != NULL) {
        const bool ok = setting_parse(setting, bytes_of(setting->preset), 1, settings, err);
        ASSERT(ok);
    } else if (setting->derived == NULL) {
        return error_set(err, "%s: %s is required. %s", settings->file_name.data, setting->name,
                         setting->doc);
    }
    return true;
}

/* First, so that a misspelt name is reported as such, and not as a setting that is missing. */
static bool check_names(const struct settings *settings, struct error *err)
{
    bool follows_secret = false;
    EACH (given, settings->file) {
        if (setting_find(given->key, err) == NULL) {
            if (follows_secret && memchr(given->key.data, '.', given->key.size) == NULL) {
                error_set(err, "this line is no setting; if it continues a secret, end the line "
                               "before it with a backslash");
            }
            return settings_blame(settings, given, err);
        }
        const struct setting *named = setting_find(scoped_name_of(given->key).name, err);
        follows_secret = named != NULL && named->type == SETTING_PASSWORD;
    }
    return true;
}

static bool apply_all(struct settings *settings, struct error *err)
{
    const struct setting_table table = setting_table();
    EACH (setting, table) {
        if (setting->effect == SETTING_ACTIVE && setting->layers == 0 &&
            !apply_active(settings, setting, err)) {
            return false;
        }
    }
    EACH (given, settings->file) {
        const struct setting *setting = setting_find(given->key, err);
        if (setting->effect != SETTING_ACTIVE && setting->layers == 0 &&
            setting_is_for(setting, settings->role) &&
            !apply_line(settings, setting, given, 1, err)) {
            return false;
        }
    }
    return true;
}

const struct voter *settings_own_voter(const struct settings *settings)
{
    EACH (voter, settings->voters) {
        if (voter->id == settings->node_id) {
            return voter;
        }
    }
    return NULL;
}

static bool check_node_id(const struct settings *settings, struct error *err)
{
    const struct property *broker_id = properties_find(&settings->file, BYTES("broker.id"));
    int64_t id = 0;
    if (broker_id != NULL &&
        (!bytes_to_int64(broker_id->value, &id) || (id != settings->node_id && id != -1))) {
        return settings_refuse(settings, broker_id, err,
                               "differs from node.id; keep only one of the two");
    }
    if (settings->role == ROLE_CONTROLLER && settings_own_voter(settings) == NULL) {
        error_set(err, "controller %" PRId32 " is not among controller.quorum.voters",
                  settings->node_id);
        return blame_either(settings, "node.id", "broker.id", err);
    }
    return true;
}

static bool settle_timeouts(struct settings *settings, struct error *err)
{
    if (settings->heartbeat_interval_ms == 0) {
        settings->heartbeat_interval_ms = settings->session_timeout_ms / 10;
    }
    if (settings->heartbeat_interval_ms >= settings->session_timeout_ms) {
        error_set(err,
                  "broker.heartbeat.interval.ms must be below broker.session.timeout.ms, "
                  "which is %" PRId32,
                  settings->session_timeout_ms);
        return blame_either(settings, "broker.heartbeat.interval.ms", "broker.session.timeout.ms",
                            err);
    }
    if (settings->group_min_session_timeout_ms > settings->group_max_session_timeout_ms) {
        error_set(err, "group.min.session.timeout.ms is above group.max.session.timeout.ms");
        return blame_either(settings, "group.min.session.timeout.ms",
                            "group.max.session.timeout.ms", err);
    }
    return true;
}

static bool settle_budget(struct settings *settings)
{
    budget_divide(settings, (size_t)settings->memory_budget_bytes);
    return true;
}

bool settings_parse(struct settings *settings, const char *file_name, struct bytes text,
                    struct error *err)
{
    return settings_parse_for(ROLE_BROKER, settings, file_name, text, err);
}

bool settings_parse_for(enum node_role role, struct settings *settings, const char *file_name,
                        struct bytes text, struct error *err)
{
    *settings = (struct settings){.file_name = string_copy(bytes_of(file_name))};
    return properties_parse(&settings->file, file_name, text, err) && check_names(settings, err) &&
           settle_role(settings, role, err) && apply_all(settings, err) &&
           settle_folder(settings, err) && settle_voters(settings, err) &&
           check_node_id(settings, err) && settle_listeners(settings, err) &&
           settle_node_links(settings, err) && settle_access(settings, err) &&
           settle_timeouts(settings, err) && settle_budget(settings);
}

struct dynamic_settings settings_dynamic(const struct settings *settings)
{
    struct dynamic_settings dynamic = settings->dynamic;
    dynamic.topic_defaults = settings->topic_defaults;
    return dynamic;
}

static bool has_effect(const struct settings *settings, const struct property *given)
{
    struct error unused;
    int64_t unit = 1;
    const struct setting *setting = setting_find(scoped_name_of(given->key).name, &unused);
    if (setting == NULL || setting->effect != SETTING_ACTIVE ||
        !setting_is_for(setting, settings->role)) {
        return false;
    }
    return setting->layers != 0 ? listeners_use(settings, given)
                                : setting_given_in(setting, &settings->file, &unit) == given;
}

void settings_report(const struct settings *settings, struct diag *diag)
{
    struct buffer names = {0};
    EACH (given, settings->file) {
        if (!has_effect(settings, given)) {
            buffer_format(&names, "%s%.*s", names.size > 0 ? ", " : "", BYTES_ARG(given->key));
        }
    }
    if (names.size > 0) {
        diag_info(diag, "these settings in %s have no effect on this %s: %.*s",
                  settings->file_name.data, node_role_name(settings->role),
                  BYTES_ARG(buffer_bytes(&names)));
    }
    buffer_deinit(&names);
    listeners_report(&settings->listeners, diag);
    node_links_report(settings, diag);
}

void settings_deinit(struct settings *settings)
{
    string_deinit(&settings->data_path);
    string_deinit(&settings->rack);
    string_deinit(&settings->group_protocols);
    string_deinit(&settings->file_name);
    EACH (listener, settings->listeners) {
        security_deinit(&listener->security);
    }
    ARRAY_DEINIT(settings->listeners);
    security_deinit(&settings->node_links.certificates);
    ARRAY_DEINIT(settings->voters);
    properties_deinit(&settings->file);
}
