#include "common/settings/value.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/assert.h"
#include "common/settings/joint.h"
#include "common/settings/replica_set.h"

_Static_assert(sizeof(enum durability) == sizeof(int32_t), "a choice is stored as an int32_t");

static bool contains(struct bytes text, char character)
{
    return text.size > 0 && memchr(text.data, character, text.size) != NULL;
}

static bool is_number(const struct setting *setting)
{
    return setting->type == SETTING_INT || setting->type == SETTING_LONG;
}

static int64_t widest_number(const struct setting *setting)
{
    return setting->type == SETTING_INT ? INT32_MAX : INT64_MAX;
}

static const char *choices_of(const struct setting *setting)
{
    return setting->type == SETTING_BOOLEAN ? "false|true" : setting->choices;
}

static void format_range(const struct setting *setting, int64_t unit, struct buffer *out)
{
    if (setting->effect != SETTING_ACTIVE) {
        buffer_format(out, "a whole number of %d bits", setting->type == SETTING_INT ? 32 : 64);
        return;
    }
    buffer_format(out, "%s%" PRId64, setting->allows_minus_one ? "-1, or " : "",
                  howmany(setting->min, unit));
    if (setting->max == INT64_MAX) {
        buffer_format(out, " or more");
    } else {
        buffer_format(out, " to %" PRId64, setting->max / unit);
    }
}

void setting_format_domain(const struct setting *setting, int64_t unit, struct buffer *out)
{
    static const char *const forms[] = {
        [SETTING_TEXT] = "text",
        [SETTING_PASSWORD] = "secret text",
        [SETTING_FOLDER] = "PATH,...",
        [SETTING_ADDRESS] = "HOST:PORT",
        [SETTING_VOTERS] = "ID@HOST:PORT,...",
        [SETTING_REPLICAS] = "PARTITION:BROKER,... or *",
        [SETTING_RATIO] = "a number from 0 to 1",
        [SETTING_RATE] = "a number, 1 or more",
        [SETTING_LIST] = "a list",
    };
    struct bytes choices = bytes_of(choices_of(setting));
    if (is_number(setting)) {
        format_range(setting, unit, out);
    } else if (bytes_is_null(choices)) {
        buffer_put(out, bytes_of(forms[setting->type]));
    }
    if (setting->type == SETTING_FLAGS) {
        buffer_put(out, BYTES("a list of "));
    }
    while (!bytes_is_null(choices)) {
        const struct bytes choice = bytes_split(&choices, '|');
        buffer_put(out, choice.size > 0 ? choice : BYTES("nothing"));
        buffer_put(out, bytes_is_null(choices) ? BYTES("") : BYTES(" or "));
    }
}

static bool refuse(const struct setting *setting, struct bytes text, int64_t unit,
                   struct error *err)
{
    struct buffer domain = {0};
    setting_format_domain(setting, unit, &domain);
    error_set(err, "must be %s%.*s, not \"%.*s\"%s",
              is_number(setting) && setting->effect == SETTING_ACTIVE ? "a whole number, " : "",
              BYTES_ARG(buffer_bytes(&domain)), BYTES_ARG(bytes_at(text.data, MIN(text.size, 200))),
              contains(text, '#') ? " (a comment needs a line of its own)" : "");
    buffer_deinit(&domain);
    return false;
}

static bool read_number(const struct setting *setting, struct bytes text, int64_t unit,
                        int64_t *number)
{
    if (!bytes_to_int64(text, number)) {
        return false;
    }
    if (setting->effect != SETTING_ACTIVE) {
        return *number >= -widest_number(setting) && *number <= widest_number(setting);
    }
    return (*number == -1 && setting->allows_minus_one) ||
           (!__builtin_mul_overflow(*number, unit, number) && *number >= setting->min &&
            *number <= setting->max);
}

static bool read_choice(const struct setting *setting, struct bytes text, int64_t *number)
{
    struct bytes choices = bytes_of(choices_of(setting));
    for (*number = 0; !bytes_is_null(choices); ++*number) {
        const struct bytes choice = bytes_split(&choices, '|');
        if (setting->type == SETTING_BOOLEAN ? bytes_equal_in_any_case(choice, text)
                                             : bytes_equal(choice, text)) {
            return true;
        }
    }
    return false;
}

static bool read_flags(const struct setting *setting, struct bytes text, int64_t *flags)
{
    for (struct bytes rest = text.size > 0 ? text : BYTES_NULL; !bytes_is_null(rest);) {
        int64_t number = 0;
        if (!read_choice(setting, bytes_trim(bytes_split(&rest, ',')), &number)) {
            return false;
        }
        *flags |= (int64_t)1 << number;
    }
    return true;
}

static bool parse_real(const struct setting *setting, struct bytes text, double *field)
{
    struct string digits = string_format("%.*s", BYTES_ARG(text));
    char *end = NULL;
    const double real = strtod(digits.data, &end);
    const bool valid = text.size > 0 && end == digits.data + text.size &&
                       (setting->type == SETTING_RATIO ? real >= 0 && real <= 1 : real >= 1);
    string_deinit(&digits);
    if (valid && setting->effect == SETTING_ACTIVE) {
        *field = real;
    }
    return valid;
}

