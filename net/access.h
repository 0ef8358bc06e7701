/* What a request wants to do, in the terms of Kafka's ACLs. The numbers are Kafka's. */
#pragma once

#include "common/bytes.h"

enum acl_operation {
    ACL_READ = 3,
    ACL_WRITE = 4,
    ACL_CREATE = 5,
    ACL_DELETE = 6,
    ACL_ALTER = 7,
    ACL_DESCRIBE = 8,
    ACL_CLUSTER_ACTION = 9,
    ACL_DESCRIBE_CONFIGS = 10,
    ACL_ALTER_CONFIGS = 11,
    ACL_IDEMPOTENT_WRITE = 12,
};

enum acl_resource_type {
    ACL_TOPIC = 2,
    ACL_GROUP = 3,
    ACL_CLUSTER = 4,
    ACL_TRANSACTIONAL_ID = 5,
};

struct acl_resource {
    enum acl_resource_type type;
    struct bytes name;
};

static inline struct acl_resource acl_topic(struct bytes name)
{
    return (struct acl_resource){ACL_TOPIC, name};
}

static inline struct acl_resource acl_group(struct bytes name)
{
    return (struct acl_resource){ACL_GROUP, name};
}

static inline struct acl_resource acl_transactional_id(struct bytes name)
{
    return (struct acl_resource){ACL_TRANSACTIONAL_ID, name};
}

static inline struct acl_resource acl_cluster(void)
{
    return (struct acl_resource){ACL_CLUSTER, BYTES("kafka-cluster")};
}
