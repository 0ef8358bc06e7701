/* Copies of the cluster's records that outlive the message they came in. */
#include "metadata/overrides.h"
#include "metadata/topic.h"

static struct bytes copy_text(struct bytes text)
{
    const struct string copy = string_copy(text);
    return string_bytes(copy);
}

static void free_text(struct bytes text)
{
    memory_free((void *)text.data);
}

static struct int32_array place_brokers(struct int32_array brokers, int32_t **room)
{
    const struct int32_array copy = {.items = *room, .count = brokers.count};
    for (size_t i = 0; i < brokers.count; i++) {
        copy.items[i] = brokers.items[i];
    }
    *room += brokers.count;
    return copy;
}

/* Every broker holds every partition's record, so its arrays share one allocation. */
struct partition_record partition_record_copy(const struct partition_record *record)
{
    const size_t count = record->replicas.count + record->adding.count + record->removing.count +
                         record->former_order.count + record->isr.count + record->witnesses.count +
                         record->suspects.count + record->last_followers.count;
    int32_t *room = memory_zeroed(MAX(count, 1), sizeof *room);

    struct partition_record copy = *record;
    copy.replicas = place_brokers(record->replicas, &room);
    copy.adding = place_brokers(record->adding, &room);
    copy.removing = place_brokers(record->removing, &room);
    copy.former_order = place_brokers(record->former_order, &room);
    copy.isr = place_brokers(record->isr, &room);
    copy.witnesses = place_brokers(record->witnesses, &room);
    copy.suspects = place_brokers(record->suspects, &room);
    copy.last_followers = place_brokers(record->last_followers, &room);
    return copy;
}

void partition_record_free(struct partition_record *record)
{
    memory_free(record->replicas.items);
    *record = (struct partition_record){0};
}

struct setting_array overrides_copy(struct setting_array overrides)
{
    const size_t count = overrides.count;
    const struct setting_array copy = {
        .items = count > 0 ? memory_zeroed(count, sizeof(struct setting)) : NULL,
        .count = count,
    };
    for (size_t i = 0; i < count; i++) {
        copy.items[i].name = copy_text(overrides.items[i].name);
        copy.items[i].value = copy_text(overrides.items[i].value);
    }
    return copy;
}

void overrides_free(struct setting_array *overrides)
{
    EACH (setting, *overrides) {
        free_text(setting->name);
        free_text(setting->value);
    }
    memory_free(overrides->items);
    *overrides = (struct setting_array){0};
}

struct topic_record topic_record_copy(const struct topic_record *record)
{
    struct topic_record copy = *record;
    copy.name = copy_text(record->name);
    copy.settings = overrides_copy(record->settings);
    return copy;
}

void topic_record_free(struct topic_record *record)
{
    overrides_free(&record->settings);
    free_text(record->name);
    *record = (struct topic_record){0};
}

struct broker_record broker_record_copy(const struct broker_record *record)
{
    struct broker_record copy = *record;
    copy.client_endpoint.host = copy_text(record->client_endpoint.host);
    copy.listeners = (struct named_endpoint_array){
        .items = memory_zeroed(record->listeners.count, sizeof(struct named_endpoint)),
        .count = record->listeners.count,
    };
    for (size_t i = 0; i < copy.listeners.count; i++) {
        const struct named_endpoint *listener = &record->listeners.items[i];
        copy.listeners.items[i] =
            (struct named_endpoint){copy_text(listener->name),
                                    {copy_text(listener->endpoint.host), listener->endpoint.port}};
    }
    copy.internal_endpoint.host = copy_text(record->internal_endpoint.host);
    copy.rack = copy_text(record->rack);
    return copy;
}

void broker_record_free(struct broker_record *record)
{
    free_text(record->client_endpoint.host);
    EACH (listener, record->listeners) {
        free_text(listener->name);
        free_text(listener->endpoint.host);
    }
    memory_free(record->listeners.items);
    free_text(record->internal_endpoint.host);
    free_text(record->rack);
    *record = (struct broker_record){0};
}