static bool is_replica_set(struct bytes text)
{
    struct replica_set set = {0};
    const bool valid = replica_set_parse(&set, text);
    replica_set_deinit(&set);
    return valid;
}

static void store_number(const struct setting *setting, int64_t number, void *field)
{
    if (setting->effect != SETTING_ACTIVE) {
        return;
    }
    if (setting->type == SETTING_BOOLEAN) {
        *(bool *)field = number != 0;
    } else if (setting->type == SETTING_LONG) {
        *(int64_t *)field = number;
    } else {
        *(int32_t *)field = (int32_t)number;
    }
}

/* Java would take these as part of the text, which is never what was meant. */
static bool parse_text(struct bytes text, struct string *string, struct error *err)
{
    if (bytes_start_with(text, BYTES("\"")) || bytes_start_with(text, BYTES("'"))) {
        return error_set(err, "must be written without quotes");
    }
    if (text.size > 0 && memmem(text.data, text.size, " #", 2) != NULL) {
        return error_set(err, "is followed by a comment, which needs a line of its own");
    }
    string_set(string, text.size > 0 ? text : BYTES_NULL);
    return true;
}

/* Adds `path` to a list that has nothing but commas between its items. */
static bool add_folder(struct buffer *list, struct bytes path, struct error *err)
{
    if (path.size == 0) {
        return error_set(err, "must not name an empty path");
    }
    if (bytes_start_with(path, BYTES("~")) || bytes_start_with(path, BYTES("$"))) {
        return error_set(err, "must spell its path out: neither ~ nor variables are expanded");
    }
    size_t count = 0;
    for (struct bytes rest = buffer_bytes(list); rest.size > 0; count++) {
        if (bytes_equal(bytes_split(&rest, ','), path)) {
            return error_set(err, "names %.*s twice", BYTES_ARG(path));
        }
    }
    if (count == DATA_FOLDERS_MAX) {
        return error_set(err, "can name at most %d folders", DATA_FOLDERS_MAX);
    }
    buffer_format(list, "%s%.*s", count > 0 ? "," : "", BYTES_ARG(path));
    return true;
}

static bool parse_folders(struct bytes text, struct string *paths, struct error *err)
{
    struct buffer list = {0};
    bool ok = true;
    do {
        ok = add_folder(&list, bytes_trim(bytes_split(&text, ',')), err);
    } while (ok && !bytes_is_null(text));
    ok = ok && parse_text(buffer_bytes(&list), paths, err);
    buffer_deinit(&list);
    return ok;
}

static bool parse_address(struct bytes text, struct address *address, struct error *err)
{
    return address_parse(address, text, err) || error_wrap(err, "has a bad address");
}

static bool add_voter(struct voters *voters, struct bytes entry, struct error *err)
{
    struct bytes address = entry;
    int64_t id = 0;
    if (!bytes_to_int64(bytes_split(&address, '@'), &id) || id < 0 || id > INT32_MAX ||
        bytes_is_null(address) || bytes_start_with(address, BYTES(":"))) {
        return error_set(err, "has the entry \"%.*s\", which is not ID@HOST:PORT",
                         BYTES_ARG(entry));
    }
    struct voter voter = {.id = (int32_t)id};
    if (!parse_address(address, &voter.address, err)) {
        return false;
    }
    EACH (earlier, *voters) {
        if (earlier->id == voter.id || address_equal(&earlier->address, &voter.address)) {
            return error_set(err, "repeats the id or the address of \"%.*s\"", BYTES_ARG(entry));
        }
    }
    ARRAY_PUSH(*voters, voter);
    return true;
}

static bool parse_voters(struct bytes text, struct voters *voters, struct error *err)
{
    for (struct bytes entry; settings_take_item(&text, &entry);) {
        if (!add_voter(voters, entry, err)) {
            return false;
        }
        if (voters->count > VOTERS_MAX) {
            break;
        }
    }
    return voters->count <= VOTERS_MAX ||
           error_set(err, "must list from 1 to %d controllers, as ID@HOST:PORT,...", VOTERS_MAX);
}

static bool check_fixed(const struct setting *setting, struct bytes text, struct error *err)
{
    if (bytes_equal_in_any_case(text, bytes_of(setting->preset)) ||
        (text.size == 0 && setting->layers != 0) ||
        (text.size == 0 && setting->type == SETTING_LIST && setting->topic_name == NULL)) {
        return true;
    }
    if (setting->preset[0] == '\0') {
        return error_set(err, "is not supported, so remove it. %s", setting->doc);
    }
    return error_set(err, "can only be %s. %s", setting->preset, setting->doc);
}

