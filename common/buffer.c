#include "common/buffer.h"

#include <ctype.h>

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct string text = string_format_list(format, arguments);
    va_end(arguments);
    buffer_put(buffer, string_bytes(text));
    string_deinit(&text);
}

/* The size of the control character that `text` starts with, or 0. Beside ASCII's, that is UTF-8
 * for the C1 controls, and for the separators of lines and the overrides of their direction. */
static size_t control_size(const uint8_t *text, size_t size)
{
    if (size >= 2 && text[0] == 0xc2 && text[1] >= 0x80 && text[1] <= 0x9f) {
        return 2;
    }
    if (size >= 3 && text[0] == 0xe2 && text[1] == 0x80 && text[2] >= 0xa8 && text[2] <= 0xae) {
        return 3;
    }
    return iscntrl(text[0]) ? 1 : 0;
}

void buffer_put_escaped(struct buffer *buffer, struct bytes text)
{
    size_t control_end = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (i >= control_end) {
            control_end = i + control_size(text.data + i, text.size - i);
        }
        if (i < control_end) {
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
