#include "cli/membership.h"
#include "cli/position.h"
#include "cli/reader.h"
#include "cli/record_text.h"
#include "platform/process.h"

enum {
    UNASSIGNED_PAUSE_MS = 20
};

struct consumption {
    struct invocation *invocation;
    struct route route;
    struct reader reader;
    struct position from;
    struct int32_array indexes;
    struct int32_array unfinished;

    bool is_member;
    struct membership membership;

    bool shows_details;
    bool escapes;
    struct bytes separator; /* Null if keys are not shown. */
    struct bytes null_marker;

    struct task interruption;
    bool is_interrupted;
};

static void put_text(const struct consumption *consumption, struct bytes text)
{
    (consumption->escapes ? buffer_put_escaped : buffer_put)(
        &consumption->invocation->output, bytes_is_null(text) ? consumption->null_marker : text);
}

static bool flush(struct consumption *consumption)
{
    return command_flush(consumption->invocation) ||
           router_fail_explained(consumption->route.router, EXIT_FAILED);
}

static bool print(void *context, int32_t index, const struct record *record)
{
    struct consumption *consumption = context;
    struct buffer *out = &consumption->invocation->output;
    if (consumption->shows_details) {
        buffer_format(out, "%d\t", index);
        record_text_put(out, *record);
    } else {
        if (!bytes_is_null(consumption->separator)) {
            put_text(consumption, record->key);
            buffer_put(out, consumption->separator);
        }
        put_text(consumption, record->value);
        buffer_put(out, BYTES("\n"));
    }
    return out->size < FLUSH_BYTES || flush(consumption);
}

/* Finds where to start, and to stop, in each of the partitions that it is to read. */
static bool take_places(struct consumption *consumption)
{
    struct route *route = &consumption->route;
    struct reader *reader = &consumption->reader;
    memory_free(reader->offsets);
    reader->offsets = memory_zeroed(2 * route->count, sizeof *reader->offsets);
    reader->ends = reader->offsets + route->count;
    for (size_t i = 0; i < route->count; i++) {
        reader->offsets[i] = -1;
        reader->ends[i] = INT64_MAX;
    }
    if (consumption->is_member &&
        !coordinator_fetch_topic(&consumption->membership.coordinator, route, reader->offsets)) {
        return false;
    }
    struct int32_array unplaced = {0};
    EACH (index, consumption->indexes) {
        if ((size_t)*index >= route->count) {
            return router_refused(route->router, KAFKA_UNKNOWN_TOPIC_OR_PARTITION, route->name,
                                  BYTES_NULL);
        }
        if (reader->offsets[*index] < 0) {
            *int32_array_push(&unplaced, &consumption->invocation->arena) = *index;
        }
    }
    return position_resolve(consumption->from, route, unplaced, reader->offsets) &&
           (!arguments_have(&consumption->invocation->arguments, OPTION_UNTIL_END) ||
            position_resolve((struct position){POSITION_END, 0}, route, consumption->indexes,
                             reader->ends));
}

static bool keep_membership(struct consumption *consumption)
{
    bool has_changed = false;
    if (!membership_beat(&consumption->membership, consumption->reader.offsets, &has_changed)) {
        return false;
    }
    consumption->indexes = consumption->membership.owned;
    return !has_changed || (route_load(&consumption->route) && take_places(consumption));
}

static bool read_on(struct consumption *consumption)
{
    struct reader *reader = &consumption->reader;
    while (!consumption->is_interrupted && reader->records_left > 0) {
        if (consumption->is_member && membership_is_due(&consumption->membership) &&
            !keep_membership(consumption)) {
            return false;
        }
        consumption->unfinished.count = 0;
        EACH (index, consumption->indexes) {
            if (reader->offsets[*index] < reader->ends[*index]) {
                *int32_array_push(&consumption->unfinished, &consumption->invocation->arena) =
                    *index;
            }
        }
        if (consumption->indexes.count == 0) {
            client_sleep(&consumption->route.router->client, UNASSIGNED_PAUSE_MS);
        } else if (consumption->unfinished.count == 0) {
            break;
        } else if (!reader_read(reader, consumption->unfinished) || !flush(consumption)) {
            return false;
        }
    }
    /* Only what has been printed is committed. */
    return !consumption->is_member || membership_leave(&consumption->membership, reader->offsets);
}

