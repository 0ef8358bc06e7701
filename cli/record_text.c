#include "cli/record_text.h"

#include <inttypes.h>

static void put_field(struct buffer *out, struct bytes field)
{
    buffer_put(out, bytes_is_null(field) ? BYTES("\t\\N") : BYTES("\t"));
    buffer_put_escaped(out, field);
}

void record_text_put(struct buffer *out, struct record record)
{
    buffer_format(out, "%" PRId64 "\t%" PRId64, record.offset, record.timestamp_ms);
    put_field(out, record.key);
    put_field(out, record.value);
    for (struct record_header header; record_take_header(&record, &header);) {
        put_field(out, header.key);
        put_field(out, header.value);
    }
    buffer_put(out, BYTES("\n"));
}
