/*
 * librdkafka clients of a topic's cluster, on default settings but for those named here.
 * `settings` are written "KEY=VALUE" and end with NULL; NULL alone stands for none.
 */
#pragma once

#include <librdkafka/rdkafka.h>

#include "tests/client/topics.h"

typedef void delivery_callback(rd_kafka_t *client, const rd_kafka_message_t *message,
                               void *context);

/* Idempotent, and so acks=all. */
rd_kafka_t *standard_producer_open(const struct topic *topic, const char *const *settings,
                                   delivery_callback *on_delivery, void *context,
                                   struct error *err);

/* In no group: the caller starts each partition. */
rd_kafka_t *standard_reader_open(const struct topic *topic, const char *const *settings,
                                 struct error *err);

/* A member of `group`, subscribed to the topic. It starts at the first record. */
rd_kafka_t *standard_consumer_open(const struct topic *topic, const char *const *settings,
                                   const char *group, struct error *err);
