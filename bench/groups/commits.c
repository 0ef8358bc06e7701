/* Groups that each commit four partitions, wait for the answer, and commit again. */
#include <poll.h>

#include "bench/groups/trial.h"
#include "protocol/messages/offset_commit.h"
#include "tests/client/clock.h"

enum {
    GROUPS = 48,
    PARTITIONS = 4,
    VERSION = 8,
    ANSWER_MS = 30000,
};

struct committer {
    struct string group;
    struct connection connection;
    int64_t offset;
};

static bool send_commit(const struct trial *trial, struct committer *committer, struct error *err)
{
    struct offset_commit_request_partition partitions[PARTITIONS];
    committer->offset++;
    for (int32_t i = 0; i < PARTITIONS; i++) {
        partitions[i] =
            (struct offset_commit_request_partition){.partition_index = i,
                                                     .committed_offset = committer->offset,
                                                     .committed_leader_epoch = -1};
    }
    struct offset_commit_request_topic topic = {
        .name = bytes_of(trial->topic->name),
        .partitions = {.items = partitions, .count = PARTITIONS}};
    const struct offset_commit_request request = {.group_id = string_bytes(committer->group),
                                                  .generation_id_or_member_epoch = -1,
                                                  .topics = {.items = &topic, .count = 1}};
    return connection_send(&committer->connection, (struct dialect){&offset_commit_api, VERSION},
                           &request, err);
}

static bool take_answer(struct committer *committer, struct error *err)
{
    struct arena arena = {0};
    struct offset_commit_response response = {0};
    bool ok =
        connection_await(&committer->connection, (struct dialect){&offset_commit_api, VERSION},
                         &arena, &response, err);
    EACH (topic, response.topics) {
        EACH (partition, topic->partitions) {
            ok = ok && trial_accepts(partition->error_code, "OffsetCommit", err);
        }
    }
    arena_deinit(&arena);
    return ok;
}

static bool keep_committing(const struct trial *trial, struct committer *committers,
                            struct error *err)
{
    struct pollfd sockets[GROUPS];
    bool ok = true;
    for (size_t i = 0; i < GROUPS; i++) {
        sockets[i] = (struct pollfd){.fd = committers[i].connection.socket, .events = POLLIN};
        ok = ok && send_commit(trial, &committers[i], err);
    }
    const struct instant began = clock_now();
    int64_t count = 0;
    while (ok && instant_ms_between(began, clock_now()) < trial->span_ms) {
        ok = poll(sockets, GROUPS, ANSWER_MS) > 0 || error_set(err, "no commit is answered");
        for (size_t i = 0; ok && i < GROUPS; i++) {
            if (sockets[i].revents != 0) {
                ok = take_answer(&committers[i], err) && send_commit(trial, &committers[i], err);
                count++;
            }
        }
    }
    trial_report("commits", (double)count * 1e6 / (double)(clock_now().us - began.us));
    return ok;
}

bool trial_commits(const struct trial *trial, struct error *err)
{
    struct committer committers[GROUPS] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < GROUPS; i++) {
        committers[i].group = string_format("committer-%zu", i);
        ok = trial_connect(trial, committers[i].group.data, &committers[i].connection, err);
    }
    ok = ok && keep_committing(trial, committers, err);
    for (size_t i = 0; i < GROUPS; i++) {
        connection_deinit(&committers[i].connection);
        string_deinit(&committers[i].group);
    }
    return ok;
}
