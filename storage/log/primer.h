/*
 * Keeps the next chunk of a growing tail ready. The first touch of a huge page takes milliseconds
 * on a virtual machine, and would stop the loop in the middle of an append.
 */
#pragma once

#include "storage/log/store_private.h"

struct primer *primer_open(struct log_store *store);

/* After the read lane has been closed. */
void primer_close(struct primer **primer);
void primer_plan(struct primer *primer);
