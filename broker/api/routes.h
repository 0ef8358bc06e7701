/* Which API is served on which listener, and by whom. ApiVersions is answered from this. */
#pragma once

#include "broker/api/cluster_apis.h"
#include "broker/api/group_apis.h"
#include "broker/api/log_apis.h"
#include "broker/api/operator_apis.h"
#include "broker/api/post_apis.h"
#include "broker/api/txn_apis.h"
#include "net/server.h"

/* The server borrows the other arguments. */
void routes_add_client(struct server *server, struct log_access *access, struct cluster *cluster,
                       struct groups *groups);
void routes_add_transactions(struct server *server, struct txn_access *access,
                             struct txn_offset_access *offsets);
void routes_add_internal(struct server *server, struct feeds *feeds, struct partitions *partitions,
                         struct cluster *cluster, struct trays *trays);
