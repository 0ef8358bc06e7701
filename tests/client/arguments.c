#include "tests/client/arguments.h"

#include <getopt.h>
#include <stdlib.h>

#include "tests/client/topics.h"

static bool parse_port(const char *text, uint16_t *port)
{
    int64_t number = 0;
    if (!bytes_to_int64(bytes_of(text), &number) || number < 1 ||
        number > UINT16_MAX - BROKER_COUNT) {
        return false;
    }
    *port = (uint16_t)number;
    return true;
}

static bool parse_seconds(const char *text, int64_t *span_ms)
{
    char *end = NULL;
    const double seconds = strtod(text, &end);
    if (*end != '\0' || !(seconds > 0 && seconds < INT32_MAX)) {
        return false;
    }
    *span_ms = MAX((int64_t)(seconds * 1000), 1);
    return true;
}

static bool take_option(struct arguments *arguments, int option, const char *value)
{
    switch (option) {
    case 'p':
        return parse_port(value, &arguments->port);
    case 'T':
        return parse_port(value, &arguments->tls_port);
    case 'a':
        arguments->is_alone = true;
        return true;
    case 't':
        return parse_seconds(value, &arguments->span_ms);
    case 's':
        ARRAY_PUSH(arguments->settings, value);
        return strchr(value, '=') != NULL;
    default:
        return false;
    }
}

bool arguments_parse(struct arguments *arguments, int argc, char **argv)
{
    static const struct option options[] = {
        {"port", required_argument, NULL, 'p'}, {"tls", required_argument, NULL, 'T'},
        {"alone", no_argument, NULL, 'a'},      {"seconds", required_argument, NULL, 't'},
        {"set", required_argument, NULL, 's'},  {0},
    };
    int option;
    while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
        if (!take_option(arguments, option, optarg)) {
            return false;
        }
    }
    ARRAY_PUSH(arguments->settings, NULL);
    arguments->operands = argv + optind;
    arguments->operand_count = argc - optind;
    return true;
}

bool arguments_take_word(struct arguments *arguments, const char **word)
{
    if (arguments->operand_count == 0) {
        return false;
    }
    *word = *arguments->operands++;
    arguments->operand_count--;
    return true;
}

bool arguments_take_number(struct arguments *arguments, int64_t min, int64_t max, int64_t *number)
{
    const char *word = NULL;
    return arguments->operand_count > 0 &&
           bytes_to_int64(bytes_of(arguments->operands[0]), number) && *number >= min &&
           *number <= max && arguments_take_word(arguments, &word);
}
