/* One real controller in the simulator, with three scripted brokers and a caller of its APIs. */
#pragma once

#include "controller/controller.h"
#include "net/keyring.h"
#include "protocol/internal/admin.h"
#include "tests/unit/controller/office/actor.h"
#include "tests/unit/harness.h"

#define STAGE_BROKERS 3
#define STAGE_REBALANCE_MS 2000

struct stage {
    struct sim *sim;
    struct arena arena; /* Holds all that these functions return. */
    struct keyring keyring;
    struct settings settings;
    struct sim_node *controller_node;
    struct controller *controller;
    struct sim_node *caller_node;
    struct actor actors[1 + STAGE_BROKERS]; /* By broker id. */
};

/* Returns once every broker is registered. */
struct stage *stage_open(int seed);
struct stage *stage_open_formatted_for(int seed, int32_t broker_count);
void stage_close(struct stage **stage);

/* These kill what still runs. The first returns in office, and the second a little after it has
 * registered. */
void stage_restart_controller(struct stage *stage);
void stage_restart(struct stage *stage, struct actor *actor);

struct address stage_controller_address(const struct stage *stage);

/* On a connection of its own. Returns the response. */
const void *stage_call(struct stage *stage, const struct api *api, const void *request);

struct forward_create_topics_request_topic stage_wish(struct stage *stage, const char *name,
                                                      int32_t partition_count);

/* Leaves the ids that the topics got in `wishes`. */
const struct forward_create_topics_response_result *
stage_create(struct stage *stage, struct forward_create_topics_request_topic *wishes, size_t count);

/* Makes a topic with one partition on brokers 1, 2 and 3, which is no longer fresh. */
struct key stage_partition(struct stage *stage, const char *name);

/* At the epochs that broker 3 knows. `isr` is a set of digits. */
struct alter_isr_request_proposal stage_proposal(struct stage *stage, struct key partition,
                                                 const char *isr);
const struct alter_isr_response_result *stage_propose(struct stage *stage, int32_t sender_id,
                                                      struct alter_isr_request_proposal *proposals,
                                                      size_t count);
