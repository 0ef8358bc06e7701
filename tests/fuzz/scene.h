/* A cluster in which there is something for each API to act on. It is the same each time. */
#pragma once

#include "tests/sim/api/consumer_client.h"
#include "tests/sim/api/txn_client.h"

struct scene {
    struct drill *drill;
    struct ask orders;
    struct ask compacted;
    struct group_client classic;
    struct consumer_client modern;
    struct txn_client writer; /* Its transaction is open. */
};

struct scene scene_open(void);

/* Gives specimens the scene's names and ids. */
void scene_hint(const struct scene *scene);
