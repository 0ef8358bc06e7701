#include "tests/sim/clients/committer.h"

#include "protocol/messages/delete_groups.h"
#include "protocol/messages/offset_commit.h"
#include "protocol/messages/offset_delete.h"
#include "protocol/messages/offset_fetch.h"
#include "tests/sim/clients/liaison.h"

enum {
    TIMEOUT_MS = 2000,
    VERSION_WITH_ONE_GROUP = 7,
    VERSION_WITH_TOPIC_NAMES = 9,
    NEW_GROUP_PERCENT = 5,
    DELETION_PERCENT = 40,
};

enum fate {
    FATE_KEPT,
    FATE_DOOMED, /* Its deletion is asked for, once, and may or may not happen. */
    FATE_DELETED,
};

/* Unless it is deleted, its offset must end up between these two. */
struct group {
    int64_t acknowledged;
    int64_t sent;
    enum fate fate;
};

struct committer {
    struct liaison liaison;
    const char *name;
    const char *topic;
    struct {
        ARRAY_OF(struct group);
    } groups;
    size_t current;
    bool is_finishing;
    bool is_verifying;
};

static void turn_to(struct committer *committer, size_t index)
{
    struct string id = string_format("%s-%zu", committer->name, index);
    liaison_switch(&committer->liaison, string_bytes(id));
    string_deinit(&id);
    committer->current = index;
}

static void add_group(struct committer *committer)
{
    ARRAY_PUSH(committer->groups, (struct group){-1, -1, FATE_KEPT});
    turn_to(committer, committer->groups.count - 1);
}

static void retire_group(struct committer *committer)
{
    if (!committer->is_finishing && site_chance(committer->liaison.site, DELETION_PERCENT)) {
        committer->groups.items[committer->current].fate = FATE_DOOMED;
    } else {
        add_group(committer);
    }
}

static void end_deletion(struct committer *committer, enum kafka_error error)
{
    if (error == KAFKA_NONE) {
        committer->groups.items[committer->current].fate = FATE_DELETED;
        committer->liaison.site->counts.offsets_deleted++;
    }
    add_group(committer);
}

static void on_group_deleted(void *committer, const void *response)
{
    const struct delete_groups_response *out = response;
    end_deletion(committer,
                 out != NULL ? out->results.items[0].error_code : KAFKA_NETWORK_EXCEPTION);
}

static void on_offset_deleted(void *committer, const void *response)
{
    const struct offset_delete_response *out = response;
    const enum kafka_error error = out != NULL ? out->error_code : KAFKA_NETWORK_EXCEPTION;
    end_deletion(committer,
                 error == KAFKA_NONE ? out->topics.items[0].partitions.items[0].error_code : error);
}

static void delete_offset(struct committer *committer)
{
    struct bytes group_id = string_bytes(committer->liaison.key);
    int32_t partition = 0;
    struct offset_delete_request_topic topic = {bytes_of(committer->topic),
                                                {.items = &partition, .count = 1}};
    const struct offset_delete_request of_offset = {group_id, {.items = &topic, .count = 1}};
    const struct delete_groups_request of_group = {{.items = &group_id, .count = 1}};
    struct exchange exchange = {&offset_delete_api, 0, &of_offset, TIMEOUT_MS,
                                .done = on_offset_deleted};
    if (site_chance(committer->liaison.site, 50)) {
        exchange = (struct exchange){&delete_groups_api, 0, &of_group, TIMEOUT_MS,
                                     .done = on_group_deleted};
    }
    liaison_send(&committer->liaison, exchange);
}

static void on_committed(void *context, const void *response)
{
    struct committer *committer = context;
    struct liaison *liaison = &committer->liaison;
    const struct offset_commit_response *out = response;
    if (out == NULL) {
        /* The request may still arrive, and would then rightly replace any later commit. */
        add_group(committer);
        return;
    }
    const enum kafka_error error = out->topics.items[0].partitions.items[0].error_code;
    if (error == KAFKA_NONE) {
        struct group *group = &committer->groups.items[committer->current];
        group->acknowledged = group->sent;
        liaison->site->counts.offsets_committed++;
        if (site_chance(liaison->site, NEW_GROUP_PERCENT)) {
            retire_group(committer);
        }
    } else if (!liaison_absorb(liaison, error) && error != KAFKA_REQUEST_TIMED_OUT) {
        sim_fail(liaison->site->sim, "a commit of group %s was answered with %s", liaison->key.data,
                 kafka_error_name(error));
    }
}

