/* What only a main() calls. The simulator makes and drives its loops itself. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"
#include "platform/loop.h"

/* Also ignores SIGPIPE and raises the limit on open files. Diagnostics go to standard error. */
struct loop *loop_open(void);

/* Schedules `task` at each SIGTERM or SIGINT. */
void loop_on_terminate(struct loop *loop, struct task *task);

/* Runs until loop_stop, and returns its status. It may be run again. */
int loop_run(struct loop *loop);

/* Adds up to `most` bytes of standard input, waiting only for the first. None means its end. */
bool process_read_input(struct buffer *out, size_t most, struct error *err);

bool process_prints_to_terminal(void);
bool process_reads_from_terminal(void);

/* Of the environment; or NULL. */
const char *process_variable(const char *name);

/* The machine's memory, or the limit of the process's control group if that is less. */
size_t process_memory_limit(void);

void loop_close(struct loop **loop);
