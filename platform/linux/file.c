#include "platform/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

/* The umask narrows these. */
enum {
    FOLDER_PERMISSIONS = 0777,
    FILE_PERMISSIONS = 0666,
    PRIVATE_PERMISSIONS = 0600,
    FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
};

struct dir {
    int fd;
    struct string path;
};

struct file {
    int fd;
    struct string path;
    bool direct;
};

/* Turns a system call's result into the door's. */
static bool check(ssize_t result, const char *doing, struct string path, struct error *err)
{
    return result >= 0 || error_set_errno(err, errno, "%s %s", doing, path.data);
}

static bool check_in(int result, const char *doing, const struct dir *dir, const char *name,
                     struct error *err)
{
    return result >= 0 || error_set_errno(err, errno, "%s %s/%s", doing, dir->path.data, name);
}

/* Takes over `path`. */
static struct dir *open_folder(int parent_fd, const char *name, struct string path,
                               struct error *err)
{
    const int fd = openat(parent_fd, name, FOLDER_FLAGS);
    if (!check(fd, "opening", path, err)) {
        string_deinit(&path);
        return NULL;
    }
    struct dir *dir = NEW(struct dir);
    *dir = (struct dir){.fd = fd, .path = path};
    return dir;
}

struct dir *dir_open_child(struct dir *parent, const char *name, struct error *err)
{
    return open_folder(parent->fd, name, string_format("%s/%s", parent->path.data, name), err);
}

static bool make_folder_durably(struct string path, struct error *err)
{
    if (access(path.data, F_OK) == 0) {
        return true;
    }
    if (mkdir(path.data, FOLDER_PERMISSIONS) != 0 && errno != EEXIST) {
        return check(-1, "making", path, err);
    }
    const struct string above = string_format("%s/..", path.data);
    struct dir *parent = open_folder(AT_FDCWD, above.data, above, err);
    const bool synced = parent != NULL && dir_sync(parent, err);
    dir_close(&parent);
    return synced;
}

struct dir *dir_open(struct loop *loop, const char *path, bool create, struct error *err)
{
    (void)loop;
    const struct bytes whole = bytes_of(path);
    for (size_t end = 1; create && end <= whole.size; end++) {
        if (end == whole.size || path[end] == '/') {
            struct string prefix = string_copy(bytes_range(whole, 0, end));
            const bool made = make_folder_durably(prefix, err);
            string_deinit(&prefix);
            if (!made) {
                return NULL;
            }
        }
    }
    return open_folder(AT_FDCWD, path, string_copy(whole), err);
}

void dir_close(struct dir **dir)
{
    if (*dir != NULL) {
        close((*dir)->fd);
        string_deinit(&(*dir)->path);
        memory_free(*dir);
        *dir = NULL;
    }
}

const char *dir_path(const struct dir *dir)
{
    return dir->path.data;
}

bool dir_lock(struct dir *dir, struct error *err)
{
    return check(flock(dir->fd, LOCK_EX | LOCK_NB), "locking", dir->path, err);
}

/* A link to a folder counts as one. */
static bool is_folder(const struct dir *dir, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type != DT_UNKNOWN && entry->d_type != DT_LNK) {
        return entry->d_type == DT_DIR;
    }
    return fstatat(dir->fd, entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

bool dir_list(struct dir *dir, struct dir_listing *listing, struct error *err)
{
    *listing = (struct dir_listing){0};
    struct dirent **entries = NULL;
    const int count = scandirat(dir->fd, ".", &entries, is_child, compare_names);
    if (!check(count, "listing", dir->path, err)) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        ARRAY_PUSH(*listing, (struct dir_entry){string_copy(bytes_of(entries[i]->d_name)),
                                                is_folder(dir, entries[i])});
        memory_free(entries[i]);
    }
    memory_free(entries);
    return true;
}

bool dir_make(struct dir *dir, const char *name, struct error *err)
{
    return check_in(mkdirat(dir->fd, name, FOLDER_PERMISSIONS), "making", dir, name, err);
}

bool dir_rename(struct dir *dir, const char *from, const char *to, struct error *err)
{
    return check_in(renameat(dir->fd, from, dir->fd, to), "renaming", dir, from, err);
}

bool dir_link(struct dir *dir, const char *from, const char *to, struct error *err)
{
    return check_in(linkat(dir->fd, from, dir->fd, to, 0), "linking", dir, from, err);
}

bool dir_remove(struct dir *dir, const char *name, struct error *err)
{
    int result = unlinkat(dir->fd, name, 0);
    if (result != 0 && errno == EISDIR) {
        result = unlinkat(dir->fd, name, AT_REMOVEDIR);
    }
    return check_in(result, "removing", dir, name, err);
}

bool dir_sync(struct dir *dir, struct error *err)
{
    return check(fsync(dir->fd), "syncing", dir->path, err);
}

