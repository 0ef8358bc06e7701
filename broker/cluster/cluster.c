#include "broker/cluster/isolation.h"
#include "broker/cluster/isr_sender.h"
#include "broker/cluster/producer_ids.h"
#include "broker/cluster/push.h"
#include "broker/cluster/services.h"
#include "metadata/endpoint.h"
#include "metadata/overrides.h"

struct cluster {
    struct cluster_parts parts;
    struct uuid incarnation_id;
    struct named_endpoint listeners[LISTENERS_MAX]; /* They borrow from the settings. */
    struct session *session;
    struct isr_sender isr_sender;
    struct producer_ids producer_ids;
    struct doubts doubts;
    struct isolation isolation;

    struct push_source last_push;
    int64_t metadata_version;

    struct list watchers;
    struct task wake_watchers;
};

static void fill_registration(void *context, struct broker_registration_request *registration)
{
    struct cluster *cluster = context;
    const struct settings *settings = cluster->parts.settings;
    registration->broker = (struct broker_record){
        .broker_id = cluster->parts.view->broker_id,
        .broker_epoch = -1,
        .incarnation_id = cluster->incarnation_id,
        .disk_id = cluster->parts.identity->disk_id,
        .client_endpoint = cluster->listeners[0].endpoint,
        .listeners = {.items = cluster->listeners, .count = settings->listeners.count},
        .internal_endpoint = endpoint_of(&settings->node_links.advertised),
        .rack = settings->rack.size > 0 ? string_bytes(settings->rack) : BYTES_NULL,
        .session_timeout_ms = settings->session_timeout_ms,
        .replicas_max = settings->replicas_max,
    };
    /* The last run's shutdown vouches for the logs only until this run has had an epoch. */
    if (cluster->parts.view->broker_epoch < 0) {
        registration->clean_broker_epoch = log_dirs_clean_epoch(cluster->parts.logs);
    }
    registration->metadata_version = cluster->metadata_version;
}

static void fill_heartbeat(void *context, struct broker_heartbeat_request *heartbeat)
{
    const struct cluster *cluster = context;
    heartbeat->broker_id = cluster->parts.view->broker_id;
    heartbeat->broker_epoch = cluster->parts.view->broker_epoch;
    heartbeat->metadata_version = cluster->metadata_version;
    heartbeat->disk_busy_ms = log_dirs_busy_ms(cluster->parts.logs);
    heartbeat->has_disk_failed = log_dirs_have_failed(cluster->parts.logs);
    partitions_report_troubles(cluster->parts.partitions, heartbeat);
}

static void adopt_broker_epoch(void *context, int64_t broker_epoch)
{
    const struct cluster *cluster = context;
    struct cluster_view *view = cluster->parts.view;
    const int64_t old_epoch = view->broker_epoch;
    if (broker_epoch <= old_epoch) {
        return;
    }
    view->broker_epoch = broker_epoch;
    if (old_epoch >= 0) {
        diag_warn(loop_diag(cluster->parts.loop),
                  "broker epoch %jd replaces %jd, so another process has used this broker's id; "
                  "giving up every role",
                  (intmax_t)broker_epoch, (intmax_t)old_epoch);
        partitions_resign(cluster->parts.partitions);
    }
}

static void note_long_loss(void *context, bool is_lost)
{
    struct cluster *cluster = context;
    cluster->parts.view->has_lost_controller = is_lost;
    if (is_lost) {
        partitions_note_lost_controller(cluster->parts.partitions);
        isolation_begin_probing(&cluster->isolation);
    } else {
        isolation_end_probing(&cluster->isolation);
    }
}

static void wake_watchers(void *context)
{
    const struct cluster *cluster = context;
    LIST_EACH (watcher, &cluster->watchers, struct cluster_watcher, node) {
        task_schedule(watcher->wake);
    }
}

struct cluster *cluster_open(const struct cluster_parts *parts)
{
    struct cluster *cluster = NEW(struct cluster);
    cluster->parts = *parts;
    cluster->incarnation_id = loop_random_uuid(parts->loop);
    cluster->metadata_version = -1;
    for (size_t i = 0; i < parts->settings->listeners.count; i++) {
        const struct listener *listener = &parts->settings->listeners.items[i];
        cluster->listeners[i] =
            (struct named_endpoint){bytes_of(listener->name), endpoint_of(&listener->advertised)};
    }
    parts->view->settings = settings_dynamic(parts->settings);
    task_init(&cluster->wake_watchers, parts->loop, wake_watchers, cluster);
    cluster->doubts = (struct doubts){.loop = parts->loop, .lifted = &cluster->wake_watchers};
    isolation_init(&cluster->isolation, parts->loop, parts->view);
    cluster->session = session_open(&(struct session_options){
        .loop = parts->loop,
        .settings = parts->settings,
        .keyring = parts->view->keyring,
        .folder = parts->folder,
        .fill_registration = fill_registration,
        .fill_heartbeat = fill_heartbeat,
        .registered = adopt_broker_epoch,
        .long_lost = note_long_loss,
        .context = cluster,
    });
    struct errands *errands = session_errands(cluster->session);
    isr_sender_init(&cluster->isr_sender, parts->view, parts->partitions, errands);
    producer_ids_init(&cluster->producer_ids, errands, &cluster->wake_watchers);
    return cluster;
}

void cluster_close(struct cluster **cluster)
{
    struct cluster *closing = *cluster;
    if (closing == NULL) {
        return;
    }
    ASSERT(list_is_empty(&closing->watchers));
    producer_ids_deinit(&closing->producer_ids);
    isr_sender_deinit(&closing->isr_sender);
    session_close(&closing->session);
    isolation_end_probing(&closing->isolation);
    doubts_deinit(&closing->doubts);
    task_cancel(&closing->wake_watchers);
    memory_free(closing);
    *cluster = NULL;
}