static void interrupt(void *context)
{
    ((struct consumption *)context)->is_interrupted = true;
}

static bool take_options(struct consumption *consumption, struct error *err)
{
    const struct arguments *arguments = &consumption->invocation->arguments;
    consumption->is_member = arguments_have(arguments, OPTION_GROUP);
    consumption->shows_details = arguments_have(arguments, OPTION_DETAILS);
    consumption->escapes = process_prints_to_terminal();
    consumption->separator = bytes_of(arguments_text(arguments, OPTION_KEY_SEPARATOR));
    consumption->null_marker = bytes_of(arguments_text(arguments, OPTION_NULL_MARKER));
    if (consumption->is_member && arguments_have(arguments, OPTION_PARTITION)) {
        return error_set(err, "a group chooses the partitions, so --group takes no --partition");
    }
    if (consumption->shows_details &&
        !(bytes_is_null(consumption->separator) && bytes_is_null(consumption->null_marker))) {
        return error_set(err, "--details takes no --key-separator and no --null-marker");
    }
    const char *from = arguments_text(arguments, OPTION_FROM);
    return (position_parse(&consumption->from, from != NULL ? from : "start", err) ||
            error_wrap(err, "--from")) &&
           arguments_count(arguments, OPTION_MAX_RECORDS, INT64_MAX,
                           &consumption->reader.records_left, err);
}

static bool begin(struct consumption *consumption)
{
    if (!route_load(&consumption->route)) {
        return false;
    }
    if (!consumption->is_member) {
        return route_choose(&consumption->route, &consumption->indexes) && take_places(consumption);
    }
    struct invocation *invocation = consumption->invocation;
    membership_init(&consumption->membership, &consumption->route,
                    bytes_of(arguments_text(&invocation->arguments, OPTION_GROUP)));
    loop_on_terminate(invocation->loop, &consumption->interruption);
    return true;
}

static bool consume(struct router *router)
{
    struct invocation *invocation = router->invocation;
    struct consumption *consumption = ARENA_NEW(&invocation->arena, struct consumption);
    *consumption = (struct consumption){
        .invocation = invocation,
        .route = {.router = router, .name = bytes_of(invocation->arguments.operands.items[0])},
        .reader = {.route = &consumption->route,
                   .records_left = INT64_MAX,
                   .deliver = print,
                   .context = consumption},
    };
    if (!take_options(consumption, &router->failure)) {
        return router_fail(router, EXIT_MISUSED);
    }
    task_init(&consumption->interruption, invocation->loop, interrupt, consumption);
    consumption->reader.inflater = inflater_open(INFLATED_BYTES_MAX);
    const bool ok = begin(consumption) && read_on(consumption);
    task_cancel(&consumption->interruption);
    inflater_close(&consumption->reader.inflater);
    memory_free(consumption->reader.offsets);
    return ok;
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
            "offsets, and --from applies where it has none.\n\n" POSITION_HELP
            "the start or the end.\n\n"
            "Examples:\n"
            "  ballast consume orders --until-end\n"
            "  ballast consume orders --from -5 --details\n"
            "  ballast consume orders --group billing\n",
    .options = OPTION_BIT(PARTITION) | OPTION_BIT(GROUP) | OPTION_BIT(FROM) |
               OPTION_BIT(UNTIL_END) | OPTION_BIT(MAX_RECORDS) | OPTION_BIT(DETAILS) |
               OPTION_BIT(KEY_SEPARATOR) | OPTION_BIT(NULL_MARKER) | BROKER_OPTIONS,
    .operands = OPERANDS_ONE,
    .run = run,
};
