/* Finds a setting by name, or else the name that was probably meant. */
#include <ctype.h>

#include "common/settings/table.h"

/* No setting has a longer name, so the rest of a longer word is not compared or quoted. */
enum {
    NAME_MAX_SIZE = 80
};

struct search {
    struct bytes wanted;
    const struct setting *found;
    const char *nearest;
    size_t distance;
};

static struct bytes shortened(struct bytes word)
{
    return bytes_range(word, 0, MIN(word.size, NAME_MAX_SIZE));
}

/* Levenshtein's, ignoring the case of `word`. */
static size_t edit_distance(struct bytes word, struct bytes name)
{
    size_t row[NAME_MAX_SIZE + 1];
    for (size_t i = 0; i <= word.size; i++) {
        row[i] = i;
    }
    for (size_t j = 0; j < name.size; j++) {
        size_t diagonal = row[0]++;
        for (size_t i = 0; i < word.size; i++) {
            const size_t by_replacing = diagonal + (tolower(word.data[i]) != name.data[j]);
            diagonal = row[i + 1];
            row[i + 1] = MIN(by_replacing, MIN(row[i], diagonal) + 1);
        }
    }
    return row[word.size];
}

typedef void name_visitor(struct search *search, const struct setting *setting, const char *name);

static void match(struct search *search, const struct setting *setting, const char *name)
{
    const size_t stem = strcspn(name, "*");
    const bool matches = name[stem] == '*' ? bytes_start_with(search->wanted, bytes_at(name, stem))
                                           : bytes_equal(search->wanted, bytes_at(name, stem));
    if (matches && search->found == NULL) {
        search->found = setting;
    }
}

static void measure(struct search *search, const struct setting *setting, const char *name)
{
    (void)setting;
    const size_t distance = edit_distance(shortened(search->wanted), bytes_of(name));
    if (strchr(name, '*') == NULL && (search->nearest == NULL || distance < search->distance)) {
        search->nearest = name;
        search->distance = distance;
    }
}

static void visit_node_names(struct search *search, name_visitor *visit)
{
    const struct setting_table table = setting_table();
    EACH (setting, table) {
        if (setting->name != NULL) {
            visit(search, setting, setting->name);
        }
        for (size_t i = 0; i < COUNT_OF(setting->aliases) && setting->aliases[i].name; i++) {
            visit(search, setting, setting->aliases[i].name);
        }
    }
}

static void visit_topic_names(struct search *search, name_visitor *visit)
{
    const struct setting_table table = setting_table();
    EACH (setting, table) {
        if (setting->topic_name != NULL) {
            visit(search, setting, setting->topic_name);
        }
    }
}

const struct setting *setting_find(struct bytes name, struct error *err)
{
    struct search search = {.wanted = name};
    visit_node_names(&search, match);
    if (search.found != NULL) {
        return search.found;
    }
    /* A topic's name for a setting is nearer to its broker's name than any spelling shows. */
    visit_topic_names(&search, match);
    search.nearest = search.found != NULL ? search.found->name : NULL;
    if (search.nearest == NULL) {
        visit_node_names(&search, measure);
    }
    error_set(err, "unknown setting \"%.*s\"; the nearest known name is %s",
              BYTES_ARG(shortened(name)), search.nearest);
    return NULL;
}

const struct setting *setting_find_for_topic(struct bytes name, struct error *err)
{
    struct search search = {.wanted = name};
    visit_topic_names(&search, match);
    if (search.found != NULL) {
        return search.found;
    }
    visit_node_names(&search, match);
    search.nearest = search.found != NULL ? search.found->topic_name : NULL;
    if (search.nearest == NULL) {
        visit_topic_names(&search, measure);
    }
    error_set(err, "unknown topic setting \"%.*s\"; the nearest known name is %s",
              BYTES_ARG(shortened(name)), search.nearest);
    return NULL;
}

const struct property *setting_given_in(const struct setting *setting,
                                        const struct properties *file, int64_t *unit)
{
    *unit = 1;
    const struct property *given =
        setting->name != NULL ? properties_find(file, bytes_of(setting->name)) : NULL;
    for (size_t i = 0; given == NULL && i < COUNT_OF(setting->aliases); i++) {
        const struct setting_alias *alias = &setting->aliases[i];
        if (alias->name != NULL) {
            given = properties_find(file, bytes_of(alias->name));
            *unit = MAX(alias->unit, 1);
        }
    }
    return given;
}
