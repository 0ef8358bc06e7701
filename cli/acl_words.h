/* What the command line of `ballast acl` says: whose ACLs, of which rights, on what. */
#pragma once

#include "cli/command.h"
#include "metadata/acl.h"

/*
 * One for each pair of a right and a resource that go together, in the invocation's arena. What is
 * not given is left open, as in a filter; so is the permission.
 */
bool acl_words_read(struct invocation *invocation, struct acl_binding_array *acls,
                    struct error *err);
