#include "broker/replication/feed.h"

#include "broker/partition/partition.h"
#include "broker/partition/partition_key.h"
#include "broker/partition/rack_reads.h"
#include "broker/replication/divergence.h"
#include "metadata/topic.h"

/* Small enough for a response to be still in the processor's cache when the follower checks it. */
#define RESPONSE_BYTES (256 * KIB)
#define COLD_READ_BYTES (1 * MIB)

enum {
    COLD_READS_MAX = 4,
    WATERMARK_DELAY_MS = 100, /* A watermark alone can wait for records to travel with. */
    HEAD_START_MS = 1000,
};

struct feed {
    struct loop *loop;
    struct partitions *partitions;
    struct map streams;
    struct list waiters;
    struct instant heard_at;

    /* A stream is in at most one of these. */
    struct list ready;
    struct list watermark_only;
    struct list awaiting_read_slot;
    struct list awaiting_urgent_slot; /* The high watermark waits for these. */
    struct list held_back;
    struct timer watermark_timer;
    size_t cold_reads;

    struct throttle throttle;
    struct timer throttle_timer;

    struct {
        ARRAY_OF(struct replica_fetch_response_partition);
    } endings;
};

struct stream {
    struct feed *feed;
    struct partition *partition;
    int32_t number;
    int64_t next_offset;
    int64_t sent_watermark;
    int64_t sent_deleted_end;
    int64_t sent_probe;
    bool is_released;
    int64_t clean_end;  /* The log's, when the stream began. */
    struct log_pin pin; /* At the end of the follower's log. */
    struct log_read *cold_read;
    struct instant paced_from;

    struct list_node queued;
    struct audience audience;
    struct waiter on_append;
    struct waiter on_watermark;
    struct task changed;
};

bool feed_has_news(const struct feed *feed)
{
    return !list_is_empty(&feed->ready) || feed->endings.count > 0;
}

static void wake_a_fetch(struct feed *feed)
{
    const struct feed_waiter *waiter = LIST_FRONT(&feed->waiters, struct feed_waiter, node);
    if (waiter != NULL && feed_has_news(feed)) {
        task_schedule(waiter->wake);
    }
}

void feed_await(struct feed *feed, struct feed_waiter *waiter)
{
    list_append(&feed->waiters, &waiter->node);
    wake_a_fetch(feed);
}

static void make_ready(struct stream *stream)
{
    if (stream->queued.list != &stream->feed->ready) {
        list_remove(&stream->queued);
        list_append(&stream->feed->ready, &stream->queued);
    }
}

static void make_all_ready(struct feed *feed, struct list *streams)
{
    LIST_EACH (stream, streams, struct stream, queued) {
        make_ready(stream);
    }
    wake_a_fetch(feed);
}

static void send_watermarks(void *context)
{
    struct feed *feed = context;
    make_all_ready(feed, &feed->watermark_only);
}

static void retry_held_back(void *context)
{
    struct feed *feed = context;
    make_all_ready(feed, &feed->held_back);
}

/* How much of `room` a stream that is in no queue may read. With 0, it has been held back. */
static size_t pace(struct stream *stream, size_t room)
{
    struct feed *feed = stream->feed;
    if (!throttle_is_set(&feed->throttle) ||
        stream->next_offset == log_end_offset(partition_log(stream->partition))) {
        return room;
    }
    room = throttle_allow(&feed->throttle, stream->partition, room, loop_now(feed->loop));
    if (room > 0) {
        return room;
    }
    list_append(&feed->held_back, &stream->queued);
    if (!timer_is_running(&feed->throttle_timer)) {
        /* In step, one feed would always come first to the allowance that they share. */
        const int64_t jitter_ms = (int64_t)loop_random_below(feed->loop, THROTTLE_TICK_MS);
        timer_start(&feed->throttle_timer, THROTTLE_TICK_MS / 2 + jitter_ms);
    }
    return 0;
}

