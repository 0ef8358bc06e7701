/* platform/file.h over the simulated disk. */
#include <errno.h>

#include "tests/sim/world/operation.h"

struct file {
    struct sim_node *node;
    struct inode *inode;
    struct string path;
    unsigned mode;
};

static int find_folder(struct place place, struct inode **folder)
{
    *folder = disk_lookup(place);
    if (*folder == NULL) {
        return ENOENT;
    }
    return (*folder)->is_dir ? 0 : ENOTDIR;
}

/* Takes over `path`. */
static struct dir *open_folder(struct dir *parent, const char *name, struct string path,
                               struct error *err)
{
    struct place place;
    struct inode *folder = NULL;
    int code = operation_begin_at(parent, name, &place);
    if (code == 0) {
        code = find_folder(place, &folder);
    }
    if (!operation_end(code, "opening", path, NULL, err)) {
        string_deinit(&path);
        return NULL;
    }
    struct dir *dir = NEW(struct dir);
    *dir = (struct dir){.node = parent->node, .inode = inode_retain(folder), .path = path};
    dir->node->process.open_dirs++;
    return dir;
}

/* Stops at the first obstacle, which opening the path then reports. */
static void make_folders(struct disk *disk, const char *path)
{
    struct inode *folder = disk->root;
    for (struct bytes rest = bytes_of(path); !bytes_is_null(rest) && folder->is_dir;) {
        const struct place place = {folder, bytes_split(&rest, '/')};
        if (bytes_equal(place.name, BYTES("."))) {
            continue;
        }
        if (disk_lookup(place) == NULL) {
            disk_create(disk, place, true);
            disk_sync_folder(disk, folder);
        }
        folder = disk_lookup(place);
    }
}

struct dir *dir_open(struct loop *loop, const char *path, bool create, struct error *err)
{
    struct sim_node *node = loop->node;
    if (create && sim_is_running(node) && !operation_is_doomed(node)) {
        make_folders(&node->disk, path);
    }
    struct dir root = {.node = node, .inode = node->disk.root};
    return open_folder(&root, path, string_copy(bytes_of(path)), err);
}

struct dir *dir_open_child(struct dir *parent, const char *name, struct error *err)
{
    return open_folder(parent, name, string_format("%s/%s", parent->path.data, name), err);
}

void dir_close(struct dir **dir)
{
    struct dir *closing = *dir;
    if (closing == NULL) {
        return;
    }
    *dir = NULL;
    if (closing->holds_lock) {
        closing->inode->locked = false;
    }
    closing->node->process.open_dirs--;
    inode_release(closing->inode);
    string_deinit(&closing->path);
    memory_free(closing);
}

const char *dir_path(const struct dir *dir)
{
    return dir->path.data;
}

bool dir_lock(struct dir *dir, struct error *err)
{
    int code = operation_begin(dir->node);
    if (code == 0 && dir->inode->locked && !dir->holds_lock) {
        code = EWOULDBLOCK;
    }
    if (code == 0) {
        dir->inode->locked = dir->holds_lock = true;
    }
    return operation_end(code, "locking", dir->path, NULL, err);
}

bool dir_list(struct dir *dir, struct dir_listing *listing, struct error *err)
{
    *listing = (struct dir_listing){0};
    if (!operation_end(operation_begin(dir->node), "listing", dir->path, NULL, err)) {
        return false;
    }
    MAP_EACH (entry, &dir->inode->entries) {
        const struct inode *inode = entry->value;
        ARRAY_PUSH(*listing, (struct dir_entry){string_copy(entry->key), inode->is_dir});
    }
    return true;
}

bool dir_make(struct dir *dir, const char *name, struct error *err)
{
    struct place place;
    int code = operation_begin_at(dir, name, &place);
    if (code == 0 && disk_lookup(place) != NULL) {
        code = EEXIST;
    }
    if (code == 0) {
        disk_create(&dir->node->disk, place, true);
    }
    return operation_end(code, "making", dir->path, name, err);
}

static int check_rename(const struct inode *moved, const struct inode *replaced)
{
    if (moved == NULL) {
        return ENOENT;
    }
    if (replaced == NULL || replaced == moved) {
        return 0;
    }
    if (replaced->is_dir != moved->is_dir) {
        return replaced->is_dir ? EISDIR : ENOTDIR;
    }
    return replaced->entries.count > 0 ? ENOTEMPTY : 0;
}

