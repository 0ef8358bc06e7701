/* The APIs that show and change the settings of topics, brokers and groups. */
#pragma once

#include "broker/cluster/cluster.h"
#include "net/request.h"
#include "protocol/messages/alter_configs.h"
#include "protocol/messages/describe_configs.h"
#include "protocol/messages/incremental_alter_configs.h"
#include "protocol/messages/list_config_resources.h"

enum api_outcome api_alter_configs(struct cluster *cluster, struct request *request,
                                   const struct alter_configs_request *in,
                                   struct alter_configs_response *out);

enum api_outcome api_describe_configs(struct cluster *cluster, struct request *request,
                                      const struct describe_configs_request *in,
                                      struct describe_configs_response *out);

enum api_outcome api_incremental_alter_configs(struct cluster *cluster, struct request *request,
                                               const struct incremental_alter_configs_request *in,
                                               struct incremental_alter_configs_response *out);

enum api_outcome api_list_config_resources(struct cluster *cluster, struct request *request,
                                           const struct list_config_resources_request *in,
                                           struct list_config_resources_response *out);
