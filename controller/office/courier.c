#include "controller/office/courier.h"

enum {
    RETRY_PAUSE_MS = 100,
    PUSH_TIMEOUT_MS = 10000,
    DELETION_TIMEOUT_MS = 120000,
};

/* A StopReplica is answered only after disk work, so rounds do not wait for it. */
struct deletion {
    struct list_node node;
    struct courier *courier;
    struct call call;
    struct removal_stamp_array removals; /* On the heap. */
};

struct courier {
    const struct term *term;
    int32_t broker_id;
    int64_t broker_epoch;
    struct address address;
    struct link *link;
    void (*refused)(void *context);
    void *context;

    bool is_started;
    struct timer next_round;
    int64_t
        held_version; /* The broker has at least this metadata, whatever became of its duties. */
    int64_t sent_version;
    int64_t delivered_version;
    struct call metadata;
    struct call roles;

    struct list deletions;
    struct list confirmed_deletions;
};

static void free_deletion(struct deletion *deletion)
{
    list_remove(&deletion->node);
    call_cancel(&deletion->call);
    ARRAY_DEINIT(deletion->removals);
    memory_free(deletion);
}

static void free_deletions(struct list *deletions)
{
    LIST_EACH (deletion, deletions, struct deletion, node) {
        free_deletion(deletion);
    }
}

static void forget_progress(struct courier *courier)
{
    courier->sent_version = courier->delivered_version = NOTHING_KNOWN;
    timer_stop(&courier->next_round);
    call_cancel(&courier->metadata);
    call_cancel(&courier->roles);
    free_deletions(&courier->deletions);
}

/* `error_code` is NULL if there was no answer. Returns whether the push was taken. */
static bool check_answer(struct courier *courier, const enum kafka_error *error_code)
{
    if (error_code != NULL && *error_code == KAFKA_NONE) {
        return true;
    }
    forget_progress(courier);
    if (error_code != NULL) {
        courier->held_version = NOTHING_KNOWN;
        timer_start(&courier->next_round, RETRY_PAUSE_MS);
    } else if (link_is_up(courier->link)) {
        link_reset(courier->link); /* Or unread pushes would pile up in it. */
    }
    return false;
}

static bool is_round_open(const struct courier *courier)
{
    return call_is_pending(&courier->metadata) || call_is_pending(&courier->roles);
}

static void on_round_answer(struct courier *courier, const enum kafka_error *error_code)
{
    if (check_answer(courier, error_code) && !is_round_open(courier)) {
        courier->held_version = courier->delivered_version = courier->sent_version;
        courier_notify(courier);
    }
}

static void on_metadata_answer(void *context, const void *answer)
{
    const struct update_metadata_response *response = answer;
    on_round_answer(context, response != NULL ? &response->error_code : NULL);
}

static void on_roles_answer(void *context, const void *answer)
{
    const struct leader_and_isr_response *response = answer;
    on_round_answer(context, response != NULL ? &response->error_code : NULL);
}

static void on_deletion_answer(void *context, const void *answer)
{
    struct deletion *deletion = context;
    struct courier *courier = deletion->courier;
    const struct stop_replica_response *response = answer;
    if (check_answer(courier, response != NULL ? &response->error_code : NULL)) {
        list_remove(&deletion->node);
        list_append(&courier->confirmed_deletions, &deletion->node);
        task_schedule(courier->term->plan);
    }
}

static void send_deletion(struct courier *courier, const struct news *news)
{
    struct deletion *deletion = NEW(struct deletion);
    deletion->courier = courier;
    EACH (stamp, news->removals) {
        ARRAY_PUSH(deletion->removals, *stamp);
    }
    list_append(&courier->deletions, &deletion->node);
    call_init(&deletion->call, on_deletion_answer, deletion);
    link_call(courier->link, &deletion->call, &stop_replica_api, &news->stops, DELETION_TIMEOUT_MS);
}