/* Queues the stream if it has anything to send, and otherwise waits until it has. */
static void review_stream(void *context)
{
    struct stream *stream = context;
    struct feed *feed = stream->feed;
    if (stream->cold_read != NULL && !log_read_result(stream->cold_read)->is_done) {
        return;
    }
    const struct log *log = partition_log(stream->partition);
    const bool has_watermark = partition_high_watermark(stream->partition) > stream->sent_watermark;
    if (log_end_offset(log) > stream->next_offset ||
        log_deleted_end(log) > stream->sent_deleted_end ||
        partition_last_probe(stream->partition) > stream->sent_probe ||
        (has_watermark && partition_shares_consumers(stream->partition))) {
        make_ready(stream);
        wake_a_fetch(feed);
        return;
    }
    stream->on_append.offset = stream->next_offset + 1;
    partition_await_append(stream->partition, &stream->on_append);
    if (!has_watermark) {
        stream->on_watermark.offset = stream->sent_watermark + 1;
        partition_await(stream->partition, &stream->on_watermark);
        return;
    }
    list_include(&feed->watermark_only, &stream->queued);
    if (!timer_is_running(&feed->watermark_timer)) {
        timer_start(&feed->watermark_timer, WATERMARK_DELAY_MS);
    }
}

static bool is_waited_for(const struct stream *stream)
{
    return partition_waits_for(stream->partition, stream->feed->throttle.follower_id);
}

static void fill_read_slots(struct feed *feed, struct list *streams, size_t slot_count)
{
    while (feed->cold_reads < slot_count && !list_is_empty(streams)) {
        struct stream *stream = LIST_POP(streams, struct stream, queued);
        struct log *log = partition_log(stream->partition);
        if (stream->next_offset < log_first_offset(log)) {
            make_ready(stream); /* Retention has overtaken it, and the follower must hear that. */
            continue;
        }
        const size_t room = pace(stream, COLD_READ_BYTES);
        if (room == 0) {
            continue;
        }
        /* A throttle that bites sets the pace by itself. */
        const bool is_backlog = room == COLD_READ_BYTES && !is_waited_for(stream) &&
                                !instant_before(loop_now(feed->loop), stream->paced_from);
        const struct log_range rest = {stream->next_offset, log_end_offset(log), room,
                                       .at_least_one = true, .is_backlog = is_backlog};
        stream->cold_read = log_read_open(log, rest, &stream->changed);
        feed->cold_reads++;
    }
}

/* Paced reads hold their slots for long, so the urgent ones have as many again of their own. */
static void start_cold_reads(struct feed *feed)
{
    fill_read_slots(feed, &feed->awaiting_urgent_slot, 2 * (size_t)COLD_READS_MAX);
    fill_read_slots(feed, &feed->awaiting_read_slot, COLD_READS_MAX);
}

static void close_cold_read(struct stream *stream)
{
    if (stream->cold_read != NULL) {
        log_read_close(&stream->cold_read);
        stream->feed->cold_reads--;
    }
}

static void close_stream(struct stream *stream)
{
    map_remove(&stream->feed->streams, PARTITION_KEY(partition_id(stream->partition)));
    close_cold_read(stream);
    list_remove(&stream->queued);
    list_remove(&stream->audience.node);
    list_remove(&stream->pin.node);
    waiter_cancel(&stream->on_append);
    waiter_cancel(&stream->on_watermark);
    task_cancel(&stream->changed);
    memory_free(stream);
}

static void open_stream(struct feed *feed, struct partition *partition,
                        const struct replica_fetch_request_partition *position, bool is_released)
{
    struct stream *stream = NEW(struct stream);
    stream->feed = feed;
    stream->partition = partition;
    stream->number = position->stream;
    stream->next_offset = position->fetch_offset;
    stream->sent_watermark = -1;
    stream->sent_deleted_end = position->deleted_end;
    stream->sent_probe = position->probe;
    stream->is_released = is_released;

    /*
     * One that comes back with its log mostly lacks little, and the ISR is short of it meanwhile.
     */
    stream->paced_from =
        instant_after(loop_now(feed->loop), position->last_epoch >= 0 ? HEAD_START_MS : 0);
    const struct log_compaction compaction = log_compaction(partition_log(partition));
    stream->clean_end = MAX(compaction.clean_end, compaction.copied_clean_end);
    log_pin(partition_log(partition), &stream->pin, position->fetch_offset);
    stream->on_append.wake = &stream->changed;
    stream->on_watermark.wake = &stream->changed;
    stream->audience.heard_at = &feed->heard_at;
    partition_add_audience(partition, &stream->audience);
    task_init(&stream->changed, feed->loop, review_stream, stream);
    map_put(&feed->streams, PARTITION_KEY(partition_id(partition)), stream);
    review_stream(stream);
}

