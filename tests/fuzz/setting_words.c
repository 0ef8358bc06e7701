#include "tests/fuzz/setting_words.h"

#include "common/settings/table.h"

static const struct setting *find(size_t index, const char **name)
{
    const struct setting_table table = setting_table();
    EACH (setting, table) {
        const char *names[] = {setting->name, setting->topic_name, setting->aliases[0].name,
                               setting->aliases[1].name};
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            if (names[i] != NULL && index-- == 0) {
                *name = names[i];
                return setting;
            }
        }
    }
    return NULL;
}

const char *setting_word(size_t index)
{
    const char *name = NULL;
    find(index, &name);
    return name;
}

const char *setting_word_values(size_t index)
{
    const char *name = NULL;
    const struct setting *setting = find(index, &name);
    if (setting == NULL) {
        return NULL;
    }
    const char *values = setting->choices != NULL ? setting->choices : setting->preset;
    return values != NULL ? values : "";
}
