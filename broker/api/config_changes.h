/*
 * What both APIs that change settings do. Each change is checked here. The controller, which alone
 * knows the present values for sure, puts them together and checks the outcome.
 */
#pragma once

#include "broker/cluster/cluster.h"
#include "net/request.h"
#include "protocol/messages/incremental_alter_configs.h"

/*
 * Usually parks the request. With `is_replacement`, a resource loses the settings that its changes
 * do not name. What `in` points to must last as long as the request.
 */
enum api_outcome config_changes_submit(struct cluster *cluster, struct request *request,
                                       const struct incremental_alter_configs_request *in,
                                       bool is_replacement,
                                       struct alteration_result_array *results);
