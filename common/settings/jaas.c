#include "common/settings/jaas.h"

#include <ctype.h>
#include <openssl/crypto.h>

/* Moves past white space, and then past `mark` if it is next. */
static bool take_mark(char **at, char mark)
{
    while (isspace((unsigned char)**at)) {
        ++*at;
    }
    const bool is_next = **at == mark && mark != '\0';
    *at += is_next;
    return is_next;
}

static char unescape(char letter)
{
    static const char letters[] = "abfnrtv";
    const char *found = strchr(letters, letter);
    return (char)(found != NULL ? "\a\b\f\n\r\t\v"[found - letters] : letter);
}

/* Undoes the escapes in place. Null if the quote is not closed. */
static struct bytes take_quoted(char **at, char quote)
{
    char *start = *at;
    char *out = start;
    for (; **at != quote; ++*at) {
        const bool is_escaped = **at == '\\';
        *at += is_escaped;
        if (**at == '\0') {
            return BYTES_NULL;
        }
        *out++ = (char)(is_escaped ? unescape(**at) : **at);
    }
    ++*at;
    return bytes_at(start, (size_t)(out - start));
}

/* Null if there is none. */
static struct bytes take_word(char **at)
{
    for (const char *quote = "\"'"; *quote != '\0'; quote++) {
        if (take_mark(at, *quote)) {
            return take_quoted(at, *quote);
        }
    }
    const struct bytes word = bytes_at(*at, strcspn(*at, " \t\r\n\f\v=;\"'"));
    *at += word.size;
    return word.size > 0 ? word : BYTES_NULL;
}

static bool is_control_flag(struct bytes word)
{
    static const char *const flags[] = {"required", "requisite", "sufficient", "optional"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (bytes_equal_in_any_case(word, bytes_of(flags[i]))) {
            return true;
        }
    }
    return false;
}

bool jaas_parse(struct jaas *jaas, struct bytes text, struct error *err)
{
    *jaas = (struct jaas){.text = string_copy(bytes_is_null(text) ? BYTES("") : text)};
    char *at = jaas->text.data;
    jaas->module = take_word(&at);
    bool ok = jaas->module.size > 0 && is_control_flag(take_word(&at));
    while (ok && !take_mark(&at, ';')) {
        struct jaas_option option = {.name = take_word(&at)};
        option.value = take_mark(&at, '=') ? take_word(&at) : BYTES_NULL;
        ok = option.name.size > 0 && !bytes_is_null(option.value);
        ARRAY_PUSH(jaas->options, option);
    }
    take_mark(&at, '\0');
    return (ok && at == jaas->text.data + jaas->text.size) ||
           error_set(err, "is not of the form MODULE required NAME=\"VALUE\"...;");
}

struct bytes jaas_option(const struct jaas *jaas, const char *name)
{
    struct bytes value = BYTES_NULL;
    EACH (option, jaas->options) {
        value = bytes_equal(option->name, bytes_of(name)) ? option->value : value;
    }
    return value;
}

void jaas_deinit(struct jaas *jaas)
{
    OPENSSL_cleanse(jaas->text.data, jaas->text.size);
    string_deinit(&jaas->text);
    ARRAY_DEINIT(jaas->options);
}
