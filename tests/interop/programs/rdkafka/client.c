#include "tests/interop/programs/rdkafka/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TOKEN_SECONDS 3600

_Noreturn void die(const char *what, const char *why)
{
    (void)fprintf(stderr, "%s: %s\n", what, why);
    _Exit(EXIT_FAILURE);
}

void check(const char *what, rd_kafka_resp_err_t error)
{
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
        die(what, rd_kafka_err2str(error));
    }
}

static void give_token(rd_kafka_t *client, const char *token, void *context)
{
    (void)context;
    char why[512];
    const int64_t end_ms = (time(NULL) + TOKEN_SECONDS) * 1000;
    if (rd_kafka_oauthbearer_set_token(client, token, end_ms, "unused", NULL, 0, why, sizeof why) !=
        RD_KAFKA_RESP_ERR_NO_ERROR) {
        die("giving the token", why);
    }
}

rd_kafka_t *client_open(rd_kafka_type_t type, rd_kafka_conf_t *conf, char **settings)
{
    char why[512];
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, give_token);
    for (; *settings != NULL; settings++) {
        char *value = *settings;
        const char *name = strsep(&value, "=");
        if (rd_kafka_conf_set(conf, name, value, why, sizeof why) != RD_KAFKA_CONF_OK) {
            die(name, why);
        }
    }
    rd_kafka_t *client = rd_kafka_new(type, conf, why, sizeof why);
    if (client == NULL) {
        die("starting", why);
    }
    return client;
}

void client_subscribe(rd_kafka_t *consumer, const char *topic_name)
{
    check("polling", rd_kafka_poll_set_consumer(consumer));
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, topic_name, RD_KAFKA_PARTITION_UA);
    check("subscribing", rd_kafka_subscribe(consumer, topics));
    rd_kafka_topic_partition_list_destroy(topics);
}