static struct replica_fetch_response_partition begin_answer(const struct partition *partition,
                                                            int32_t stream)
{
    struct replica_fetch_response_partition answer = {.stream = stream, .leader_epoch = -1};
    if (partition != NULL && partition_is_leader(partition)) {
        answer.leader_epoch = partition_leader_epoch(partition);
        answer.first_offset = log_first_offset(partition_log(partition));
        answer.deleted_end = log_deleted_end(partition_log(partition));
        answer.high_watermark = partition_high_watermark(partition);
        answer.probe = partition_last_probe(partition);
    }
    return answer;
}

static void end_stream(struct stream *stream, enum kafka_error error)
{
    struct feed *feed = stream->feed;
    ARRAY_PUSH(feed->endings, begin_answer(stream->partition, stream->number));
    ARRAY_LAST(feed->endings).error_code = error;
    close_stream(stream);
}

void feed_end_stream(struct feed *feed, struct partition *partition)
{
    struct stream *stream = map_get(&feed->streams, PARTITION_KEY(partition_id(partition)));
    if (stream != NULL) {
        end_stream(stream, KAFKA_FENCED_LEADER_EPOCH);
        wake_a_fetch(feed);
    }
}

/*
 * An empty log has no epoch to show that what it deleted is not what this log has there now. But
 * nothing has committed without a witness, and its offsets may be the only ones left of what has.
 */
static bool may_have_deleted_lost_records(const struct partition *partition, int32_t broker_id,
                                          const struct replica_fetch_request_partition *position)
{
    const struct partition_record *record = partition_record(partition);
    return position->last_epoch < 0 && !brokers_contain(record->witnesses, broker_id) &&
           position->deleted_end > log_deleted_end(partition_log(partition)) &&
           (record->lossy_epoch >= 0 || record->doubtful_epoch > 0);
}

/*
 * True if the follower's log is a prefix of this leader's. Otherwise `answer` says what is wrong.
 */
static bool check_position(const struct partition *partition, int32_t broker_id,
                           const struct replica_fetch_request_partition *position,
                           struct replica_fetch_response_partition *answer)
{
    if (answer->leader_epoch < 0 || answer->leader_epoch != position->leader_epoch ||
        !brokers_contain(partition_record(partition)->replicas, broker_id)) {
        answer->error_code = KAFKA_NOT_LEADER_OR_FOLLOWER;
        return false;
    }
    if (position->durable_end > position->fetch_offset) {
        answer->error_code = KAFKA_INVALID_REQUEST;
        return false;
    }
    if (position->fetch_offset < answer->first_offset) {
        answer->error_code = KAFKA_OFFSET_OUT_OF_RANGE;
        return false;
    }
    const struct log *log = partition_log(partition);
    if (may_have_deleted_lost_records(partition, broker_id, position)) {
        answer->is_diverged = true;
        answer->diverging_epoch = -1;
        answer->diverging_end_offset = answer->first_offset;
        return false;
    }
    const struct epoch_end ours = log_epoch_end(log, position->last_epoch);
    answer->is_diverged = divergence_is_found(position->fetch_offset, position->last_epoch, ours,
                                              log_end_offset(log));
    answer->diverging_epoch = ours.epoch;
    answer->diverging_end_offset = MAX(ours.end_offset, answer->first_offset);
    return !answer->is_diverged;
}

