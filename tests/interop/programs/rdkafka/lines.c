/*
 * Debian's librdkafka behind the line protocol of tests/interop/clients.py, and two more verbs:
 *
 *     rdkafka_lines write TOPIC NAME=VALUE...   like send, but with no keys
 *     rdkafka_lines read TOPIC NAME=VALUE...    prints a topic of one partition, to its end
 */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/interop/programs/rdkafka/client.h"

#define QUERY_TIMEOUT_MS 60000

static volatile sig_atomic_t is_stopping;

static void note_signal(int number)
{
    is_stopping = number;
}

static void check_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *context)
{
    (void)client;
    (void)context;
    check("delivery", message->err);
}

static void produce(const char *topic_name, char **settings, bool is_keyed)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_dr_msg_cb(conf, check_delivery);
    rd_kafka_t *client = client_open(RD_KAFKA_PRODUCER, conf, settings);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, topic_name, NULL);
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
        const size_t size = (size_t)length - (line[length - 1] == '\n');
        while (rd_kafka_produce(topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, line, size,
                                is_keyed ? line : NULL, is_keyed ? size : 0, NULL) != 0) {
            if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
                check("producing", rd_kafka_last_error());
            }
            rd_kafka_poll(client, POLL_MS);
        }
    }
    check("flushing", rd_kafka_flush(client, -1));
    free(line);
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(client);
}

static void print(const rd_kafka_message_t *message)
{
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        (void)fprintf(stderr, "reading: %s\n", rd_kafka_message_errstr(message));
    } else if (fwrite(message->payload, 1, message->len, stdout) != message->len ||
               putchar('\n') == EOF) {
        die("printing", "standard output has failed");
    }
}

static void consume(const char *topic_name, char **settings, bool is_endless)
{
    rd_kafka_t *client = client_open(RD_KAFKA_CONSUMER, rd_kafka_conf_new(), settings);
    int64_t start = 0;
    int64_t end = INT64_MAX;
    if (is_endless) {
        setlinebuf(stdout);
    } else {
        check("finding the end", rd_kafka_query_watermark_offsets(client, topic_name, 0, &start,
                                                                  &end, QUERY_TIMEOUT_MS));
    }
    client_subscribe(client, topic_name);

    (void)signal(SIGTERM, note_signal);
    for (int64_t next = start; next < end && !is_stopping;) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(client, POLL_MS);
        if (message != NULL) {
            print(message);
            next = message->offset + 1;
            rd_kafka_message_destroy(message);
        }
    }
    check("leaving the group", rd_kafka_consumer_close(client));
    rd_kafka_destroy(client);
}

int main(int argc, char **argv)
{
    const char *verb = argc >= 3 ? argv[1] : "";
    if (strcmp(verb, "write") == 0 || strcmp(verb, "send") == 0) {
        produce(argv[2], argv + 3, strcmp(verb, "send") == 0);
    } else if (strcmp(verb, "read") == 0 || strcmp(verb, "follow") == 0) {
        consume(argv[2], argv + 3, strcmp(verb, "follow") == 0);
    } else {
        die("usage", "send|follow|write|read TOPIC NAME=VALUE...");
    }
    return EXIT_SUCCESS;
}