static int begin_between(struct dir *dir, const char *from, struct place *source, const char *to,
                         struct place *target)
{
    const int code = operation_begin_at(dir, from, source);
    return code != 0 ? code : disk_locate(&dir->node->disk, dir->inode, to, target);
}

bool dir_link(struct dir *dir, const char *from, const char *to, struct error *err)
{
    struct place source;
    struct place target;
    int code = begin_between(dir, from, &source, to, &target);
    if (code == 0 && disk_lookup(source) == NULL) {
        code = ENOENT;
    } else if (code == 0 && disk_lookup(target) != NULL) {
        code = EEXIST;
    } else if (code == 0) {
        disk_link(&dir->node->disk, source, target);
    }
    return operation_end(code, "linking", dir->path, from, err);
}

bool dir_rename(struct dir *dir, const char *from, const char *to, struct error *err)
{
    struct place source;
    struct place target;
    int code = begin_between(dir, from, &source, to, &target);
    if (code == 0) {
        code = check_rename(disk_lookup(source), disk_lookup(target));
    }
    if (code == 0 && disk_lookup(source) != disk_lookup(target)) {
        disk_rename(&dir->node->disk, source, target);
    }
    return operation_end(code, "renaming", dir->path, from, err);
}

bool dir_remove(struct dir *dir, const char *name, struct error *err)
{
    struct place place;
    int code = operation_begin_at(dir, name, &place);
    if (code == 0 && disk_lookup(place) == NULL) {
        code = ENOENT;
    }
    if (code == 0 && disk_lookup(place)->entries.count > 0) {
        code = ENOTEMPTY;
    }
    if (code == 0) {
        disk_remove(&dir->node->disk, place);
    }
    return operation_end(code, "removing", dir->path, name, err);
}

bool dir_sync(struct dir *dir, struct error *err)
{
    const int code = operation_begin(dir->node);
    if (code == 0) {
        dir->node->counts.syncs++;
        disk_sync_folder(&dir->node->disk, dir->inode);
    }
    return operation_end(code, "syncing", dir->path, NULL, err);
}

bool dir_sync_everything(struct dir *dir, struct error *err)
{
    const int code = operation_begin(dir->node);
    if (code == 0) {
        dir->node->counts.syncs++;
        disk_sync_everything(&dir->node->disk);
    }
    return operation_end(code, "syncing the file system of", dir->path, NULL, err);
}

/* It is asked every second, so it counts as no operation: an idle disk stays idle. */
bool dir_space(struct dir *dir, int64_t *free_bytes, int64_t *total_bytes, struct error *err)
{
    ASSERT(dir->node->sim->activity != SIM_IN_TURN);
    const size_t unlimited = (size_t)1 << 50;
    *free_bytes = (int64_t)MIN(disk_room(&dir->node->disk, dir->path), unlimited);
    *total_bytes = (int64_t)MIN(disk_capacity(&dir->node->disk, dir->path), unlimited);
    return operation_end(sim_is_running(dir->node) ? 0 : EIO, "measuring", dir->path, NULL, err);
}

struct file *file_open(struct dir *dir, const char *name, unsigned mode, struct error *err)
{
    struct place place;
    int code = operation_begin_at(dir, name, &place);
    struct inode *inode = code == 0 ? disk_lookup(place) : NULL;
    if (code == 0 && inode == NULL && (mode & FILE_CREATE)) {
        inode = disk_create(&dir->node->disk, place, false);
    }
    if (inode == NULL || inode->is_dir) {
        if (code == 0) {
            code = inode == NULL ? ENOENT : EISDIR;
        }
        operation_end(code, "opening", dir->path, name, err);
        return NULL;
    }
    if (mode & FILE_EMPTY) {
        content_resize(&inode->content, 0);
    }
    struct file *file = NEW(struct file);
    *file = (struct file){.node = dir->node,
                          .inode = inode_retain(inode),
                          .path = string_format("%s/%s", dir->path.data, name),
                          .mode = mode};
    dir->node->counts.open_files++;
    return file;
}

void file_close(struct file **file)
{
    struct file *closing = *file;
    if (closing != NULL) {
        *file = NULL;
        closing->node->counts.open_files--;
        inode_release(closing->inode);
        string_deinit(&closing->path);
        memory_free(closing);
    }
}

bool file_size(struct file *file, int64_t *size, struct error *err)
{
    *size = (int64_t)file->inode->content.size;
    return operation_end(operation_begin(file->node), "measuring", file->path, NULL, err);
}

