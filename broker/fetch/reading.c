#include "broker/fetch/reading.h"

#include "broker/partition/rack_reads.h"
#include "broker/partition/target.h"
#include "broker/replication/divergence.h"

/* What one fetch may have the disk reading at once. */
#define COLD_BYTES_MAX (16 * MIB)
#define COLD_COUNT_MAX 64

static const struct source_state unknown_state = {
    .high_watermark = -1,
    .stable_end = -1,
    .readable_end = -1,
    .log_start_offset = -1,
    .diverging = {-1, -1},
    .preferred_replica = -1,
};

void reading_init(struct reading *reading, struct loop *loop, const struct image *image,
                  struct partitions *partitions)
{
    *reading = (struct reading){.loop = loop, .image = image, .partitions = partitions};
}

static void mark_unread(void *context)
{
    struct source *source = context;
    list_include(&source->reading->unread, &source->unread);
    if (source->reading->wake != NULL) {
        task_schedule(source->reading->wake);
    }
}

static size_t source_limit(const struct source *source)
{
    return (size_t)MAX(source->position.max_bytes, 0);
}

static void close_cold_read(struct source *source)
{
    if (source->cold_read != NULL) {
        log_read_close(&source->cold_read);
        source->reading->cold_bytes -= source_limit(source);
        source->reading->cold_count--;
    }
}

static void close_abort_search(struct source *source)
{
    if (source->abort_search != NULL) {
        log_aborts_close(&source->abort_search);
        source->reading->cold_count--;
    }
}

static bool waits_for_disk(const struct source *source)
{
    return source->cold_read != NULL || source->abort_search != NULL;
}

static void drop_records(struct source *source)
{
    close_cold_read(source);
    close_abort_search(source);
    ARRAY_DEINIT(source->aborted);
    source->reading->gathered_bytes -= source->records.size;
    chain_deinit(&source->records);
    source->next_offset = source->position.offset;
}

static size_t source_weight(const struct source *source)
{
    return sizeof *source + sizeof(struct map_entry) + source->name.topic_name.size;
}

static void close_source(struct source *source)
{
    source->reading->weight -= source_weight(source);
    drop_records(source);
    list_remove(&source->member);
    list_remove(&source->unread);
    list_remove(&source->reportable);
    waiter_cancel(&source->waiter);
    task_cancel(&source->changed);
    memory_free(source);
}

void reading_deinit(struct reading *reading)
{
    LIST_EACH (source, &reading->sources, struct source, member) {
        close_source(source);
    }
    map_deinit(&reading->by_name);
}

static struct buffer source_key(struct source_name name)
{
    struct buffer key = {0};
    buffer_put_int32(&key, name.index);
    buffer_put(&key, uuid_bytes(&name.topic_id));
    buffer_put(&key, name.topic_name);
    return key;
}

static struct source *open_source(struct reading *reading, struct source_name name,
                                  struct bytes key)
{
    struct source *source = NEW(struct source);
    source->reading = reading;
    source->state = unknown_state;
    source->sent = unknown_state;
    source->waiter.wake = &source->changed;
    task_init(&source->changed, reading->loop, mark_unread, source);
    list_append(&reading->sources, &source->member);

    /* The map's copy of the key holds the name for as long as the source lasts. */
    map_put(&reading->by_name, key, source);
    const struct bytes kept = map_seek(&reading->by_name, key)->key;
    source->name = name;
    source->name.topic_name = bytes_range(kept, kept.size - name.topic_name.size, kept.size);
    reading->weight += source_weight(source);
    return source;
}

void reading_set(struct reading *reading, struct source_name name, struct source_position position)
{
    struct buffer key = source_key(name);
    struct source *source = map_get(&reading->by_name, buffer_bytes(&key));
    if (source == NULL) {
        source = open_source(reading, name, buffer_bytes(&key));
    }
    buffer_deinit(&key);
    source->position = position;
    drop_records(source);
    mark_unread(source);
}

void reading_forget(struct reading *reading, struct source_name name)
{
    struct buffer key = source_key(name);
    struct source *source = map_remove(&reading->by_name, buffer_bytes(&key));
    buffer_deinit(&key);
    if (source != NULL) {
        close_source(source);
    }
}

const struct image_topic *source_topic(const struct source *source)
{
    return uuid_is_none(source->name.topic_id)
               ? image_topic_by_name(source->reading->image, source->name.topic_name)
               : image_topic_by_id(source->reading->image, source->name.topic_id);
}

static struct target find_target(const struct source *source, const struct reading_limits *limits)
{
    const struct image_topic *topic = source_topic(source);
    if (topic == NULL && source->name.topic_name.size == 0) {
        return (struct target){.error = KAFKA_UNKNOWN_TOPIC_ID};
    }
    if (!limits->may_read(limits->context,
                          topic != NULL ? topic->record.name : source->name.topic_name)) {
        return (struct target){.error = KAFKA_TOPIC_AUTHORIZATION_FAILED};
    }
    struct target target = target_find(source->reading->partitions, topic, source->name.index,
                                       source->position.leader_epoch);
    if (target.error == KAFKA_NOT_LEADER_OR_FOLLOWER && target.partition != NULL &&
        limits->rack.size > 0 && partition_serves_as_follower(target.partition)) {
        target.error = KAFKA_NONE;
    }
    return target;
}