/* True unless compaction keeps the follower from going on. Otherwise `answer` says what to do. */
static bool check_compaction(const struct log *log,
                             const struct replica_fetch_request_partition *position, bool is_new,
                             struct replica_fetch_response_partition *answer)
{
    const struct log_compaction ours = log_compaction(log);

    /* It may hold a record whose tombstone has gone from here. A stream's pin prevents that. */
    const bool has_missed_tombstone =
        is_new && position->last_epoch >= 0 &&
        ours.purged_end > MAX(position->fetch_offset, position->copied_clean_end);
    if (log_is_flawed(log)) {
        /* The follower may have the only sound copy, so it gives up nothing for this one. */
        answer->error_code = has_missed_tombstone ? KAFKA_STORAGE_ERROR : KAFKA_NONE;
        return !has_missed_tombstone;
    }
    const int64_t patches_from =
        MAX(log_first_offset(log), MAX(ours.thinned_end, position->thinned_end));
    const bool has_no_patch = position->bad_offset >= 0 && position->bad_offset < patches_from;
    answer->is_outdated = has_missed_tombstone || has_no_patch;
    answer->copy_from = has_missed_tombstone ? -1 : position->bad_offset;
    return !answer->is_outdated;
}

/* This may close the partition's streams. */
static void take_epoch(const struct feed *feed, struct log_id id, int32_t leader_epoch)
{
    struct partition *partition = partitions_find(feed->partitions, id);
    if (partition != NULL) {
        partition_note_newer_epoch(partition, leader_epoch);
    }
}

static struct fetch_report progress_in(const struct replica_fetch_request *report,
                                       const struct replica_fetch_request_partition *position)
{
    return (struct fetch_report){
        .broker_epoch = report->broker_epoch,
        .sent_at_us = report->sent_at_us,
        .is_withdrawn = position->is_withdrawn,
        .probe = position->probe,
        .durable_end = position->durable_end,
        .start_offset = position->log_start_offset,
        .deleted_end = position->deleted_end,
    };
}

static void take_position(struct feed *feed, const struct replica_fetch_request *report,
                          const struct replica_fetch_request_partition *position)
{
    const struct log_id id = {position->topic_id, position->index};
    struct stream *stream = map_get(&feed->streams, PARTITION_KEY(id));
    struct partition *partition =
        stream != NULL ? stream->partition : partitions_find(feed->partitions, id);
    struct replica_fetch_response_partition answer = begin_answer(partition, position->stream);
    const bool is_new = stream == NULL || stream->number != position->stream;
    const bool agrees = check_position(partition, report->broker_id, position, &answer) &&
                        check_compaction(partition_log(partition), position, is_new, &answer);

    if (stream != NULL && (!agrees || is_new)) {
        close_stream(stream);
        stream = NULL;
    }
    if (agrees || (position->is_withdrawn && answer.leader_epoch >= 0)) {
        partition_note_fetch(partition, report->broker_id, progress_in(report, position));
        answer.is_released =
            position->is_withdrawn && !partition_relies_on(partition, report->broker_id);
    }
    if (!agrees) {
        ARRAY_PUSH(feed->endings, answer);
        take_epoch(feed, id, position->leader_epoch);
        return;
    }
    if (stream == NULL) {
        open_stream(feed, partition, position, answer.is_released);
    } else {
        stream->pin.offset = position->fetch_offset;
    }
    if (stream != NULL && stream->queued.list == &feed->held_back &&
        partition_waits_for(partition, report->broker_id)) {
        make_ready(stream);
    }
}

void feed_take_report(struct feed *feed, const struct replica_fetch_request *report)
{
    feed->throttle.follower_id = report->broker_id;
    feed->throttle.follower_rate = report->throttle_rate;
    feed->heard_at = loop_now(feed->loop);
    EACH (departure, report->departures) {
        const struct log_id id = {departure->topic_id, departure->index};
        take_epoch(feed, id, departure->leader_epoch);
        struct stream *stream = map_get(&feed->streams, PARTITION_KEY(id));
        if (stream != NULL && departure->leader_epoch < 0) {
            end_stream(stream, KAFKA_FENCED_LEADER_EPOCH);
        }
    }
    EACH (position, report->partitions) {
        take_position(feed, report, position);
    }
    start_cold_reads(feed);
    wake_a_fetch(feed);
}

