#include "metadata/access.h"

#include "metadata/overrides.h"

void access_policy_set(struct access_policy *policy, struct access_settings settings)
{
    access_policy_deinit(policy);
    policy->is_enforced = settings.authorizer.size > 0;
    struct bytes principal;
    while (super_users_take(&settings.super_users, &principal)) {
        map_put(&policy->super_users, principal, policy);
    }
}

void access_policy_deinit(struct access_policy *policy)
{
    map_deinit(&policy->super_users);
    policy->is_enforced = false;
}

struct access_settings access_settings_in(struct setting_array overrides)
{
    return (struct access_settings){overrides_find(overrides, BYTES(AUTHORIZER_SETTING)),
                                    overrides_find(overrides, BYTES(SUPER_USERS_SETTING))};
}

void access_rules_configure(struct access_rules *rules, struct setting_array overrides)
{
    access_policy_set(&rules->policy, access_settings_in(overrides));
}

void access_rules_deinit(struct access_rules *rules)
{
    access_policy_deinit(&rules->policy);
    acls_deinit(&rules->acls);
}

static bool is_super_user(const struct access_policy *policy, struct bytes principal)
{
    return map_get(&policy->super_users, principal) != NULL;
}

struct asker access_asker(const struct access_policy *of_file, struct bytes principal,
                          struct bytes host)
{
    return (struct asker){.principal = principal,
                          .host = host,
                          .is_enforced_by_file = of_file->is_enforced,
                          .is_super_by_file = is_super_user(of_file, principal)};
}

bool access_is_enforced(const struct access_rules *rules, const struct asker *asker)
{
    return rules->policy.is_enforced || asker->is_enforced_by_file;
}

bool access_is_unbounded(const struct access_rules *rules, const struct asker *asker)
{
    return !access_is_enforced(rules, asker) || asker->is_super_by_file ||
           is_super_user(&rules->policy, asker->principal);
}

bool access_allows(const struct access_rules *rules, const struct asker *asker,
                   enum acl_operation operation, struct acl_resource resource)
{
    return access_is_unbounded(rules, asker) ||
           acls_allow(&rules->acls, asker, operation, resource);
}

bool access_allows_setting(const struct access_rules *rules, const struct asker *asker,
                           struct bytes name, struct error *err)
{
    return !access_setting_is_named(name) || access_is_unbounded(rules, asker) ||
           error_set(err, "only a super user can change %.*s", BYTES_ARG(name));
}
