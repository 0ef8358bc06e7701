#include "common/buffer.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/assert.h"

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    ASSERT(size >= 0);
    buffer_put(buffer, bytes_at(text, (size_t)size));
    memory_free(text);
}

void buffer_put_escaped(struct buffer *buffer, struct bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (iscntrl(text.data[i])) {
            buffer_format(buffer, "\\x%02x", text.data[i]);
        } else if (text.data[i] == '\\') {
            buffer_put(buffer, BYTES("\\\\"));
        } else {
            *buffer_extend(buffer, 1) = text.data[i];
        }
    }
}

void buffer_deinit(struct buffer *buffer)
{
    memory_free(buffer->data);
    *buffer = (struct buffer){0};
}
