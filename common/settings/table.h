/* The one definition of each setting. Parsing, --help, the manual and DescribeConfigs read it. */
#pragma once

#include "common/settings/describe.h"
#include "common/settings/settings.h"

enum setting_type {
    SETTING_BOOLEAN,  /* bool */
    SETTING_INT,      /* int32_t */
    SETTING_LONG,     /* int64_t */
    SETTING_CHOICE,   /* An enum, numbered as `choices` is. */
    SETTING_FLAGS,    /* int32_t, with a bit for each of `choices` that a list names. */
    SETTING_RATIO,    /* double */
    SETTING_RATE,     /* double */
    SETTING_TEXT,     /* struct string, null if empty */
    SETTING_PASSWORD, /* Likewise. It is never printed, quoted in an error or described. */
    SETTING_FOLDER,   /* struct string */
    SETTING_ADDRESS,  /* struct address */
    SETTING_VOTERS,   /* struct voters */
    SETTING_REPLICAS, /* This and those below have no field. */
    SETTING_JOINT,    /* See joint.h. `choices` gives its form. */
    SETTING_LIST,
};

enum setting_effect {
    SETTING_ACTIVE,
    SETTING_INERT, /* It tunes machinery that only Kafka has. Any value of its type is accepted. */
    SETTING_FIXED, /* Its other values would change behaviour, in a way that is not built. */
};

enum setting_roles {
    FOR_BROKERS = 1 << ROLE_BROKER,
    FOR_CONTROLLERS = 1 << ROLE_CONTROLLER,
    FOR_ALL_NODES = FOR_BROKERS | FOR_CONTROLLERS,
};

/* Another name. Of several in one file, the setting's own counts, or else the first listed. */
struct setting_alias {
    const char *name;
    int64_t unit; /* What 1 stands for, if not 1. */
};

struct setting {
    const char *name;       /* In a node's file, if any. With a last '*', a family of names. */
    const char *topic_name; /* If a topic can override it. */
    struct setting_alias aliases[2];
    enum setting_roles roles;
    enum setting_effect effect;
    bool is_dynamic;    /* It can be set on a running broker. If it is active, see `dynamic`. */
    bool asks_for_sync; /* It is inert only because `durability=sync` does more than it can ask. */

    /*
     * A union of `enum security_layer`. If there is one, the setting counts only for listeners with
     * such a layer, each has its own value, and the field is in that layer's struct.
     */
    unsigned layers;

    enum setting_type type;
    enum config_type kafka_type; /* For DescribeConfigs, if it does not follow from `type`. */
    size_t offset;               /* Of its field in struct settings, if it is active. */
    int64_t min;
    int64_t max;
    bool allows_minus_one; /* Beside the range. */
    const char *choices;   /* As "a|b". */

    /* An active setting with neither is required. A fixed one accepts `preset` alone. */
    const char *preset;
    const char *derived; /* Words for a default that follows from other settings. */
    const char *doc;
};

struct setting_table {
    const struct setting *items;
    size_t count;
};

/* A name comes before any family that it is in. */
struct setting_table setting_table(void);

/* These two fail with the nearest name that they know. */
const struct setting *setting_find(struct bytes name, struct error *err);
const struct setting *setting_find_for_topic(struct bytes name, struct error *err);

/* The line that decides `setting` under any of its names, and that name's unit. NULL if none. */
const struct property *setting_given_in(const struct setting *setting,
                                        const struct properties *file, int64_t *unit);

static inline bool setting_is_text(const struct setting *setting)
{
    return setting->type == SETTING_TEXT || setting->type == SETTING_PASSWORD;
}

static inline bool setting_is_for(const struct setting *setting, enum node_role role)
{
    return ((unsigned)setting->roles & 1U << role) != 0;
}