static struct source_state find_state(const struct source *source, struct target target)
{
    struct source_state state = unknown_state;
    state.error = target.error;
    if (state.error != KAFKA_NONE) {
        return state;
    }
    const struct log *log = partition_log(target.partition);
    const struct source_position *position = &source->position;
    if (position->last_epoch > partition_leader_epoch(target.partition)) {
        state.error = KAFKA_OFFSET_OUT_OF_RANGE;
        return state;
    }
    if (position->last_epoch >= 0 && position->offset >= log_start_offset(log)) {
        const struct epoch_end ours = log_epoch_end(log, position->last_epoch);
        if (ours.epoch >= 0 && divergence_is_found(position->offset, position->last_epoch, ours,
                                                   log_end_offset(log))) {
            state.diverging = ours;
        }
    }
    /* A follower's log may only be shorter, so it is for the leader to make a consumer go back. */
    if (state.diverging.end_offset >= 0 && !partition_is_leader(target.partition)) {
        state = unknown_state;
        state.error = KAFKA_NOT_LEADER_OR_FOLLOWER;
        return state;
    }
    /*
     * Between the watermark and the end is not out of range: an earlier leader may have shown it.
     */
    if (state.diverging.end_offset < 0 && (source->next_offset < log_start_offset(log) ||
                                           source->next_offset > log_end_offset(log))) {
        state.error = KAFKA_OFFSET_OUT_OF_RANGE;
        return state;
    }
    state.high_watermark = partition_high_watermark(target.partition);
    state.stable_end = partition_stable_end(target.partition);
    state.readable_end =
        partition_readable_end(target.partition, source->reading->is_committed_only);
    state.log_start_offset = log_start_offset(log);
    return state;
}

static void note_read_error(struct source *source, enum kafka_error error)
{
    /* A read that retention overtook is looked at again, which finds it out of range. */
    if (error != KAFKA_OFFSET_OUT_OF_RANGE) {
        source->state.error = error;
    }
}

static void take_cold_read(struct source *source, const struct reading_limits *limits)
{
    struct reading *reading = source->reading;
    struct log_read_result *result = log_read_result(source->cold_read);
    if (!result->is_done) {
        return;
    }
    note_read_error(source, result->error);
    const bool fits = reading->gathered_bytes == 0 ||
                      reading->gathered_bytes + result->records.size <= limits->max_bytes;
    if (result->error == KAFKA_NONE && fits) {
        reading->gathered_bytes += result->records.size;
        chain_take(&source->records, &result->records);
        source->next_offset = result->next;
    }
    close_cold_read(source);
}

static void read_records(struct source *source, struct log *log,
                         const struct reading_limits *limits)
{
    struct reading *reading = source->reading;
    const size_t promised = reading->gathered_bytes + reading->cold_bytes;
    const size_t room = limits->max_bytes - MIN(promised, limits->max_bytes);
    const struct log_range range = {
        .from = source->next_offset,
        .to = source->state.readable_end,
        .max_bytes =
            MIN(room, source_limit(source) - MIN(source->records.size, source_limit(source))),
        .at_least_one = reading->gathered_bytes == 0 && reading->cold_count == 0,
        /* Some clients fail on two in a row, or on one alone, which Kafka seldom sends. */
        .skips_empty = true,
    };
    if (range.from >= range.to || (range.max_bytes == 0 && !range.at_least_one)) {
        return;
    }
    const size_t before = source->records.size;
    if (log_read_tail(log, range, &source->records, &source->next_offset)) {
        reading->gathered_bytes += source->records.size - before;
    } else if (!reading->is_due && reading->cold_count < COLD_COUNT_MAX &&
               reading->cold_bytes < COLD_BYTES_MAX) {
        struct log_range cold = range;
        cold.max_bytes = MIN(cold.max_bytes, COLD_BYTES_MAX);
        cold.is_backlog = true;
        source->cold_read = log_read_open(log, cold, &source->changed);
        reading->cold_bytes += source_limit(source);
        reading->cold_count++;
    }
}

static void take_aborts(struct source *source)
{
    const struct log_aborts_result *result = log_aborts_result(source->abort_search);
    if (!result->is_done) {
        return;
    }
    if (result->error != KAFKA_NONE) {
        note_read_error(source, result->error);
        drop_records(source);
        return;
    }
    /* One that began before this read was found with an earlier one, if there was any. */
    const bool is_first = source->last_read.from == source->position.offset;
    EACH (aborted, result->found) {
        if (is_first || aborted->first_offset >= source->last_read.from) {
            ARRAY_PUSH(source->aborted, *aborted);
        }
    }
    close_abort_search(source);
}

