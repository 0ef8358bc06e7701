#include "net/tls/principal.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "common/assert.h"
#include "common/buffer.h"
#include "common/memory.h"

enum {
    MATCH_MAX_STEPS = 1000000, /* Some milliseconds. */
    USER_MAX_SIZE = 4096,
};

struct rule {
    pcre2_code *pattern; /* NULL for DEFAULT. */
    struct buffer replacement;
    struct bytes recasing; /* A replacement for the whole result, or null. */
};

struct principal_rules {
    ARRAY_OF(struct rule);
    pcre2_code *everything;
    pcre2_match_context *limits;
};

static void skip(struct bytes *rest, size_t size)
{
    *rest = bytes_range(*rest, size, rest->size);
}

static bool take_word(struct bytes *rest, struct bytes word)
{
    const bool is_there = bytes_start_with(*rest, word);
    skip(rest, is_there ? word.size : 0);
    return is_there;
}

/* Up to a slash that no backslash escapes. Null if there is none. */
static struct bytes take_field(struct bytes *rest)
{
    for (size_t i = 0; i < rest->size; i += rest->data[i] == '\\' ? 2 : 1) {
        if (rest->data[i] == '/') {
            const struct bytes field = bytes_range(*rest, 0, i);
            skip(rest, i + 1);
            return field;
        }
    }
    return BYTES_NULL;
}

static pcre2_code *compile(struct bytes source, struct error *err)
{
    int failure = 0;
    size_t position = 0;
    pcre2_code *code = pcre2_compile(source.data, source.size, PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C,
                                     &failure, &position, NULL);
    if (code == NULL) {
        uint8_t reason[128] = "";
        (void)pcre2_get_error_message(failure, reason, sizeof reason);
        error_set(err, "the pattern %.*s is invalid: %s", BYTES_ARG(source), (const char *)reason);
    }
    return code;
}

/* As in Java, as many digits as name a group. -1, and nothing taken, if not even one does. */
static int64_t take_group(struct bytes *rest, uint32_t group_count)
{
    int64_t group = -1;
    while (rest->size > 0 && isdigit(rest->data[0]) &&
           10 * MAX(group, 0) + (rest->data[0] - '0') <= group_count) {
        group = 10 * MAX(group, 0) + (rest->data[0] - '0');
        skip(rest, 1);
    }
    return group;
}

/* From Java's syntax to PCRE2's. As in Kafka, a reference to no group stands for itself. */
static void translate(struct bytes rest, struct rule *rule)
{
    uint32_t group_count = 0;
    (void)pcre2_pattern_info(rule->pattern, PCRE2_INFO_CAPTURECOUNT, &group_count);
    struct buffer *out = &rule->replacement;
    while (rest.size > 0) {
        if (take_word(&rest, BYTES("${"))) {
            buffer_put(out, BYTES("${"));
        } else if (take_word(&rest, BYTES("$"))) {
            const int64_t group = take_group(&rest, group_count);
            if (group >= 0) {
                buffer_format(out, "${%d}", (int)group);
            } else {
                buffer_put(out, BYTES("$$"));
            }
        } else {
            (void)take_word(&rest, BYTES("\\")); /* A field never ends in one. */
            buffer_put(out, rest.data[0] == '$' ? BYTES("$$") : bytes_range(rest, 0, 1));
            skip(&rest, 1);
        }
    }
}

static bool refuse(struct bytes text, struct error *err)
{
    return error_set(err, "\"%.*s\" does not start with DEFAULT or RULE:pattern/replacement/[L|U]",
                     BYTES_ARG(text));
}

