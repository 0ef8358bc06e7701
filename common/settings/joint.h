/* The settings that have a meaning only together, and so no field each. Private to this folder. */
#pragma once

#include "common/settings/settings.h"

#define LOOPBACK_HOST "127.0.0.1"

/* The line of that name, or NULL if there is none or its value is empty. */
const struct property *settings_given(const struct settings *settings, const char *name);

/* Takes the next item of a list with commas off `*rest`. False if there is none left. */
bool settings_take_item(struct bytes *rest, struct bytes *item);

/* Puts the place of `given` in front of the message. Returns false. */
bool settings_blame(const struct settings *settings, const struct property *given,
                    struct error *err);

/* As error_set, with the place and the name of `given` in front. */
bool settings_refuse(const struct settings *settings, const struct property *given,
                     struct error *err, const char *format, ...) PRINTF_LIKE(4);

/* roles.c. Takes `preferred` if the file has both roles. It comes before all other settings. */
bool settle_role(struct settings *settings, enum node_role preferred, struct error *err);

/* roles.c. These come after those with a field. */
bool settle_folder(struct settings *settings, struct error *err);
bool settle_voters(struct settings *settings, struct error *err);

/* listeners.c. It comes after the voters. */
bool settle_listeners(struct settings *settings, struct error *err);
void listeners_report(const struct listeners *listeners, struct diag *diag);

/* node_links.c. It comes after the listeners. */
bool settle_node_links(struct settings *settings, struct error *err);
void node_links_report(const struct settings *settings, struct diag *diag);

/* access_settings.c */
bool settle_access(struct settings *settings, struct error *err);

/* Whether a line that sets something of TLS or SASL is for a listener that uses it. */
bool listeners_use(const struct settings *settings, const struct property *given);

/* security.c */

#define ANY_MECHANISM (-1)

/* The parts of listener.name.LISTENER.MECHANISM.NAME. Any other key is all name. */
struct scoped_name {
    struct bytes listener; /* Or null. */
    int mechanism;
    struct bytes name;
};

struct scoped_name scoped_name_of(struct bytes key);
