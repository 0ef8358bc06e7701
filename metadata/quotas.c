#include "metadata/quotas.h"

#include <math.h>

struct kept_quota {
    struct quota_record record;
    struct quota_limit limits[QUOTA_KEY_COUNT];
};

static const char *const part_names[QUOTA_PART_COUNT] = {
    [QUOTA_USER] = "user", [QUOTA_CLIENT_ID] = "client-id", [QUOTA_IP] = "ip"};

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

struct bytes quota_part_name(enum quota_part part)
{
    return bytes_of(part_names[part]);
}

bool quota_part_parse(struct bytes name, enum quota_part *part)
{
    for (*part = 0; *part < QUOTA_PART_COUNT; (*part)++) {
        if (bytes_equal(name, quota_part_name(*part))) {
            return true;
        }
    }
    return false;
}

struct bytes quota_part(const struct quota_record *entity, enum quota_part part)
{
    const struct bytes parts[] = {entity->user, entity->client_id, entity->ip};
    return parts[part];
}

void quota_set_part(struct quota_record *entity, enum quota_part part, struct bytes name)
{
    struct bytes *const parts[] = {&entity->user, &entity->client_id, &entity->ip};
    *parts[part] = name;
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

void quota_identify(const struct quota_record *entity, struct buffer *out)
{
    for (enum quota_part part = 0; part < QUOTA_PART_COUNT; part++) {
        const struct bytes name = quota_part(entity, part);
        buffer_put_int32(out, bytes_is_null(name) ? -1 : (int32_t)name.size);
        buffer_put(out, name);
    }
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
                const bool is_per_client = !bytes_is_null(clients[c]);
                return (struct quota){limit, !bytes_is_null(users[u]), is_per_client,
                                      is_per_client && clients[c].size == 0};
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

bool quota_check_limit(const struct quota_record *entity, struct quota_limit limit,
                       struct error *err)
{
    if (limit.key < 0 || limit.key >= QUOTA_KEY_COUNT) {
        return error_set(err, "there is no quota %d", limit.key);
    }
    const char *name = key_names[limit.key];
    const bool is_for_ip = limit.key == QUOTA_CONNECTION_CREATION_RATE;
    if (is_for_ip == bytes_is_null(entity->ip)) {
        return error_set(err, "%s is %s for an ip", name, is_for_ip ? "only" : "not");
    }
    if (!isfinite(limit.value) || limit.value <= 0) {
        return error_set(err, "%s must be a number above 0", name);
    }
    if (limit.key == QUOTA_REQUEST_PERCENTAGE || limit.key == QUOTA_CONTROLLER_MUTATION_RATE) {
        return true;
    }
    const int64_t most = is_for_ip ? INT32_MAX : INT64_MAX;
    return limit.value == (double)most ||
           (limit.value < (double)most && limit.value == (double)(int64_t)limit.value) ||
           error_set(err, "%s must be a whole number, and at most %jd", name, (intmax_t)most);
}

bool quota_check(const struct quota_record *record, struct error *err)
{
    const bool has_client = !bytes_is_null(record->user) || !bytes_is_null(record->client_id);
    if (has_client != bytes_is_null(record->ip)) {
        return error_set(err, "an entity is a user, a client-id, both of them, or an ip");
    }
    if (record->user.size + record->client_id.size + record->ip.size > QUOTA_NAME_MAX_BYTES) {
        return error_set(err, "an entity's names may take at most %zu bytes", QUOTA_NAME_MAX_BYTES);
    }
    int previous = -1;
    EACH (limit, record->limits) {
        if (limit->key <= previous) {
            return error_set(err, "the limits are out of order");
        }
        if (!quota_check_limit(record, *limit, err)) {
            return false;
        }
        previous = (uint8_t)limit->key;
    }
    return true;
}

struct quota_record quota_amend(const struct quota_record *old, const struct quota_record *change,
                                struct arena *arena)
{
    struct quota_record next = *change;
    next.limits = (struct quota_limit_array){0};
    for (enum quota_key key = 0; key < QUOTA_KEY_COUNT; key++) {
        struct quota_limit limit = {(int8_t)key, quota_limit(old, key)};
        EACH (changed, change->limits) {
            limit = changed->key == limit.key ? *changed : limit;
        }
        if (limit.value != 0) {
            *quota_limit_array_push(&next.limits, arena) = limit;
        }
    }
    return next;
}

struct bytes quota_describe_entity(const struct quota_record *entity, struct arena *arena)
{
    struct bytes text = BYTES("");
    for (enum quota_part part = 0; part < QUOTA_PART_COUNT; part++) {
        const struct bytes name = quota_part(entity, part);
        const char *gap = text.size > 0 ? " with " : "";
        if (name.size > 0) {
            text = arena_format(arena, "%.*s%s%s \"%.*s\"", BYTES_ARG(text), gap, part_names[part],
                                BYTES_ARG(name));
        } else if (!bytes_is_null(name)) {
            text =
                arena_format(arena, "%.*s%sthe default %s", BYTES_ARG(text), gap, part_names[part]);
        }
    }
    return text;
}

struct bytes quota_describe_limits(struct quota_limit_array limits, struct arena *arena)
{
    struct bytes text = BYTES("");
    EACH (limit, limits) {
        const char *gap = text.size > 0 ? ", " : "";
        text = limit->value != 0 ? arena_format(arena, "%.*s%s%s=%.15g", BYTES_ARG(text), gap,
                                                key_names[limit->key], limit->value)
                                 : arena_format(arena, "%.*s%sno %s", BYTES_ARG(text), gap,
                                                key_names[limit->key]);
    }
    return text;
}

void quotas_add(struct quotas *quotas, const struct quota_record *record)
{
    struct kept_quota *kept = NEW(struct kept_quota);
    kept->record = *record;
    kept->record.limits = (struct quota_limit_array){.items = kept->limits};
    EACH (limit, record->limits) {
        kept->limits[kept->record.limits.count++] = *limit;
        quotas->counts[limit->key]++;
    }
    struct buffer identity = {0};
    quota_identify(record, &identity);
    map_put(&quotas->by_entity, buffer_bytes(&identity), kept);
    buffer_deinit(&identity);
    quotas->version++;
}

void quotas_remove(struct quotas *quotas, const struct quota_record *record)
{
    EACH (limit, record->limits) {
        quotas->counts[limit->key]--;
    }
    struct buffer identity = {0};
    quota_identify(record, &identity);
    memory_free(map_remove(&quotas->by_entity, buffer_bytes(&identity)));
    buffer_deinit(&identity);
    quotas->version++;
}

void quotas_deinit(struct quotas *quotas)
{
    MAP_EACH (entry, &quotas->by_entity) {
        memory_free(entry->value);
    }
    map_deinit(&quotas->by_entity);
    *quotas = (struct quotas){.version = quotas->version + 1};
}
