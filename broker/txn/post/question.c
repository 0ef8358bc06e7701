#include "broker/txn/post/question.h"

#include "broker/cluster/services.h"
#include "broker/coordinator/key_hash.h"
#include "metadata/topic.h"

/* Enough for a hung coordinator to be replaced. The asker's later requests wait meanwhile. */
enum {
    PATIENCE_MS = 5000
};

static void pack(const struct letter *letter, struct txn_post_request *message, struct arena *arena)
{
    const struct txn_question *question = letter->owner;
    *txn_post_request_question_array_push(&message->questions, arena) =
        (struct txn_post_request_question){
            .ticket = letter->ticket, .shard = letter->address.index, .claim = question->claim};
}

static bool is_final(enum kafka_error error)
{
    return error != KAFKA_NOT_COORDINATOR && error != KAFKA_COORDINATOR_LOAD_IN_PROGRESS &&
           error != KAFKA_COORDINATOR_NOT_AVAILABLE && error != KAFKA_BROKER_NOT_AVAILABLE;
}

static void take_answer(void *owner, const struct txn_post_answer *answer)
{
    struct txn_question *question = owner;
    txn_question_cancel(question);
    question->is_answered = true;
    question->error = answer->error_code;
    question->decision_ms = answer->decision_ms;
    task_schedule(question->wake);
}

static void give_up(void *context)
{
    take_answer(context, &(struct txn_post_answer){.error_code = KAFKA_COORDINATOR_NOT_AVAILABLE});
}

static const struct letter_type question_letter = {pack, is_final, take_answer};

/* NULL until the controller has made it. */
static const struct image_topic *find_topic(const struct post *post)
{
    const struct cluster_view *view = cluster_parts(post_cluster(post))->view;
    return image_topic_by_name(&view->image, TRANSACTIONS_TOPIC_NAME);
}

void txn_question_ask_at(struct txn_question *question, struct post *post, int32_t shard,
                         struct txn_claim claim, struct task *wake)
{
    txn_question_cancel(question);
    claim.metadata_version = cluster_metadata_version(post_cluster(post));
    *question = (struct txn_question){.claim = claim, .wake = wake};
    const struct image_topic *topic = find_topic(post);
    if (topic == NULL) {
        give_up(question);
        return;
    }
    question->letter = (struct letter){
        .type = &question_letter,
        .owner = question,
        .address = {topic->record.topic_id, shard},
        .metadata_version = INT64_MAX, /* That topic is never deleted. */
    };
    letter_send(&question->letter, post);
    timer_init(&question->deadline, wake->loop, give_up, question);
    timer_start(&question->deadline, PATIENCE_MS);
}

void txn_question_ask(struct txn_question *question, struct post *post, struct txn_claim claim,
                      struct task *wake)
{
    const struct image_topic *topic = find_topic(post);
    const int32_t shard_count = topic != NULL ? topic->record.partition_count : 1;
    txn_question_ask_at(question, post, key_hash_partition(claim.transactional_id, shard_count),
                        claim, wake);
}

struct txn_consent txn_question_consent(const struct txn_question *question,
                                        struct txn_consent blank)
{
    ASSERT(question->is_answered);
    struct txn_consent consent = blank;
    if (question->error == KAFKA_NONE) {
        consent.is_given = true;
        consent.begins_epoch = question->claim.may_add;
        consent.decision_ms = question->decision_ms;
    }
    return consent;
}

void txn_question_cancel(struct txn_question *question)
{
    letter_cancel(&question->letter);
    timer_stop(&question->deadline);
}
