#include "broker/replication/fetcher.h"

#include "broker/replication/follower.h"
#include "metadata/topic.h"
#include "net/link.h"

enum {
    FETCH_WINDOW = 3,        /* Responses that the leader may have under way. */
    FETCH_TIMEOUT_MS = 5000, /* A leader answers each fetch within a second, with news or none. */
    RETRY_FIRST_MS = 1,      /* Usually the leader has just not heard of its election yet. */
    RETRY_LAST_MS = 500,
};

struct fetcher {
    const struct fetcher_parts *parts;
    int32_t leader_id;
    struct log_store *store;
    struct address address;
    struct link *link;
    struct call fetches[FETCH_WINDOW];

    struct list pulls;
    struct map streams; /* The pulls that have one, by its number. */
    uint32_t last_stream;
    struct list with_news;
    struct task send;
    struct log_store_waiter room;

    struct list pausing;
    struct timer retry;
    int64_t retry_ms;

    struct list *sharers;
    struct list_node sharing; /* While its leader has throttled records to send. */
    struct replica_fetch_request_departure_array departures; /* On the heap. */
    struct task announce;
};

struct pull {
    struct fetcher *fetcher;
    struct partition *partition;
    int32_t leader_epoch;
    struct list_node member;
    struct list_node queued; /* In `with_news` or `pausing`. */
    struct waiter waiter;
    struct task log_changed;

    int64_t probe;
    bool is_withdrawn; /* It changes only between streams. */

    bool has_stream;
    int32_t stream;
    int64_t reported_probe;
    int64_t reported_start;
    int64_t reported_durable_end;
    int64_t reported_deleted_end;
};

#define STREAM_KEY(stream) bytes_at(&(stream), sizeof(int32_t))

static void end_stream(struct pull *pull)
{
    if (pull->has_stream) {
        map_remove(&pull->fetcher->streams, STREAM_KEY(pull->stream));
        pull->has_stream = false;
    }
    list_remove(&pull->queued);
}

/* Queues the pull if it has something to tell the leader, and otherwise waits until it has. */
static void look_for_news(void *context)
{
    struct pull *pull = context;
    const struct log *log = partition_log(pull->partition);
    if (partition_is_halted(pull->partition)) {
        return;
    }
    partition_await_log(pull->partition, &pull->waiter);
    if (log_is_established(log) && !log_is_busy(log) &&
        (!pull->has_stream || log_durable_end(log) != pull->reported_durable_end ||
         log_start_offset(log) != pull->reported_start || pull->probe != pull->reported_probe ||
         log_durable_deleted_end(log) != pull->reported_deleted_end || log_is_flawed(log))) {
        list_include(&pull->fetcher->with_news, &pull->queued);
        task_schedule(&pull->fetcher->send);
    }
}

static void report(struct pull *pull, struct replica_fetch_request_partition *out)
{
    struct fetcher *fetcher = pull->fetcher;
    if (!pull->has_stream) {
        do {
            pull->stream = (int32_t)(++fetcher->last_stream & INT32_MAX);
        } while (map_get(&fetcher->streams, STREAM_KEY(pull->stream)) != NULL);
        map_put(&fetcher->streams, STREAM_KEY(pull->stream), pull);
        pull->has_stream = true;
    }
    const struct log *log = partition_log(pull->partition);
    const struct log_id id = partition_id(pull->partition);
    pull->reported_probe = pull->probe;
    pull->reported_start = log_start_offset(log);
    pull->reported_durable_end = log_durable_end(log);
    pull->reported_deleted_end = log_durable_deleted_end(log);
    const bool may_be_cut =
        log_is_flawed(log) &&
        !partition_trusts(partition_record(pull->partition), fetcher->parts->view->broker_id);
    *out = (struct replica_fetch_request_partition){
        .topic_id = id.topic_id,
        .index = id.index,
        .leader_epoch = partition_leader_epoch(pull->partition),
        .stream = pull->stream,
        .fetch_offset = log_end_offset(log),
        .last_epoch = log_end_offset(log) > log_first_offset(log) ? log_last_epoch(log) : -1,
        .durable_end = pull->reported_durable_end,
        .log_start_offset = pull->reported_start,
        .deleted_end = pull->reported_deleted_end,
        .copied_clean_end = log_compaction(log).copied_clean_end,
        .bad_offset = may_be_cut ? log_patch_wanted(log) : -1,
        .thinned_end = log_compaction(log).thinned_end,
        .is_withdrawn = pull->is_withdrawn,
        .probe = pull->probe,
    };
}

