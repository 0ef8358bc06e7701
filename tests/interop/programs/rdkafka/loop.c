/*
 * A read-process-write loop, for scripts/drill exactly-once:
 *
 *     rdkafka_loop INPUT OUTPUT CONSUMER_SETTING... -- PRODUCER_SETTING...
 *
 * It writes each value of INPUT, in capitals, to the same partition of OUTPUT. It aborts every
 * fourth transaction on purpose, and does that work again.
 */
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "tests/interop/programs/rdkafka/client.h"

#define RECORDS_PER_TRANSACTION 50
#define TRANSACTIONS_PER_ABORT 4
#define CALL_TIMEOUT_MS 60000
#define UNTIL_TRANSACTION_TIMEOUT (-1)

struct transaction {
    int record_count;
    bool is_spoiled; /* A record could not be sent. */

    /* The offsets that it took from each partition. */
    rd_kafka_topic_partition_list_t *starts;
    rd_kafka_topic_partition_list_t *ends;
};

struct loop {
    rd_kafka_t *consumer;
    rd_kafka_t *producer;
    const char *output;

    /* As of the last assignment. A member that has been removed reports no generation at all, and
     * offsets that name none are not fenced. */
    rd_kafka_consumer_group_metadata_t *membership;

    struct transaction transaction; /* Zeroed while none is open. */
    int transaction_count;
};

enum outcome {
    DONE,
    TRY_AGAIN,
    MUST_ABORT
};

/* Takes `error`, and ends the program if that is fatal. */
static enum outcome judge(const char *what, rd_kafka_error_t *error)
{
    if (error == NULL) {
        return DONE;
    }
    const bool must_abort = rd_kafka_error_txn_requires_abort(error);
    if (!must_abort && !rd_kafka_error_is_retriable(error)) {
        die(what, rd_kafka_error_string(error));
    }
    (void)fprintf(stderr, "%s: %s\n", what, rd_kafka_error_string(error));
    rd_kafka_error_destroy(error);
    return must_abort ? MUST_ABORT : TRY_AGAIN;
}

static void begin(struct loop *loop)
{
    const enum outcome outcome = judge("beginning", rd_kafka_begin_transaction(loop->producer));
    loop->transaction = (struct transaction){
        .is_spoiled = outcome != DONE,
        .starts = rd_kafka_topic_partition_list_new(1),
        .ends = rd_kafka_topic_partition_list_new(1),
    };
    loop->transaction_count++;
}

static void forget(struct transaction *transaction)
{
    rd_kafka_topic_partition_list_destroy(transaction->starts);
    rd_kafka_topic_partition_list_destroy(transaction->ends);
    *transaction = (struct transaction){0};
}

static void note_offset(struct transaction *transaction, const rd_kafka_message_t *message)
{
    const char *topic = rd_kafka_topic_name(message->rkt);
    rd_kafka_topic_partition_t *end =
        rd_kafka_topic_partition_list_find(transaction->ends, topic, message->partition);
    if (end == NULL) {
        rd_kafka_topic_partition_list_add(transaction->starts, topic, message->partition)->offset =
            message->offset;
        end = rd_kafka_topic_partition_list_add(transaction->ends, topic, message->partition);
    }
    end->offset = message->offset + 1;
    transaction->record_count++;
}

static void process(struct loop *loop, const rd_kafka_message_t *message)
{
    if (loop->transaction.record_count == 0) {
        begin(loop);
    }
    note_offset(&loop->transaction, message);

    char capitals[64];
    if (message->len > sizeof capitals) {
        die("processing", "a value is too long");
    }
    for (size_t i = 0; i < message->len; i++) {
        capitals[i] = (char)toupper(((const unsigned char *)message->payload)[i]);
    }
    const rd_kafka_resp_err_t error = rd_kafka_producev(
        loop->producer, RD_KAFKA_V_TOPIC(loop->output), RD_KAFKA_V_PARTITION(message->partition),
        RD_KAFKA_V_VALUE(capitals, message->len), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_END);
    loop->transaction.is_spoiled |= error != RD_KAFKA_RESP_ERR_NO_ERROR;
}

