/*
 * A set of ACLs, and what it allows. Zeroed is empty. It copies the records it is given.
 *
 * A decision looks only at the ACLs of its principal, host and resource, in logarithmic time.
 */
#pragma once

#include "common/map.h"
#include "metadata/acl.h"

struct acls {
    struct map by_id; /* struct acl_record. */
    struct map principals;
};

/* NULL if there is none. The second finds one with exactly those seven fields. */
const struct acl_record *acls_get(const struct acls *acls, struct uuid id);
const struct acl_record *acls_find(const struct acls *acls, const struct acl_binding *binding);

/* Replaces the record of that id. False, with nothing changed, if acl_check refuses it. */
bool acls_put(struct acls *acls, const struct acl_record *record);
void acls_remove(struct acls *acls, struct uuid id);
void acls_deinit(struct acls *acls);

/* Whether some ACL allows it and none denies it. metadata/access.h has the whole decision. */
bool acls_allow(const struct acls *acls, const struct asker *asker, enum acl_operation operation,
                struct acl_resource resource);

/* Whether there is a name, of a topic that need not exist, that it may write to. */
bool acls_allow_some_write(const struct acls *acls, const struct asker *asker);