/* Takes one read as far as it goes without waiting: its records, and then what was aborted. */
static void gather_records(struct source *source, struct log *log,
                           const struct reading_limits *limits)
{
    struct reading *reading = source->reading;
    struct abort_range *read = &source->last_read;
    if (!waits_for_disk(source)) {
        *read = (struct abort_range){.from = source->next_offset, .floor = log_aborts_floor(log)};
        read_records(source, log, limits);
    } else if (source->cold_read != NULL) {
        take_cold_read(source, limits);
    }
    if (reading->is_committed_only && source->abort_search == NULL &&
        source->next_offset > read->from) {
        read->to = source->next_offset;
        source->abort_search = log_aborts_open(log, *read, &source->changed);
        reading->cold_count++;
    }
    if (source->abort_search != NULL) {
        take_aborts(source);
    }
}

/* Whether the consumer gets no records here, and has something else to do. */
static bool is_troubled(const struct source *source)
{
    const struct source_state *state = &source->state;
    return state->error != KAFKA_NONE || state->diverging.end_offset >= 0 ||
           state->preferred_replica >= 0;
}

/* Whether it has records that this fetch has not gathered. */
static bool has_more(const struct source *source)
{
    return source->next_offset < source->state.readable_end;
}

static void look_at(struct source *source, const struct reading_limits *limits)
{
    struct reading *reading = source->reading;
    const struct target target = find_target(source, limits);
    source->state = find_state(source, target);
    if (!is_troubled(source) && partition_is_leader(target.partition)) {
        source->state.preferred_replica =
            partition_follower_in_rack(target.partition, limits->rack, source->position.offset);
    }
    if (!is_troubled(source)) {
        gather_records(source, partition_log(target.partition), limits);
        if (limits->hides_last_gap && source->records.size == BATCH_HEADER_SIZE) {
            reading->gathered_bytes -= source->records.size;
            chain_deinit(&source->records);
        }
        source->waiter.offset = source->state.high_watermark + 1;
        partition_await(target.partition, &source->waiter);
    }
    if (is_troubled(source)) {
        drop_records(source);
    }
    if (is_troubled(source) || has_more(source) || source->records.size > 0 ||
        waits_for_disk(source) || source->state.high_watermark != source->sent.high_watermark ||
        source->state.stable_end != source->sent.stable_end ||
        source->state.log_start_offset != source->sent.log_start_offset) {
        list_include(&reading->reportable, &source->reportable);
    }
}

void reading_begin(struct reading *reading, bool is_committed_only, struct task *wake)
{
    if (is_committed_only != reading->is_committed_only) {
        reading->is_committed_only = is_committed_only;
        LIST_EACH (source, &reading->sources, struct source, member) {
            drop_records(source);
            mark_unread(source);
        }
    }
    reading->wake = wake;
}

/* Empty batches are not enough: a client that cannot get past one would ask for it in a spin. */
static bool has_enough(const struct reading *reading, const struct reading_limits *limits)
{
    if (reading->gathered_bytes < limits->min_bytes) {
        return false;
    }
    LIST_EACH (source, &reading->reportable, struct source, reportable) {
        if (source->records.size > BATCH_HEADER_SIZE) {
            return true;
        }
    }
    return limits->min_bytes == 0;
}

/* A right may have gone since a partition was looked at, and since its records were gathered. */
static void follow_access(struct reading *reading)
{
    if (reading->access_version != reading->image->access_version) {
        reading->access_version = reading->image->access_version;
        LIST_EACH (source, &reading->sources, struct source, member) {
            list_include(&reading->unread, &source->unread);
        }
    }
}

bool reading_gather(struct reading *reading, const struct reading_limits *limits)
{
    follow_access(reading);
    bool is_due = limits->has_waited || list_is_empty(&reading->sources);
    while (!list_is_empty(&reading->unread)) {
        struct source *source = LIST_POP(&reading->unread, struct source, unread);
        look_at(source, limits);
        if (is_troubled(source) || (has_more(source) && !waits_for_disk(source))) {
            is_due = true;
        }
    }
    reading->is_due = reading->is_due || is_due || has_enough(reading, limits);

    /*
     * Otherwise a consumer that never waits, or also reads a busy tail, would get no old records.
     */
    return reading->is_due && reading->cold_count == 0;
}

void source_send(struct source *source, struct chain *out)
{
    struct reading *reading = source->reading;
    if (source->abort_search != NULL) {
        drop_records(source);
    }
    source->was_served = source->records.size > 0;
    reading->gathered_bytes -= source->records.size;
    chain_take(out, &source->records);
    source->sent = source->state;
}

void reading_end(struct reading *reading)
{
    reading->wake = NULL;
    reading->is_due = false;

    /* Those that got nothing come first next time, so that none starves. */
    struct list served = {0};
    while (!list_is_empty(&reading->reportable)) {
        struct source *source = LIST_POP(&reading->reportable, struct source, reportable);
        drop_records(source);
        list_remove(&source->unread);
        list_append(source->was_served ? &served : &reading->unread, &source->unread);
        source->was_served = false;
    }
    while (!list_is_empty(&served)) {
        list_append(&reading->unread, list_pop(&served));
    }
}
