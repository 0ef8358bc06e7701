#include "metadata/access.h"
#include "tests/unit/harness.h"

#define ANN ((struct asker){.principal = BYTES("User:ann"), .host = BYTES("10.0.0.1")})

static struct uuid id_of(size_t number)
{
    struct uuid id = {{1}};
    memcpy(id.data + 1, &number, sizeof number);
    return id;
}

static struct acl_binding of_topic(enum acl_permission permission, enum acl_operation operation,
                                   enum acl_pattern_type pattern, const char *name)
{
    return (struct acl_binding){ACL_TOPIC,    bytes_of(name),    (int8_t)pattern,   ANN.principal,
                                ACL_WILDCARD, (int8_t)operation, (int8_t)permission};
}

static void add(struct acls *acls, struct acl_binding binding)
{
    ck_assert(acls_put(acls, &(struct acl_record){id_of(acls->by_id.count), binding}));
}

static bool may(const struct acls *acls, enum acl_operation operation, const char *topic)
{
    return acls_allow(acls, &ANN, operation, acl_topic(bytes_of(topic)));
}

START_TEST(an_allowance_implies_describing_and_a_denial_implies_nothing)
{
    struct acls acls = {0};
    add(&acls, of_topic(ACL_ALLOW, ACL_READ, ACL_LITERAL, "read"));
    add(&acls, of_topic(ACL_ALLOW, ACL_ALTER_CONFIGS, ACL_LITERAL, "tuned"));
    add(&acls, of_topic(ACL_ALLOW, ACL_CREATE, ACL_LITERAL, "made"));
    add(&acls, of_topic(ACL_ALLOW, ACL_ALL, ACL_LITERAL, "own"));
    add(&acls, of_topic(ACL_DENY, ACL_READ, ACL_LITERAL, "own"));
    ck_assert(may(&acls, ACL_DESCRIBE, "read") && !may(&acls, ACL_WRITE, "read"));
    ck_assert(may(&acls, ACL_DESCRIBE_CONFIGS, "tuned") && !may(&acls, ACL_DESCRIBE, "tuned"));
    ck_assert(!may(&acls, ACL_DESCRIBE, "made"));
    ck_assert(may(&acls, ACL_DESCRIBE, "own") && !may(&acls, ACL_READ, "own"));
    ck_assert(!acls_allow(&acls, &ANN, ACL_READ, acl_group(BYTES("read"))));
    acls_deinit(&acls);
}
END_TEST

START_TEST(a_star_is_a_wildcard_only_as_a_whole_literal_name)
{
    struct acls acls = {0};
    add(&acls, of_topic(ACL_ALLOW, ACL_READ, ACL_PREFIXED, "*"));
    add(&acls, of_topic(ACL_ALLOW, ACL_READ, ACL_LITERAL, "logs*"));
    add(&acls, of_topic(ACL_ALLOW, ACL_WRITE, ACL_LITERAL, "*"));
    ck_assert(!may(&acls, ACL_READ, "logs") && may(&acls, ACL_WRITE, "logs"));
    acls_deinit(&acls);
}
END_TEST

START_TEST(an_address_matches_however_it_is_spelt)
{
    struct acls acls = {0};
    struct acl_binding acl = of_topic(ACL_ALLOW, ACL_READ, ACL_LITERAL, "logs");
    acl.host = BYTES("0:0:0:0:0:0:0:1");
    add(&acls, acl);
    acl.host = BYTES("10.0.0.2");
    add(&acls, acl);
    const char *hosts[] = {"::1", "::ffff:10.0.0.2", "10.0.0.2", "::2", "10.0.0.20"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        const struct asker asker = {.principal = ANN.principal, .host = bytes_of(hosts[i])};
        ck_assert_int_eq(acls_allow(&acls, &asker, ACL_READ, acl_topic(BYTES("logs"))), i < 3);
    }
    acls_deinit(&acls);
}
END_TEST

START_TEST(a_write_counts_for_idempotence_unless_a_denial_covers_all_of_it)
{
    struct acls acls = {0};
    add(&acls, of_topic(ACL_ALLOW, ACL_READ, ACL_LITERAL, "*"));
    ck_assert(!acls_allow_some_write(&acls, &ANN));
    add(&acls, of_topic(ACL_ALLOW, ACL_WRITE, ACL_PREFIXED, "logs"));
    add(&acls, of_topic(ACL_DENY, ACL_WRITE, ACL_LITERAL, "logs"));
    add(&acls, of_topic(ACL_DENY, ACL_ALL, ACL_PREFIXED, "logs-"));
    ck_assert(acls_allow_some_write(&acls, &ANN));
    add(&acls, of_topic(ACL_DENY, ACL_ALL, ACL_PREFIXED, "lo"));
    ck_assert(!acls_allow_some_write(&acls, &ANN));
    acls_deinit(&acls);
}
END_TEST

