#include "broker/api/routes.h"

#include "broker/api/admin_apis.h"
#include "broker/api/config_apis.h"
#include "broker/api/entitlement_apis.h"
#include "broker/api/order_apis.h"
#include "broker/api/screening.h"

ROUTE_ADAPTER(produce)
ROUTE_ADAPTER(fetch)
ROUTE_ADAPTER(list_offsets)
ROUTE_ADAPTER(metadata)
ROUTE_ADAPTER(offset_commit)
ROUTE_ADAPTER(offset_fetch)
ROUTE_ADAPTER(find_coordinator)
ROUTE_ADAPTER(join_group)
ROUTE_ADAPTER(heartbeat)
ROUTE_ADAPTER(leave_group)
ROUTE_ADAPTER(sync_group)
ROUTE_ADAPTER(describe_groups)
ROUTE_ADAPTER(list_groups)
ROUTE_ADAPTER(delete_groups)
ROUTE_ADAPTER(offset_delete)
ROUTE_ADAPTER(consumer_group_heartbeat)
ROUTE_ADAPTER(consumer_group_describe)
ROUTE_ADAPTER(create_topics)
ROUTE_ADAPTER(delete_topics)
ROUTE_ADAPTER(delete_records)
ROUTE_ADAPTER(init_producer_id)
ROUTE_ADAPTER(offset_for_leader_epoch)
ROUTE_ADAPTER(add_partitions_to_txn)
ROUTE_ADAPTER(add_offsets_to_txn)
ROUTE_ADAPTER(end_txn)
ROUTE_ADAPTER(write_txn_markers)
ROUTE_ADAPTER(txn_offset_commit)
ROUTE_ADAPTER(describe_transactions)
ROUTE_ADAPTER(list_transactions)
ROUTE_ADAPTER(describe_configs)
ROUTE_ADAPTER(alter_replica_log_dirs)
ROUTE_ADAPTER(describe_log_dirs)
ROUTE_ADAPTER(elect_leaders)
ROUTE_ADAPTER(alter_partition_reassignments)
ROUTE_ADAPTER(list_partition_reassignments)
ROUTE_ADAPTER(incremental_alter_configs)
ROUTE_ADAPTER(alter_configs)
ROUTE_ADAPTER(list_config_resources)
ROUTE_ADAPTER(create_partitions)
ROUTE_ADAPTER(describe_topic_partitions)
ROUTE_ADAPTER(describe_quorum)
ROUTE_ADAPTER(describe_producers)
ROUTE_ADAPTER(describe_acls)
ROUTE_ADAPTER(create_acls)
ROUTE_ADAPTER(delete_acls)
ROUTE_ADAPTER(describe_client_quotas)
ROUTE_ADAPTER(alter_client_quotas)
ROUTE_ADAPTER(describe_user_scram_credentials)
ROUTE_ADAPTER(alter_user_scram_credentials)
ROUTE_ADAPTER(describe_cluster)
ROUTE_ADAPTER(cluster_status)
ROUTE_ADAPTER(explain_partition)
ROUTE_ADAPTER(describe_replica)
ROUTE_ADAPTER(recover_partition)

void routes_add_transactions(struct server *server, struct txn_access *access,
                             struct txn_offset_access *offsets)
{
    server_add_route(server, ROUTE(find_coordinator, 0), access);
    server_add_route(server, ROUTE(init_producer_id, 0), access);
    server_add_route(server, ROUTE(add_partitions_to_txn, 0), access);
    server_add_route(server, ROUTE(add_offsets_to_txn, 0), access);
    server_add_route(server, ROUTE(end_txn, 0), access);
    server_add_route(server, ROUTE(describe_transactions, 0), access);
    server_add_route(server, ROUTE(list_transactions, 0), access);
    server_add_route(server, ROUTE(txn_offset_commit, 0), offsets);
}

/* The first version of each whose handler refuses a client that is over the quota. */
static void add_tolls(struct server *server)
{
    server_add_toll(server, &produce_api, QUOTA_PRODUCER_BYTE_RATE, INT16_MAX);
    server_add_toll(server, &fetch_api, QUOTA_CONSUMER_BYTE_RATE, 0);
    server_add_toll(server, &create_topics_api, QUOTA_CONTROLLER_MUTATION_RATE, 6);
    server_add_toll(server, &delete_topics_api, QUOTA_CONTROLLER_MUTATION_RATE, 5);
    server_add_toll(server, &create_partitions_api, QUOTA_CONTROLLER_MUTATION_RATE, 3);
}

