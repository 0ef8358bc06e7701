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
            request_could(request, operation, resource)) {
            allowed |= BIT(operation);
        }
    }
    return (int32_t)allowed;
}

int32_t authorized_cluster_operations(const struct request *request)
{
    return request_could(request, ACL_DESCRIBE, acl_cluster())
               ? authorized_operations(request, acl_cluster())
               : 0;
}

bool may_create_topic(const struct request *request, struct bytes name)
{
    return request_could(request, ACL_CREATE, acl_cluster()) ||
           request_may(request, ACL_CREATE, acl_topic(name));
}
