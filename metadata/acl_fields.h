/* An ACL's seven fields, which several of Kafka's messages spell out. */
#pragma once

#include "metadata/acl.h"

/* A `struct TYPE` that has the seven of `from`. */
#define ACL_FIELDS(type, from)                                                                     \
    ((struct type){.resource_type = (from)->resource_type,                                         \
                   .resource_name = (from)->resource_name,                                         \
                   .pattern_type = (from)->pattern_type,                                           \
                   .principal = (from)->principal,                                                 \
                   .host = (from)->host,                                                           \
                   .operation = (from)->operation,                                                 \
                   .permission_type = (from)->permission_type})

/* Whether it leaves nothing open, and so matches one ACL at most. */
static inline bool acl_filter_is_exact(const struct acl_binding *filter)
{
    return filter->resource_type != ACL_ANY && !bytes_is_null(filter->resource_name) &&
           (filter->pattern_type == ACL_LITERAL || filter->pattern_type == ACL_PREFIXED) &&
           !bytes_is_null(filter->principal) && !bytes_is_null(filter->host) &&
           filter->operation != ACL_ANY && filter->permission_type != ACL_ANY;
}