/* Moves the stream's next records to `records`, or queues it for the disk or for later. */
static enum kafka_error read_next(struct stream *stream, size_t room, struct chain *records)
{
    struct feed *feed = stream->feed;
    if (stream->cold_read != NULL) {
        struct log_read_result *result = log_read_result(stream->cold_read);
        const enum kafka_error error = result->error;
        if (error == KAFKA_NONE) {
            chain_take(records, &result->records);
            stream->next_offset = result->next;
        }
        close_cold_read(stream);
        return error;
    }

    struct log *log = partition_log(stream->partition);
    if (stream->next_offset < log_first_offset(log)) {
        return KAFKA_OFFSET_OUT_OF_RANGE;
    }
    room = pace(stream, room);
    if (room == 0) {
        return KAFKA_NONE;
    }
    const struct log_range range = {stream->next_offset, log_end_offset(log), room,
                                    .at_least_one = true};
    if (!log_read_tail(log, range, records, &stream->next_offset)) {
        list_append(is_waited_for(stream) ? &feed->awaiting_urgent_slot : &feed->awaiting_read_slot,
                    &stream->queued);
    }
    return KAFKA_NONE;
}

void feed_fill(struct feed *feed, struct request *request, struct replica_fetch_response *out)
{
    struct arena *arena = request_arena(request);
    for (size_t size = 0; size < RESPONSE_BYTES && !list_is_empty(&feed->ready);) {
        struct stream *stream = LIST_POP(&feed->ready, struct stream, queued);
        struct chain *records = request_chain(request);
        const enum kafka_error error = read_next(stream, RESPONSE_BYTES - size, records);
        if (error != KAFKA_NONE) {
            end_stream(stream, error);
            continue;
        }
        if (list_is_linked(&stream->queued)) {
            continue;
        }
        struct replica_fetch_response_partition *answer =
            replica_fetch_response_partition_array_push(&out->partitions, arena);
        *answer = begin_answer(stream->partition, stream->number);
        answer->records.shared = records;
        answer->clean_end = stream->clean_end;
        answer->is_released = stream->is_released;
        stream->sent_probe = answer->probe;
        stream->sent_watermark = answer->high_watermark;
        stream->sent_deleted_end = answer->deleted_end;
        size += records->size;
        if (throttle_is_set(&feed->throttle)) {
            throttle_charge(&feed->throttle, stream->partition, records->size);
        }
        review_stream(stream);
    }
    start_cold_reads(feed);
    out->uses_throttle_rate = throttle_is_set(&feed->throttle) &&
                              throttle_uses_share(&feed->throttle, loop_now(feed->loop));
    EACH (ending, feed->endings) {
        *replica_fetch_response_partition_array_push(&out->partitions, arena) = *ending;
    }
    ARRAY_DEINIT(feed->endings);
    wake_a_fetch(feed);
}

struct feed *feed_open(struct loop *loop, const struct cluster_view *view,
                       struct partitions *partitions, struct allowance *allowance)
{
    struct feed *feed = NEW(struct feed);
    feed->loop = loop;
    feed->partitions = partitions;
    timer_init(&feed->watermark_timer, loop, send_watermarks, feed);
    feed->throttle =
        (struct throttle){.view = view, .of_leader = allowance, .follower_rate = NO_THROTTLE};
    timer_init(&feed->throttle_timer, loop, retry_held_back, feed);
    return feed;
}

void feed_close(struct feed **feed)
{
    struct feed *closing = *feed;
    *feed = NULL;
    MAP_EACH (entry, &closing->streams) {
        close_stream(entry->value);
    }
    LIST_EACH (waiter, &closing->waiters, struct feed_waiter, node) {
        list_remove(&waiter->node);
    }
    timer_stop(&closing->watermark_timer);
    timer_stop(&closing->throttle_timer);
    ARRAY_DEINIT(closing->endings);
    memory_free(closing);
}
