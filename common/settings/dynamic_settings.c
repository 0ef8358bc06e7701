#include "common/settings/dynamic_settings.h"

#include "common/settings/value.h"

bool dynamic_settings_set(struct dynamic_settings *settings, struct bytes name, struct bytes value,
                          struct error *err)
{
    const struct setting *setting = setting_find(name, err);
    if (setting == NULL) {
        return false;
    }
    if (!setting->is_dynamic) {
        return error_set(err, "%.*s cannot change while a broker runs%s", BYTES_ARG(name),
                         setting->topic_name != NULL ? ", but each topic can override it" : "");
    }
    if (!bytes_equal(name, bytes_of(setting->name))) {
        return error_set(err, "%.*s cannot change while a broker runs, but %s can", BYTES_ARG(name),
                         setting->name);
    }
    struct settings holder = {.dynamic = *settings, .topic_defaults = settings->topic_defaults};
    if (!setting_override(setting, setting->name, value, &holder, err)) {
        return false;
    }
    *settings = settings_dynamic(&holder);
    return true;
}