START_TEST(a_super_user_of_either_place_is_not_bound_by_a_denial)
{
    struct access_rules rules = {0};
    struct access_policy of_file = {0};
    add(&rules.acls, of_topic(ACL_DENY, ACL_ALL, ACL_LITERAL, "*"));
    const struct bytes on = BYTES(STANDARD_AUTHORIZER);
    const struct {
        struct access_settings of_file;
        struct access_settings stored;
        bool is_allowed;
    } cases[] = {
        {.is_allowed = true},
        {.of_file = {on, BYTES("User:bob")}},
        {.stored = {on, BYTES("User:bob;User:anna")}},
        {{on, BYTES("User:bob")}, {BYTES_NULL, BYTES("User:ann")}, true},
        {{BYTES_NULL, BYTES(" User:bob ; User:ann ;")}, {on, BYTES("User:bob")}, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        access_policy_set(&of_file, cases[i].of_file);
        access_policy_set(&rules.policy, cases[i].stored);
        const struct asker asker = access_asker(&of_file, ANN.principal, ANN.host);
        ck_assert_int_eq(access_allows(&rules, &asker, ACL_READ, acl_topic(BYTES("logs"))),
                         cases[i].is_allowed);
    }
    access_policy_deinit(&of_file);
    access_rules_deinit(&rules);
}
END_TEST

/* The rule as Kafka's manual states it, with no index. */
static bool plainly_may(const struct acls *acls, enum acl_operation operation, struct bytes name)
{
    bool is_allowed = false;
    MAP_EACH (entry, &acls->by_id) {
        const struct acl_binding *acl = &((const struct acl_record *)entry->value)->binding;
        const bool covers = acl->pattern_type == ACL_PREFIXED
                                ? bytes_start_with(name, acl->resource_name)
                                : bytes_equal(name, acl->resource_name) ||
                                      bytes_equal(acl->resource_name, BYTES("*"));
        if (!covers || bytes_equal(acl->principal, BYTES("User:bob")) ||
            bytes_equal(acl->host, BYTES("10.0.0.2"))) {
            continue;
        }
        const bool names_it = acl->operation == ACL_ALL || acl->operation == (int8_t)operation;
        if (acl->permission_type == ACL_DENY && names_it) {
            return false;
        }
        is_allowed |= acl->permission_type == ACL_ALLOW && (names_it || operation == ACL_DESCRIBE);
    }
    return is_allowed;
}

static size_t draw(uint32_t *state, size_t bound)
{
    *state = *state * 1664525 + 1013904223;
    return (*state >> 16) % bound;
}

START_TEST(the_index_agrees_with_a_scan_as_acls_come_and_go)
{
    const char *names[] = {"*", "a", "b", "aa", "ab", "aab", "aba", "abb", "abab", "ba", "bab"};
    const char *principals[] = {"User:ann", "User:*", "User:bob"};
    const char *hosts[] = {"10.0.0.1", "*", "10.0.0.2"};
    const enum acl_operation operations[] = {ACL_READ, ACL_WRITE, ACL_DESCRIBE, ACL_ALL};
    struct acls acls = {0};
    uint32_t state = 1;
    size_t outcomes[2] = {0};
    for (int round = 0; round < 3000; round++) {
        struct acl_record record = {.id = id_of(draw(&state, 24))};
        const enum acl_permission permission = draw(&state, 4) == 0 ? ACL_DENY : ACL_ALLOW;
        const enum acl_operation operation = operations[draw(&state, 4)];
        const enum acl_pattern_type pattern = draw(&state, 2) == 0 ? ACL_LITERAL : ACL_PREFIXED;
        record.binding =
            of_topic(permission, operation, pattern, names[draw(&state, COUNT_OF(names))]);
        record.binding.principal = bytes_of(principals[draw(&state, 3)]);
        record.binding.host = bytes_of(hosts[draw(&state, 3)]);
        ck_assert(acls_put(&acls, &record));
        acls_remove(&acls, id_of(draw(&state, 48)));
        for (size_t i = 0; i < 3 * COUNT_OF(names); i++) {
            const bool expected = plainly_may(&acls, operations[i % 3], bytes_of(names[i / 3]));
            if (may(&acls, operations[i % 3], names[i / 3]) != expected) {
                ck_abort_msg("round %d differs on %s", round, names[i / 3]);
            }
            outcomes[expected]++;
        }
    }
    ck_assert_uint_gt(MIN(outcomes[false], outcomes[true]), 10000);
    acls_deinit(&acls);
}
END_TEST

SUITE(acls, an_allowance_implies_describing_and_a_denial_implies_nothing,
      a_star_is_a_wildcard_only_as_a_whole_literal_name, an_address_matches_however_it_is_spelt,
      a_write_counts_for_idempotence_unless_a_denial_covers_all_of_it,
      a_super_user_of_either_place_is_not_bound_by_a_denial,
      the_index_agrees_with_a_scan_as_acls_come_and_go)
