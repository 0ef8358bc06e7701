#include "tests/sim/sim.h"
#include "tests/unit/platform/rig.h"

struct sim_rig {
    struct rig rig;
    struct sim *sim;
    bool finished;
};

struct rig *rig_open(void)
{
    struct sim_rig *own = NEW(struct sim_rig);
    struct error err;
    own->sim = sim_open(1);
    struct sim_node *node = sim_add_node(own->sim, "node");
    own->rig.loop = sim_node_loop(node);
    own->rig.dir = dir_open(own->rig.loop, "/scratch", true, &err);
    own->rig.address = sim_address(node, 9092);
    return &own->rig;
}

void rig_close(struct rig **rig)
{
    struct sim_rig *own = CONTAINER_OF(*rig, struct sim_rig, rig);
    *rig = NULL;
    dir_close(&own->rig.dir);
    sim_close(&own->sim);
    memory_free(own);
}

void rig_run(struct rig *rig)
{
    struct sim_rig *own = CONTAINER_OF(rig, struct sim_rig, rig);
    own->finished = false;
    ck_assert(sim_run_until(own->sim, sim_flag_is_set, &own->finished, 60000));
}

void rig_finish(void *rig)
{
    CONTAINER_OF(rig, struct sim_rig, rig)->finished = true;
}
