#include "common/settings/describe.h"

#include "common/settings/value.h"

static const enum config_type config_types[] = {
    [SETTING_BOOLEAN] = CONFIG_BOOLEAN,   [SETTING_INT] = CONFIG_INT,
    [SETTING_LONG] = CONFIG_LONG,         [SETTING_CHOICE] = CONFIG_STRING,
    [SETTING_TEXT] = CONFIG_STRING,       [SETTING_FOLDER] = CONFIG_LIST,
    [SETTING_ADDRESS] = CONFIG_STRING,    [SETTING_JOINT] = CONFIG_LIST,
    [SETTING_VOTERS] = CONFIG_LIST,       [SETTING_RATIO] = CONFIG_DOUBLE,
    [SETTING_LIST] = CONFIG_LIST,         [SETTING_REPLICAS] = CONFIG_LIST,
    [SETTING_FLAGS] = CONFIG_LIST,        [SETTING_RATE] = CONFIG_DOUBLE,
    [SETTING_PASSWORD] = CONFIG_PASSWORD,
};

static struct setting_description describe(const struct setting *setting, const char *name,
                                           const struct settings *settings, struct arena *arena)
{
    int64_t unit = 1;
    const struct property *given = setting_given_in(setting, &settings->file, &unit);
    struct setting_description description = {
        .name = bytes_of(name),
        .broker_name = bytes_of(setting->name),
        .value = given != NULL ? given->value : bytes_of(setting->preset),
        .default_value = bytes_of(setting->preset),
        .is_from_file = given != NULL,
        .is_dynamic = setting->is_dynamic,
        .type = setting->kafka_type != 0 ? setting->kafka_type : config_types[setting->type],
        .doc = bytes_of(setting->doc),
    };
    if (setting->type == SETTING_PASSWORD) {
        description.value = description.default_value = BYTES_NULL;
    } else if (setting->effect == SETTING_ACTIVE && setting->layers == 0 &&
               setting->type != SETTING_REPLICAS && setting->type != SETTING_JOINT) {
        struct buffer value = {0};
        setting_format(setting, settings, &value);
        description.value = value.size > 0 ? arena_copy(arena, buffer_bytes(&value)) : BYTES_NULL;
        buffer_deinit(&value);
    } else if (setting->effect == SETTING_INERT) {
        description.doc = arena_format(arena, "Has no effect. %s", setting->doc);
    }
    return description;
}

/* Describes the settings to which `name_of` gives a name. */
static struct setting_descriptions describe_all(const char *(*name_of)(const struct setting *),
                                                const struct settings *settings,
                                                struct arena *arena)
{
    const struct setting_table table = setting_table();
    struct setting_descriptions all = {arena_alloc(arena, table.count, sizeof *all.items), 0};
    EACH (setting, table) {
        if (name_of(setting) != NULL) {
            all.items[all.count++] = describe(setting, name_of(setting), settings, arena);
        }
    }
    return all;
}

/* Leaves out what has no value to show. */
static const char *broker_name_of(const struct setting *setting)
{
    const bool has_value = setting->effect == SETTING_ACTIVE ||
                           (setting->preset != NULL && setting->preset[0] != '\0');
    const bool is_family = setting->name != NULL && strchr(setting->name, '*') != NULL;
    return has_value && !is_family && setting_is_for(setting, ROLE_BROKER) ? setting->name : NULL;
}

static const char *topic_name_of(const struct setting *setting)
{
    return setting->preset != NULL ? setting->topic_name : NULL;
}

struct setting_descriptions settings_describe_broker(const struct settings *settings,
                                                     struct arena *arena)
{
    return describe_all(broker_name_of, settings, arena);
}

struct setting_descriptions settings_describe_topic(const struct settings *settings,
                                                    struct arena *arena)
{
    return describe_all(topic_name_of, settings, arena);
}
