/* The APIs of ACLs, users and quotas. */
#pragma once

#include "broker/cluster/cluster.h"
#include "net/request.h"
#include "protocol/messages/acls.h"
#include "protocol/messages/client_quotas.h"
#include "protocol/messages/user_scram_credentials.h"

#define DECLARE_ENTITLEMENT_API(name)                                                              \
    enum api_outcome api_##name(struct cluster *cluster, struct request *request,                  \
                                const struct name##_request *in, struct name##_response *out)

DECLARE_ENTITLEMENT_API(describe_acls);
DECLARE_ENTITLEMENT_API(create_acls);
DECLARE_ENTITLEMENT_API(delete_acls);
DECLARE_ENTITLEMENT_API(describe_client_quotas);
DECLARE_ENTITLEMENT_API(alter_client_quotas);
DECLARE_ENTITLEMENT_API(describe_user_scram_credentials);
DECLARE_ENTITLEMENT_API(alter_user_scram_credentials);
