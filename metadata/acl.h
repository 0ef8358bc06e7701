/* One ACL, in Kafka's terms and with its numbers: what makes it valid, and which filters find it.
 */
#pragma once

#include "common/error.h"
#include "protocol/internal/access.h"
#include "protocol/kafka_error.h"

/* The most that the principal, the host and the resource's name take together. */
#define ACL_MAX_BYTES (4 * KIB)

/* In a filter, in place of any of the four enums. */
#define ACL_ANY 1

enum acl_operation {
    ACL_ALL = 2,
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
    ACL_CREATE_TOKENS = 13,
    ACL_DESCRIBE_TOKENS = 14,
    ACL_TWO_PHASE_COMMIT = 15,
};

enum acl_resource_type {
    ACL_TOPIC = 2,
    ACL_GROUP = 3,
    ACL_CLUSTER = 4,
    ACL_TRANSACTIONAL_ID = 5,
    ACL_DELEGATION_TOKEN = 6, /* No API asks for this or the next. ACLs for them are only kept. */
    ACL_USER = 7,
};

enum acl_pattern_type {
    ACL_MATCH = 2, /* In a filter: every pattern that covers the name. */
    ACL_LITERAL = 3,
    ACL_PREFIXED = 4,
};

enum acl_permission {
    ACL_DENY = 2,
    ACL_ALLOW = 3,
};

#define ACL_WILDCARD BYTES("*") /* As a literal name, or as a host. */
#define ACL_ANY_USER BYTES("User:*")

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

/* The error that tells a client of a denial. */
enum kafka_error acl_refusal(enum acl_resource_type type);

/* As Kafka's tools spell them, such as "DescribeConfigs". NULL for a number that is none. */
const char *acl_operation_name(int operation);
const char *acl_resource_type_name(int type);
const char *acl_pattern_type_name(int type);
const char *acl_permission_name(int permission);

/* Whether it can be stored. Kafka's answer otherwise is INVALID_REQUEST. */
bool acl_check(const struct acl_binding *acl, struct error *err);

/* A filter is a binding in which a null string and ACL_ANY match everything. */
bool acl_filter_check(const struct acl_binding *filter, struct error *err);
bool acl_filter_matches(const struct acl_binding *filter, const struct acl_binding *acl);

/* For the operator: `Allow "User:ann" from "*" to Read Topic "logs-" (prefixed)`. */
struct bytes acl_describe(const struct acl_binding *acl, struct arena *arena);