bool dir_sync_everything(struct dir *dir, struct error *err)
{
    return check(syncfs(dir->fd), "syncing the file system of", dir->path, err);
}

bool dir_space(struct dir *dir, int64_t *free_bytes, int64_t *total_bytes, struct error *err)
{
    struct statvfs status;
    if (!check(fstatvfs(dir->fd, &status), "measuring the file system of", dir->path, err)) {
        return false;
    }
    *free_bytes = (int64_t)(status.f_bavail * status.f_frsize);
    *total_bytes = (int64_t)(status.f_blocks * status.f_frsize);
    return true;
}

static int open_flags(unsigned mode)
{
    return O_CLOEXEC | (mode & (FILE_WRITE | FILE_CREATE) ? O_RDWR : O_RDONLY) |
           (mode & FILE_CREATE ? O_CREAT : 0) | (mode & FILE_EMPTY ? O_TRUNC : 0) |
           (mode & FILE_DIRECT ? O_DIRECT : 0) | (mode & FILE_SYNCED ? O_DSYNC : 0);
}

/* One that was there already, such as a draft or a restored copy, has kept its permissions. */
static int make_private(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0) {
        return -1;
    }
    return (status.st_mode & (S_IRWXG | S_IRWXO)) != 0 ? fchmod(fd, PRIVATE_PERMISSIONS) : 0;
}

struct file *file_open(struct dir *dir, const char *name, unsigned mode, struct error *err)
{
    const mode_t permissions = mode & FILE_PRIVATE ? PRIVATE_PERMISSIONS : FILE_PERMISSIONS;
    int fd = openat(dir->fd, name, open_flags(mode), permissions);
    if (fd < 0 && errno == EINVAL && (mode & FILE_DIRECT)) {
        mode &= ~(unsigned)FILE_DIRECT;
        fd = openat(dir->fd, name, open_flags(mode), permissions);
    }
    if (!check_in(fd, "opening", dir, name, err)) {
        return NULL;
    }
    if ((mode & FILE_PRIVATE) && !check_in(make_private(fd), "making private", dir, name, err)) {
        close(fd);
        return NULL;
    }
    struct file *file = NEW(struct file);
    *file = (struct file){.fd = fd,
                          .path = string_format("%s/%s", dir->path.data, name),
                          .direct = (mode & FILE_DIRECT) != 0};
    return file;
}

void file_close(struct file **file)
{
    if (*file != NULL) {
        close((*file)->fd);
        string_deinit(&(*file)->path);
        memory_free(*file);
        *file = NULL;
    }
}

bool file_size(struct file *file, int64_t *size, struct error *err)
{
    /* Unlike fstat, this reads no timestamps, which would make the next write update them. */
    *size = lseek(file->fd, 0, SEEK_END);
    return check(*size, "measuring", file->path, err);
}

bool file_read(struct file *file, int64_t position, void *out, size_t size, size_t *got,
               struct error *err)
{
    for (*got = 0; *got < size;) {
        const ssize_t result =
            pread(file->fd, (uint8_t *)out + *got, size - *got, position + (int64_t)*got);
        if (!check(result, "reading", file->path, err)) {
            return false;
        }
        *got += (size_t)result;
        /* A direct read that stops inside a block has met the end, and cannot go on from there. */
        if (result == 0 || (file->direct && *got % FILE_BLOCK_SIZE != 0)) {
            break;
        }
    }
    return true;
}

bool file_write(struct file *file, int64_t position, const struct bytes *parts, size_t count,
                struct error *err)
{
    for (size_t written = 0;;) { /* Counted from the start of `parts`. */
        for (; count > 0 && written >= parts->size; parts++, count--) {
            written -= parts->size;
        }
        if (count == 0) {
            return true;
        }
        struct iovec vectors[IOV_MAX];
        const size_t used = MIN(count, COUNT_OF(vectors));
        vectors[0] = (struct iovec){(void *)(parts->data + written), parts->size - written};
        for (size_t i = 1; i < used; i++) {
            vectors[i] = (struct iovec){(void *)parts[i].data, parts[i].size};
        }
        const ssize_t result = pwritev(file->fd, vectors, (int)used, position);
        if (!check(result, "writing", file->path, err)) {
            return false;
        }
        written += (size_t)result;
        position += result;
    }
}

bool file_truncate(struct file *file, int64_t size, struct error *err)
{
    return check(ftruncate(file->fd, size), "truncating", file->path, err);
}

bool file_allocate(struct file *file, int64_t size, struct error *err)
{
    return check(fallocate(file->fd, 0, 0, size), "allocating", file->path, err);
}

bool file_sync(struct file *file, struct error *err)
{
    return check(fdatasync(file->fd), "syncing", file->path, err);
}

void file_drop_cache(struct file *file, int64_t position, int64_t size)
{
    (void)posix_fadvise(file->fd, position, size, POSIX_FADV_DONTNEED);
}
