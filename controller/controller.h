/* All of controllerd but its main(), so that the simulator can run it. */
#pragma once

#include "common/settings/settings.h"
#include "platform/loop.h"

struct controller;

/* Blocks: call it before the loop runs. Borrows `settings`. */
struct controller *controller_open(struct loop *loop, const struct settings *settings,
                                   struct error *err);

/* Writes nothing: whatever a controller has acknowledged is on disk already. Accepts NULL. */
void controller_close(struct controller **controller);
