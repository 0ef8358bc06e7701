/* Calls on the system that a drill cannot go on without. Each ends the process if it fails. */
#pragma once

#include <sys/types.h>

#include "common/macros.h"

/* Unless `succeeded`, ends the process with `doing` and the meaning of errno. */
void system_require(bool succeeded, const char *doing);

/* A folder that scripts/drill names in the environment. */
const char *system_folder(const char *variable);

/* Runs a program to its end. `words` end with NULL. */
void system_run(const char *const *words);

/* Starts a program in a network namespace, writing to `output`. It dies with the calling thread. */
pid_t system_start(const char *const *words, int network, int output);

/* Returns a new network namespace, which has only a loopback interface. */
int network_create(void);

/* Moves the calling thread, and the threads that it starts from now on. */
void network_enter(int network);
