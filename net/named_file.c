#include "net/named_file.h"

#define SIZE_LIMIT (1 * MIB)

struct dir *named_file_folder(struct loop *loop, const char *path, const char **name,
                              struct error *err)
{
    const char *slash = strrchr(path, '/');
    *name = slash != NULL ? slash + 1 : path;
    struct string folder =
        string_copy(slash != NULL ? bytes_at(path, (size_t)MAX(slash - path, 1)) : BYTES("."));
    struct dir *dir = dir_open(loop, folder.data, false, err);
    string_deinit(&folder);
    return dir;
}

bool named_file_load(struct loop *loop, const char *path, struct buffer *content, struct error *err)
{
    return named_file_load_up_to(loop, path, SIZE_LIMIT, content, err);
}

bool named_file_load_up_to(struct loop *loop, const char *path, size_t size_limit,
                           struct buffer *content, struct error *err)
{
    const char *name = NULL;
    struct dir *dir = named_file_folder(loop, path, &name, err);
    const bool loaded = dir != NULL && file_load(dir, name, size_limit, content, err);
    dir_close(&dir);
    return loaded || error_set_errno(err, err->code, "cannot read %s", path);
}

bool named_file_load_settings(struct loop *loop, const char *path, enum node_role role,
                              struct settings *settings, struct error *err)
{
    *settings = (struct settings){0};
    struct buffer text = {0};
    const bool ok = named_file_load(loop, path, &text, err) &&
                    settings_parse_for(role, settings, path, buffer_bytes(&text), err);
    buffer_deinit(&text);
    return ok;
}
