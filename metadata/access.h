/* Whether a client may do something. Brokers and the controller decide by these same functions. */
#pragma once

#include "common/settings/access_settings.h"
#include "metadata/acls.h"
#include "protocol/internal/cluster_records.h"

/* The two settings, from a broker's file or as stored for all brokers. Zeroed is off. */
struct access_policy {
    bool is_enforced;
    struct map super_users;
};

/* Replaces the content. */
void access_policy_set(struct access_policy *policy, struct access_settings settings);
void access_policy_deinit(struct access_policy *policy);

/* What is stored. Zeroed is empty, and off. */
struct access_rules {
    struct access_policy policy;
    struct acls acls;
};

struct access_settings access_settings_in(struct setting_array overrides);

/* Takes the policy from the overrides of all brokers. */
void access_rules_configure(struct access_rules *rules, struct setting_array overrides);
void access_rules_deinit(struct access_rules *rules);

/* Borrows the strings. */
struct asker access_asker(const struct access_policy *of_file, struct bytes principal,
                          struct bytes host);

bool access_is_enforced(const struct access_rules *rules, const struct asker *asker);

/* Whether no ACL binds it: it is a super user, or enforcement is off. */
bool access_is_unbounded(const struct access_rules *rules, const struct asker *asker);

bool access_allows(const struct access_rules *rules, const struct asker *asker,
                   enum acl_operation operation, struct acl_resource resource);

/* The right to change brokers' settings must not lead to all others, so it leaves out these two. */
bool access_allows_setting(const struct access_rules *rules, const struct asker *asker,
                           struct bytes name, struct error *err);
