#include "metadata/quotas.h"

static const char *const key_names[QUOTA_KEY_COUNT] = {
    [QUOTA_PRODUCER_BYTE_RATE] = "producer_byte_rate",
    [QUOTA_CONSUMER_BYTE_RATE] = "consumer_byte_rate",
    [QUOTA_REQUEST_PERCENTAGE] = "request_percentage",
    [QUOTA_CONTROLLER_MUTATION_RATE] = "controller_mutation_rate",
    [QUOTA_CONNECTION_CREATION_RATE] = "connection_creation_rate",
};

struct bytes quota_key_name(enum quota_key key)
{
    return bytes_of(key_names[key]);
}

bool quota_key_parse(struct bytes name, enum quota_key *key)
{
    for (*key = 0; *key < QUOTA_KEY_COUNT; (*key)++) {
        if (bytes_equal(name, quota_key_name(*key))) {
            return true;
        }
    }
    return false;
}

double quota_limit(const struct quota_record *record, enum quota_key key)
{
    for (size_t i = 0; record != NULL && i < record->limits.count; i++) {
        if (record->limits.items[i].key == (int8_t)key) {
            return record->limits.items[i].value;
        }
    }
    return 0;
}

static void put_part(struct buffer *out, struct bytes part)
{
    buffer_put_int8(out, (int8_t)bytes_is_null(part));
    buffer_put_int32(out, (int32_t)part.size);
    buffer_put(out, part);
}

void quota_identify(const struct quota_record *entity, struct buffer *out)
{
    put_part(out, entity->user);
    put_part(out, entity->client_id);
    put_part(out, entity->ip);
}

const struct quota_record *quotas_get(const struct quotas *quotas,
                                      const struct quota_record *entity)
{
    struct buffer identity = {0};
    quota_identify(entity, &identity);
    const struct quota_record *record = map_get(&quotas->by_entity, buffer_bytes(&identity));
    buffer_deinit(&identity);
    return record;
}

struct quota quotas_find(const struct quotas *quotas, enum quota_key key, struct bytes user,
                         struct bytes client_id)
{
    const struct bytes users[] = {user.size > 0 ? user : BYTES(""), BYTES(""), BYTES_NULL};
    const struct bytes clients[] = {client_id.size > 0 ? client_id : BYTES(""), BYTES(""),
                                    BYTES_NULL};
    for (size_t u = 0; u < COUNT_OF(users) && quotas->counts[key] > 0; u++) {
        for (size_t c = 0; c < COUNT_OF(clients); c++) {
            const struct quota_record entity = {.user = users[u], .client_id = clients[c]};
            const double limit = quota_limit(quotas_get(quotas, &entity), key);
            if (limit > 0) {
                return (struct quota){limit, !bytes_is_null(users[u]), !bytes_is_null(clients[c])};
            }
        }
    }
    return (struct quota){0};
}

double quotas_find_for_ip(const struct quotas *quotas, struct bytes ip)
{
    if (quotas->counts[QUOTA_CONNECTION_CREATION_RATE] == 0) {
        return 0;
    }
    const struct quota_record *record = quotas_get(quotas, &(struct quota_record){.ip = ip});
    if (record == NULL) {
        record = quotas_get(quotas, &(struct quota_record){.ip = BYTES("")});
    }
    return quota_limit(record, QUOTA_CONNECTION_CREATION_RATE);
}

static void change(struct quotas *quotas, const struct quota_record *record, bool is_added)
{
    struct buffer identity = {0};
    quota_identify(record, &identity);
    if (is_added) {
        map_put(&quotas->by_entity, buffer_bytes(&identity), (void *)record);
    } else {
        map_remove(&quotas->by_entity, buffer_bytes(&identity));
    }
    buffer_deinit(&identity);
    for (enum quota_key key = 0; key < QUOTA_KEY_COUNT; key++) {
        const size_t count = quota_limit(record, key) > 0;
        quotas->counts[key] = is_added ? quotas->counts[key] + count : quotas->counts[key] - count;
    }
    quotas->version++;
}

void quotas_add(struct quotas *quotas, const struct quota_record *record)
{
    change(quotas, record, true);
}

void quotas_remove(struct quotas *quotas, const struct quota_record *record)
{
    change(quotas, record, false);
}
