#include "controller/quorum/vfs.h"

#include <errno.h>
#include <sqlite3.h>

#include "controller/quorum/spare.h"

#define PATH_MAX_BYTES 255

struct vfs {
    sqlite3_vfs base;
    sqlite3_io_methods methods;
    struct string name;
    struct dir *dir;
    struct spare spare;
    uint8_t seed[64];
    bool has_failed;
    struct error failure;
};

struct vfs_file {
    sqlite3_file base;
    struct vfs *vfs;
    struct file *file;
};

/*
 * Runs `operation`, which fills `failure`, unless an earlier one failed: SQLite would try to roll
 * back, but nothing may be written or synced after a failed sync.
 */
#define ATTEMPT(vfs, operation) (!(vfs)->has_failed && !((vfs)->has_failed = !(operation)))

static struct vfs_file *file_of(sqlite3_file *base)
{
    return CONTAINER_OF(base, struct vfs_file, base);
}

static int close_file(sqlite3_file *base)
{
    file_close(&file_of(base)->file);
    return SQLITE_OK;
}

static int read_file(sqlite3_file *base, void *out, int size, sqlite3_int64 position)
{
    struct vfs *vfs = file_of(base)->vfs;
    size_t got = 0;
    if (!ATTEMPT(vfs, file_read(file_of(base)->file, position, out, (size_t)size, &got,
                                &vfs->failure))) {
        return SQLITE_IOERR_READ;
    }
    memset((uint8_t *)out + got, 0, (size_t)size - got);
    return got < (size_t)size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

/* Unlike a sync, a write may be repeated. */
static bool write_with_spare(struct vfs *vfs, struct file *file, int64_t position,
                             struct bytes part)
{
    while (!file_write(file, position, &part, 1, &vfs->failure)) {
        const bool lacks_space = vfs->failure.code == ENOSPC || vfs->failure.code == EDQUOT;
        if (!lacks_space || !spare_give_piece(&vfs->spare)) {
            return false;
        }
    }
    return true;
}

static int write_file(sqlite3_file *base, const void *data, int size, sqlite3_int64 position)
{
    struct vfs *vfs = file_of(base)->vfs;
    const struct bytes part = bytes_at(data, (size_t)size);
    return ATTEMPT(vfs, write_with_spare(vfs, file_of(base)->file, position, part))
               ? SQLITE_OK
               : SQLITE_IOERR_WRITE;
}

static int sync_file(sqlite3_file *base, int flags)
{
    (void)flags;
    struct vfs *vfs = file_of(base)->vfs;
    if (!ATTEMPT(vfs, file_sync(file_of(base)->file, &vfs->failure))) {
        return SQLITE_IOERR_FSYNC;
    }
    spare_replenish(&vfs->spare);
    return SQLITE_OK;
}

/* Durable at once, so that a power cut cannot mix an old write-ahead log with a new one. */
static int truncate_file(sqlite3_file *base, sqlite3_int64 size)
{
    struct vfs *vfs = file_of(base)->vfs;
    return ATTEMPT(vfs, file_truncate(file_of(base)->file, size, &vfs->failure))
               ? sync_file(base, 0)
               : SQLITE_IOERR_TRUNCATE;
}

static int measure_file(sqlite3_file *base, sqlite3_int64 *size)
{
    struct vfs *vfs = file_of(base)->vfs;
    int64_t measured = 0;
    if (!ATTEMPT(vfs, file_size(file_of(base)->file, &measured, &vfs->failure))) {
        return SQLITE_IOERR_FSTAT;
    }
    *size = measured;
    return SQLITE_OK;
}

static int change_lock(sqlite3_file *base, int level)
{
    (void)base;
    (void)level;
    return SQLITE_OK;
}

static int check_lock(sqlite3_file *base, int *is_held_by_another)
{
    (void)base;
    *is_held_by_another = 0;
    return SQLITE_OK;
}

static int control_file(sqlite3_file *base, int operation, void *argument)
{
    (void)base;
    (void)operation;
    (void)argument;
    return SQLITE_NOTFOUND;
}

static int sector_size(sqlite3_file *base)
{
    (void)base;
    return (int)FILE_BLOCK_SIZE;
}

/* None is promised, so SQLite never writes again to a block that holds an earlier commit. */
static int device_guarantees(sqlite3_file *base)
{
    (void)base;
    return 0;
}

/*
 * After a failed sync, parts of a file are in the cache alone, and no later sync writes them. A
 * checkpoint is no cure: a power cut could leave a part of the log to be replayed over all of it.
 */
static bool write_again(struct vfs *vfs, struct file *file)
{
    uint8_t piece[16 * FILE_BLOCK_SIZE];
    size_t got = sizeof piece;
    for (int64_t position = 0; got == sizeof piece; position += (int64_t)got) {
        if (!file_read(file, position, piece, sizeof piece, &got, &vfs->failure) ||
            (got > 0 && !write_with_spare(vfs, file, position, bytes_at(piece, got)))) {
            return false;
        }
    }
    return true;
}

static int open_file(sqlite3_vfs *base, const char *name, sqlite3_file *storage, int flags,
                     int *granted_flags)
{
    struct vfs *vfs = base->pAppData;
    struct vfs_file *opened = file_of(storage);
    *opened = (struct vfs_file){.vfs = vfs};
    if (name == NULL) {
        return SQLITE_CANTOPEN; /* A temporary file: those are kept in memory. */
    }

    /* The file or its name may be in the cache alone: just made, or left by a killed process. */
    const unsigned mode =
        FILE_PRIVATE | ((flags & SQLITE_OPEN_CREATE) != 0 ? FILE_CREATE : FILE_WRITE);
    if (!ATTEMPT(vfs, (opened->file = file_open(vfs->dir, name, mode, &vfs->failure)) != NULL &&
                          ((flags & SQLITE_OPEN_WAL) == 0 || write_again(vfs, opened->file)) &&
                          file_sync(opened->file, &vfs->failure) &&
                          dir_sync(vfs->dir, &vfs->failure))) {
        file_close(&opened->file);
        return SQLITE_CANTOPEN;
    }
    opened->base.pMethods = &vfs->methods;
    if (granted_flags != NULL) {
        *granted_flags = flags;
    }
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *base, const char *name, int wants_sync)
{
    (void)wants_sync;
    struct vfs *vfs = base->pAppData;
    return ATTEMPT(vfs,
                   (dir_remove(vfs->dir, name, &vfs->failure) || vfs->failure.code == ENOENT) &&
                       dir_sync(vfs->dir, &vfs->failure))
               ? SQLITE_OK
               : SQLITE_IOERR_DELETE;
}

bool vfs_find(struct vfs *vfs, const char *name, bool *exists)
{
    struct file *file = NULL;
    const bool is_known =
        ATTEMPT(vfs, (file = file_open(vfs->dir, name, FILE_READ, &vfs->failure)) != NULL ||
                         vfs->failure.code == ENOENT);
    *exists = file != NULL;
    file_close(&file);
    return is_known;
}

static int access_file(sqlite3_vfs *base, const char *name, int question, int *answer)
{
    (void)question;
    bool exists = false;
    const bool is_known = vfs_find(base->pAppData, name, &exists);
    *answer = exists;
    return is_known ? SQLITE_OK : SQLITE_IOERR_ACCESS;
}

static int resolve_name(sqlite3_vfs *base, const char *name, int room, char *out)
{
    (void)base;
    sqlite3_snprintf(room, out, "%s", name);
    return SQLITE_OK;
}

/* Any thread may ask, so the bytes were drawn beforehand. */
static int give_seed(sqlite3_vfs *base, int size, char *out)
{
    const struct vfs *vfs = base->pAppData;
    for (size_t i = 0; i < (size_t)size; i++) {
        out[i] = (char)vfs->seed[i % sizeof vfs->seed];
    }
    return size;
}

struct vfs *vfs_open(struct loop *loop, struct dir *dir)
{
    struct vfs *vfs = NEW(struct vfs);
    vfs->name = string_format("ballast-%p", (void *)vfs);
    vfs->dir = dir;
    spare_init(&vfs->spare, dir);
    vfs->methods = (sqlite3_io_methods){
        .iVersion = 1,
        .xClose = close_file,
        .xRead = read_file,
        .xWrite = write_file,
        .xTruncate = truncate_file,
        .xSync = sync_file,
        .xFileSize = measure_file,
        .xLock = change_lock,
        .xUnlock = change_lock,
        .xCheckReservedLock = check_lock,
        .xFileControl = control_file,
        .xSectorSize = sector_size,
        .xDeviceCharacteristics = device_guarantees,
    };
    vfs->base = (sqlite3_vfs){
        .iVersion = 1,
        .szOsFile = sizeof(struct vfs_file),
        .mxPathname = PATH_MAX_BYTES,
        .zName = vfs->name.data,
        .pAppData = vfs,
        .xOpen = open_file,
        .xDelete = delete_file,
        .xAccess = access_file,
        .xFullPathname = resolve_name,
        .xRandomness = give_seed,
    };

    /*
     * SQLite salts its write-ahead log from one generator per process, which the default VFS seeds.
     * Seeding it again from the loop makes what is written repeatable under the simulator.
     */
    loop_random(loop, vfs->seed, sizeof vfs->seed);
    const int status = sqlite3_vfs_register(&vfs->base, true);
    ASSERT(status == SQLITE_OK);
    sqlite3_randomness(0, NULL);
    return vfs;
}

void vfs_close(struct vfs **vfs)
{
    if (*vfs != NULL) {
        sqlite3_vfs_unregister(&(*vfs)->base);
        string_deinit(&(*vfs)->name);
        memory_free(*vfs);
        *vfs = NULL;
    }
}

const char *vfs_name(const struct vfs *vfs)
{
    return vfs->name.data;
}

const struct error *vfs_failure(const struct vfs *vfs)
{
    return vfs->has_failed ? &vfs->failure : NULL;
}
