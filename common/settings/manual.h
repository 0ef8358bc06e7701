/* The table of settings, written out for people. */
#pragma once

#include "common/buffer.h"
#include "common/settings/settings.h"

/* Adds the active settings of one role, as plain text for --help. */
void settings_write_help(enum node_role role, struct buffer *out);

/* Adds the whole of docs/settings.md. */
void settings_write_manual(struct buffer *out);
