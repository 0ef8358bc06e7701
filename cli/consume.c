#include "cli/consumption.h"
#include "cli/record_text.h"
#include "platform/process.h"

struct printer {
    struct router *router;
    bool shows_details;
    bool escapes;
    struct bytes separator; /* Null if keys are not shown. */
    struct bytes null_marker;
};

static void put_text(const struct printer *printer, struct bytes text)
{
    (printer->escapes ? buffer_put_escaped : buffer_put)(
        &printer->router->invocation->output, bytes_is_null(text) ? printer->null_marker : text);
}

static bool flush(void *context)
{
    struct router *router = ((struct printer *)context)->router;
    return command_flush(router->invocation) || router_fail_explained(router, EXIT_FAILED);
}

static bool print(void *context, int32_t index, const struct record *record)
{
    struct printer *printer = context;
    struct buffer *out = &printer->router->invocation->output;
    if (printer->shows_details) {
        buffer_format(out, "%d\t", index);
        record_text_put(out, *record);
    } else {
        if (!bytes_is_null(printer->separator)) {
            put_text(printer, record->key);
            buffer_put(out, printer->separator);
        }
        put_text(printer, record->value);
        buffer_put(out, BYTES("\n"));
    }
    return out->size < FLUSH_BYTES || flush(printer);
}

static bool take_options(const struct arguments *arguments, struct consumption *consumption,
                         struct printer *printer, struct error *err)
{
    consumption->topic = bytes_of(arguments->operands.items[0]);
    consumption->group = bytes_of(arguments_text(arguments, OPTION_GROUP));
    consumption->stops_at_end = arguments_have(arguments, OPTION_UNTIL_END);
    consumption->reads_committed = !arguments_have(arguments, OPTION_UNCOMMITTED);
    printer->shows_details = arguments_have(arguments, OPTION_DETAILS);
    printer->escapes = process_prints_to_terminal();
    printer->separator = bytes_of(arguments_text(arguments, OPTION_KEY_SEPARATOR));
    printer->null_marker = bytes_of(arguments_text(arguments, OPTION_NULL_MARKER));
    if (!bytes_is_null(consumption->group) && arguments_have(arguments, OPTION_PARTITION)) {
        return error_set(err, "a group chooses the partitions, so --group takes no --partition");
    }
    if (printer->shows_details &&
        !(bytes_is_null(printer->separator) && bytes_is_null(printer->null_marker))) {
        return error_set(err, "--details takes no --key-separator and no --null-marker");
    }
    const char *from = arguments_text(arguments, OPTION_FROM);
    return (position_parse(&consumption->from, from != NULL ? from : "start", err) ||
            error_wrap(err, "--from")) &&
           arguments_count(arguments, OPTION_MAX_RECORDS, INT64_MAX, &consumption->records_left,
                           err);
}

static bool consume(struct router *router)
{
    struct printer printer = {.router = router};
    struct consumption consumption = {
        .records_left = INT64_MAX, .deliver = print, .flush = flush, .context = &printer};
    const struct arguments *arguments = &router->invocation->arguments;
    if (!take_options(arguments, &consumption, &printer, &router->failure)) {
        return router_fail(router, EXIT_MISUSED);
    }
    return consumption_run(&consumption, router);
}

static enum exit_status run(struct invocation *invocation)
{
    return router_run(invocation, consume);
}

const struct command consume_command = {
    .name = "consume",
    .synopsis = " TOPIC [OPTION]...",
    .summary = "print a topic's records",
    .help = "Prints each record's value on a line, and waits for more. On a terminal, and with\n"
            "--details, control characters are escaped. A group goes on from its committed\n"
            "offsets, and --from applies where it has none. Aborted transactions are left out,\n"
            "and a partition ends where its oldest open one begins.\n\n" POSITION_HELP
            "the start or the end.\n\n"
            "Examples:\n"
            "  ballast consume orders --until-end\n"
            "  ballast consume orders --from -5 --details\n"
            "  ballast consume orders --group billing\n",
    .options = OPTION_BIT(PARTITION) | OPTION_BIT(GROUP) | OPTION_BIT(FROM) |
               OPTION_BIT(UNTIL_END) | OPTION_BIT(MAX_RECORDS) | OPTION_BIT(DETAILS) |
               OPTION_BIT(KEY_SEPARATOR) | OPTION_BIT(NULL_MARKER) | OPTION_BIT(UNCOMMITTED) |
               BROKER_OPTIONS,
    .operands = OPERANDS_ONE,
    .run = run,
};
