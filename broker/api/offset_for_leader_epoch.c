/* OffsetForLeaderEpoch: how a consumer finds out whether what it has read was cut. */
#include "broker/api/log_apis.h"
#include "broker/partition/target.h"

static void find_end(const struct partition *partition, int32_t epoch,
                     struct offset_for_leader_epoch_response_partition *answer)
{
    if (epoch < 0 || epoch > partition_leader_epoch(partition)) {
        return;
    }
    const struct log *log = partition_log(partition);
    const struct epoch_end end = log_epoch_end(log, epoch);

    /* The current epoch exists even before its first record, as does one older than the log. */
    const bool is_as_asked = epoch == partition_leader_epoch(partition) || end.epoch < 0;
    answer->leader_epoch = is_as_asked ? epoch : end.epoch;
    answer->end_offset = MAX(end.end_offset, log_start_offset(log));
}

enum api_outcome api_offset_for_leader_epoch(struct log_access *access, struct request *request,
                                             const struct offset_for_leader_epoch_request *in,
                                             struct offset_for_leader_epoch_response *out)
{
    struct arena *arena = request_arena(request);
    EACH (asked, in->topics) {
        struct offset_for_leader_epoch_response_topic *answers =
            offset_for_leader_epoch_response_topic_array_push(&out->topics, arena);
        answers->topic = asked->topic;
        const bool may = request_could(request, ACL_CLUSTER_ACTION, acl_cluster()) ||
                         request_may(request, ACL_DESCRIBE, acl_topic(asked->topic));
        const struct image_topic *topic = image_topic_by_name(access->image, asked->topic);
        EACH (question, asked->partitions) {
            struct offset_for_leader_epoch_response_partition *answer =
                offset_for_leader_epoch_response_partition_array_push(&answers->partitions, arena);
            const struct target target = target_find(access->partitions, topic, question->partition,
                                                     question->current_leader_epoch);
            answer->partition = question->partition;
            answer->error_code = may ? target.error : KAFKA_TOPIC_AUTHORIZATION_FAILED;
            if (answer->error_code == KAFKA_NONE) {
                find_end(target.partition, question->leader_epoch, answer);
            }
        }
    }
    return API_REPLY;
}
