/* What a ClusterStatus response says about a cluster. */
#pragma once

#include "cli/command.h"
#include "protocol/internal/admin.h"

size_t health_live_brokers(const struct cluster_status_response *status);

/* Fails with the reason unless every partition takes writes, and topics can be created. */
bool health_check_serving(const struct cluster_status_response *status, struct error *err);

/* Adds the report of `ballast status` to the output. */
void health_report(struct invocation *invocation, const struct cluster_status_response *status);