void routes_add_client(struct server *server, struct log_access *access, struct cluster *cluster,
                       struct groups *groups)
{
    server_add_route(server, ROUTE(produce, ROUTE_PIPELINED), access);
    server_add_preparer(server, &produce_api, screen_batches);
    server_add_route(server, ROUTE(fetch, ROUTE_BULKY), access);
    server_add_route(server, ROUTE(list_offsets, 0), access);
    server_add_route(server, ROUTE(offset_for_leader_epoch, 0), access);
    server_add_route(server, ROUTE(delete_records, 0), access);
    server_add_route(server, ROUTE(write_txn_markers, 0), access);

    server_add_route(server, ROUTE(metadata, 0), cluster);
    server_add_route(server, ROUTE(create_topics, 0), cluster);
    server_add_route(server, ROUTE(delete_topics, 0), cluster);
    server_add_route(server, ROUTE(alter_partition_reassignments, 0), cluster);
    server_add_route(server, ROUTE(elect_leaders, 0), cluster);
    server_add_route(server, ROUTE(list_partition_reassignments, 0), cluster);
    server_add_route(server, ROUTE(describe_configs, 0), cluster);
    server_add_route(server, ROUTE(alter_replica_log_dirs, 0), cluster);
    server_add_route(server, ROUTE(describe_log_dirs, 0), cluster);
    server_add_route(server, ROUTE(incremental_alter_configs, 0), cluster);
    server_add_route(server, ROUTE(alter_configs, 0), cluster);
    server_add_route(server, ROUTE(list_config_resources, 0), cluster);
    server_add_route(server, ROUTE(create_partitions, 0), cluster);
    server_add_route(server, ROUTE(describe_topic_partitions, 0), cluster);
    server_add_route(server, ROUTE(describe_quorum, 0), cluster);
    server_add_route(server, ROUTE(describe_producers, 0), access);
    server_add_route(server, ROUTE(describe_acls, 0), cluster);
    server_add_route(server, ROUTE(create_acls, 0), cluster);
    server_add_route(server, ROUTE(delete_acls, 0), cluster);
    server_add_route(server, ROUTE(describe_client_quotas, 0), cluster);
    server_add_route(server, ROUTE(alter_client_quotas, 0), cluster);
    server_add_route(server, ROUTE(describe_user_scram_credentials, 0), cluster);
    server_add_route(server, ROUTE(alter_user_scram_credentials, 0), cluster);
    server_add_route(server, ROUTE(describe_cluster, 0), cluster);
    server_add_route(server, ROUTE(cluster_status, ROUTE_UNLISTED), cluster);
    server_add_route(server, ROUTE(explain_partition, ROUTE_UNLISTED), cluster);
    server_add_route(server, ROUTE(describe_replica, ROUTE_UNLISTED), cluster);
    server_add_route(server, ROUTE(recover_partition, ROUTE_UNLISTED), cluster);

    server_add_route(server, ROUTE(offset_commit, ROUTE_PIPELINED), groups);
    server_add_route(server, ROUTE(offset_fetch, 0), groups);
    server_add_route(server, ROUTE(join_group, 0), groups);
    server_add_route(server, ROUTE(heartbeat, 0), groups);
    server_add_route(server, ROUTE(leave_group, 0), groups);
    server_add_route(server, ROUTE(sync_group, 0), groups);
    server_add_route(server, ROUTE(describe_groups, 0), groups);
    server_add_route(server, ROUTE(list_groups, 0), groups);
    server_add_route(server, ROUTE(delete_groups, 0), groups);
    server_add_route(server, ROUTE(offset_delete, 0), groups);
    server_add_route(server, ROUTE(consumer_group_heartbeat, 0), groups);
    server_add_route(server, ROUTE(consumer_group_describe, 0), groups);
    add_tolls(server);
}

ROUTE_ADAPTER(replica_fetch)
ROUTE_ADAPTER(replica_patch)
ROUTE_ADAPTER(update_metadata)
ROUTE_ADAPTER(leader_and_isr)
ROUTE_ADAPTER(stop_replica)
ROUTE_ADAPTER(replica_log_info)
ROUTE_ADAPTER(peer_probe)
ROUTE_ADAPTER(txn_post)

void routes_add_internal(struct server *server, struct feeds *feeds, struct partitions *partitions,
                         struct cluster *cluster, struct trays *trays)
{
    server_add_route(server, ROUTE(replica_fetch, 0), feeds);
    server_add_route(server, ROUTE(replica_patch, 0), partitions);
    server_add_route(server, ROUTE(txn_post, 0), trays);

    server_add_route(server, ROUTE(update_metadata, 0), cluster);
    server_add_route(server, ROUTE(leader_and_isr, 0), cluster);
    server_add_route(server, ROUTE(stop_replica, 0), cluster);
    server_add_route(server, ROUTE(replica_log_info, 0), cluster);
    server_add_route(server, ROUTE(peer_probe, 0), cluster);
}
