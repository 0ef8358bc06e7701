#include "tests/unit/common/settings/parsing.h"

#include <stdio.h>

void load(const char *path, struct buffer *content)
{
    FILE *file = fopen(path, "r");
    ck_assert_msg(file != NULL, "cannot open %s", path);
    uint8_t piece[4096];
    for (size_t size = 0; (size = fread(piece, 1, sizeof piece, file)) > 0;) {
        buffer_put(content, bytes_at(piece, size));
    }
    ck_assert_int_eq(fclose(file), 0);
}

struct settings parse(const char *text)
{
    struct settings settings;
    struct error err;
    ck_assert_msg(settings_parse(&settings, "file", bytes_of(text), &err), "%s", err.message);
    return settings;
}

struct settings parse_file(enum node_role role, const char *path, const char *more)
{
    struct buffer text = {0};
    load(path, &text);
    buffer_put(&text, bytes_of(more));
    struct settings settings;
    struct error err;
    ck_assert_msg(settings_parse_for(role, &settings, path, buffer_bytes(&text), &err), "%s",
                  err.message);
    buffer_deinit(&text);
    return settings;
}

void assert_refused(const char *text, const char *complaint)
{
    struct settings settings;
    struct error err;
    ck_assert(!settings_parse(&settings, "file", bytes_of(text), &err));
    ck_assert_msg(bytes_start_with(bytes_of(err.message), bytes_of(complaint)), "%s", err.message);
    settings_deinit(&settings);
}

struct recorder {
    struct diag diag;
    struct buffer text;
};

static void record(struct diag *diag, enum diag_level level, struct bytes line)
{
    (void)level;
    buffer_put(&CONTAINER_OF(diag, struct recorder, diag)->text, line);
}

struct string report_of(const struct settings *settings)
{
    struct recorder recorder = {{record}, {0}};
    settings_report(settings, &recorder.diag);
    const struct string text = string_copy(buffer_bytes(&recorder.text));
    buffer_deinit(&recorder.text);
    return text;
}
