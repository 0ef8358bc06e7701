/* A setting's value, between text and its field. */
#pragma once

#include "common/buffer.h"
#include "common/settings/table.h"

/*
 * Checks `text`, and if the setting is active stores it in `holder`, which is a struct settings
 * unless the setting has a layer. A number is multiplied by
 * `unit`. The error says what is wrong with the value, and leaves naming the setting to the caller.
 */
bool setting_parse(const struct setting *setting, struct bytes text, int64_t unit, void *holder,
                   struct error *err);

/* As setting_parse, for a value that a client gave under `name`, which the error starts with. */
bool setting_override(const struct setting *setting, const char *name, struct bytes text,
                      struct settings *settings, struct error *err);

/* Fails on a value that would have an effect in Kafka, and has none under this durability. */
bool setting_suits_durability(const struct setting *setting, struct bytes text,
                              enum durability durability, struct error *err);

/* Adds the value of an active setting that has a field, as setting_parse would read it. */
void setting_format(const struct setting *setting, const struct settings *settings,
                    struct buffer *out);

/* Adds a few words on what a setting accepts, such as "1 to 1000". */
void setting_format_domain(const struct setting *setting, int64_t unit, struct buffer *out);