static bool take_rule(struct bytes *rest, struct rule *rule, struct error *err)
{
    const struct bytes start = *rest;
    if (take_word(rest, BYTES("RULE:"))) {
        const struct bytes pattern = take_field(rest);
        const struct bytes replacement = take_field(rest);
        if (bytes_is_null(replacement)) {
            return refuse(start, err);
        }
        rule->pattern = compile(pattern, err);
        if (rule->pattern == NULL) {
            return false;
        }
        translate(replacement, rule);
        if (take_word(rest, BYTES("L"))) {
            rule->recasing = BYTES("\\L$0");
        } else if (take_word(rest, BYTES("U"))) {
            rule->recasing = BYTES("\\U$0");
        }
        /* Kafka passes over what else precedes the comma, and files have a slash there. */
        while (take_word(rest, BYTES("/"))) {
        }
    } else if (!take_word(rest, BYTES("DEFAULT"))) {
        return refuse(start, err);
    }
    return bytes_trim(bytes_split(rest, ',')).size == 0 || refuse(start, err);
}

struct principal_rules *principal_rules_open(struct bytes text, struct error *err)
{
    struct principal_rules *rules = NEW(struct principal_rules);
    rules->everything = compile(BYTES("(?s).+"), err);
    rules->limits = pcre2_match_context_create(NULL);
    ASSERT(rules->everything != NULL && rules->limits != NULL);
    (void)pcre2_set_match_limit(rules->limits, MATCH_MAX_STEPS);

    struct bytes rest = text.size > 0 ? text : BYTES("DEFAULT");
    while (rules != NULL && rest.size > 0) {
        if (isspace(rest.data[0]) || rest.data[0] == ',') {
            skip(&rest, 1);
            continue;
        }
        ARRAY_PUSH(*rules, (struct rule){0});
        if (!take_rule(&rest, &rules->items[rules->count - 1], err)) {
            principal_rules_close(&rules);
        }
    }
    return rules;
}

void principal_rules_close(struct principal_rules **rules)
{
    struct principal_rules *closing = *rules;
    *rules = NULL;
    if (closing == NULL) {
        return;
    }
    EACH (rule, *closing) {
        pcre2_code_free(rule->pattern);
        buffer_deinit(&rule->replacement);
    }
    pcre2_code_free(closing->everything);
    pcre2_match_context_free(closing->limits);
    memory_free(closing->items);
    memory_free(closing);
}

static struct string substitute(const struct principal_rules *rules, const pcre2_code *pattern,
                                struct bytes text, struct bytes replacement, uint32_t options)
{
    uint8_t out[USER_MAX_SIZE];
    size_t size = sizeof out;
    const int count =
        pcre2_substitute(pattern, text.data, text.size, 0, options, NULL, rules->limits,
                         replacement.data, replacement.size, out, &size);
    return count >= 0 ? string_copy(bytes_at(out, size)) : (struct string){0};
}

/* Kafka replaces every match, as Java's replaceAll does, and not just the one of the whole. */
static struct string rewrite(const struct principal_rules *rules, const struct rule *rule,
                             struct bytes subject)
{
    struct string user = substitute(rules, rule->pattern, subject, buffer_bytes(&rule->replacement),
                                    PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_UNSET_EMPTY);
    if (user.data == NULL || bytes_is_null(rule->recasing)) {
        return user;
    }
    const struct string recased = substitute(rules, rules->everything, string_bytes(user),
                                             rule->recasing, PCRE2_SUBSTITUTE_EXTENDED);
    string_deinit(&user);
    return recased;
}

struct string principal_rules_apply(const struct principal_rules *rules, struct bytes subject)
{
    EACH (rule, *rules) {
        if (rule->pattern == NULL) {
            return string_copy(subject);
        }
        pcre2_match_data *match = pcre2_match_data_create(1, NULL);
        const int outcome = pcre2_match(rule->pattern, subject.data, subject.size, 0,
                                        PCRE2_ANCHORED | PCRE2_ENDANCHORED, match, rules->limits);
        pcre2_match_data_free(match);
        if (outcome != PCRE2_ERROR_NOMATCH) {
            return outcome >= 0 ? rewrite(rules, rule, subject) : (struct string){0};
        }
    }
    return (struct string){0};
}
