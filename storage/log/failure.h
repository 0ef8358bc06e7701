/* What a failed file operation means. */
#pragma once

#include <errno.h>

#include "common/error.h"

static inline bool failure_is_lack_of_space(const struct error *err)
{
    return err->code == ENOSPC || err->code == EDQUOT;
}

/* The process or the kernel is short of something, and the disk is not to blame. */
static inline bool failure_is_passing(const struct error *err)
{
    return err->code == EMFILE || err->code == ENFILE || err->code == ENOMEM ||
           err->code == EAGAIN || err->code == EINTR;
}

/* Of a read: the bytes are gone. */
static inline bool failure_means_loss(const struct error *err)
{
    return err->code == 0 || err->code == EIO || err->code == ENOENT || err->code == EBADMSG;
}
