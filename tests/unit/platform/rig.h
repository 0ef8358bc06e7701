/*
 * A loop, a scratch folder and a free port, from whichever side of the door the test is linked to.
 */
#pragma once

#include "platform/file.h"
#include "platform/socket.h"
#include "tests/unit/harness.h"

struct rig {
    struct loop *loop;
    struct dir *dir;
    struct address address;
};

struct rig *rig_open(void);
void rig_close(struct rig **rig);

/* Runs the loop until the turn in which a callback calls rig_finish. */
void rig_run(struct rig *rig);
void rig_finish(void *rig);
