#include "broker/api/admin_apis.h"
#include "broker/cluster/relay.h"
#include "metadata/topic.h"

/* The request has no timeout of its own. This outlasts an election. */
enum {
    CONTROLLER_WAIT_MS = 5000
};

/* Whether it asks for the controllers' log, and for nothing else. */
static bool names_the_log(const struct describe_quorum_request *in)
{
    const struct describe_quorum_request_topic *topic = in->topics.items;
    return in->topics.count == 1 && bytes_equal(topic->topic_name, METADATA_TOPIC_NAME) &&
           topic->partitions.count == 1 && topic->partitions.items[0].partition_index == 0;
}

static void refuse_all(const struct describe_quorum_request *in, struct arena *arena,
                       struct describe_quorum_response *out)
{
    EACH (asked, in->topics) {
        struct describe_quorum_response_topic *topic =
            describe_quorum_response_topic_array_push(&out->topics, arena);
        topic->topic_name = asked->topic_name;
        EACH (partition, asked->partitions) {
            *describe_quorum_response_partition_array_push(&topic->partitions, arena) =
                (struct describe_quorum_response_partition){
                    .partition_index = partition->partition_index,
                    .error_code = KAFKA_UNKNOWN_TOPIC_OR_PARTITION,
                    .error_message = BYTES("ask for __cluster_metadata-0, and for nothing else")};
        }
    }
}

enum api_outcome api_describe_quorum(struct cluster *cluster, struct request *request,
                                     const struct describe_quorum_request *in,
                                     struct describe_quorum_response *out)
{
    if (!request_may(request, ACL_DESCRIBE, acl_cluster())) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    if (!names_the_log(in)) {
        refuse_all(in, request_arena(request), out);
        return API_REPLY;
    }
    return relay_request(cluster, request,
                         &(struct relay_options){.api = &describe_quorum_api,
                                                 .timeout_ms = CONTROLLER_WAIT_MS,
                                                 .in = in,
                                                 .out = out,
                                                 .error_code = &out->error_code});
}