static int64_t throttle_share(const struct fetcher *fetcher)
{
    const int64_t rate = fetcher->parts->view->settings.follower_throttle_rate;
    if (rate == NO_THROTTLE || rate == 0) {
        return rate;
    }
    const size_t count = fetcher->sharers->count + !list_is_linked(&fetcher->sharing);
    return MAX(rate / (int64_t)count, 1);
}

/*
 * A fetch goes out with each piece of news, so one message serves both ends. A fetch without news
 * is needed only when the leader has none left to answer.
 */
static void send_news(void *context)
{
    struct fetcher *fetcher = context;
    if (fetcher->link == NULL || !link_is_up(fetcher->link)) {
        return;
    }
    struct call *spare = NULL;
    bool is_fetching = false;
    for (size_t i = 0; i < FETCH_WINDOW; i++) {
        if (call_is_pending(&fetcher->fetches[i])) {
            is_fetching = true;
        } else {
            spare = &fetcher->fetches[i];
        }
    }
    const bool may_fetch = spare != NULL && log_store_has_room(fetcher->store, &fetcher->room);
    if (list_is_empty(&fetcher->with_news) && (is_fetching || !may_fetch)) {
        return;
    }

    struct arena arena = {0};
    struct replica_fetch_request request = {
        .broker_id = fetcher->parts->view->broker_id,
        .broker_epoch = fetcher->parts->view->broker_epoch,
        .sent_at_us = loop_now(fetcher->parts->loop).us,
        .is_report_only = !may_fetch,
        .throttle_rate = throttle_share(fetcher),
    };
    replica_fetch_request_partition_array_alloc(&request.partitions, &arena,
                                                fetcher->with_news.count);
    EACH (out, request.partitions) {
        report(LIST_POP(&fetcher->with_news, struct pull, queued), out);
    }
    if (may_fetch) {
        link_call(fetcher->link, spare, &replica_fetch_api, &request, FETCH_TIMEOUT_MS);
    } else {
        link_send(fetcher->link, &replica_fetch_api, &request);
    }
    arena_deinit(&arena);
}

/* If they are lost with the connection, the leader sees their streams end. */
static void announce_departures(void *context)
{
    struct fetcher *fetcher = context;
    const struct replica_fetch_request request = {
        .broker_id = fetcher->parts->view->broker_id,
        .broker_epoch = fetcher->parts->view->broker_epoch,
        .is_report_only = true,
        .throttle_rate = throttle_share(fetcher),
        .departures = fetcher->departures,
    };
    if (fetcher->link != NULL) {
        link_send(fetcher->link, &replica_fetch_api, &request);
    }
    ARRAY_DEINIT(fetcher->departures);
}

static void pause_pull(struct pull *pull)
{
    struct fetcher *fetcher = pull->fetcher;
    list_append(&fetcher->pausing, &pull->queued);
    if (!timer_is_running(&fetcher->retry)) {
        timer_start(&fetcher->retry, fetcher->retry_ms);
        fetcher->retry_ms = MIN(2 * fetcher->retry_ms, RETRY_LAST_MS);
    }
}

static void retry_paused(void *context)
{
    struct fetcher *fetcher = context;
    while (!list_is_empty(&fetcher->pausing)) {
        look_for_news(LIST_POP(&fetcher->pausing, struct pull, queued));
    }
}

static void take_answer(struct fetcher *fetcher,
                        const struct replica_fetch_response_partition *answer)
{
    struct pull *pull = map_get(&fetcher->streams, STREAM_KEY(answer->stream));
    if (pull == NULL) {
        return;
    }
    const enum follow_step step =
        follower_take(pull->partition, answer, loop_diag(fetcher->parts->loop));
    if (step == FOLLOW_ON && !pull->is_withdrawn) {
        if (answer->probe > pull->probe) {
            pull->probe = answer->probe;
            look_for_news(pull);
        }
        return;
    }
    end_stream(pull);
    pull->is_withdrawn = step == FOLLOW_WITHDRAW;
    if (step == FOLLOW_HALT) {
        partition_halt(pull->partition);
    } else if (step == FOLLOW_LATER || step == FOLLOW_WITHDRAW) {
        pause_pull(pull);
    } else {
        look_for_news(pull);
    }
}

