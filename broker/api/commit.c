#include "broker/api/commit.h"

void commit_init(struct commit *commit, struct groups *groups, struct request *request,
                 struct member_claim claim, size_t partition_count)
{
    struct arena *arena = request_arena(request);
    *commit = (struct commit){
        .groups = groups,
        .request = request,
        .claim = claim,
        .entries = arena_alloc(arena, partition_count, sizeof *commit->entries),
        .errors = arena_alloc(arena, partition_count, sizeof *commit->errors),
        .write.wake = request_wake_task(request),
    };
    /* A broker that has just started knows no topics, yet must send the client elsewhere. */
    const struct group *group = NULL;
    commit->refusal = request_may(request, ACL_READ, acl_group(claim.group_id))
                          ? groups_find(groups, claim.group_id, &group)
                          : KAFKA_GROUP_AUTHORIZATION_FAILED;
}

struct commit_topic commit_topic_named(const struct commit *commit, struct bytes name)
{
    struct commit_topic topic = {
        .found = image_topic_by_name(groups_image(commit->groups), name),
        .name = name,
        .refusal = commit->refusal,
    };
    if (topic.refusal == KAFKA_NONE && !request_may(commit->request, ACL_READ, acl_topic(name))) {
        topic.refusal = KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    return topic;
}

struct commit_topic commit_topic_by_id(const struct commit *commit, struct uuid topic_id)
{
    const struct image_topic *found = image_topic_by_id(groups_image(commit->groups), topic_id);
    if (found == NULL) {
        return (struct commit_topic){
            .refusal = commit->refusal != KAFKA_NONE ? commit->refusal : KAFKA_UNKNOWN_TOPIC_ID};
    }
    /* The entries may wait for a transaction's coordinator, and the topic may go meanwhile. */
    return commit_topic_named(commit,
                              arena_copy(request_arena(commit->request), found->record.name));
}

void commit_add(struct commit *commit, const struct commit_topic *topic, int32_t partition,
                struct offset_value value, enum kafka_error *error)
{
    struct offset_entry entry = {{commit->claim.group_id, topic->name, partition}, value};
    *error = topic->refusal != KAFKA_NONE
                 ? topic->refusal
                 : groups_check_offset(commit->groups, topic->found, &entry);
    if (*error == KAFKA_NONE) {
        commit->entries[commit->count] = entry;
        commit->errors[commit->count++] = error;
    }
}

void commit_submit(struct commit *commit)
{
    enum kafka_error error = groups_commit(commit->groups, &commit->claim, commit->entries,
                                           commit->count, &commit->write);
    if (groups_refusal_is_fatal(error)) {
        error =
            groups_confirm_refusal(commit->groups, commit->claim.group_id, error, &commit->write);
    }
    if (error != KAFKA_NONE) {
        commit->write.is_done = true;
        commit->write.error = error;
    }
}

enum api_outcome commit_finish(const struct commit *commit, enum kafka_error error)
{
    for (size_t i = 0; i < commit->count; i++) {
        *commit->errors[i] =
            error == KAFKA_MESSAGE_TOO_LARGE ? KAFKA_INVALID_COMMIT_OFFSET_SIZE : error;
    }
    return API_REPLY;
}
