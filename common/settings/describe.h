/* Settings as DescribeConfigs shows them. */
#pragma once

#include "common/arena.h"
#include "common/settings/settings.h"

/* The numbers are Kafka's. */
enum config_type {
    CONFIG_BOOLEAN = 1,
    CONFIG_STRING = 2,
    CONFIG_INT = 3,
    CONFIG_SHORT = 4,
    CONFIG_LONG = 5,
    CONFIG_DOUBLE = 6,
    CONFIG_LIST = 7,
    CONFIG_PASSWORD = 9, /* Its value is always null. */
};

struct setting_description {
    struct bytes name;
    struct bytes broker_name;   /* Its name in a node's file, or null if it has none. */
    struct bytes value;         /* On this node. Null if there is none. */
    struct bytes default_value; /* Likewise. */
    bool is_from_file;
    bool is_dynamic; /* It can be set on a running broker. */
    enum config_type type;
    struct bytes doc;
};

struct setting_descriptions {
    struct setting_description *items;
    size_t count;
};

/* A broker's settings. Like the next, it borrows from `settings` and `arena`. */
struct setting_descriptions settings_describe_broker(const struct settings *settings,
                                                     struct arena *arena);

/* Every topic setting, with the value that it has for a topic that overrides nothing. */
struct setting_descriptions settings_describe_topic(const struct settings *settings,
                                                    struct arena *arena);
