/* Writes a peer's copy over a log's bad batches, one log at a time. This is log_patch. */
#pragma once

#include "storage/log/store_private.h"

struct patcher *patcher_open(void);
void patcher_close(struct patcher **patcher);
