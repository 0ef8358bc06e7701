#include "controller/api/apis.h"

static int64_t wall_time(int64_t now_wall_ms, int64_t age_ms)
{
    return age_ms == QUORUM_NEVER ? -1 : now_wall_ms - age_ms;
}

static void describe_member(const struct quorum_member *member, int64_t now_wall_ms,
                            struct describe_quorum_response_replica *out)
{
    out->replica_id = member->node_id;
    out->log_end_offset = member->last_index;
    out->last_fetch_timestamp = wall_time(now_wall_ms, member->silent_ms);
    out->last_caught_up_timestamp = wall_time(now_wall_ms, member->behind_ms);
}

static void add_nodes(const struct quorum *quorum, struct arena *arena,
                      struct describe_quorum_response *out)
{
    struct quorum_view view;
    quorum_describe(quorum, arena, &view);
    EACH (voter, view.voters) {
        struct describe_quorum_response_node *node =
            describe_quorum_response_node_array_push(&out->nodes, arena);
        node->node_id = voter->id;
        *describe_quorum_response_listener_array_push(&node->listeners, arena) =
            (struct describe_quorum_response_listener){BYTES("CONTROLLER"), voter->endpoint.host,
                                                       voter->endpoint.port};
    }
}

/* The broker that relays it has checked what it asks for. Raft's indexes stand for offsets. */
enum api_outcome api_controller_quorum(const struct desk *desk, struct request *request,
                                       const struct describe_quorum_request *in,
                                       struct describe_quorum_response *out)
{
    (void)in;
    const struct quorum *quorum = store_quorum(desk->store);
    struct quorum_progress progress;
    if (desk->office == NULL || !quorum_describe_progress(quorum, &progress)) {
        out->error_code = KAFKA_NOT_CONTROLLER;
        return API_REPLY;
    }
    struct arena *arena = request_arena(request);
    struct describe_quorum_response_topic *topic =
        describe_quorum_response_topic_array_push(&out->topics, arena);
    topic->topic_name = METADATA_TOPIC_NAME;
    struct describe_quorum_response_partition *log =
        describe_quorum_response_partition_array_push(&topic->partitions, arena);
    log->leader_id = desk->settings->node_id;
    log->leader_epoch = desk->office->term.controller_epoch;
    log->high_watermark = progress.commit_index;
    EACH (member, progress) {
        describe_member(member, loop_wall_ms(request_loop(request)),
                        describe_quorum_response_replica_array_push(
                            member->is_voter ? &log->current_voters : &log->observers, arena));
    }
    add_nodes(quorum, arena, out);
    return API_REPLY;
}
