#include "broker/api/authorized_operations.h"

#define BIT(operation) (1U << (unsigned)(operation))

/* The operations that mean something for each type of resource. */
static const uint32_t applicable[] = {
    [ACL_TOPIC] = BIT(ACL_READ) | BIT(ACL_WRITE) | BIT(ACL_CREATE) | BIT(ACL_DELETE) |
                  BIT(ACL_ALTER) | BIT(ACL_DESCRIBE) | BIT(ACL_DESCRIBE_CONFIGS) |
                  BIT(ACL_ALTER_CONFIGS),
    [ACL_GROUP] = BIT(ACL_READ) | BIT(ACL_DELETE) | BIT(ACL_DESCRIBE) | BIT(ACL_DESCRIBE_CONFIGS) |
                  BIT(ACL_ALTER_CONFIGS),
    [ACL_CLUSTER] = BIT(ACL_CREATE) | BIT(ACL_ALTER) | BIT(ACL_DESCRIBE) | BIT(ACL_CLUSTER_ACTION) |
                    BIT(ACL_DESCRIBE_CONFIGS) | BIT(ACL_ALTER_CONFIGS) | BIT(ACL_IDEMPOTENT_WRITE),
};

int32_t authorized_operations(const struct request *request, struct acl_resource resource)
{
    uint32_t allowed = 0;
    for (enum acl_operation operation = ACL_READ; operation <= ACL_IDEMPOTENT_WRITE; operation++) {
        if ((applicable[resource.type] & BIT(operation)) != 0 &&
            request_may(request, operation, resource)) {
            allowed |= BIT(operation);
        }
    }
    return (int32_t)allowed;
}

bool may_create_topic(const struct request *request, struct bytes name)
{
    return request_may(request, ACL_CREATE, acl_cluster()) ||
           request_may(request, ACL_CREATE, acl_topic(name));
}
