/* All of brokerd but its main(), so that the simulator can run it. */
#pragma once

#include "common/settings/settings.h"
#include "platform/loop.h"

struct broker;

/* Blocks: call it before the loop runs. Borrows `settings`. */
struct broker *broker_open(struct loop *loop, const struct settings *settings, struct error *err);

/* Hands its leaderships over, and then stops the loop. */
void broker_begin_shutdown(struct broker *broker);

/* Blocks: call it after the loop has stopped. Syncs the logs and records a clean shutdown. */
bool broker_finish_shutdown(struct broker *broker, struct error *err);

/* Writes nothing, so on its own it is a crash. Accepts NULL. */
void broker_close(struct broker **broker);
