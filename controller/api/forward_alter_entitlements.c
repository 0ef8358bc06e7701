#include "controller/api/apis.h"
#include "metadata/acl_fields.h"

/* What the filters of one request may delete. The count is Kafka's. */
#define DELETED_MAX_COUNT 10000
#define DELETED_MAX_BYTES (4 * MIB)

/* A filter that leaves anything open is compared with every ACL, while heartbeats wait. */
#define COMPARISONS_MAX 1000000

struct planning {
    struct petition *petition;
    struct batch *batch;
    const struct image *image;
    const struct forward_alter_entitlements_request *in;
    struct arena *arena; /* The response's. */

    struct entitlement_tally tally; /* As it will be once the batch has committed. */
    struct map decided;             /* The keys that the batch has changed. */
    size_t deleted_count;
    size_t deleted_bytes;
    size_t comparisons;
    struct error err;
};

/* A NULL `record` deletes. `line` is logged if anything changes. */
static enum kafka_error change(struct planning *planning, struct entitlement_key key,
                               const void *record, struct bytes line)
{
    struct batch *batch = planning->batch;
    batch->value.size = 0;
    if (record != NULL && !entitlement_encode(key.kind, record, &batch->value, &planning->err)) {
        return KAFKA_INVALID_REQUEST;
    }
    const struct bytes next = record != NULL ? buffer_bytes(&batch->value) : BYTES_NULL;
    const struct bytes old = entitlement_value(planning->image, key);
    if (bytes_equal(old, next) ||
        map_get(&planning->decided, entitlement_key_bytes(&key)) != NULL) {
        return KAFKA_NONE;
    }
    struct entitlement_tally tally = planning->tally;
    entitlement_tally_change(&tally, key.kind, old, next);
    if (next.size > old.size && !entitlement_tally_check(&tally, &planning->err)) {
        return KAFKA_POLICY_VIOLATION;
    }
    planning->tally = tally;
    map_put(&planning->decided, entitlement_key_bytes(&key), planning);
    if (!planning->in->validate_only) {
        batch_put_entitlement(batch, key, next);
        batch_say(batch, DIAG_INFO, line);
    }
    return KAFKA_NONE;
}

static enum kafka_error plan_user(struct planning *planning, const struct user_record *wish)
{
    const struct user_record *old = users_find(&planning->image->users, wish->name);
    EACH (credential, wish->credentials) {
        if (credential->iterations == 0 && user_credential(old, credential->mechanism) == NULL &&
            !planning->in->is_repeat) {
            error_set(&planning->err, "the user has no such credential");
            return KAFKA_RESOURCE_NOT_FOUND;
        }
    }
    struct arena *arena = &planning->batch->arena;
    const struct user_record next = user_amend(old, wish, arena);
    const bool remains = next.credentials.count > 0;
    const char *verb = old == NULL ? "created" : "changed the credentials of";
    return change(
        planning, entitlement_key_of(ENTITLEMENT_USER, wish), remains ? &next : NULL,
        arena_format(arena, "%s user \"%.*s\"", remains ? verb : "deleted", BYTES_ARG(wish->name)));
}

static enum kafka_error plan_quota(struct planning *planning, const struct quota_record *wish)
{
    struct arena *arena = &planning->batch->arena;
    const struct quota_record next =
        quota_amend(quotas_get(&planning->image->quotas, wish), wish, arena);
    const bool remains = next.limits.count > 0;
    const struct bytes entity = quota_describe_entity(wish, arena);
    const struct bytes limits = remains ? quota_describe_limits(next.limits, arena) : BYTES("none");
    return change(
        planning, entitlement_key_of(ENTITLEMENT_QUOTA, wish), remains ? &next : NULL,
        arena_format(arena, "set the quotas of %.*s: %.*s", BYTES_ARG(entity), BYTES_ARG(limits)));
}

static enum kafka_error plan_acl(struct planning *planning, const struct acl_binding *acl,
                                 bool is_created)
{
    if (!acl_check(acl, &planning->err)) {
        return KAFKA_INVALID_REQUEST;
    }
    struct acl_record record = {.binding = *acl};
    const struct entitlement_key key = entitlement_key_of(ENTITLEMENT_ACL, &record);
    record.id = key.id;
    struct arena *arena = &planning->batch->arena;
    const struct bytes text = acl_describe(acl, arena);
    return change(planning, key, is_created ? &record : NULL,
                  arena_format(arena, "%s the ACL %.*s", is_created ? "created" : "deleted",
                               BYTES_ARG(text)));
}

