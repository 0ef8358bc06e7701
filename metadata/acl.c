#include "metadata/acl.h"

enum kafka_error acl_refusal(enum acl_resource_type type)
{
    if (type == ACL_TOPIC) {
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    if (type == ACL_TRANSACTIONAL_ID) {
        return KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    }
    return type == ACL_GROUP ? KAFKA_GROUP_AUTHORIZATION_FAILED
                             : KAFKA_CLUSTER_AUTHORIZATION_FAILED;
}

const char *acl_operation_name(int operation)
{
    static const char *const names[] = {
        [ACL_ALL] = "All",
        [ACL_READ] = "Read",
        [ACL_WRITE] = "Write",
        [ACL_CREATE] = "Create",
        [ACL_DELETE] = "Delete",
        [ACL_ALTER] = "Alter",
        [ACL_DESCRIBE] = "Describe",
        [ACL_CLUSTER_ACTION] = "ClusterAction",
        [ACL_DESCRIBE_CONFIGS] = "DescribeConfigs",
        [ACL_ALTER_CONFIGS] = "AlterConfigs",
        [ACL_IDEMPOTENT_WRITE] = "IdempotentWrite",
        [ACL_CREATE_TOKENS] = "CreateTokens",
        [ACL_DESCRIBE_TOKENS] = "DescribeTokens",
        [ACL_TWO_PHASE_COMMIT] = "TwoPhaseCommit",
    };
    return (size_t)operation < COUNT_OF(names) ? names[operation] : NULL;
}

const char *acl_resource_type_name(int type)
{
    static const char *const names[] = {
        [ACL_TOPIC] = "Topic",
        [ACL_GROUP] = "Group",
        [ACL_CLUSTER] = "Cluster",
        [ACL_TRANSACTIONAL_ID] = "TransactionalId",
        [ACL_DELEGATION_TOKEN] = "DelegationToken",
        [ACL_USER] = "User",
    };
    return (size_t)type < COUNT_OF(names) ? names[type] : NULL;
}

const char *acl_pattern_type_name(int type)
{
    static const char *const names[] = {
        [ACL_MATCH] = "match", [ACL_LITERAL] = "literal", [ACL_PREFIXED] = "prefixed"};
    return (size_t)type < COUNT_OF(names) ? names[type] : NULL;
}

const char *acl_permission_name(int permission)
{
    static const char *const names[] = {[ACL_DENY] = "Deny", [ACL_ALLOW] = "Allow"};
    return (size_t)permission < COUNT_OF(names) ? names[permission] : NULL;
}

static bool check_numbers(const struct acl_binding *acl, bool is_filter, struct error *err)
{
    const struct {
        const char *name;
        int8_t number;
        bool is_known;
    } fields[] = {
        {"resource type", acl->resource_type, acl_resource_type_name(acl->resource_type) != NULL},
        {"pattern type", acl->pattern_type,
         acl_pattern_type_name(acl->pattern_type) != NULL &&
             (is_filter || acl->pattern_type != ACL_MATCH)},
        {"operation", acl->operation, acl_operation_name(acl->operation) != NULL},
        {"permission type", acl->permission_type,
         acl_permission_name(acl->permission_type) != NULL},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!fields[i].is_known && !(is_filter && fields[i].number == ACL_ANY)) {
            return error_set(err, "%s cannot have the %s %d", is_filter ? "a filter" : "an ACL",
                             fields[i].name, fields[i].number);
        }
    }
    return true;
}

bool acl_check(const struct acl_binding *acl, struct error *err)
{
    if (!check_numbers(acl, false, err)) {
        return false;
    }
    if (acl->principal.size + acl->host.size + acl->resource_name.size > ACL_MAX_BYTES) {
        return error_set(err, "an ACL's principal, host and resource can take at most %zu bytes",
                         ACL_MAX_BYTES);
    }
    if (acl->resource_name.size == 0) {
        return error_set(err, "an ACL must name its resource; * stands for all");
    }
    const struct bytes cluster = acl_cluster().name;
    if (acl->resource_type == ACL_CLUSTER && !bytes_equal(acl->resource_name, cluster)) {
        return error_set(err, "the cluster's name in an ACL is always %.*s", BYTES_ARG(cluster));
    }
    if (acl->principal.size == 0 || memchr(acl->principal.data, ':', acl->principal.size) == NULL) {
        return error_set(err, "a principal is written as User:NAME, not as \"%.*s\"",
                         BYTES_ARG(acl->principal));
    }
    return true;
}

bool acl_filter_check(const struct acl_binding *filter, struct error *err)
{
    return check_numbers(filter, true, err);
}

static bool number_matches(int8_t wanted, int8_t number)
{
    return wanted == ACL_ANY || wanted == number;
}

static bool text_matches(struct bytes wanted, struct bytes text)
{
    return bytes_is_null(wanted) || bytes_equal(wanted, text);
}

static bool pattern_matches_filter(const struct acl_binding *filter, const struct acl_binding *acl)
{
    if (filter->pattern_type != ACL_MATCH) {
        return number_matches(filter->pattern_type, acl->pattern_type) &&
               text_matches(filter->resource_name, acl->resource_name);
    }
    return text_matches(filter->resource_name, acl->resource_name) ||
           (acl->pattern_type == ACL_PREFIXED
                ? bytes_start_with(filter->resource_name, acl->resource_name)
                : bytes_equal(acl->resource_name, ACL_WILDCARD));
}

bool acl_filter_matches(const struct acl_binding *filter, const struct acl_binding *acl)
{
    return number_matches(filter->resource_type, acl->resource_type) &&
           number_matches(filter->operation, acl->operation) &&
           number_matches(filter->permission_type, acl->permission_type) &&
           text_matches(filter->principal, acl->principal) &&
           text_matches(filter->host, acl->host) && pattern_matches_filter(filter, acl);
}

struct bytes acl_describe(const struct acl_binding *acl, struct arena *arena)
{
    const char *operation = acl_operation_name(acl->operation);
    const char *type = acl_resource_type_name(acl->resource_type);
    return arena_format(
        arena, "%s \"%.*s\" from \"%.*s\" to %s %s \"%.*s\"%s",
        acl->permission_type == ACL_ALLOW ? "Allow" : "Deny", BYTES_ARG(acl->principal),
        BYTES_ARG(acl->host), operation != NULL ? operation : "?", type != NULL ? type : "?",
        BYTES_ARG(acl->resource_name), acl->pattern_type == ACL_PREFIXED ? " (prefixed)" : "");
}