static void commit(struct committer *committer)
{
    struct group *group = &committer->groups.items[committer->current];
    struct offset_commit_request_partition partition = {.committed_offset = ++group->sent,
                                                        .committed_leader_epoch = -1};
    struct offset_commit_request_topic topic = {.name = bytes_of(committer->topic),
                                                .partitions = {.items = &partition, .count = 1}};
    const struct offset_commit_request request = {
        .group_id = string_bytes(committer->liaison.key),
        .generation_id_or_member_epoch = -1,
        .topics = {.items = &topic, .count = 1},
    };
    liaison_send(&committer->liaison, (struct exchange){.api = &offset_commit_api,
                                                        .version = VERSION_WITH_TOPIC_NAMES,
                                                        .request = &request,
                                                        .timeout_ms = TIMEOUT_MS,
                                                        .done = on_committed});
}

static void on_read_back(void *context, const void *response)
{
    struct committer *committer = context;
    struct liaison *liaison = &committer->liaison;
    const struct offset_fetch_response *out = response;
    if (out == NULL || liaison_absorb(liaison, out->error_code)) {
        return;
    }
    const struct group *group = &committer->groups.items[committer->current];
    const int64_t offset = out->topics.items[0].partitions.items[0].committed_offset;
    if (group->fate == FATE_DELETED && offset != -1) {
        sim_fail(liaison->site->sim, "group %s has offset %ld, after that was deleted",
                 liaison->key.data, offset);
    }
    if ((offset != -1 || group->fate == FATE_KEPT) &&
        (offset < group->acknowledged || offset > group->sent)) {
        sim_fail(liaison->site->sim,
                 "group %s has offset %ld, after committing %ld and sending %ld", liaison->key.data,
                 offset, group->acknowledged, group->sent);
    }
    turn_to(committer, committer->current + 1);
}

static void read_back(struct committer *committer)
{
    int32_t partition = 0;
    struct offset_fetch_request_topic topic = {
        .name = bytes_of(committer->topic), .partition_indexes = {.items = &partition, .count = 1}};
    const struct offset_fetch_request request = {
        .group_id = string_bytes(committer->liaison.key),
        .topics = {.items = &topic, .count = 1},
    };
    liaison_send(&committer->liaison, (struct exchange){.api = &offset_fetch_api,
                                                        .version = VERSION_WITH_ONE_GROUP,
                                                        .request = &request,
                                                        .timeout_ms = TIMEOUT_MS,
                                                        .done = on_read_back});
}

static void begin_verifying(struct committer *committer)
{
    const int32_t coordinator = committer->liaison.coordinator;
    committer->is_verifying = true;
    turn_to(committer, 0);

    /* Asking the wrong broker is an ordinary way to start the search. */
    committer->liaison.coordinator = coordinator;
}

static void act(void *context)
{
    struct committer *committer = context;
    if (committer->is_finishing && !committer->is_verifying) {
        begin_verifying(committer);
    }
    if (!committer->is_verifying && ARRAY_LAST(committer->groups).fate == FATE_DOOMED) {
        delete_offset(committer);
    } else if (!committer->is_verifying) {
        commit(committer);
    } else if (!committer_is_done(committer)) {
        read_back(committer);
    }
}

struct committer *committer_open(struct site *site, const char *name, const char *topic)
{
    struct committer *committer = NEW(struct committer);
    committer->name = name;
    committer->topic = topic;
    liaison_init(&committer->liaison, site, bytes_of(name), act, committer);
    add_group(committer);
    return committer;
}

void committer_close(struct committer **committer)
{
    struct committer *closing = *committer;
    *committer = NULL;
    liaison_deinit(&closing->liaison);
    ARRAY_DEINIT(closing->groups);
    memory_free(closing);
}

void committer_finish(struct committer *committer)
{
    committer->is_finishing = true;
}

bool committer_is_done(const struct committer *committer)
{
    return committer->current == committer->groups.count;
}