/* Adds a copy to `found`. False if that takes the request past its limits. */
static bool note_match(struct planning *planning, const struct acl_record *record,
                       struct acl_binding_array *found)
{
    struct acl_binding acl = record->binding;
    planning->deleted_bytes += acl.resource_name.size + acl.principal.size + acl.host.size;
    if (++planning->deleted_count > DELETED_MAX_COUNT ||
        planning->deleted_bytes > DELETED_MAX_BYTES) {
        return error_set(&planning->err, "one request deletes at most %d ACLs, of %zu MiB in all",
                         DELETED_MAX_COUNT, DELETED_MAX_BYTES / MIB);
    }
    acl.resource_name = arena_copy(planning->arena, acl.resource_name);
    acl.principal = arena_copy(planning->arena, acl.principal);
    acl.host = arena_copy(planning->arena, acl.host);
    *acl_binding_array_push(found, planning->arena) = acl;
    return true;
}

static bool find_matches(struct planning *planning, const struct acl_binding *filter,
                         struct acl_binding_array *found)
{
    const struct acls *acls = &planning->image->access.acls;
    if (acl_filter_is_exact(filter)) {
        const struct acl_record *record = acls_find(acls, filter);
        return record == NULL || note_match(planning, record, found);
    }
    planning->comparisons += acls->by_id.count;
    if (planning->comparisons > COMPARISONS_MAX) {
        return error_set(&planning->err,
                         "with %zu ACLs, at most %zu of a request's filters may leave a field open",
                         acls->by_id.count, COMPARISONS_MAX / acls->by_id.count);
    }
    MAP_EACH (entry, &acls->by_id) {
        const struct acl_record *record = entry->value;
        if (acl_filter_matches(filter, &record->binding) && !note_match(planning, record, found)) {
            return false;
        }
    }
    return true;
}

static enum kafka_error plan_filter(struct planning *planning, const struct acl_filter *wish,
                                    struct acl_binding_array *deleted)
{
    const struct acl_binding filter = ACL_FIELDS(acl_binding, wish);
    struct acl_binding_array found = {0};
    if (!acl_filter_check(&filter, &planning->err) || !find_matches(planning, &filter, &found)) {
        return KAFKA_INVALID_REQUEST;
    }
    EACH (acl, found) {
        (void)plan_acl(planning, acl, false); /* What is stored is valid, and takes no more room. */
    }
    *deleted = found;
    return KAFKA_NONE;
}

static enum kafka_error plan_item(struct planning *planning, size_t index,
                                  struct acl_binding_array *deleted)
{
    const struct forward_alter_entitlements_request *in = planning->in;
    const bool is_quota = index >= in->users.count && index - in->users.count < in->quotas.count;
    if (!petition_may(planning->petition, planning->batch, is_quota ? ACL_ALTER_CONFIGS : ACL_ALTER,
                      acl_cluster(), &planning->err)) {
        return KAFKA_CLUSTER_AUTHORIZATION_FAILED;
    }
    if (index < in->users.count) {
        return plan_user(planning, &in->users.items[index]);
    }
    index -= in->users.count;
    if (is_quota) {
        return plan_quota(planning, &in->quotas.items[index]);
    }
    index -= in->quotas.count;
    return index < in->acls.count
               ? plan_acl(planning, &in->acls.items[index], true)
               : plan_filter(planning, &in->filters.items[index - in->acls.count], deleted);
}

/* All in one batch, so that no broker has a request's grants without its denials. */
static bool plan(struct office *office, struct petition *petition, struct batch *batch)
{
    const struct forward_alter_entitlements_response *out = petition->out;
    struct planning planning = {.petition = petition,
                                .batch = batch,
                                .image = &office->state.image,
                                .in = petition->in,
                                .arena = request_arena(petition->request),
                                .tally = office->state.image.entitlements.tally};
    for (size_t i = 0; i < out->results.count; i++) {
        struct forward_alter_entitlements_response_result *result = &out->results.items[i];
        result->error_code = plan_item(&planning, i, &result->deleted);
        if (result->error_code != KAFKA_NONE) {
            result->error_message = arena_copy(planning.arena, bytes_of(planning.err.message));
        }
    }
    map_deinit(&planning.decided);
    return true;
}

static const struct petition_type type = {.plan = plan};

enum api_outcome api_forward_alter_entitlements(const struct desk *desk, struct request *request,
                                                const struct forward_alter_entitlements_request *in,
                                                struct forward_alter_entitlements_response *out)
{
    forward_alter_entitlements_response_result_array_alloc(&out->results, request_arena(request),
                                                           in->users.count + in->quotas.count +
                                                               in->acls.count + in->filters.count);
    return DESK_FORWARD(desk, &type, request, in, out);
}
