/* The searches of log_aborts_open. */
#pragma once

#include "storage/log/store_private.h"

/* Fails those that are under way. */
void log_overtake_abort_searches(struct log *log);
