#include "controller/office/inquiry.h"

enum {
    MIN_PAUSE_MS = 2,
    MAX_PAUSE_MS = 100,
    CALL_TIMEOUT_MS = 5000,
};

struct inquiry {
    int32_t broker_id;
    struct link *link;
    struct push_header header;
    struct inquiry_listener listener;

    struct map open; /* struct replica_log_info_request_replica, by partition. */
    struct replica_log_info_request_replica_array asked; /* On the heap. */
    struct call call;
    struct timer pause;
    int64_t pause_ms;
};

static struct key key_of(const struct replica_log_info_request_replica *question)
{
    return partition_key(question->topic_id, question->index);
}

static void send_questions(void *context)
{
    struct inquiry *inquiry = context;
    const struct inquiry_listener *listener = &inquiry->listener;
    inquiry->asked.count = 0;
    MAP_EACH (entry, &inquiry->open) {
        const struct replica_log_info_request_replica *question = entry->value;
        if (listener->is_wanted(listener->context, key_of(question), question->leader_epoch)) {
            ARRAY_PUSH(inquiry->asked, *question);
        } else {
            memory_free(map_remove(&inquiry->open, entry->key));
        }
    }
    if (inquiry->asked.count > 0) {
        const struct replica_log_info_request request = {inquiry->header, inquiry->asked};
        link_call(inquiry->link, &inquiry->call, &replica_log_info_api, &request, CALL_TIMEOUT_MS);
    }
}

static void take_result(struct inquiry *inquiry,
                        const struct replica_log_info_request_replica *asked,
                        const struct replica_log_info_response_result *result)
{
    const struct key key = key_of(asked);
    const struct replica_log_info_request_replica *open = map_get(&inquiry->open, KEY_BYTES(key));
    if (result->error_code != KAFKA_NONE || open->leader_epoch != asked->leader_epoch) {
        return;
    }
    memory_free(map_remove(&inquiry->open, KEY_BYTES(key)));
    const struct log_report report = {.end_offset = result->end_offset,
                                      .high_watermark = result->high_watermark,
                                      .deleted_end = result->deleted_end,
                                      .last_epoch = result->last_epoch,
                                      .is_damaged = result->is_damaged,
                                      .is_flawed = result->is_flawed,
                                      .sound_end = result->sound_end};
    inquiry->listener.answered(inquiry->listener.context, key, asked->leader_epoch,
                               inquiry->broker_id, report);
}

static void on_answer(void *context, const void *answer)
{
    struct inquiry *inquiry = context;
    const struct replica_log_info_response *response = answer;
    if (response != NULL && response->error_code == KAFKA_NONE &&
        response->results.count == inquiry->asked.count) {
        for (size_t i = 0; i < inquiry->asked.count; i++) {
            take_result(inquiry, &inquiry->asked.items[i], &response->results.items[i]);
        }
    }
    if (inquiry->open.count > 0) {
        timer_start(&inquiry->pause, inquiry->pause_ms);
        inquiry->pause_ms = MIN(2 * inquiry->pause_ms, MAX_PAUSE_MS);
    }
}

void inquiry_ask(struct inquiry *inquiry, struct key partition, int32_t leader_epoch)
{
    struct replica_log_info_request_replica *question =
        NEW(struct replica_log_info_request_replica);
    *question = (struct replica_log_info_request_replica){partition.topic_id, partition.number,
                                                          leader_epoch};
    memory_free(map_put(&inquiry->open, KEY_BYTES(partition), question));
    if (!call_is_pending(&inquiry->call) && !timer_is_running(&inquiry->pause)) {
        inquiry->pause_ms = MIN_PAUSE_MS;
        timer_start(&inquiry->pause, 0);
    }
}

struct inquiry *inquiry_open(const struct member *member, struct inquiry_listener listener)
{
    struct inquiry *inquiry = NEW(struct inquiry);
    *inquiry = (struct inquiry){.broker_id = member->facts.broker_id,
                                .link = courier_link(member->courier),
                                .header = courier_header(member->courier),
                                .listener = listener};
    call_init(&inquiry->call, on_answer, inquiry);
    timer_init(&inquiry->pause, member->owner->term->loop, send_questions, inquiry);
    return inquiry;
}

void inquiry_close(struct inquiry **inquiry)
{
    struct inquiry *closing = *inquiry;
    *inquiry = NULL;
    if (closing == NULL) {
        return;
    }
    call_cancel(&closing->call);
    timer_stop(&closing->pause);
    MAP_EACH (entry, &closing->open) {
        memory_free(entry->value);
    }
    map_deinit(&closing->open);
    ARRAY_DEINIT(closing->asked);
    memory_free(closing);
}
