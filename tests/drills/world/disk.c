#include "tests/drills/world/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "tests/drills/world/system.h"

#define IMAGE_SIZE "8G"
#define FILLER_NAME "filler"

/* EXT4_IOC_SHUTDOWN and its flag, which Debian 12's kernel headers lack. */
#define SHUT_DOWN _IOR('X', 125, uint32_t)
#define WITHOUT_FLUSHING_THE_JOURNAL 2

static int64_t free_bytes(const struct disk *disk)
{
    struct statvfs facts;
    system_require(fstatvfs(disk->root, &facts) == 0, "measuring a disk");
    return (int64_t)(facts.f_bavail * facts.f_frsize);
}

static void resize_filler(struct disk *disk)
{
    if (!disk->must_resize_filler || disk->is_frozen || disk->has_lost_power) {
        return;
    }
    const int filler = openat(disk->root, FILLER_NAME, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR);
    const int64_t size = disk->filler_size;

    /* If the files are past the limit already, the filler takes all that is left. */
    system_require(filler >= 0 && ftruncate(filler, size) == 0 &&
                       (size == 0 || fallocate(filler, 0, 0, size) == 0 || errno == ENOSPC) &&
                       fsync(filler) == 0,
                   "filling a disk");
    close(filler);
    disk->must_resize_filler = false;
}

/* The image is sparse and so reads as zeros: nothing in it needs initialising. */
static void make_file_system(const struct disk *disk)
{
    system_require(unlink(disk->image.data) == 0 || errno == ENOENT, disk->image.data);
    system_run((const char *[]){"truncate", "--size", IMAGE_SIZE, disk->image.data, NULL});
    system_run((const char *[]){"mkfs.ext4", "-q", "-m0", "-E",
                                "nodiscard,lazy_itable_init=1,lazy_journal_init=1",
                                disk->image.data, NULL});
}

static void attach(struct disk *disk)
{
    system_run((const char *[]){"mount", "-t", "ext4", "-o", "loop,noatime,noinit_itable",
                                disk->image.data, disk->mount_point.data, NULL});
    disk->root = open(disk->mount_point.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    system_require(disk->root >= 0, disk->mount_point.data);
    disk->has_lost_power = false;
    resize_filler(disk);
}

static void detach(struct disk *disk)
{
    disk_thaw(disk);
    close(disk->root);
    system_run((const char *[]){"umount", disk->mount_point.data, NULL});
}

void disk_init(struct disk *disk, const char *folder)
{
    *disk = (struct disk){
        .image = string_format("%s/disk.ext4", folder),
        .mount_point = string_format("%s/disk", folder),
        .data_path = string_format("%s/disk/data", folder),
    };
    system_require(mkdir(disk->mount_point.data, S_IRWXU) == 0, disk->mount_point.data);
    make_file_system(disk);
    attach(disk);
    disk->capacity = free_bytes(disk);
}

void disk_deinit(struct disk *disk)
{
    /* Nobody will read it again, so what is in its cache need not be written. */
    disk_cut_power(disk);
    detach(disk);
    unlink(disk->image.data);
    string_deinit(&disk->image);
    string_deinit(&disk->mount_point);
    string_deinit(&disk->data_path);
}

void disk_replace(struct disk *disk)
{
    disk_cut_power(disk);
    detach(disk);
    make_file_system(disk);
    disk->must_resize_filler = disk->filler_size > 0;
    attach(disk);
}

void disk_restore_power(struct disk *disk)
{
    if (disk->has_lost_power) {
        detach(disk);
        attach(disk);
    }
}

void disk_cut_power(struct disk *disk)
{
    const uint32_t manner = WITHOUT_FLUSHING_THE_JOURNAL;
    system_require(disk->has_lost_power || ioctl(disk->root, SHUT_DOWN, &manner) == 0,
                   "cutting a disk's power");
    disk->has_lost_power = true;
}

void disk_freeze(struct disk *disk)
{
    if (!disk->is_frozen && !disk->has_lost_power) {
        system_require(ioctl(disk->root, FIFREEZE, 0) == 0, "freezing a disk");
        disk->is_frozen = true;
    }
}

void disk_thaw(struct disk *disk)
{
    system_require(!disk->is_frozen || ioctl(disk->root, FITHAW, 0) == 0, "thawing a disk");
    disk->is_frozen = false;
    resize_filler(disk);
}

static void set_filler_size(struct disk *disk, int64_t size)
{
    disk->must_resize_filler |= MAX(size, 0) != disk->filler_size;
    disk->filler_size = MAX(size, 0);
    resize_filler(disk);
}

void disk_limit(struct disk *disk, int64_t size)
{
    set_filler_size(disk, size >= 0 ? disk->capacity - size : 0);
}

void disk_fill(struct disk *disk, size_t room)
{
    set_filler_size(disk, disk->filler_size + free_bytes(disk) - (int64_t)room);
}
