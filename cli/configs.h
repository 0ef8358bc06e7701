/* The settings of one topic, broker or group, for the commands that show and change them. */
#pragma once

#include "cli/client.h"
#include "metadata/overrides.h"
#include "protocol/messages/describe_configs.h"
#include "protocol/messages/incremental_alter_configs.h"

struct resource {
    enum resource_type type;
    struct bytes name;  /* As the APIs have it. */
    struct bytes title; /* "topic orders", say. */
};

/* For all brokers, `name` is NULL. */
struct resource resource_of(enum resource_type type, const char *name, struct arena *arena);

struct config_changes {
    struct incremental_alter_configs_request_config_array all;
    struct words deleted;
};

/* Each of `assignments` must be NAME=VALUE. Borrows the words. */
bool configs_read_changes(struct config_changes *changes, struct words assignments,
                          struct words deleted, struct arena *arena, struct error *err);

/* These two explain a failure themselves. `names` picks settings, and must name only real ones. */
enum exit_status configs_fetch(struct invocation *invocation, struct client *client,
                               struct resource resource, struct words names,
                               struct describe_configs_response_config_array *configs);

/* Says what it has changed. */
enum exit_status configs_change(struct invocation *invocation, struct client *client,
                                struct resource resource, struct config_changes changes);