static void on_response(void *context, const void *response)
{
    struct fetcher *fetcher = context;
    const struct replica_fetch_response *answers = response;
    if (answers != NULL && answers->uses_throttle_rate) {
        list_include(fetcher->sharers, &fetcher->sharing);
    } else {
        list_remove(&fetcher->sharing);
    }
    if (answers == NULL) {
        /* Every stream may have a hole in it now. */
        if (link_is_up(fetcher->link)) {
            link_reset(fetcher->link);
        }
        return;
    }
    EACH (answer, answers->partitions) {
        take_answer(fetcher, answer);
    }
    task_schedule(&fetcher->send);
}

static void on_link_changed(void *context, enum link_event event);

/* Connects to where the view says that the leader listens, which a restart can change. */
static void aim(struct fetcher *fetcher)
{
    const struct cluster_view *view = fetcher->parts->view;
    const struct broker_record *leader = image_broker(&view->image, fetcher->leader_id);
    struct link_options options = {
        .keyring = view->keyring, .changed = on_link_changed, .context = fetcher};
    struct error err;
    if (leader == NULL ||
        !address_make(&options.address, leader->internal_endpoint.host,
                      leader->internal_endpoint.port, &err) ||
        address_equal(&options.address, &fetcher->address)) {
        return;
    }
    link_close(&fetcher->link);
    fetcher->address = options.address;
    fetcher->link = link_open(fetcher->parts->loop, &options);
}

static void on_link_changed(void *context, enum link_event event)
{
    struct fetcher *fetcher = context;
    fetcher->parts->doubt_peer(fetcher->parts->context, fetcher->leader_id, event != LINK_UP);
    if (event != LINK_UP) {
        aim(fetcher);
        return;
    }
    LIST_EACH (pull, &fetcher->pulls, struct pull, member) {
        end_stream(pull);
        look_for_news(pull);
    }
}

struct fetcher *fetcher_open(const struct fetcher_parts *parts, struct list *sharers,
                             int32_t leader_id, struct log_store *store)
{
    struct fetcher *fetcher = NEW(struct fetcher);
    fetcher->parts = parts;
    fetcher->sharers = sharers;
    fetcher->leader_id = leader_id;
    fetcher->store = store;
    fetcher->room.wake = &fetcher->send;
    task_init(&fetcher->send, parts->loop, send_news, fetcher);
    task_init(&fetcher->announce, parts->loop, announce_departures, fetcher);
    timer_init(&fetcher->retry, parts->loop, retry_paused, fetcher);
    for (size_t i = 0; i < FETCH_WINDOW; i++) {
        call_init(&fetcher->fetches[i], on_response, fetcher);
    }
    return fetcher;
}

void fetcher_close(struct fetcher **fetcher)
{
    struct fetcher *closing = *fetcher;
    *fetcher = NULL;
    ASSERT(fetcher_is_unused(closing));
    link_close(&closing->link);
    task_cancel(&closing->send);
    task_cancel(&closing->announce);
    ARRAY_DEINIT(closing->departures);
    timer_stop(&closing->retry);
    list_remove(&closing->room.node);
    list_remove(&closing->sharing);
    memory_free(closing);
}

bool fetcher_is_unused(const struct fetcher *fetcher)
{
    return list_is_empty(&fetcher->pulls);
}

struct pull *pull_open(struct fetcher *fetcher, struct partition *partition)
{
    struct pull *pull = NEW(struct pull);
    pull->fetcher = fetcher;
    pull->partition = partition;
    pull->leader_epoch = partition_leader_epoch(partition);
    pull->waiter.wake = &pull->log_changed;
    task_init(&pull->log_changed, fetcher->parts->loop, look_for_news, pull);
    list_append(&fetcher->pulls, &pull->member);

    fetcher->retry_ms = RETRY_FIRST_MS;
    if (timer_is_running(&fetcher->retry)) {
        timer_start(&fetcher->retry, RETRY_FIRST_MS);
    }
    aim(fetcher);
    look_for_news(pull);
    return pull;
}

void pull_close(struct pull **pull)
{
    struct pull *closing = *pull;
    *pull = NULL;
    const struct partition_record *record = partition_record(closing->partition);
    const bool has_new_epoch = record->leader_epoch > closing->leader_epoch;
    if (has_new_epoch || partition_is_follower(closing->partition)) {
        /* The old leader may have no other way to learn of it, or that the stream is not wanted. */
        ARRAY_PUSH(closing->fetcher->departures,
                   (struct replica_fetch_request_departure){
                       record->topic_id, record->index, has_new_epoch ? record->leader_epoch : -1});
        task_schedule(&closing->fetcher->announce);
    }
    end_stream(closing);
    list_remove(&closing->member);
    waiter_cancel(&closing->waiter);
    task_cancel(&closing->log_changed);
    memory_free(closing);
}
