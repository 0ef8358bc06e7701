#include "bench/shape.h"

#include "protocol/deflater.h"

#define MAX_FIGURE 10000000

static bool take_text(const char *operand, const char *prefix, const char **text)
{
    const size_t length = strlen(prefix);
    if (strncmp(operand, prefix, length) != 0) {
        return false;
    }
    *text = operand + length;
    return true;
}

static bool take_figure(const char *operand, const char *prefix, int32_t *figure)
{
    const char *text = NULL;
    int64_t number = 0;
    if (!take_text(operand, prefix, &text) || !bytes_to_int64(bytes_of(text), &number) ||
        number < 1 || number > MAX_FIGURE) {
        return false;
    }
    *figure = (int32_t)number;
    return true;
}

bool shape_parse(struct shape *shape, const struct arguments *arguments)
{
    *shape = (struct shape){
        .partition_count = 12,
        .batches_per_request = 1,
        .batch.record_count = 1,
        .connections_per_broker = 1,
        .max_in_flight = 5,
    };
    int32_t value_size = 1024;
    const char *codec = "none";
    for (int i = 0; i < arguments->operand_count; i++) {
        const char *operand = arguments->operands[i];
        if (!take_figure(operand, "partitions=", &shape->partition_count) &&
            !take_figure(operand, "batches=", &shape->batches_per_request) &&
            !take_figure(operand, "records=", &shape->batch.record_count) &&
            !take_figure(operand, "size=", &value_size) &&
            !take_figure(operand, "connections=", &shape->connections_per_broker) &&
            !take_figure(operand, "in-flight=", &shape->max_in_flight) &&
            !take_text(operand, "corpus=", &shape->corpus_path) &&
            !take_text(operand, "codec=", &codec)) {
            return false;
        }
    }
    shape->batch.value_size = (size_t)value_size;
    return codec_find(codec, &shape->codec) &&
           (shape->codec == CODEC_NONE || shape->corpus_path != NULL);
}