void courier_notify(struct courier *courier)
{
    const struct state *state = courier->term->state;
    if (!courier->is_started || !link_is_up(courier->link) || is_round_open(courier) ||
        timer_is_running(&courier->next_round) ||
        courier->sent_version == state->metadata_version) {
        return;
    }
    if (loop_turn_is_long(courier->term->loop)) {
        timer_start(&courier->next_round, 0); /* Raft's messages and heartbeats go first. */
        return;
    }
    const struct recipient recipient = {
        .broker_id = courier->broker_id,
        .header = courier_header(courier),
        .metadata_version = MAX(courier->held_version, courier->sent_version),
        .duties_version = courier->sent_version,
    };
    struct arena arena = {0};
    const struct news news = news_for(courier->term->newsroom, recipient, &arena);
    courier->sent_version = state->metadata_version;
    link_call(courier->link, &courier->metadata, &update_metadata_api, &news.metadata,
              PUSH_TIMEOUT_MS);
    if (news.removals.count > 0) {
        send_deletion(courier, &news);
    }
    if (news.roles.is_full || news.roles.partitions.count > 0) {
        link_call(courier->link, &courier->roles, &leader_and_isr_api, &news.roles,
                  PUSH_TIMEOUT_MS);
    }
    arena_deinit(&arena);
}

static void on_pause_over(void *context)
{
    courier_notify(context);
}

static void on_link_event(void *context, enum link_event event)
{
    struct courier *courier = context;
    forget_progress(courier);
    if (event == LINK_UP) {
        courier_notify(courier);
    } else if (event == LINK_REFUSED) {
        courier->refused(courier->context);
    }
}

struct courier *courier_open(const struct term *term, const struct broker_record *broker,
                             void (*refused)(void *context), void *context)
{
    struct courier *courier = NEW(struct courier);
    *courier = (struct courier){.term = term,
                                .broker_id = broker->broker_id,
                                .broker_epoch = broker->broker_epoch,
                                .refused = refused,
                                .context = context,
                                .held_version = NOTHING_KNOWN};
    timer_init(&courier->next_round, term->loop, on_pause_over, courier);
    call_init(&courier->metadata, on_metadata_answer, courier);
    call_init(&courier->roles, on_roles_answer, courier);
    forget_progress(courier);

    struct error err;
    const bool is_valid = address_make(&courier->address, broker->internal_endpoint.host,
                                       broker->internal_endpoint.port, &err);
    ASSERT(is_valid); /* Registration has checked it. */
    const struct link_options options = {.address = courier->address,
                                         .keyring = term->keyring,
                                         .changed = on_link_event,
                                         .context = courier};
    courier->link = link_open(term->loop, &options);
    return courier;
}

void courier_close(struct courier **courier)
{
    struct courier *closing = *courier;
    *courier = NULL;
    if (closing != NULL) {
        forget_progress(closing);
        free_deletions(&closing->confirmed_deletions);
        link_close(&closing->link);
        memory_free(closing);
    }
}

void courier_start(struct courier *courier, int64_t held_version)
{
    forget_progress(courier);
    courier->held_version = held_version;
    courier->is_started = true;
    courier_notify(courier);
}

void courier_stop(struct courier *courier)
{
    courier->is_started = false;
}

void courier_probe(struct courier *courier)
{
    if (!link_is_up(courier->link)) {
        link_reset(courier->link);
    }
}

void courier_reconnect(struct courier *courier)
{
    if (!link_is_up(courier->link)) {
        diag_warn(loop_diag(courier->term->loop), "cannot reach broker %d at %s: %s",
                  courier->broker_id, address_format(&courier->address).text,
                  link_failure(courier->link));
    }
    courier->held_version = NOTHING_KNOWN;
    link_reset(courier->link);
}

int64_t courier_delivered_version(const struct courier *courier)
{
    return courier->delivered_version;
}

struct link *courier_link(const struct courier *courier)
{
    return courier->link;
}

struct push_header courier_header(const struct courier *courier)
{
    const struct term *term = courier->term;
    return (struct push_header){.cluster_id = term->identity->key.cluster_id,
                                .controller_id = term->settings->node_id,
                                .controller_epoch = term->controller_epoch,
                                .broker_epoch = courier->broker_epoch};
}

void courier_plan(struct courier *courier, struct batch *batch)
{
    LIST_EACH (deletion, &courier->confirmed_deletions, struct deletion, node) {
        while (deletion->removals.count > 0) {
            if (batch_is_full(batch)) {
                return;
            }
            /* The replica may have come back and been dropped again since this one was sent. */
            const struct removal_stamp stamp = deletion->removals.items[--deletion->removals.count];
            if (removal_stamp_is_current(stamp, batch->state)) {
                batch_delete_removal(batch, stamp.key);
            }
        }
        free_deletion(deletion);
    }
}
