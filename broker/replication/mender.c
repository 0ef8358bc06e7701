#include "broker/replication/mender.h"

#include "broker/partition/flaws.h"
#include "broker/partition/partition.h"
#include "metadata/topic.h"
#include "net/link.h"
#include "protocol/internal/replica_patch.h"

enum {
    CALL_TIMEOUT_MS = 2000,
    PAUSE_FIRST_MS = 5,
    PAUSE_LAST_MS = 500,
    NOBODY = -1,
};

struct mender {
    struct loop *loop;
    const struct cluster_view *view;
    struct partitions *partitions;
    struct task ask;
    struct timer pause;
    int64_t pause_ms;

    int32_t peer_id; /* The one that the link goes to. It is kept for as long as it helps. */
    struct link *link;
    struct call call;
    struct log_id asked_about;
};

static void drop_peer(struct mender *mender)
{
    link_close(&mender->link);
    mender->peer_id = NOBODY;
}

static void back_off(struct mender *mender)
{
    timer_start(&mender->pause, mender->pause_ms);
    mender->pause_ms = MIN(2 * mender->pause_ms, PAUSE_LAST_MS);
}

/* By chance, so that no order of partitions and peers can keep a useful pair apart. */
static bool choose_peer(struct mender *mender, struct int32_array replicas)
{
    const struct cluster_view *view = mender->view;
    if (brokers_contain(replicas, mender->peer_id)) {
        return true;
    }
    drop_peer(mender);
    const size_t first = loop_random_below(mender->loop, replicas.count);
    for (size_t i = 0; i < replicas.count; i++) {
        const int32_t id = replicas.items[(first + i) % replicas.count];
        const struct broker_record *peer = image_broker(&view->image, id);
        struct link_options options = {.keyring = view->keyring};
        struct error err;
        if (id != view->broker_id && peer != NULL &&
            address_make(&options.address, peer->internal_endpoint.host,
                         peer->internal_endpoint.port, &err)) {
            mender->peer_id = id;
            mender->link = link_open(mender->loop, &options);
            return true;
        }
    }
    return false;
}

static void ask(void *context)
{
    struct mender *mender = context;
    if (call_is_pending(&mender->call) || timer_is_running(&mender->pause)) {
        return;
    }
    const struct partition *partition = partitions_next_flawed(mender->partitions);
    if (partition == NULL) {
        drop_peer(mender);
        mender->pause_ms = PAUSE_FIRST_MS;
        return;
    }
    const struct log_id id = partition_id(partition);
    const struct replica_patch_request request = {
        .topic_id = id.topic_id,
        .index = id.index,
        .offset = log_patch_wanted(partitions_find_log(mender->partitions, id)),
    };
    if (request.offset < 0 || !choose_peer(mender, partition_record(partition)->replicas)) {
        back_off(mender);
        return;
    }
    mender->asked_about = id;
    link_call(mender->link, &mender->call, &replica_patch_api, &request, CALL_TIMEOUT_MS);
}

static void on_answer(void *context, const void *answer)
{
    struct mender *mender = context;
    const struct replica_patch_response *response = answer;
    struct log *log = partitions_find_log(mender->partitions, mender->asked_about);
    if (response != NULL && log != NULL && log_patch(log, response->records.bytes)) {
        mender->pause_ms = PAUSE_FIRST_MS;
    } else {
        drop_peer(mender);
    }
    back_off(mender);
}

struct mender *mender_open(struct loop *loop, const struct cluster_view *view,
                           struct partitions *partitions)
{
    struct mender *mender = NEW(struct mender);
    *mender = (struct mender){.loop = loop,
                              .view = view,
                              .partitions = partitions,
                              .pause_ms = PAUSE_FIRST_MS,
                              .peer_id = NOBODY};
    task_init(&mender->ask, loop, ask, mender);
    timer_init(&mender->pause, loop, ask, mender);
    call_init(&mender->call, on_answer, mender);
    partitions_watch_flaws(partitions, &mender->ask);
    return mender;
}

void mender_close(struct mender **mender)
{
    struct mender *closing = *mender;
    *mender = NULL;
    if (closing == NULL) {
        return;
    }
    partitions_watch_flaws(closing->partitions, NULL);
    link_close(&closing->link);
    task_cancel(&closing->ask);
    timer_stop(&closing->pause);
    memory_free(closing);
}