static bool commit(struct loop *loop)
{
    enum outcome outcome = TRY_AGAIN;
    while (outcome == TRY_AGAIN) {
        outcome = judge("sending offsets",
                        rd_kafka_send_offsets_to_transaction(loop->producer, loop->transaction.ends,
                                                             loop->membership, CALL_TIMEOUT_MS));
    }
    if (outcome == MUST_ABORT) {
        return false;
    }
    if (loop->transaction_count % TRANSACTIONS_PER_ABORT == 0) {
        /* An abort drops what is unsent, and the point is to leave aborted records in the log. */
        (void)rd_kafka_flush(loop->producer, CALL_TIMEOUT_MS);
        return false;
    }
    do {
        outcome = judge("committing",
                        rd_kafka_commit_transaction(loop->producer, UNTIL_TRANSACTION_TIMEOUT));
    } while (outcome == TRY_AGAIN);
    return outcome == DONE;
}

static void abort_transaction(struct loop *loop)
{
    enum outcome outcome = TRY_AGAIN;
    while (outcome != DONE) {
        outcome = judge("aborting",
                        rd_kafka_abort_transaction(loop->producer, UNTIL_TRANSACTION_TIMEOUT));
    }
}

static void rewind_to(struct loop *loop, rd_kafka_topic_partition_list_t *offsets)
{
    const rd_kafka_error_t *error =
        rd_kafka_seek_partitions(loop->consumer, offsets, CALL_TIMEOUT_MS);
    check("rewinding", rd_kafka_error_code(error));
    for (int i = 0; i < offsets->cnt; i++) {
        check("rewinding", offsets->elems[i].err);
    }
}

static void finish(struct loop *loop)
{
    if (loop->transaction.is_spoiled || !commit(loop)) {
        abort_transaction(loop);
        rewind_to(loop, loop->transaction.starts);
    }
    forget(&loop->transaction);
}

static void rebalance(rd_kafka_t *consumer, rd_kafka_resp_err_t event,
                      rd_kafka_topic_partition_list_t *partitions, void *context)
{
    struct loop *loop = context;
    if (event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
        loop->membership = rd_kafka_consumer_group_metadata(consumer);
        check("taking partitions", rd_kafka_assign(consumer, partitions));
        return;
    }
    if (loop->transaction.record_count > 0) {
        abort_transaction(loop);
        forget(&loop->transaction);
    }
    if (loop->membership != NULL) {
        rd_kafka_consumer_group_metadata_destroy(loop->membership);
        loop->membership = NULL;
    }
    check("giving up partitions", rd_kafka_assign(consumer, NULL));
}

static _Noreturn void run(struct loop *loop)
{
    for (;;) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(loop->consumer, POLL_MS);
        const bool is_idle = message == NULL;
        if (message != NULL) {
            if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
                process(loop, message);
            } else if (message->err == RD_KAFKA_RESP_ERR__FATAL) {
                die("reading", rd_kafka_message_errstr(message));
            } else {
                (void)fprintf(stderr, "reading: %s\n", rd_kafka_message_errstr(message));
            }
            rd_kafka_message_destroy(message);
        }
        if (loop->transaction.record_count >= (is_idle ? 1 : RECORDS_PER_TRANSACTION)) {
            finish(loop);
        }
    }
}

int main(int argc, char **argv)
{
    int divider = 3;
    while (divider < argc && strcmp(argv[divider], "--") != 0) {
        divider++;
    }
    if (divider >= argc) {
        die("usage", "INPUT OUTPUT CONSUMER_SETTING... -- PRODUCER_SETTING...");
    }
    argv[divider] = NULL;

    struct loop loop = {.output = argv[2]};
    loop.producer = client_open(RD_KAFKA_PRODUCER, rd_kafka_conf_new(), argv + divider + 1);
    enum outcome outcome = TRY_AGAIN;
    while (outcome != DONE) {
        outcome = judge("starting", rd_kafka_init_transactions(loop.producer, CALL_TIMEOUT_MS));
    }

    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_rebalance_cb(conf, rebalance);
    rd_kafka_conf_set_opaque(conf, &loop);
    loop.consumer = client_open(RD_KAFKA_CONSUMER, conf, argv + 3);
    client_subscribe(loop.consumer, argv[1]);
    run(&loop);
}
