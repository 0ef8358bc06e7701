#include <stdlib.h>

#include "broker/api/amendment.h"
#include "broker/api/entitlement_apis.h"
#include "metadata/acl_fields.h"

#define DISABLED_REASON BYTES("ACLs are off, since " AUTHORIZER_SETTING " is not set")

struct found_acls {
    ARRAY_OF(const struct acl_binding *);
};

static int compare_resources(const struct acl_binding *a, const struct acl_binding *b)
{
    if (a->resource_type != b->resource_type) {
        return a->resource_type - b->resource_type;
    }
    const int order = bytes_compare(a->resource_name, b->resource_name);
    return order != 0 ? order : a->pattern_type - b->pattern_type;
}

static int compare_found(const void *first, const void *second)
{
    const struct acl_binding *a = *(const struct acl_binding *const *)first;
    const struct acl_binding *b = *(const struct acl_binding *const *)second;
    int order = compare_resources(a, b);
    order = order != 0 ? order : bytes_compare(a->principal, b->principal);
    order = order != 0 ? order : bytes_compare(a->host, b->host);
    order = order != 0 ? order : a->operation - b->operation;
    return order != 0 ? order : a->permission_type - b->permission_type;
}

/* In order, so that a resource's are neighbours. */
static struct found_acls find_acls(const struct acls *acls, const struct acl_binding *filter)
{
    struct found_acls found = {0};
    if (acl_filter_is_exact(filter)) {
        const struct acl_record *record = acls_find(acls, filter);
        if (record != NULL) {
            ARRAY_PUSH(found, &record->binding);
        }
        return found;
    }
    MAP_EACH (entry, &acls->by_id) {
        const struct acl_record *record = entry->value;
        if (acl_filter_matches(filter, &record->binding)) {
            ARRAY_PUSH(found, &record->binding);
        }
    }
    if (found.count > 0) {
        qsort(found.items, found.count, sizeof(const struct acl_binding *), compare_found);
    }
    return found;
}

static void list_by_resource(struct found_acls found, struct arena *arena,
                             struct describe_acls_response_resource_array *resources)
{
    for (size_t i = 0; i < found.count; i++) {
        const struct acl_binding *acl = found.items[i];
        if (i == 0 || compare_resources(found.items[i - 1], acl) != 0) {
            *describe_acls_response_resource_array_push(resources, arena) =
                (struct describe_acls_response_resource){.resource_type = acl->resource_type,
                                                         .resource_name = acl->resource_name,
                                                         .pattern_type = acl->pattern_type};
        }
        *describe_acls_response_acl_array_push(&ARRAY_LAST(*resources).acls, arena) =
            (struct describe_acls_response_acl){acl->principal, acl->host, acl->operation,
                                                acl->permission_type};
    }
}

enum api_outcome api_describe_acls(struct cluster *cluster, struct request *request,
                                   const struct describe_acls_request *in,
                                   struct describe_acls_response *out)
{
    const struct acl_binding filter = ACL_FIELDS(acl_binding, in);
    struct error err;
    if (!request_may(request, ACL_DESCRIBE, acl_cluster())) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
    } else if (!request_is_policed(request)) {
        out->error_code = KAFKA_SECURITY_DISABLED;
        out->error_message = DISABLED_REASON;
    } else if (!acl_filter_check(&filter, &err)) {
        out->error_code = KAFKA_INVALID_REQUEST;
        out->error_message = arena_copy(request_arena(request), bytes_of(err.message));
    } else {
        struct found_acls found =
            find_acls(&cluster_parts(cluster)->view->image.access.acls, &filter);
        list_by_resource(found, request_arena(request), &out->resources);
        ARRAY_DEINIT(found);
    }
    return API_REPLY;
}

static struct amendment *open_amendment(struct cluster *cluster, struct request *request,
                                        size_t item_count)
{
    struct amendment *amendment = amendment_open(cluster, request, ACL_ALTER, item_count);
    if (!request_is_policed(request)) {
        amendment->refusal = KAFKA_SECURITY_DISABLED;
        amendment->refusal_message = DISABLED_REASON;
    }
    return amendment;
}

/* Returns whether to forward an ACL that is to be created, or a filter. */
static bool admit(struct amendment *amendment, struct amendment_item item,
                  const struct acl_binding *acl, bool is_filter)
{
    if (amendment_bars(amendment, item)) {
        return false;
    }
    struct error err;
    if (!(is_filter ? acl_filter_check : acl_check)(acl, &err)) {
        amendment_refuse(amendment, item, KAFKA_INVALID_REQUEST, err.message);
        return false;
    }
    amendment_admit(amendment, item,
                    sizeof *acl + acl->resource_name.size + acl->principal.size + acl->host.size);
    return true;
}

enum api_outcome api_create_acls(struct cluster *cluster, struct request *request,
                                 const struct create_acls_request *in,
                                 struct create_acls_response *out)
{
    struct amendment *amendment = open_amendment(cluster, request, in->creations.count);
    create_acls_response_result_array_alloc(&out->results, amendment->arena, in->creations.count);
    for (size_t i = 0; i < in->creations.count; i++) {
        struct create_acls_response_result *result = &out->results.items[i];
        const struct amendment_item item = {&result->error_code, &result->error_message};
        const struct acl_binding acl = ACL_FIELDS(acl_binding, &in->creations.items[i]);
        if (admit(amendment, item, &acl, false)) {
            *acl_binding_array_push(&amendment->forwarded.acls, amendment->arena) = acl;
        }
    }
    return amendment_submit(amendment);
}

static void list_deleted(struct amendment_item item, struct acl_binding_array acls,
                         struct arena *arena)
{
    struct delete_acls_response_result *result =
        CONTAINER_OF(item.error_code, struct delete_acls_response_result, error_code);
    EACH (acl, acls) {
        *delete_acls_response_acl_array_push(&result->matching_acls, arena) =
            ACL_FIELDS(delete_acls_response_acl, acl);
    }
}

enum api_outcome api_delete_acls(struct cluster *cluster, struct request *request,
                                 const struct delete_acls_request *in,
                                 struct delete_acls_response *out)
{
    struct amendment *amendment = open_amendment(cluster, request, in->filters.count);
    amendment->deleted = list_deleted;
    delete_acls_response_result_array_alloc(&out->filter_results, amendment->arena,
                                            in->filters.count);
    for (size_t i = 0; i < in->filters.count; i++) {
        struct delete_acls_response_result *result = &out->filter_results.items[i];
        const struct amendment_item item = {&result->error_code, &result->error_message};
        const struct acl_filter *filter = &in->filters.items[i];
        if (admit(amendment, item, &ACL_FIELDS(acl_binding, filter), true)) {
            *acl_filter_array_push(&amendment->forwarded.filters, amendment->arena) = *filter;
        }
    }
    return amendment_submit(amendment);
}