void cluster_begin_shutdown(struct cluster *cluster, struct task *done)
{
    if (cluster->parts.settings->controlled_shutdown && cluster->parts.view->broker_epoch >= 0) {
        session_ask_to_leave(cluster->session, done);
    } else {
        task_schedule(done);
    }
}

void cluster_doubt_peer(struct cluster *cluster, int32_t broker_id, bool is_doubted)
{
    if (is_doubted) {
        doubts_raise(&cluster->doubts, broker_id);
    } else {
        doubts_clear(&cluster->doubts, broker_id);
    }
}

const struct cluster_parts *cluster_parts(const struct cluster *cluster)
{
    return &cluster->parts;
}

struct session *cluster_session(const struct cluster *cluster)
{
    return cluster->session;
}

const struct doubts *cluster_doubts(const struct cluster *cluster)
{
    return &cluster->doubts;
}

int64_t cluster_metadata_version(const struct cluster *cluster)
{
    return cluster->metadata_version;
}

bool cluster_is_cut_off(const struct cluster *cluster)
{
    return cluster->isolation.verdict != ISOLATION_NONE;
}

int32_t cluster_pick_admin_broker(const struct cluster *cluster, struct bytes listener)
{
    int32_t picked = -1;
    uint64_t candidates = 0;
    MAP_EACH (entry, &cluster->parts.view->image.brokers) {
        const struct broker_record *broker = entry->value;
        const bool is_fit = !broker->is_fenced && !broker->is_shutting_down &&
                            broker_endpoint(broker, listener) != NULL &&
                            !doubts_include(&cluster->doubts, broker->broker_id);
        if (is_fit && loop_random_below(cluster->parts.loop, ++candidates) == 0) {
            picked = broker->broker_id;
        }
    }
    return picked;
}

bool cluster_take_producer_id(struct cluster *cluster, int64_t *id)
{
    return producer_ids_take(&cluster->producer_ids, id);
}

void cluster_watch(struct cluster *cluster, struct cluster_watcher *watcher, struct task *wake)
{
    watcher->wake = wake;
    list_include(&cluster->watchers, &watcher->node);
}

enum kafka_error cluster_admit_push(struct cluster *cluster, const struct push_header *header,
                                    uint64_t connection_id)
{
    const int32_t newest_epoch = session_controller_epoch(cluster->session);
    if (newest_epoch > cluster->last_push.controller_epoch) {
        cluster->last_push = (struct push_source){.controller_epoch = newest_epoch};
    }
    const enum kafka_error error =
        push_check(header, connection_id, cluster->parts.view, cluster->last_push);
    if (error == KAFKA_NONE) {
        cluster->last_push = (struct push_source){header->controller_epoch, connection_id};
        session_note_controller_epoch(cluster->session, header->controller_epoch);
    }
    return error;
}

/* A doubt is about one run of a broker, and says nothing of the next. */
static void clear_doubts_of_restarted(struct cluster *cluster, struct broker_record_array brokers)
{
    EACH (broker, brokers) {
        const struct broker_record *known =
            image_broker(&cluster->parts.view->image, broker->broker_id);
        if (known == NULL || known->broker_epoch != broker->broker_epoch) {
            doubts_clear(&cluster->doubts, broker->broker_id);
        }
    }
}

static void apply_settings(const struct cluster *cluster,
                           const struct update_metadata_request *push)
{
    struct cluster_view *view = cluster->parts.view;
    view->settings = broker_effective_settings(&view->image, view->broker_id,
                                               settings_dynamic(cluster->parts.settings));
    if (push->broker_overrides.count > 0) {
        MAP_EACH (entry, &view->image.topics_by_name) {
            const struct image_topic *topic = entry->value;
            partitions_configure(cluster->parts.partitions, &topic->record);
        }
        return;
    }
    EACH (record, push->topics) {
        const struct image_topic *topic = image_topic_by_id(&view->image, record->topic_id);
        if (topic != NULL) {
            partitions_configure(cluster->parts.partitions, &topic->record);
        }
    }
}

enum kafka_error cluster_update_metadata(struct cluster *cluster,
                                         const struct update_metadata_request *push,
                                         uint64_t connection_id)
{
    struct cluster_view *view = cluster->parts.view;
    adopt_broker_epoch(cluster, push_own_epoch(push, view->broker_id, cluster->incarnation_id));
    const enum kafka_error error = cluster_admit_push(cluster, &push->header, connection_id);
    if (error != KAFKA_NONE || push->metadata_version < cluster->metadata_version) {
        return error;
    }

    if (cluster->metadata_version < 0 && !push->is_full) {
        return KAFKA_INVALID_REQUEST; /* Any refusal makes the controller send everything. */
    }

    clear_doubts_of_restarted(cluster, push->brokers);
    const size_t left_out = push_update_image(push, &view->image);
    if (left_out > 0) {
        diag_warn(loop_diag(cluster->parts.loop),
                  "cannot use %zu records from controller %d: asking for all metadata again",
                  left_out, push->header.controller_id);
        cluster->metadata_version = -1;
        return KAFKA_CORRUPT_MESSAGE;
    }
    cluster->metadata_version = push->metadata_version;
    guard_trust_rules(cluster->parts.guard);
    apply_settings(cluster, push);
    if (push->brokers.count > 0) {
        partitions_note_brokers(cluster->parts.partitions);
    }
    task_schedule(&cluster->wake_watchers);
    return KAFKA_NONE;
}