static void check_transfer(const struct file *file, int64_t position, struct bytes memory)
{
    const bool aligned =
        ((uint64_t)position | (uintptr_t)memory.data | memory.size) % FILE_BLOCK_SIZE == 0;
    ASSERT(position >= 0 && (aligned || !(file->mode & FILE_DIRECT)));
}

static void check_writable(const struct file *file)
{
    ASSERT(file->mode & (FILE_WRITE | FILE_CREATE));
}

bool file_read(struct file *file, int64_t position, void *out, size_t size, size_t *got,
               struct error *err)
{
    *got = 0;
    check_transfer(file, position, bytes_at(out, size));
    if (!operation_end(operation_begin(file->node), "reading", file->path, NULL, err)) {
        return false;
    }
    struct content *content = &file->inode->content;
    if (file->mode & FILE_DIRECT) {
        content_drop_cache(content, (size_t)position, (size_t)position + size);
    }
    *got = content_read(content, (size_t)position, out, size);
    file->node->counts.bytes_read += *got;
    return true;
}

/* Writes the first `size` bytes of `parts`, or those that the disk has room for. */
static size_t write_prefix(struct file *file, size_t position, const struct bytes *parts,
                           size_t size)
{
    struct content *content = &file->inode->content;
    const size_t end_limit =
        content->size + MIN(disk_room(&file->node->disk, file->path), SIZE_MAX / 2);
    const size_t total = MIN(size, end_limit - MIN(position, end_limit));
    for (size_t done = 0; done < total; parts++) {
        const struct bytes piece = bytes_range(*parts, 0, MIN(parts->size, total - done));
        content_write(content, position + done, piece);
        done += piece.size;
    }
    file->node->counts.bytes_written += total;
    world_trace(file->node->sim, position ^ (total << 32));
    return total;
}

bool file_write(struct file *file, int64_t position, const struct bytes *parts, size_t count,
                struct error *err)
{
    check_writable(file);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        check_transfer(file, position, parts[i]);
        size += parts[i].size;
    }
    if (operation_is_doomed(file->node)) {
        write_prefix(file, (size_t)position, parts, sim_random_below(file->node->sim, size + 1));
    }
    int code = operation_begin(file->node);
    if (code == 0 && write_prefix(file, (size_t)position, parts, size) < size) {
        code = ENOSPC;
    }
    if (code == 0 && (file->mode & FILE_SYNCED)) {
        file->node->counts.syncs++;
        content_sync_range(&file->inode->content, (size_t)position, (size_t)position + size);
    }
    return operation_end(code, "writing", file->path, NULL, err);
}

bool file_truncate(struct file *file, int64_t size, struct error *err)
{
    check_writable(file);
    ASSERT(size >= 0);
    const int code = operation_begin(file->node);
    if (code == 0) {
        content_resize(&file->inode->content, (size_t)size);
    }
    return operation_end(code, "truncating", file->path, NULL, err);
}

bool file_allocate(struct file *file, int64_t size, struct error *err)
{
    check_writable(file);
    struct content *content = &file->inode->content;
    int code = operation_begin(file->node);
    if (code == 0 && (size_t)size > content->size) {
        const size_t growth =
            MIN((size_t)size - content->size, disk_room(&file->node->disk, file->path));
        content_resize(content, content->size + growth);
        code = content->size < (size_t)size ? ENOSPC : 0;
    }
    return operation_end(code, "allocating", file->path, NULL, err);
}

bool file_sync(struct file *file, struct error *err)
{
    struct disk_fault *fault = &file->node->fault;
    if (fault->sync_countdown > 0 && --fault->sync_countdown == 0) {
        fault->countdown = 1;
    }
    const int code = operation_begin(file->node);
    if (code == 0) {
        file->node->counts.syncs++;
        content_sync(&file->inode->content);
    } else if (sim_is_running(file->node)) {
        file->node->counts.failed_syncs++;
        content_fail_sync(&file->inode->content);
    }
    return operation_end(code, "syncing", file->path, NULL, err);
}

void file_drop_cache(struct file *file, int64_t position, int64_t size)
{
    ASSERT(file->node->sim->activity != SIM_IN_TURN && position >= 0 && size >= 0);
    if (sim_is_running(file->node)) {
        content_drop_cache(&file->inode->content, (size_t)position, (size_t)(position + size));
    }
}
