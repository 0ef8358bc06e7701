/* The controller decides again on what is forwarded, since a broker's ACLs may be out of date. */
#include "metadata/order_kind.h"
#include "metadata/overrides.h"
#include "protocol/internal/alter_configs.h"
#include "protocol/internal/entitlements.h"
#include "protocol/internal/operator.h"
#include "protocol/internal/orders.h"
#include "tests/unit/controller/office/stage.h"

#define ONE(type, ...)                                                                             \
    {                                                                                              \
        .items = &(struct type){__VA_ARGS__}, .count = 1                                           \
    }
#define ASK(name, ...)                                                                             \
    ((const struct name##_response *)stage_call(                                                   \
        stage, &name##_api, &(struct name##_request){.asker = asker, __VA_ARGS__}))
#define VERDICT(name, ...) ASK(name, __VA_ARGS__)->results.items[0].error_code

/* As from a broker that knows of no enforcement. */
#define USER(name) ((struct asker){.principal = BYTES("User:" name), .host = BYTES("10.0.0.1")})

static enum kafka_error set_for_all(struct stage *stage, struct asker asker, struct bytes name,
                                    struct bytes value)
{
    return VERDICT(forward_alter_configs,
                   .resources = ONE(forward_alter_configs_request_resource, .type = RESOURCE_BROKER,
                                    .broker_id = ALL_BROKERS,
                                    .changes = ONE(setting_change, name, OPERATION_SET, value)));
}

static enum kafka_error allow_all(struct stage *stage, struct asker asker, struct acl_resource on)
{
    return VERDICT(forward_alter_entitlements,
                   .acls = ONE(acl_binding, (int8_t)on.type, on.name, ACL_LITERAL,
                               BYTES("User:ann"), ACL_WILDCARD, ACL_ALL, ACL_ALLOW));
}

static struct stage *open_guarded(void)
{
    struct stage *stage = stage_open(1);
    (void)stage_partition(stage, "orders");
    ck_assert_int_eq(
        set_for_all(stage, USER("root"), BYTES(SUPER_USERS_SETTING), BYTES("User:root")),
        KAFKA_NONE);
    ck_assert_int_eq(
        set_for_all(stage, USER("root"), BYTES(AUTHORIZER_SETTING), BYTES(STANDARD_AUTHORIZER)),
        KAFKA_NONE);
    return stage;
}

enum {
    FORWARDED_KINDS = 10
};

static size_t count_denials(struct stage *stage, struct asker asker)
{
    const struct bytes orders = BYTES("orders");
    struct forward_create_topics_request_topic fresh = stage_wish(stage, "fresh", 1);
    enum kafka_error errors[FORWARDED_KINDS];
    enum kafka_error *next = errors;
    *next++ = VERDICT(forward_create_topics, .topics = {.items = &fresh, .count = 1});
    *next++ =
        VERDICT(forward_create_partitions, .topics = ONE(forward_create_partitions_request_topic,
                                                         orders, 2, {.is_null = true}));
    *next++ =
        VERDICT(forward_alter_configs, .resources = ONE(forward_alter_configs_request_resource,
                                                        .type = RESOURCE_TOPIC, .name = orders));
    *next++ = set_for_all(stage, asker, BYTES("max.connections"), BYTES("100"));
    *next++ = VERDICT(forward_orders, .orders = ONE(forward_orders_request_order, .topic = orders,
                                                    .kind = ORDER_ELECT_PREFERRED));
    *next++ = allow_all(stage, asker, acl_group(BYTES("readers")));
    *next++ = ASK(cluster_status, .has_asker = true)->error_code;
    *next++ = ASK(explain_partition, .topic = orders)->error_code;
    *next++ = ASK(recover_partition, .leader = -1)->error_code;
    *next = VERDICT(forward_delete_topics,
                    .topics = ONE(forward_delete_topics_request_topic, .name = orders));
    size_t count = 0;
    for (size_t i = 0; i < FORWARDED_KINDS; i++) {
        count += errors[i] == KAFKA_TOPIC_AUTHORIZATION_FAILED ||
                 errors[i] == KAFKA_CLUSTER_AUTHORIZATION_FAILED;
    }
    return count;
}

START_TEST(what_a_broker_has_let_through_is_refused_until_it_is_allowed)
{
    struct stage *stage = open_guarded();
    ck_assert_uint_eq(count_denials(stage, USER("ann")), FORWARDED_KINDS);
    ck_assert_uint_eq(count_denials(stage, (struct asker){0}), FORWARDED_KINDS);
    ck_assert_uint_eq(
        sim_count_diagnostics(stage->sim,
                              "for \"User:ann\" at 10.0.0.1: denied Delete on Topic \"orders\""),
        1);

    ck_assert_int_eq(allow_all(stage, USER("root"), acl_cluster()), KAFKA_NONE);
    ck_assert_int_eq(allow_all(stage, USER("root"), acl_topic(BYTES("orders"))), KAFKA_NONE);
    ck_assert_uint_eq(count_denials(stage, USER("ann")), 0);
    ck_assert_int_eq(set_for_all(stage, USER("ann"), BYTES(SUPER_USERS_SETTING), BYTES("User:ann")),
                     KAFKA_CLUSTER_AUTHORIZATION_FAILED);
    stage_close(&stage);
}
END_TEST

START_TEST(a_refused_deletion_by_id_does_not_name_the_topic)
{
    struct stage *stage = stage_open(1);
    struct forward_create_topics_request_topic wish = stage_wish(stage, "orders", 1);
    (void)stage_create(stage, &wish, 1);
    struct asker asker = USER("ann");
    asker.is_enforced_by_file = true;
    const struct forward_delete_topics_response_result *result =
        ASK(forward_delete_topics,
            .topics = ONE(forward_delete_topics_request_topic, .topic_id = wish.topic_id))
            ->results.items;
    ck_assert_int_eq(result->error_code, KAFKA_TOPIC_AUTHORIZATION_FAILED);
    ck_assert(bytes_is_null(result->name));
    stage_close(&stage);
}
END_TEST

SUITE(forwarded_access, what_a_broker_has_let_through_is_refused_until_it_is_allowed,
      a_refused_deletion_by_id_does_not_name_the_topic)
