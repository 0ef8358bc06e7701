#include "tests/unit/protocol/golden.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/harness.h"

/* The build gives the real one. */
#ifndef SOURCE_DIR
#define SOURCE_DIR "."
#endif

#define GOLDEN_DIR SOURCE_DIR "/tests/unit/protocol/golden"

static struct bytes from_hexadecimal(struct arena *arena, struct bytes text)
{
    uint8_t *data = arena_alloc(arena, text.size / 2, 1);
    for (size_t i = 0; i < text.size / 2; i++) {
        const char digits[] = {(char)text.data[2 * i], (char)text.data[2 * i + 1], '\0'};
        data[i] = (uint8_t)strtoul(digits, NULL, 16);
    }
    return bytes_at(data, text.size / 2);
}

static struct bytes find_in(const char *path, struct arena *arena, struct bytes name)
{
    FILE *file = fopen(path, "r");
    ck_assert_msg(file != NULL, "cannot open %s", path);
    struct bytes found = BYTES_NULL;
    char *line = NULL;
    size_t capacity = 0;
    while (bytes_is_null(found) && getline(&line, &capacity, file) > 0) {
        struct bytes rest = bytes_trim(bytes_of(line));
        if (bytes_equal(bytes_split(&rest, ' '), name)) {
            found = from_hexadecimal(arena, rest);
        }
    }
    free(line);
    ck_assert_int_eq(fclose(file), 0);
    return found;
}

struct bytes golden_find(struct arena *arena, const char *format, ...)
{
    char name[100];
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    ck_assert_int_lt(size, sizeof name);
    const char *const paths[] = {GOLDEN_DIR "/clients.txt", GOLDEN_DIR "/java.txt",
                                 GOLDEN_DIR "/java-4.txt"};
    struct bytes found = BYTES_NULL;
    for (size_t i = 0; i < COUNT_OF(paths) && bytes_is_null(found); i++) {
        found = find_in(paths[i], arena, bytes_of(name));
    }
    return found;
}

struct bytes golden_flatten(struct arena *arena, struct chain *chain)
{
    const size_t size = chain->size - FRAME_PREFIX_SIZE;
    uint8_t *data = arena_alloc(arena, chain->size, 1);
    chain_copy_out(chain, data);
    chain_deinit(chain);
    ck_assert_int_eq(load_int32(data), (int32_t)size);
    return bytes_at(data + FRAME_PREFIX_SIZE, size);
}
