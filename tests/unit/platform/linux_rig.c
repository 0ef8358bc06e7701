#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "platform/process.h"
#include "tests/unit/platform/rig.h"

enum {
    FIRST_PORT = 21200,
    PORT_COUNT = 200,
    OPEN_FOLDERS = 8,
};

/* Runs that overlap start their search at different ports. */
static struct address find_free_address(struct loop *loop)
{
    struct address address = {.host = "127.0.0.1"};
    struct error err;
    for (int i = 0; i < PORT_COUNT; i++) {
        address.port = (uint16_t)(FIRST_PORT + (getpid() + i) % PORT_COUNT);
        struct acceptor *probe = acceptor_open(loop, &address, NULL, NULL, &err);
        if (probe != NULL) {
            acceptor_close(&probe);
            return address;
        }
    }
    ck_abort_msg("%s", err.message);
}

struct rig *rig_open(void)
{
    struct rig *rig = NEW(struct rig);
    struct error err;
    char path[] = P_tmpdir "/ballast-door-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(path));
    rig->loop = loop_open();
    rig->dir = dir_open(rig->loop, path, false, &err);
    rig->address = find_free_address(rig->loop);
    return rig;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

void rig_close(struct rig **rig)
{
    ck_assert_int_eq(nftw(dir_path((*rig)->dir), remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS),
                     0);
    dir_close(&(*rig)->dir);
    loop_close(&(*rig)->loop);
    memory_free(*rig);
    *rig = NULL;
}

void rig_run(struct rig *rig)
{
    ck_assert_int_eq(loop_run(rig->loop), 0);
}

void rig_finish(void *rig)
{
    loop_stop(((struct rig *)rig)->loop, 0);
}
