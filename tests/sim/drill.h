/*
 * A whole cluster of the real controllerd and brokerd code in the simulator, and verbs to test it.
 *
 *     struct drill *drill = drill_open((struct drill_shape){.brokers = 3, .seed = _i});
 *     struct drill_topic *orders = drill_topic(drill, "orders", "replicas=3");
 *     drill_produce(orders, ACKS_ALL, 100);
 *     drill_kill(drill_leader(orders));
 *     ck_assert_int_eq(drill_consume_all(orders), 100);
 *     drill_close(&drill);
 *
 * Virtual time passes only inside these calls. A wait that passes its deadline, a node that exits
 * unasked and a broken promise each print the last diagnostics and abort. All that is returned
 * belongs to the drill, and lasts until it is closed.
 */
#pragma once

#include "protocol/acks.h"
#include "protocol/messages/metadata.h"
#include "protocol/record.h"
#include "tests/sim/sim.h"

/* The deadline of every wait that takes none. */
#define DRILL_PATIENCE_MS 60000

enum {
    DRILL_CLIENT_PORT = 9092,
    DRILL_INTERNAL_PORT = 9112, /* Of brokers: pushes and replication. */
    DRILL_CONTROLLER_PORT = 9142,
};

struct drill;
struct drill_node;
struct drill_topic;
struct drill_connection;
struct drill_call;

/* The cluster */

struct drill_shape {
    uint64_t seed;
    int32_t brokers;     /* 0 means 3. */
    int32_t controllers; /* 0 means 1. */
    int32_t folders;     /* Of each broker, on its one disk. 0 means 1. */

    /* As from `ballast format --user`, with a password that nobody knows. NULL leaves ACLs off. */
    const char *first_user;

    /* "name=value" pairs with spaces between, for every node. The offsets topic has 3 partitions
     * unless they say otherwise. %id% and %host% stand for each node's own. */
    const char *settings;
};

/* Returns once every broker serves, and names all the others. */
struct drill *drill_open(struct drill_shape shape);

/*
 * Heals, restarts what is down, and waits until every ISR is whole. Fails unless each record that
 * these verbs had acknowledged with acks=all, or consumed, is in its place, and the replicas' files
 * agree.
 */
void drill_close(struct drill **drill);

/* Closes with no such checks, for a cluster that a test has broken on purpose. */
void drill_abandon(struct drill **drill);

/* For sim_run_for, sim_count_diagnostics and the like. */
struct sim *drill_sim(struct drill *drill);

/* For the arrays of requests. */
struct arena *drill_arena(struct drill *drill);

/* Asks `holds` every few milliseconds. It may use any verb. `what` names the condition. */
void drill_await(struct drill *drill, const char *what, bool (*holds)(void *context), void *context,
                 int64_t limit_ms);

/* Until `count` diagnostics, from the start of the drill, contain `text`. */
void drill_await_lines(struct drill *drill, const char *text, size_t count);

/* A missed target fails in the simulator. With real processes, the time is only reported. */
void drill_time(struct drill *drill, const char *what, int64_t took_us, int64_t target_us);

/* Nodes. Ids count from 1 in each role. */

struct drill_node *drill_broker(struct drill *drill, int32_t id);
struct drill_node *drill_controller(struct drill *drill, int32_t id);

/* Waits until there is one. */
struct drill_node *drill_active_controller(struct drill *drill);

int32_t drill_node_id(const struct drill_node *node);

/* For the faults of sim.h that have no verb here. */
struct sim_node *drill_machine(struct drill_node *node);

void drill_kill(struct drill_node *node);
void drill_power_cut(struct drill_node *node);

/* SIGTERM. Returns when the process has ended. */
void drill_stop(struct drill_node *node);

/* Kills a node if it runs, and gives it a newly formatted disk. */
void drill_wipe(struct drill_node *node);

/* Wipes a controller, starts it, and makes it a voter again. The others must be a majority. */
void drill_replace_controller(struct drill_node *node);

/* Starts a node that is down, and does not wait for it to serve. */
void drill_restart(struct drill_node *node);

void drill_pause(struct drill_node *node);
void drill_resume(struct drill_node *node);

/* Clients still reach the node. */
void drill_isolate_from_peers(struct drill_node *node);
void drill_isolate_from_controllers(struct drill_node *node);

/* Ends every cut, pause and hang. Restarts nothing. */
void drill_heal(struct drill *drill);

/* Topics */

/*
 * Creates a topic, and returns when its ISRs are whole and each reachable broker says so. `spec`
 * holds "name=value" pairs: the topic's settings, `partitions` (1 if absent), `replicas` (the
 * cluster's default), or `on=2,3,1` for one partition on those brokers, led by the first.
 */
struct drill_topic *drill_topic(struct drill *drill, const char *name, const char *spec);
struct uuid drill_topic_id(const struct drill_topic *topic);

/* Needed for drill_close to forget the topic, even if it has been deleted by other means. */
void drill_delete_topic(struct drill_topic *topic);

/* The rest of these verbs act on partition 0. */

/* The partition as the broker with the newest leader epoch has it, by preference its leader. */
const struct metadata_response_partition *drill_describe(struct drill_topic *topic);

/* Waits for a leader that runs, and knows that it leads. */
struct drill_node *drill_leader(struct drill_topic *topic);
struct drill_node *drill_await_leader_other_than(struct drill_topic *topic, struct drill_node *old);
void drill_await_isr_size(struct drill_topic *topic, size_t size);

/* Returns when `count` new records are acknowledged. With ACKS_ALL, each is written once. */
void drill_produce(struct drill_topic *topic, enum acks acks, int64_t count);

/* Reads from the log's start to its high watermark, and returns the number of records. */
int64_t drill_consume_all(struct drill_topic *topic);

/* Requests, as a client sends them. A response is the `struct NAME_response` of its API. */

/* One batch of `count` small records, for a Produce request. */
struct records drill_batch(struct drill *drill, struct producer_stamp producer, int32_t count);

/* Sends on a new connection, and waits. NULL if the broker refuses or closes the connection. */
const void *drill_request(struct drill_node *broker, const struct api *api, int16_t version,
                          const void *request);

/* New connections go to this port of each broker, in place of DRILL_CLIENT_PORT. */
void drill_use_port(struct drill *drill, uint16_t port);

struct drill_connection *drill_connect(struct drill_node *broker);
void drill_disconnect(struct drill_connection *connection);

/* For its later requests, in place of "drill". Borrowed. */
void drill_set_client_id(struct drill_connection *connection, const char *client_id);

/* Encodes `request` at once, and lets no time pass. Responses must come in order. */
struct drill_call *drill_send(struct drill_connection *connection, const struct api *api,
                              int16_t version, const void *request);

/* For a request that gets no response. */
void drill_post(struct drill_connection *connection, const struct api *api, int16_t version,
                const void *request);

/* False while neither a response has come nor the connection has ended. */
bool drill_call_is_over(const struct drill_call *call);

/* Waits until it is over. NULL if the connection ended first. */
const void *drill_receive(struct drill_call *call);
