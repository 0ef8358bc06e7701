#include "tests/sim/world/operation.h"

#include <errno.h>

bool operation_is_doomed(const struct sim_node *node)
{
    return sim_is_running(node) && node->fault.countdown == 1;
}

/* Posing as a job keeps the call of sim_on_exit back until the interrupted code has returned. */
static void end_process(struct sim_node *node, void (*end)(struct sim_node *node))
{
    const enum sim_activity activity = node->sim->activity;
    node->sim->activity = SIM_IN_JOB;
    end(node);
    node->sim->activity = activity;
}

int operation_begin(struct sim_node *node)
{
    const bool would_block_the_loop = node->sim->activity == SIM_IN_TURN;
    ASSERT(!would_block_the_loop);
    if (!sim_is_running(node)) {
        return EIO;
    }
    node->counts.operations++;
    if (node->fault.countdown == 0 || --node->fault.countdown > 0) {
        return 0;
    }
    switch (node->fault.kind) {
    case DISK_FAULT_ERROR:
        return node->fault.code;
    case DISK_FAULT_CRASH:
        end_process(node, sim_crash);
        break;
    case DISK_FAULT_POWER_CUT:
        end_process(node, sim_power_cut);
        break;
    }
    return EIO;
}

int operation_begin_at(struct dir *dir, const char *name, struct place *place)
{
    const int code = operation_begin(dir->node);
    return code != 0 ? code : disk_locate(&dir->node->disk, dir->inode, name, place);
}

bool operation_end(int code, const char *doing, struct string path, const char *name,
                   struct error *err)
{
    return code == 0 || error_set_errno(err, code, "%s %s%s%s", doing, path.data,
                                        name != NULL ? "/" : "", name != NULL ? name : "");
}

void sim_crash_at(struct sim_node *node, uint64_t operation)
{
    node->fault = (struct disk_fault){.kind = DISK_FAULT_CRASH, .countdown = operation};
}

void sim_power_cut_at(struct sim_node *node, uint64_t operation)
{
    node->fault = (struct disk_fault){.kind = DISK_FAULT_POWER_CUT, .countdown = operation};
}

void sim_fail_at(struct sim_node *node, uint64_t operation, int code)
{
    node->fault =
        (struct disk_fault){.kind = DISK_FAULT_ERROR, .countdown = operation, .code = code};
}

void sim_fail_sync_at(struct sim_node *node, uint64_t sync, int code)
{
    node->fault =
        (struct disk_fault){.kind = DISK_FAULT_ERROR, .sync_countdown = sync, .code = code};
}

void sim_set_power_loss(struct sim_node *node, enum sim_loss loss)
{
    node->disk.loss = loss;
}

void sim_limit_disk(struct sim_node *node, int64_t size)
{
    node->disk.capacity = (size_t)size;
}

void sim_fill_disk(struct sim_node *node, size_t room)
{
    node->disk.capacity = INT64_MAX;
    node->disk.capacity -= disk_room(&node->disk, (struct string){0}) - room;
}

void sim_limit_folder(struct sim_node *node, const char *path, int64_t size)
{
    string_set(&node->disk.limited_path, bytes_of(path));
    node->disk.limited_capacity = (size_t)size;
}

void sim_wipe_disk(struct sim_node *node)
{
    ASSERT(!sim_is_running(node));
    disk_deinit(&node->disk);
    disk_init(&node->disk);
}

struct sim_disk_counts sim_disk_counts(const struct sim_node *node)
{
    return node->counts;
}
