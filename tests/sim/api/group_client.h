/* A client of one group in a simulated cluster. It commits to partition 0 of "orders". */
#pragma once

#include "protocol/messages/describe_groups.h"
#include "protocol/messages/join_group.h"
#include "protocol/messages/offset_commit.h"
#include "protocol/messages/sync_group.h"
#include "tests/sim/drill.h"
#include "tests/unit/harness.h"

#define GROUP_SESSION_MS 10000

struct group_client {
    struct drill *drill;
    struct bytes group_id;
    struct bytes instance_id;
    struct bytes subscription; /* Its metadata as a consumer. If null, it is no consumer. */
    struct drill_node *coordinator;
    struct drill_node *avoided; /* A broker, of three, that may not answer or may be out of date. */

    struct bytes member_id;
    int32_t generation;
};

/* Outside the group, and with its coordinator found. */
struct group_client group_client_of(struct drill *drill, const char *group_id);

/* Waits for a coordinator that is not `avoided` and has loaded the group. */
void group_find_coordinator(struct group_client *client);

/* To the coordinator, at the API's newest version. */
const void *group_ask(const struct group_client *client, const struct api *api,
                      const void *request);

struct join_group_request *group_join_request(const struct group_client *client);

/* Sends the join that waits, having first taken an id if the client needs one. */
struct drill_call *group_begin_join(struct group_client *client,
                                    struct drill_connection *connection);
const struct join_group_response *group_finish_join(struct group_client *client,
                                                    struct drill_call *call);

/* A leader gives each member its own id as its assignment. */
struct sync_group_request *group_sync_request(const struct group_client *client,
                                              const struct join_group_response *joined);

/*
 * Makes one or two `clients` the members of their group's next generation, with their assignments.
 */
void group_form(struct group_client *clients, size_t count);

enum kafka_error group_heartbeat(const struct group_client *client);
const struct describe_groups_response_group *group_describe(const struct group_client *client);

struct offset_commit_request *group_commit_request(const struct group_client *client,
                                                   int64_t offset);
enum kafka_error group_commit_error(const struct offset_commit_response *response);
enum kafka_error group_commit(const struct group_client *client, int64_t offset);

/* -1 if there is none. */
int64_t group_committed(const struct group_client *client);
