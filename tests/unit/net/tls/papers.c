#include "tests/unit/net/tls/papers.h"

#include <stdio.h>

#include "platform/file.h"
#include "tests/unit/harness.h"

#define PAPERS_DIR BUILD_DIR "/tests/certificates"

static struct string read_if_made(struct bytes name)
{
    struct string path = string_format(PAPERS_DIR "/%.*s", BYTES_ARG(name));
    FILE *file = fopen(path.data, "rb");
    string_deinit(&path);
    if (file == NULL) {
        return (struct string){0};
    }
    uint8_t content[16 * KIB];
    const size_t size = fread(content, 1, sizeof content, file);
    ck_assert(fclose(file) == 0 && size < sizeof content);
    return string_copy(bytes_at(content, size));
}

struct string papers_read(const char *name)
{
    const struct string content = read_if_made(bytes_of(name));
    ck_assert_msg(content.data != NULL, "%s is not in " PAPERS_DIR, name);
    return content;
}

static struct dir *open_folder(struct sim_node *node)
{
    struct error err;
    struct dir *dir = dir_open(sim_node_loop(node), "/tls", true, &err);
    ck_assert_ptr_nonnull(dir);
    return dir;
}

void papers_put(struct sim_node *node, const char *name, struct bytes content)
{
    struct error err;
    struct dir *dir = open_folder(node);
    ck_assert(file_replace(dir, name, content, 0, &err));
    dir_close(&dir);
}

void papers_copy(struct sim_node *node, const char *from, const char *name)
{
    struct string content = papers_read(from);
    papers_put(node, name, string_bytes(content));
    string_deinit(&content);
}

static void copy_named(struct sim_node *node, const char *lines)
{
    for (const char *at = lines; (at = strstr(at, "/tls/")) != NULL;) {
        at += strlen("/tls/");
        struct string name = string_copy(bytes_at(at, strcspn(at, "\n")));
        struct string content = read_if_made(string_bytes(name));
        if (content.data != NULL) {
            papers_put(node, name.data, string_bytes(content));
        }
        string_deinit(&content);
        string_deinit(&name);
    }
}

static void put_continued(struct buffer *out, struct bytes name)
{
    struct string content = read_if_made(name);
    ck_assert_ptr_nonnull(content.data);
    for (struct bytes rest = bytes_trim(string_bytes(content)); !bytes_is_null(rest);) {
        buffer_put(out, bytes_split(&rest, '\n'));
        buffer_put(out, bytes_is_null(rest) ? BYTES("") : BYTES(" \\\n    "));
    }
    string_deinit(&content);
}

struct security papers_settings(struct sim_node *node, const char *lines)
{
    copy_named(node, lines);
    struct buffer text = {0};
    for (struct bytes rest = bytes_of(lines); !bytes_is_null(rest);) {
        buffer_put(&text, bytes_split(&rest, '<'));
        if (!bytes_is_null(rest)) {
            put_continued(&text, bytes_split(&rest, '>'));
        }
    }
    struct error err;
    struct properties file = {0};
    struct security security = {.protocol = SECURITY_SSL};
    ck_assert_msg(
        properties_parse(&file, "file", buffer_bytes(&text), &err) &&
            security_read(&security, &(struct security_source){&file, "file", "SSL"}, &err),
        "%s", err.message);
    properties_deinit(&file);
    buffer_deinit(&text);
    return security;
}
