/* What the programs here share. They end at the first failure, with one line that names it. */
#pragma once

#include <librdkafka/rdkafka.h>

#define POLL_MS 100

_Noreturn void die(const char *what, const char *why);
void check(const char *what, rd_kafka_resp_err_t error);

/*
 * Takes `conf`. `settings` are written NAME=VALUE, and end with NULL. For OAUTHBEARER,
 * sasl.oauthbearer.config is the token itself.
 */
rd_kafka_t *client_open(rd_kafka_type_t type, rd_kafka_conf_t *conf, char **settings);

/* Everything then comes through rd_kafka_consumer_poll. */
void client_subscribe(rd_kafka_t *consumer, const char *topic_name);
