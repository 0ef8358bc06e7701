/* A setting's value, between text and its field. */
#pragma once

#include "common/buffer.h"
#include "common/settings/table.h"

/*
 * Checks `text`, and if the setting is active stores it in `settings`. A number is multiplied by
 * `unit`. The error says what is wrong with the value, and leaves naming the setting to the caller.
 */
bool setting_parse(const struct setting *setting, struct bytes text, int64_t unit,
                   struct settings *settings, struct error *err);

/* Adds the value of an active setting, as setting_parse would read it. */
void setting_format(const struct setting *setting, const struct settings *settings,
                    struct buffer *out);

/* Adds a few words on what a setting accepts, such as "1 to 1000". */
void setting_format_domain(const struct setting *setting, int64_t unit, struct buffer *out);
