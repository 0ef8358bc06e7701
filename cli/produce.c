#include <inttypes.h>

#include "cli/partitioner.h"
#include "cli/writer.h"
#include "platform/process.h"
#include "protocol/deflater.h"

#define READ_BYTES (4 * MIB)
#define LINE_MAX_BYTES (100 * MIB)

/* Records without a key move on to the next partition after this much. */
#define TURN_BYTES (512 * KIB)

struct feeding {
    struct router *router;
    struct writer *writer;
    struct int32_array indexes;
    struct bytes separator;   /* Null if the lines have no keys. */
    struct bytes null_marker; /* May be null. */

    int64_t line_number;
    size_t turn;
    size_t turn_bytes;
};

static bool take_codec(const struct arguments *arguments, enum codec *codec, struct error *err)
{
    const char *given = arguments_text(arguments, OPTION_COMPRESSION);
    return codec_find(given != NULL ? given : "none", codec) ||
           error_set(err, "--compression takes none, gzip, snappy, lz4 or zstd, not \"%s\"", given);
}

static bool take_options(struct invocation *invocation, struct writer_options *options,
                         struct error *err)
{
    const struct arguments *arguments = &invocation->arguments;
    const char *separator = arguments_text(arguments, OPTION_KEY_SEPARATOR);
    if (separator != NULL && *separator == '\0') {
        return error_set(err, "--key-separator cannot be empty");
    }
    struct buffer headers = {0};
    EACH (text, arguments->values[OPTION_HEADER]) {
        struct bytes value = bytes_of(*text);
        const struct bytes key = bytes_split(&value, '=');
        record_put_header(&headers, (struct record_header){key, value});
        options->header_count++;
    }
    options->headers = arena_copy(&invocation->arena, buffer_bytes(&headers));
    buffer_deinit(&headers);
    return take_codec(arguments, &options->codec, err);
}

static struct bytes unless_null(const struct feeding *feeding, struct bytes text)
{
    const bool is_null =
        !bytes_is_null(feeding->null_marker) && bytes_equal(text, feeding->null_marker);
    return is_null ? BYTES_NULL : text;
}

static void next_turn(struct feeding *feeding)
{
    feeding->turn = (feeding->turn + 1) % feeding->indexes.count;
    feeding->turn_bytes = 0;
}

/* The lines before a bad one are still written. */
static bool reject_line(struct feeding *feeding, const char *complaint)
{
    if (!writer_flush(feeding->writer)) {
        return false;
    }
    error_set(&feeding->router->failure, "line %" PRId64 " %s", feeding->line_number + 1,
              complaint);
    return router_fail(feeding->router, EXIT_FAILED);
}

static bool feed_line(struct feeding *feeding, struct bytes line)
{
    struct bytes key = BYTES_NULL;
    const struct bytes separator = feeding->separator;
    if (!bytes_is_null(separator)) {
        const uint8_t *found = memmem(line.data, line.size, separator.data, separator.size);
        if (found == NULL) {
            return reject_line(feeding, "has no key separator");
        }
        const size_t key_size = (size_t)(found - line.data);
        key = unless_null(feeding, bytes_range(line, 0, key_size));
        line = bytes_range(line, key_size + separator.size, line.size);
    }
    feeding->line_number++;

    size_t choice = feeding->turn;
    if (!bytes_is_null(key)) {
        choice = (size_t)partitioner_choose(key, (int32_t)feeding->indexes.count);
    } else if ((feeding->turn_bytes += line.size + 1) >= TURN_BYTES) {
        next_turn(feeding);
    }
    return writer_add(feeding->writer, feeding->indexes.items[choice], key,
                      unless_null(feeding, line));
}

/* Leaves in `input` the line that has not ended. Its first `old_size` bytes hold no newline. */
static bool feed_whole_lines(struct feeding *feeding, struct buffer *input, size_t old_size)
{
    const uint8_t *last = memrchr(input->data + old_size, '\n', input->size - old_size);
    if (last == NULL) {
        return input->size <= LINE_MAX_BYTES || reject_line(feeding, "is longer than 100 MiB");
    }
    const size_t size = (size_t)(last - input->data);
    for (struct bytes rest = bytes_at(input->data, size); !bytes_is_null(rest);) {
        if (!feed_line(feeding, bytes_split(&rest, '\n'))) {
            return false;
        }
    }
    input->size -= size + 1;
    memmove(input->data, last + 1, input->size);
    next_turn(feeding);
    return writer_flush(feeding->writer);
}

static bool feed(struct feeding *feeding, struct buffer *input)
{
    for (;;) {
        const size_t old_size = input->size;
        if (!process_read_input(input, READ_BYTES, &feeding->router->failure)) {
            return router_fail(feeding->router, EXIT_FAILED);
        }
        if (input->size == old_size) {
            return input->size == 0 ||
                   (feed_line(feeding, buffer_bytes(input)) && writer_flush(feeding->writer));
        }
        if (!feed_whole_lines(feeding, input, old_size)) {
            return false;
        }
    }
}

static bool produce(struct router *router)
{
    struct invocation *invocation = router->invocation;
    const struct arguments *arguments = &invocation->arguments;
    struct writer_options options = {0};
    if (!take_options(invocation, &options, &router->failure)) {
        return router_fail(router, EXIT_MISUSED);
    }
    struct route route = {
        .router = router, .name = bytes_of(arguments->operands.items[0]), .may_create = true};
    struct feeding feeding = {
        .router = router,
        .separator = bytes_of(arguments_text(arguments, OPTION_KEY_SEPARATOR)),
        .null_marker = bytes_of(arguments_text(arguments, OPTION_NULL_MARKER)),
    };
    if (!route_load(&route) || !route_choose(&route, &feeding.indexes)) {
        return false;
    }
    feeding.turn = loop_random_below(invocation->loop, feeding.indexes.count);
    feeding.writer = writer_open(&route, options);
    if (feeding.writer == NULL) {
        return false;
    }

    struct buffer input = {0};
    const bool ok = feed(&feeding, &input);
    const int64_t count = writer_acknowledged(feeding.writer);
    command_say(invocation, "Wrote %" PRId64 " record%s to %.*s", count, count == 1 ? "" : "s",
                BYTES_ARG(route.name));
    buffer_deinit(&input);
    writer_close(&feeding.writer);
    return ok;
}

static enum exit_status run(struct invocation *invocation)
{
    return router_run(invocation, produce);
}

const struct command produce_command = {
    .name = "produce",
    .synopsis = " TOPIC [OPTION]...",
    .summary = "write the lines of standard input to a topic",
    .help =
        "Writes each line as one record, once and with acks=all, also across a change of\n"
        "leader. A key goes to the partition that Java's producer would choose. Lines\n"
        "without one are spread over the partitions, so give --partition to keep their order.\n\n"
        "Examples:\n"
        "  echo hello | ballast produce orders\n"
        "  ballast produce prices --key-separator = --null-marker gone < prices.txt\n",
    .options = OPTION_BIT(PARTITION) | OPTION_BIT(KEY_SEPARATOR) | OPTION_BIT(NULL_MARKER) |
               OPTION_BIT(HEADER) | OPTION_BIT(COMPRESSION) | BROKER_OPTIONS,
    .operands = OPERANDS_ONE,
    .run = run,
};
