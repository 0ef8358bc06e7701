/* How much memory the process has: the machine's, or less if a control group says so. */
#include <stdio.h>
#include <unistd.h>

#include "platform/process.h"

enum {
    TEXT_MAX = 16384
};

/* Null if it cannot be read. The kernel's own files have no size to ask for. */
static struct string read_text(const char *path)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return (struct string){0};
    }
    char text[TEXT_MAX];
    const size_t size = fread(text, 1, sizeof text, file);
    (void)fclose(file);
    return string_copy(bytes_at(text, size));
}

static size_t read_limit(const char *mount, struct bytes group, const char *name)
{
    struct string path = string_format("%s%.*s/%s", mount, BYTES_ARG(group), name);
    struct string text = read_text(path.data);
    struct bytes lines = string_bytes(text);
    int64_t limit = 0;
    const bool is_set = text.size > 0 && bytes_to_int64(bytes_split(&lines, '\n'), &limit);
    string_deinit(&text);
    string_deinit(&path);
    return is_set ? (size_t)limit : SIZE_MAX;
}

/* Each ancestor binds too. In a container, the mount's root may be the group itself. */
static size_t lowest_limit(const char *mount, struct bytes group, const char *name)
{
    size_t lowest = read_limit(mount, group, name);
    for (size_t end = 0; end < group.size; end++) {
        if (group.data[end] == '/') {
            const size_t limit = read_limit(mount, bytes_range(group, 0, end), name);
            lowest = MIN(lowest, limit);
        }
    }
    return lowest;
}

/* `line` is NUMBER:CONTROLLERS:GROUP, where version 2 names no controller. */
static size_t limit_of_membership(struct bytes line)
{
    bytes_split(&line, ':');
    const struct bytes controllers = bytes_split(&line, ':');
    if (bytes_is_null(line)) {
        return SIZE_MAX;
    }
    if (controllers.size == 0) {
        const size_t hard = lowest_limit("/sys/fs/cgroup", line, "memory.max");
        const size_t throttled = lowest_limit("/sys/fs/cgroup", line, "memory.high");
        return MIN(hard, throttled);
    }
    return bytes_equal(controllers, BYTES("memory"))
               ? lowest_limit("/sys/fs/cgroup/memory", line, "memory.limit_in_bytes")
               : SIZE_MAX;
}

size_t process_memory_limit(void)
{
    size_t lowest = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    struct string memberships = read_text("/proc/self/cgroup");
    for (struct bytes rest = string_bytes(memberships); rest.size > 0;) {
        const size_t limit = limit_of_membership(bytes_split(&rest, '\n'));
        lowest = MIN(lowest, limit);
    }
    string_deinit(&memberships);
    return lowest;
}
