#include "common/settings/topic_settings.h"

#include "common/assert.h"
#include "common/settings/value.h"

struct topic_settings topic_settings_defaults(void)
{
    struct settings settings = {0};
    const struct setting_table table = setting_table();
    EACH (setting, table) {
        if (setting->topic_name != NULL && setting->preset != NULL) {
            struct error err;
            const bool ok = setting_parse(setting, bytes_of(setting->preset), 1, &settings, &err);
            ASSERT(ok);
        }
    }
    return settings.topic_defaults;
}

bool topic_settings_set(struct topic_settings *settings, struct bytes name, struct bytes value,
                        struct error *err)
{
    const struct setting *setting = setting_find_for_topic(name, err);
    if (setting == NULL) {
        return false;
    }
    /* The table places fields within a node's settings. */
    struct settings holder = {.topic_defaults = *settings};
    if (!setting_override(setting, setting->topic_name, value, &holder, err)) {
        return false;
    }
    *settings = holder.topic_defaults;
    return true;
}

bool topic_setting_suits(enum durability durability, struct bytes name, struct bytes value,
                         struct error *err)
{
    const struct setting *setting = setting_find_for_topic(name, err);
    return setting == NULL || setting_suits_durability(setting, value, durability, err) ||
           error_set(err, "%s %s", setting->topic_name, err->message);
}
