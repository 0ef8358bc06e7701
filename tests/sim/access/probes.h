/* For each API of the client listener: requests about the scene's belongings, and what they need.
 */
#pragma once

#include "tests/sim/access/scene.h"

/* What a probe gives for a listing that leaves out what it looks for. */
#define NOT_LISTED KAFKA_RESOURCE_NOT_FOUND

/* What it gives if the broker closes the connection. */
#define HUNG_UP KAFKA_NETWORK_EXCEPTION

struct trial {
    struct drill *drill;
    struct drill_connection *connection;
    const struct belongings *own;
    const struct api *api;
    int16_t version;
    struct bytes answer; /* The response, encoded. */
};

struct probe {
    const struct api *api;
    enum kafka_error (*run)(struct trial *trial);
    struct right rights[4]; /* Together enough, and each needed. Without any, the first refuses. */
    enum kafka_error refusal; /* If it is not the error for the type of the right that lacks. */
    enum kafka_error success;
    int16_t first_version; /* If older ones cannot express it. */
    bool is_logged;        /* It is an admin's change. */
    bool is_view;          /* It changes nothing, and its answer does not depend on the time. */
};

struct probes {
    const struct probe *items;
    size_t count;
};

struct probes probes_all(void);
