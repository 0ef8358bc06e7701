/* The wiring: the only file that sees all of a broker's parts. */
#include "broker/broker.h"

#include "broker/api/routes.h"
#include "broker/cluster/services.h"
#include "broker/replication/fetchers.h"
#include "broker/replication/mender.h"
#include "broker/txn/post/post.h"
#include "net/keyring.h"
#include "net/rotation.h"

/* A peer's frames are bounded by what the cluster holds, and not by what a client may send. */
#define INTERNAL_FRAME_BYTES_MAX (1024 * MIB)

struct broker {
    struct loop *loop;
    const struct settings *settings;
    struct keyring keyring;
    struct rotation *rotation;
    struct cluster_view view;
    struct log_access access;
    struct feeds *feeds;
    struct fetchers *fetchers;
    struct mender *mender;
    struct groups *groups;
    struct cluster *cluster;
    struct post *post;
    struct transactions *transactions;
    struct trays *trays;
    struct txn_access txn_access;
    struct txn_offset_access txn_offset_access;
    struct guard *guard;
    struct server *client_server;
    struct server *internal_server;
    struct cluster_watcher quota_watcher;
    struct task review_quotas;
    struct task stop;
};

static void doubt_peer(void *context, int32_t broker_id, bool is_doubted)
{
    struct broker *broker = context;
    cluster_doubt_peer(broker->cluster, broker_id, is_doubted);
}

static void forget_peer(void *context, uint64_t connection_id)
{
    struct broker *broker = context;
    feeds_drop(broker->feeds, connection_id);
    trays_drop(broker->trays, connection_id);
}

static void stop(void *context)
{
    struct broker *broker = context;
    loop_stop(broker->loop, 0);
}

static void review_quotas(void *context)
{
    struct broker *broker = context;
    server_review_quotas(broker->client_server);
}

static int64_t burst_ms(struct quota_window window)
{
    return (int64_t)window.count * window.seconds * 1000;
}

static bool open_servers(struct broker *broker, struct error *err)
{
    const struct settings *settings = broker->settings;
    const struct listener *listeners = settings->listeners.items;
    if (!keyring_init(&broker->keyring, broker->loop, &log_dirs_identity(broker->access.logs)->key,
                      &settings->node_links, err)) {
        return false;
    }
    const struct cluster_key *key = &broker->keyring.key;
    const size_t screening_bytes = MIN(settings->budget.screening_bytes, GLANCE_BYTES_MAX);
    const struct server_options client = {
        .address = listeners[0].address,
        .listener = &listeners[0],
        .settings = &broker->view.settings,
        .guard = broker->guard,
        .quotas = {&broker->view.image.quotas, burst_ms(settings->quota_window),
                   burst_ms(settings->mutation_quota_window)},
        .budget = &settings->budget,
        .request_max_bytes = (size_t)settings->request_max_bytes,
        .queued_max_bytes = (size_t)settings->queued_request_max_bytes,
        .max_idle_ms = settings->connection_max_idle_ms,
        .inflate_max_bytes = MIN((size_t)settings->decompressed_max_bytes, screening_bytes),
        .cluster_id = key->cluster_id,
        .node_id = settings->node_id,
        .image = &broker->view.image,
        .decoy_secret = uuid_bytes(&key->decoy_seed),
    };
    const struct server_options internal = {
        .address = settings->node_links.address,
        .keyring = &broker->keyring,
        .request_max_bytes = INTERNAL_FRAME_BYTES_MAX,
        .queued_max_bytes = INTERNAL_FRAME_BYTES_MAX,
        .connection_lost = forget_peer,
        .context = broker,
    };
    broker->client_server = server_open(broker->loop, &client, err);
    if (broker->client_server == NULL) {
        return false;
    }
    for (size_t i = 1; i < settings->listeners.count; i++) {
        if (!server_add_listener(broker->client_server, &listeners[i], err)) {
            return false;
        }
    }
    broker->internal_server = server_open(broker->loop, &internal, err);
    return broker->internal_server != NULL;
}

static void open_transactions(struct broker *broker)
{
    broker->post = post_open(broker->cluster);
    broker->transactions = transactions_open(broker->cluster, broker->post);
    broker->trays = trays_open(
        &(struct tray_parts){broker->loop, broker->access.partitions, broker->transactions});
    post_set_own_tray(broker->post, trays_get(broker->trays, OWN_TRAY));

    broker->access.post = broker->post;
    broker->txn_access = (struct txn_access){.image = &broker->view.image,
                                             .cluster = broker->cluster,
                                             .groups = broker->groups,
                                             .transactions = broker->transactions};
    broker->txn_offset_access =
        (struct txn_offset_access){.groups = broker->groups, .post = broker->post};
}

