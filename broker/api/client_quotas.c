#include "broker/api/amendment.h"
#include "broker/api/entitlement_apis.h"

/* Spelt as a connection's address is. Null unless `text` is a numeric address. */
static struct bytes normal_ip(struct bytes text, struct arena *arena)
{
    char room[ADDRESS_NUMERIC_SIZE];
    return arena_copy(arena, address_spell_numeric(text, room));
}

static bool fail_unknown_part(struct bytes type, struct error *err)
{
    return error_set(err, "an entity type is user, client-id or ip, not \"%.*s\"", BYTES_ARG(type));
}

struct filter {
    const struct describe_client_quotas_request_component *parts[QUOTA_PART_COUNT];
    bool is_strict;
    struct bytes ip; /* What an exact match of that part must be. */
};

static enum kafka_error
read_component(struct filter *filter,
               const struct describe_client_quotas_request_component *component, struct error *err)
{
    enum quota_part part;
    if (!quota_part_parse(component->entity_type, &part)) {
        fail_unknown_part(component->entity_type, err);
        return component->entity_type.size > 0 ? KAFKA_UNSUPPORTED_VERSION : KAFKA_INVALID_REQUEST;
    }
    if (filter->parts[part] != NULL) {
        error_set(err, "the filter names %.*s twice", BYTES_ARG(component->entity_type));
    } else if (component->match_type < QUOTA_MATCH_EXACT ||
               component->match_type > QUOTA_MATCH_ANY) {
        error_set(err, "there is no match type %d", component->match_type);
    } else if ((component->match_type == QUOTA_MATCH_EXACT) == bytes_is_null(component->match)) {
        error_set(err, "an exact match must have a name, and no other may");
    } else {
        filter->parts[part] = component;
        return KAFKA_NONE;
    }
    return KAFKA_INVALID_REQUEST;
}

static enum kafka_error read_filter(struct filter *filter,
                                    const struct describe_client_quotas_request *in,
                                    struct arena *arena, struct error *err)
{
    *filter = (struct filter){.is_strict = in->strict};
    EACH (component, in->components) {
        const enum kafka_error error = read_component(filter, component, err);
        if (error != KAFKA_NONE) {
            return error;
        }
    }
    const struct describe_client_quotas_request_component *ip = filter->parts[QUOTA_IP];
    if (ip != NULL && in->components.count > 1) {
        error_set(err, "an ip does not go with a user or a client-id");
        return KAFKA_INVALID_REQUEST;
    }
    if (ip != NULL && ip->match_type == QUOTA_MATCH_EXACT) {
        filter->ip = normal_ip(ip->match, arena);
    }
    return KAFKA_NONE;
}

static bool part_matches(const struct filter *filter, enum quota_part part, struct bytes name)
{
    const struct describe_client_quotas_request_component *wanted = filter->parts[part];
    if (wanted == NULL || bytes_is_null(name)) {
        return wanted == NULL && (bytes_is_null(name) || !filter->is_strict);
    }
    if (wanted->match_type == QUOTA_MATCH_EXACT) {
        return name.size > 0 && bytes_equal(name, part == QUOTA_IP ? filter->ip : wanted->match);
    }
    return wanted->match_type == QUOTA_MATCH_ANY || name.size == 0;
}

static bool matches(const struct filter *filter, const struct quota_record *record)
{
    for (enum quota_part part = 0; part < QUOTA_PART_COUNT; part++) {
        if (!part_matches(filter, part, quota_part(record, part))) {
            return false;
        }
    }
    return true;
}

static void describe(const struct quota_record *record, struct arena *arena,
                     struct describe_client_quotas_response_entry *entry)
{
    for (enum quota_part part = 0; part < QUOTA_PART_COUNT; part++) {
        const struct bytes name = quota_part(record, part);
        if (!bytes_is_null(name)) {
            *quota_entity_part_array_push(&entry->entity, arena) = (struct quota_entity_part){
                quota_part_name(part), name.size > 0 ? name : BYTES_NULL};
        }
    }
    EACH (limit, record->limits) {
        *describe_client_quotas_response_value_array_push(&entry->values, arena) =
            (struct describe_client_quotas_response_value){
                quota_key_name((enum quota_key)limit->key), limit->value};
    }
}

enum api_outcome api_describe_client_quotas(struct cluster *cluster, struct request *request,
                                            const struct describe_client_quotas_request *in,
                                            struct describe_client_quotas_response *out)
{
    if (!request_may(request, ACL_DESCRIBE_CONFIGS, acl_cluster())) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    struct arena *arena = request_arena(request);
    struct filter filter;
    struct error err;
    out->error_code = read_filter(&filter, in, arena, &err);
    if (out->error_code != KAFKA_NONE) {
        out->error_message = arena_copy(arena, bytes_of(err.message));
        return API_REPLY;
    }
    out->entries.is_null = false;
    MAP_EACH (entry, &cluster_parts(cluster)->view->image.quotas.by_entity) {
        if (matches(&filter, entry->value)) {
            describe(entry->value, arena,
                     describe_client_quotas_response_entry_array_push(&out->entries, arena));
        }
    }
    return API_REPLY;
}

