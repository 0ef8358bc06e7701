/*
 * A cluster with ACLs on. The drill's own verbs come without a login, as a super user, and the
 * users "ann" and "bob" log in on a second listener.
 */
#pragma once

#include "metadata/acl.h"
#include "tests/sim/api/consumer_client.h"
#include "tests/sim/api/txn_client.h"

#define ACLS_ON                                                                                    \
    "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer "               \
    "super.users=User:ANONYMOUS"

/* Of an ACL for a literal name. Zeroed ends a list. */
struct right {
    enum acl_operation operation;
    enum acl_resource_type type;
    const char *name;
};

#define ON_TOPIC(operation, name)                                                                  \
    {                                                                                              \
        ACL_##operation, ACL_TOPIC, name                                                           \
    }
#define ON_GROUP(operation, name)                                                                  \
    {                                                                                              \
        ACL_##operation, ACL_GROUP, name                                                           \
    }
#define ON_TXN(operation, name)                                                                    \
    {                                                                                              \
        ACL_##operation, ACL_TRANSACTIONAL_ID, name                                                \
    }
#define ON_CLUSTER(operation)                                                                      \
    {                                                                                              \
        ACL_##operation, ACL_CLUSTER, "kafka-cluster"                                              \
    }

/* Adds the listener and the users to `settings`. */
struct drill *scene_open(int32_t brokers, const char *settings);

/* To the listener that demands a login, which is made unless `user` is NULL. */
struct drill_connection *scene_connect(struct drill_node *broker, struct drill *drill,
                                       const char *user);

/* These return when broker 1 has the change. */
void scene_grant(struct drill *drill, const char *user, struct right right);
void scene_revoke(struct drill *drill, const char *user, struct right right);

#define GRANT(drill, user, ...) scene_grant(drill, user, (struct right)__VA_ARGS__)
#define REVOKE(drill, user, ...) scene_revoke(drill, user, (struct right)__VA_ARGS__)

/* At the API's newest version. */
#define CALL(connection, name, request)                                                            \
    ((const struct name##_response *)drill_receive(                                                \
        drill_send(connection, &name##_api, name##_api.max_version, request)))

/* Something of each kind that ACLs protect. */
struct belongings {
    struct ask orders;             /* A topic with records. */
    struct group_client reader;    /* The member of the classic group "readers". */
    struct consumer_client modern; /* The member of "modern", with the consumer protocol. */
    struct txn_client payments;    /* It has an open transaction in the topic. */
    /* The group "idle" has an offset and no members. */
};

struct belongings scene_furnish(struct drill *drill);
