#include "tests/client/standard.h"

#include <stdlib.h>

static bool set(rd_kafka_conf_t *conf, const char *name, const char *value, struct error *err)
{
    char reason[sizeof err->message];
    return rd_kafka_conf_set(conf, name, value, reason, sizeof reason) == RD_KAFKA_CONF_OK ||
           error_set(err, "librdkafka: %s", reason);
}

static bool set_brokers(rd_kafka_conf_t *conf, const struct topic *topic, struct error *err)
{
    struct buffer list = {0};
    for (int32_t broker = 1; broker <= BROKER_COUNT; broker++) {
        const struct address address = topic_load_address(topic, broker);
        buffer_format(&list, "%s%s", broker > 1 ? "," : "", address_format(&address).text);
    }
    buffer_put_int8(&list, '\0');
    const bool is_set = set(conf, "bootstrap.servers", (const char *)list.data, err);
    buffer_deinit(&list);
    return is_set;
}

static bool set_each(rd_kafka_conf_t *conf, const char *const *settings, struct error *err)
{
    bool is_set = true;
    for (; is_set && settings != NULL && *settings != NULL; settings++) {
        struct bytes value = bytes_of(*settings);
        struct string name = string_copy(bytes_split(&value, '='));
        is_set = set(conf, name.data, (const char *)value.data, err);
        string_deinit(&name);
    }
    return is_set;
}

/* Drills break connections on purpose, so the client speaks only when RDKAFKA_DEBUG asks it to. */
static bool set_logging(rd_kafka_conf_t *conf, struct error *err)
{
    const char *contexts = getenv("RDKAFKA_DEBUG");
    return contexts != NULL ? set(conf, "debug", contexts, err) : set(conf, "log_level", "0", err);
}

/* Takes `conf`. */
static rd_kafka_t *open_client(rd_kafka_type_t type, rd_kafka_conf_t *conf,
                               const struct topic *topic, const char *const *own_settings,
                               const char *const *settings, struct error *err)
{
    const char *const over_tls[] = {"security.protocol=ssl",
                                    "enable.ssl.certificate.verification=false", NULL};
    if (set_brokers(conf, topic, err) && set_logging(conf, err) &&
        set_each(conf, topic->first_tls_port != 0 ? over_tls : NULL, err) &&
        set_each(conf, own_settings, err) && set_each(conf, settings, err)) {
        char reason[sizeof err->message];
        rd_kafka_t *client = rd_kafka_new(type, conf, reason, sizeof reason);
        if (client != NULL) {
            return client;
        }
        error_set(err, "librdkafka: %s", reason);
    }
    rd_kafka_conf_destroy(conf);
    return NULL;
}

rd_kafka_t *standard_producer_open(const struct topic *topic, const char *const *settings,
                                   delivery_callback *on_delivery, void *context, struct error *err)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    rd_kafka_conf_set_opaque(conf, context);
    const char *const own_settings[] = {"enable.idempotence=true", NULL};
    return open_client(RD_KAFKA_PRODUCER, conf, topic, own_settings, settings, err);
}

rd_kafka_t *standard_reader_open(const struct topic *topic, const char *const *settings,
                                 struct error *err)
{
    const char *const own_settings[] = {"check.crcs=true", NULL};
    return open_client(RD_KAFKA_CONSUMER, rd_kafka_conf_new(), topic, own_settings, settings, err);
}

rd_kafka_t *standard_consumer_open(const struct topic *topic, const char *const *settings,
                                   const char *group, struct error *err)
{
    struct string membership = string_format("group.id=%s", group);
    const char *const own_settings[] = {membership.data, "auto.offset.reset=earliest",
                                        "check.crcs=true", NULL};
    rd_kafka_t *client =
        open_client(RD_KAFKA_CONSUMER, rd_kafka_conf_new(), topic, own_settings, settings, err);
    string_deinit(&membership);
    if (client == NULL) {
        return NULL;
    }

    rd_kafka_poll_set_consumer(client);
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, topic->name, RD_KAFKA_PARTITION_UA);
    const rd_kafka_resp_err_t code = rd_kafka_subscribe(client, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
        error_set(err, "subscribing to %s: %s", topic->name, rd_kafka_err2str(code));
        rd_kafka_destroy(client);
        return NULL;
    }
    return client;
}