static bool read_entity(struct quota_entity_part_array parts, struct arena *arena,
                        struct quota_record *entity, struct error *err)
{
    EACH (given, parts) {
        enum quota_part part;
        if (!quota_part_parse(given->entity_type, &part)) {
            return fail_unknown_part(given->entity_type, err);
        }
        if (!bytes_is_null(quota_part(entity, part))) {
            return error_set(err, "the entity names %.*s twice", BYTES_ARG(given->entity_type));
        }
        struct bytes name = given->entity_name;
        if (bytes_is_null(name)) {
            name = BYTES("");
        } else if (name.size == 0) {
            return error_set(err, "the name of the %.*s is empty", BYTES_ARG(given->entity_type));
        } else if (part == QUOTA_IP) {
            name = normal_ip(name, arena);
        }
        if (bytes_is_null(name)) {
            return error_set(err, "\"%.*s\" is no numeric address", BYTES_ARG(given->entity_name));
        }
        quota_set_part(entity, part, name);
    }
    return quota_check(entity, err);
}

static bool read_ops(struct alter_client_quotas_request_op_array ops, struct arena *arena,
                     struct quota_record *change, struct error *err)
{
    bool is_named[QUOTA_KEY_COUNT] = {0};
    EACH (op, ops) {
        enum quota_key key;
        if (!quota_key_parse(op->key, &key)) {
            if (op->remove) {
                continue; /* As in Kafka: the entity does not have it. */
            }
            return error_set(err, "there is no quota \"%.*s\"", BYTES_ARG(op->key));
        }
        if (is_named[key]) {
            return error_set(err, "%.*s is changed more than once", BYTES_ARG(op->key));
        }
        is_named[key] = true;
        const struct quota_limit limit = {(int8_t)key, op->remove ? 0 : op->value};
        if (!op->remove && !quota_check_limit(change, limit, err)) {
            return false;
        }
        *quota_limit_array_push(&change->limits, arena) = limit;
    }
    return true;
}

/* One of the request's entries. */
struct wish {
    struct quota_record change;
    const char *fault; /* NULL if it has none. */
};

/* Every mention of an entity that comes more than once is at fault. */
static struct wish *read_wishes(struct alter_client_quotas_request_entry_array entries,
                                struct arena *arena)
{
    struct wish *wishes = arena_alloc(arena, entries.count, sizeof *wishes);
    struct map named = {0};
    struct buffer identity = {0};
    for (size_t i = 0; i < entries.count; i++) {
        struct wish *wish = &wishes[i];
        struct error err;
        if (!read_entity(entries.items[i].entity, arena, &wish->change, &err) ||
            !read_ops(entries.items[i].ops, arena, &wish->change, &err)) {
            wish->fault = (const char *)arena_copy(arena, bytes_of(err.message)).data;
            continue;
        }
        identity.size = 0;
        quota_identify(&wish->change, &identity);
        struct wish *earlier = map_put(&named, buffer_bytes(&identity), wish);
        if (earlier != NULL) {
            earlier->fault = wish->fault = "the request names this entity more than once";
        }
    }
    buffer_deinit(&identity);
    map_deinit(&named);
    return wishes;
}

static void take_wish(struct amendment *amendment, const struct wish *wish,
                      struct amendment_item item)
{
    const struct quota_record *change = &wish->change;
    if (wish->fault != NULL) {
        amendment_refuse(amendment, item, KAFKA_INVALID_REQUEST, wish->fault);
        return;
    }
    amendment_admit(amendment, item,
                    sizeof *change + change->user.size + change->client_id.size + change->ip.size +
                        change->limits.count * sizeof *change->limits.items);
    *quota_record_array_push(&amendment->forwarded.quotas, amendment->arena) = *change;
}

enum api_outcome api_alter_client_quotas(struct cluster *cluster, struct request *request,
                                         const struct alter_client_quotas_request *in,
                                         struct alter_client_quotas_response *out)
{
    struct amendment *amendment =
        amendment_open(cluster, request, ACL_ALTER_CONFIGS, in->entries.count);
    amendment->forwarded.validate_only = in->validate_only;
    const struct wish *wishes =
        amendment->refusal == KAFKA_NONE ? read_wishes(in->entries, amendment->arena) : NULL;
    alter_client_quotas_response_entry_array_alloc(&out->entries, amendment->arena,
                                                   in->entries.count);
    for (size_t i = 0; i < in->entries.count; i++) {
        struct alter_client_quotas_response_entry *result = &out->entries.items[i];
        result->entity = in->entries.items[i].entity;
        const struct amendment_item item = {&result->error_code, &result->error_message};
        if (!amendment_bars(amendment, item) && wishes != NULL) {
            take_wish(amendment, &wishes[i], item);
        }
    }
    return amendment_submit(amendment);
}
