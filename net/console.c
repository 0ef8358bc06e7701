#include "net/console.h"

#include <stdio.h>

#include "common/buffer.h"
#include "config.h"

enum exit_status console_print(const char *program, struct bytes text)
{
    if ((text.size > 0 && fwrite(text.data, text.size, 1, stdout) != 1) || fflush(stdout) != 0) {
        console_complain(program, "cannot write to standard output");
        return EXIT_FAILED;
    }
    return EXIT_OK;
}

void console_complain(const char *program, const char *message)
{
    struct buffer line = {0};
    buffer_put_escaped(&line, bytes_of(message));
    (void)fprintf(stderr, "%s: %.*s\n", program, BYTES_ARG(buffer_bytes(&line)));
    buffer_deinit(&line);
}

bool console_hears(const char *word)
{
    struct buffer line = {0};
    for (int next = getchar(); next != EOF && next != '\n' && line.size < KIB; next = getchar()) {
        *buffer_extend(&line, 1) = (uint8_t)next;
    }
    const bool is_word = bytes_equal(bytes_trim(buffer_bytes(&line)), bytes_of(word));
    buffer_deinit(&line);
    return is_word;
}

enum exit_status console_print_version(const char *program)
{
    struct string line = string_format("%s (" PACKAGE_NAME ") " PACKAGE_VERSION "\n", program);
    const enum exit_status status = console_print(program, string_bytes(line));
    string_deinit(&line);
    return status;
}
