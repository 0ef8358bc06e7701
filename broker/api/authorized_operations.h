/* What a client may do, as the bit sets that the describing APIs report. */
#pragma once

#include "net/request.h"

/* Bit N stands for the `enum acl_operation` N. */
int32_t authorized_operations(const struct request *request, struct acl_resource resource);

/* None, for a client that may not describe the cluster. */
int32_t authorized_cluster_operations(const struct request *request);

/* The right to create topics can be given for the whole cluster, or by name. */
bool may_create_topic(const struct request *request, struct bytes name);