bool setting_parse(const struct setting *setting, struct bytes text, int64_t unit, void *holder,
                   struct error *err)
{
    if (setting->effect == SETTING_FIXED) {
        return check_fixed(setting, text, err);
    }
    void *field = (char *)holder + setting->offset;
    int64_t number = 0;
    switch (setting->type) {
    case SETTING_INT:
    case SETTING_LONG:
    case SETTING_BOOLEAN:
    case SETTING_CHOICE:
        if (is_number(setting) ? !read_number(setting, text, unit, &number)
                               : !read_choice(setting, text, &number)) {
            return refuse(setting, text, unit, err);
        }
        store_number(setting, number, field);
        return true;
    case SETTING_TEXT:
        return setting->effect == SETTING_INERT || parse_text(text, field, err);
    case SETTING_PASSWORD:
        if (setting->effect == SETTING_ACTIVE) {
            string_set(field, text.size > 0 ? text : BYTES_NULL);
        }
        return true;
    case SETTING_FOLDER:
        return parse_folders(text, field, err);
    case SETTING_ADDRESS:
        return parse_address(text, field, err);
    case SETTING_JOINT:
        return true;
    case SETTING_VOTERS:
        return parse_voters(text, field, err);
    case SETTING_REPLICAS:
        return is_replica_set(text) || refuse(setting, text, unit, err);
    case SETTING_FLAGS:
        if (!read_flags(setting, text, &number)) {
            return refuse(setting, text, unit, err);
        }
        store_number(setting, number, field);
        return true;
    case SETTING_RATIO:
    case SETTING_RATE:
        return parse_real(setting, text, field) || refuse(setting, text, unit, err);
    case SETTING_LIST:
        return true;
    }
    UNREACHABLE();
}

bool setting_override(const struct setting *setting, const char *name, struct bytes text,
                      struct settings *settings, struct error *err)
{
    if (bytes_is_null(text)) {
        return error_set(err, "%s has no value", name);
    }
    return setting_parse(setting, bytes_trim(text), 1, settings, err) ||
           error_set(err, "%s %s", name, err->message);
}

bool setting_suits_durability(const struct setting *setting, struct bytes text,
                              enum durability durability, struct error *err)
{
    if (setting->asks_for_sync && durability == DURABILITY_RELAXED &&
        !bytes_equal(text, bytes_of(setting->preset))) {
        return error_set(err, "cannot be honoured with durability=relaxed, which syncs by neither "
                              "count nor time; leave it out, or use durability=sync");
    }
    return true;
}

static void format_choice(const struct setting *setting, int32_t number, struct buffer *out)
{
    struct bytes choices = bytes_of(choices_of(setting));
    for (int32_t i = 0; i < number; i++) {
        bytes_split(&choices, '|');
    }
    buffer_put(out, bytes_split(&choices, '|'));
}

static void format_flags(const struct setting *setting, uint32_t flags, struct buffer *out)
{
    for (int32_t number = 0; flags != 0; number++, flags >>= 1) {
        if ((flags & 1) != 0) {
            format_choice(setting, number, out);
            buffer_put(out, flags > 1 ? BYTES(",") : BYTES(""));
        }
    }
}

/* As short as it was written, unless that would not read back the same. */
static void format_real(double real, struct buffer *out)
{
    struct string text = string_format("%.15g", real);
    buffer_format(out, "%.*g", strtod(text.data, NULL) == real ? 15 : 17, real);
    string_deinit(&text);
}

static void format_voters(const struct voters *voters, struct buffer *out)
{
    EACH (voter, *voters) {
        if (voter->id != UNKNOWN_VOTER_ID) {
            buffer_format(out, "%s%" PRId32 "@%s", voter == voters->items ? "" : ",", voter->id,
                          address_format(&voter->address).text);
        }
    }
}

void setting_format(const struct setting *setting, const struct settings *settings,
                    struct buffer *out)
{
    ASSERT(setting->effect == SETTING_ACTIVE && setting->layers == 0);
    const void *field = (const char *)settings + setting->offset;
    switch (setting->type) {
    case SETTING_BOOLEAN:
        format_choice(setting, *(const bool *)field, out);
        break;
    case SETTING_CHOICE:
        format_choice(setting, *(const int32_t *)field, out);
        break;
    case SETTING_INT:
        buffer_format(out, "%" PRId32, *(const int32_t *)field);
        break;
    case SETTING_LONG:
        buffer_format(out, "%" PRId64, *(const int64_t *)field);
        break;
    case SETTING_TEXT:
    case SETTING_FOLDER:
        buffer_put(out, string_bytes(*(const struct string *)field));
        break;
    case SETTING_ADDRESS:
        buffer_put(out, bytes_of(address_format(field).text));
        break;
    case SETTING_VOTERS:
        format_voters(field, out);
        break;
    case SETTING_FLAGS:
        format_flags(setting, *(const uint32_t *)field, out);
        break;
    case SETTING_RATIO:
    case SETTING_RATE:
        format_real(*(const double *)field, out);
        break;
    case SETTING_PASSWORD:
    case SETTING_JOINT:
    case SETTING_REPLICAS:
    case SETTING_LIST:
        UNREACHABLE();
    }
}