static void open_parts(struct broker *broker)
{
    struct loop *loop = broker->loop;
    const struct settings *settings = broker->settings;
    struct cluster_view *view = &broker->view;
    struct log_access *access = &broker->access;
    const struct identity *identity = log_dirs_identity(access->logs);

    *view = (struct cluster_view){.cluster_id = identity->key.cluster_id,
                                  .keyring = &broker->keyring,
                                  .broker_id = settings->node_id,
                                  .broker_epoch = -1};
    access->settings = settings;
    access->image = &view->image;
    access->partitions = partitions_open(loop, settings, view, access->logs);
    access->inspector = inspector_open(loop, (size_t)settings->decompressed_max_bytes);
    access->sessions = fetch_sessions_open(loop, &view->image, access->partitions, settings);

    const struct fetcher_parts fetching = {loop, view, doubt_peer, broker};
    broker->fetchers = fetchers_open(&fetching, access->partitions);
    broker->mender = mender_open(loop, view, access->partitions);
    broker->feeds = feeds_open(loop, view, access->partitions);
    broker->groups = groups_open(loop, settings, view, access->partitions);
    broker->cluster = cluster_open(&(struct cluster_parts){
        .loop = loop,
        .settings = settings,
        .identity = identity,
        .folder = log_dirs_home(access->logs),
        .view = view,
        .logs = access->logs,
        .partitions = access->partitions,
        .guard = broker->guard,
    });
    open_transactions(broker);
    broker->rotation = rotation_open(loop, settings, broker->internal_server);
    task_init(&broker->review_quotas, loop, review_quotas, broker);
    cluster_watch(broker->cluster, &broker->quota_watcher, &broker->review_quotas);

    routes_add_client(broker->client_server, access, broker->cluster, broker->groups);
    routes_add_transactions(broker->client_server, &broker->txn_access, &broker->txn_offset_access);
    routes_add_internal(broker->internal_server, broker->feeds, access->partitions, broker->cluster,
                        broker->trays);
}

struct broker *broker_open(struct loop *loop, const struct settings *settings, struct error *err)
{
    struct broker *broker = NEW(struct broker);
    broker->loop = loop;
    broker->settings = settings;
    task_init(&broker->stop, loop, stop, broker);
    broker->guard = guard_open(loop, settings, &broker->view.image.access);

    /* Until recovery ends, the ports refuse connections, which tells the peers to do without us. */
    broker->access.logs = log_dirs_open(loop, settings, &broker->view.settings.move_rate, err);
    if (broker->access.logs == NULL) {
        goto close;
    }
    if (!open_servers(broker, err)) {
        /* A port that is taken must not make a clean folder look like a crashed one. */
        struct error ignored;
        (void)log_dirs_shut_down(broker->access.logs, log_dirs_clean_epoch(broker->access.logs),
                                 &ignored);
        goto close;
    }
    open_parts(broker);
    return broker;

close:
    broker_close(&broker);
    return NULL;
}

void broker_begin_shutdown(struct broker *broker)
{
    cluster_begin_shutdown(broker->cluster, &broker->stop);
}

bool broker_finish_shutdown(struct broker *broker, struct error *err)
{
    /* A run that never registered took no role, so the logs are as the run before it left them. */
    struct log_dirs *logs = broker->access.logs;
    const int64_t epoch =
        broker->view.broker_epoch >= 0 ? broker->view.broker_epoch : log_dirs_clean_epoch(logs);
    return log_dirs_shut_down(logs, epoch, err);
}

void broker_close(struct broker **broker)
{
    struct broker *closing = *broker;
    *broker = NULL;
    if (closing == NULL) {
        return;
    }
    list_remove(&closing->quota_watcher.node);
    task_cancel(&closing->review_quotas);
    server_close(&closing->client_server);
    server_close(&closing->internal_server);
    rotation_close(&closing->rotation);
    trays_close(&closing->trays);
    transactions_close(&closing->transactions);
    post_close(&closing->post);
    cluster_close(&closing->cluster);
    groups_close(&closing->groups);
    feeds_close(&closing->feeds);
    mender_close(&closing->mender);
    fetchers_close(&closing->fetchers);
    fetch_sessions_close(&closing->access.sessions);
    inspector_close(&closing->access.inspector);
    partitions_close(&closing->access.partitions);
    log_dirs_close(&closing->access.logs);
    guard_close(&closing->guard);
    keyring_deinit(&closing->keyring);
    image_deinit(&closing->view.image);
    task_cancel(&closing->stop);
    memory_free(closing);
}
