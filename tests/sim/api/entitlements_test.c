/* The life of users, ACLs and quotas. Numbers are written out, as they are Kafka's. */
#include "metadata/acl_fields.h"
#include "protocol/messages/acls.h"
#include "protocol/messages/client_quotas.h"
#include "protocol/messages/user_scram_credentials.h"
#include "tests/sim/api/asks.h"

#define SALT "a salt that no log shows"

/* The drill's clients do not log in, so this makes them the super user. */
#define FOUNDER "ANONYMOUS"

static struct drill *open_founded(int32_t brokers, int32_t controllers, uint64_t seed)
{
    return drill_open((struct drill_shape){
        .brokers = brokers, .controllers = controllers, .seed = seed, .first_user = FOUNDER});
}

/* Users */

static struct alter_user_scram_credentials_request *
user_change(struct drill *drill, const char *name, int32_t iterations)
{
    struct arena *arena = drill_arena(drill);
    struct alter_user_scram_credentials_request *request =
        ARENA_NEW(arena, struct alter_user_scram_credentials_request);
    if (iterations == 0) {
        *alter_user_scram_credentials_request_deletion_array_push(&request->deletions, arena) =
            (struct alter_user_scram_credentials_request_deletion){bytes_of(name), 1};
    } else {
        *alter_user_scram_credentials_request_upsertion_array_push(&request->upsertions, arena) =
            (struct alter_user_scram_credentials_request_upsertion){bytes_of(name), 1, iterations,
                                                                    BYTES(SALT), BYTES("salted")};
    }
    return request;
}

static enum kafka_error user_outcome(const struct alter_user_scram_credentials_response *response)
{
    ck_assert_uint_eq(response->results.count, 1);
    return response->results.items[0].error_code;
}

/* For SCRAM-SHA-256. With 0 iterations it deletes. */
static enum kafka_error set_user(struct ask ask, const char *name, int32_t iterations)
{
    return user_outcome(drill_request(ask.broker, &alter_user_scram_credentials_api, 0,
                                      user_change(ask.drill, name, iterations)));
}

/* As "NAME/MECHANISM/ITERATIONS ". */
static const char *users(struct ask ask)
{
    const struct describe_user_scram_credentials_response *response =
        drill_request(ask.broker, &describe_user_scram_credentials_api, 0,
                      &(struct describe_user_scram_credentials_request){0});
    ck_assert_error(response->error_code, NONE);
    struct bytes text = BYTES("");
    EACH (user, response->results) {
        EACH (info, user->credential_infos) {
            text = arena_format(drill_arena(ask.drill), "%.*s%.*s/%d/%d ", BYTES_ARG(text),
                                BYTES_ARG(user->user), info->mechanism, info->iterations);
        }
    }
    return text_of(ask.drill, text);
}

/* ACLs */

static const struct acl_binding every_acl = {
    .resource_type = 1, .pattern_type = 1, .operation = 1, .permission_type = 1};

static struct acl_binding may_read(const char *topic)
{
    return (struct acl_binding){2, bytes_of(topic), 3, BYTES("User:ann"), BYTES("*"), 3, 3};
}

/* That of the last. */
static enum kafka_error create_all(struct ask ask, const struct acl_binding *acls, size_t count)
{
    struct create_acls_request request = {0};
    for (size_t i = 0; i < count; i++) {
        *create_acls_request_creation_array_push(&request.creations, drill_arena(ask.drill)) =
            ACL_FIELDS(create_acls_request_creation, &acls[i]);
    }
    const struct create_acls_response *response =
        drill_request(ask.broker, &create_acls_api, 3, &request);
    return response->results.items[count - 1].error_code;
}

static enum kafka_error create(struct ask ask, struct acl_binding acl)
{
    return create_all(ask, &acl, 1);
}

static enum kafka_error create_numbered(struct ask ask, size_t first, size_t count, int width)
{
    struct arena *arena = drill_arena(ask.drill);
    struct acl_binding *acls = arena_alloc(arena, count, sizeof *acls);
    for (size_t i = 0; i < count; i++) {
        acls[i] = may_read((const char *)arena_format(arena, "%0*zu", width, first + i).data);
    }
    return create_all(ask, acls, count);
}

static const struct delete_acls_response_result *delete_acls(struct ask ask,
                                                             struct acl_binding filter)
{
    const struct delete_acls_request request = {
        .filters = ITEMS(struct acl_filter, ACL_FIELDS(acl_filter, &filter))};
    const struct delete_acls_response *response =
        drill_request(ask.broker, &delete_acls_api, 3, &request);
    return &response->filter_results.items[0];
}

static const struct describe_acls_response *describe(struct ask ask, struct acl_binding filter)
{
    const struct describe_acls_response *response = drill_request(
        ask.broker, &describe_acls_api, 3, &ACL_FIELDS(describe_acls_request, &filter));
    ck_assert_error(response->error_code, NONE);
    return response;
}

/* As "RESOURCE/COUNT ". */
static const char *acls(struct ask ask, struct acl_binding filter)
{
    struct bytes text = BYTES("");
    const struct describe_acls_response *response = describe(ask, filter);
    EACH (resource, response->resources) {
        text = arena_format(drill_arena(ask.drill), "%.*s%.*s/%zu ", BYTES_ARG(text),
                            BYTES_ARG(resource->resource_name), resource->acls.count);
    }
    return text_of(ask.drill, text);
}

/* Quotas */

/* A NULL name is the default, and a value of 0 removes. */
static enum kafka_error alter_quota(struct ask ask, const char *type, const char *name,
                                    const char *key, double value, bool validate_only)
{
    const struct alter_client_quotas_request request = {
        ITEMS(struct alter_client_quotas_request_entry,
              {ITEMS(struct quota_entity_part, {bytes_of(type), bytes_of(name)}),
               ITEMS(struct alter_client_quotas_request_op, {bytes_of(key), value, value == 0})}),
        validate_only};
    const struct alter_client_quotas_response *response =
        drill_request(ask.broker, &alter_client_quotas_api, 1, &request);
    return response->entries.items[0].error_code;
}

static enum kafka_error set_rate(struct ask ask, const char *user, double rate)
{
    return alter_quota(ask, "user", user, "producer_byte_rate", rate, false);
}

/* As "TYPE:NAME=VALUE ". */
static const char *quotas(struct ask ask)
{
    const struct describe_client_quotas_response *response = drill_request(
        ask.broker, &describe_client_quotas_api, 1, &(struct describe_client_quotas_request){0});
    ck_assert_error(response->error_code, NONE);
    struct bytes text = BYTES("");
    EACH (entry, response->entries) {
        const struct quota_entity_part *part = &entry->entity.items[0];
        EACH (value, entry->values) {
            text = arena_format(drill_arena(ask.drill), "%.*s%.*s:%.*s=%g ", BYTES_ARG(text),
                                BYTES_ARG(part->entity_type), BYTES_ARG(part->entity_name),
                                value->value);
        }
    }
    return text_of(ask.drill, text);
}

static struct ask first_broker(struct drill *drill)
{
    return (struct ask){.drill = drill, .broker = drill_broker(drill, 1)};
}

static size_t lines(struct ask ask, const char *text)
{
    return sim_count_diagnostics(drill_sim(ask.drill), text);
}

START_TEST(a_broker_shows_each_change_by_the_time_it_answers)
{
    struct drill *drill = open_founded(3, 1, (uint64_t)_i);
    for (int32_t id = 1; id <= 3; id++) {
        const struct ask ask = ask_broker(first_broker(drill), id);
        ck_assert_error(set_user(ask, "ann", 5000), NONE);
        ck_assert_str_eq(users(ask), FOUNDER "/1/4096 ann/1/5000 ");
        ck_assert_error(create(ask, may_read("orders")), NONE);
        ck_assert_str_eq(acls(ask, every_acl), "orders/1 ");
        ck_assert_error(set_rate(ask, "ann", 100), NONE);
        ck_assert_str_eq(quotas(ask), "user:ann=100 ");

        ck_assert_error(set_user(ask, "ann", 0), NONE);
        ck_assert_str_eq(users(ask), FOUNDER "/1/4096 ");
        ck_assert_uint_eq(delete_acls(ask, every_acl)->matching_acls.count, 1);
        ck_assert_str_eq(acls(ask, every_acl), "");
        ck_assert_error(set_rate(ask, "ann", 0), NONE);
        ck_assert_str_eq(quotas(ask), "");
    }
    drill_close(&drill);
}
END_TEST

START_TEST(a_broker_that_is_cut_off_does_not_report_success)
{
    struct drill *drill = open_founded(1, 1, 0);
    const struct ask ask = first_broker(drill);
    drill_isolate_from_controllers(ask.broker);
    ck_assert_error(set_user(ask, "ann", 4096), REQUEST_TIMED_OUT);
    drill_close(&drill);
}
END_TEST

START_TEST(a_broker_that_sleeps_through_deletions_and_a_failover_catches_up)
{
    struct drill *drill = open_founded(3, 3, (uint64_t)_i);
    const struct ask first = first_broker(drill);
    const char *const names[] = {"kept", "gone"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ck_assert_error(set_user(first, names[i], 4096), NONE);
        ck_assert_error(create(first, may_read(names[i])), NONE);
        ck_assert_error(set_rate(first, names[i], 1), NONE);
    }
    sim_run_for(drill_sim(drill), 100);
    drill_pause(drill_broker(drill, 2));
    drill_kill(drill_broker(drill, 3));
    ck_assert_error(set_user(first, "gone", 0), NONE);
    ck_assert_error(delete_acls(first, may_read("gone"))->error_code, NONE);
    ck_assert_error(set_rate(first, "gone", 0), NONE);
    drill_kill(drill_active_controller(drill));
    ck_assert_error(set_user(first, "kept", 8192), NONE);

    drill_resume(drill_broker(drill, 2));
    drill_restart(drill_broker(drill, 3));
    sim_run_for(drill_sim(drill), 5000);
    for (int32_t id = 1; id <= 3; id++) {
        const struct ask ask = ask_broker(first, id);
        ck_assert_str_eq(users(ask), FOUNDER "/1/4096 kept/1/8192 ");
        ck_assert_str_eq(acls(ask, every_acl), "kept/1 ");
        ck_assert_str_eq(quotas(ask), "user:kept=1 ");
    }
    drill_close(&drill);
}
END_TEST

/* The controller dies as it logs the commit, so the broker asks its successor for the same. */
START_TEST(a_deletion_that_is_sent_again_after_a_failover_succeeds)
{
    struct drill *drill = open_founded(1, 3, (uint64_t)_i);
    const struct ask ask = first_broker(drill);
    ck_assert_error(set_user(ask, "ann", 4096), NONE);
    struct drill_node *controller = drill_active_controller(drill);
    struct drill_call *call =
        drill_send(drill_connect(ask.broker), &alter_user_scram_credentials_api, 0,
                   user_change(drill, "ann", 0));
    while (lines(ask, "deleted user") == 0) {
        ck_assert_ptr_nonnull(sim_run_until_diagnostic(drill_sim(drill), DRILL_PATIENCE_MS));
    }
    drill_kill(controller);
    ck_assert_error(user_outcome(drill_receive(call)), NONE);
    ck_assert_str_eq(users(ask), FOUNDER "/1/4096 ");
    ck_assert_error(set_user(ask, "ann", 0), RESOURCE_NOT_FOUND);
    drill_close(&drill);
}
END_TEST

START_TEST(the_first_user_is_made_once_and_all_outlasts_a_power_cut)
{
    struct drill *drill = open_founded(1, 3, 0);
    const struct ask ask = first_broker(drill);
    ck_assert_error(set_user(ask, FOUNDER, 0), NONE);
    ck_assert_error(create(ask, may_read("orders")), NONE);
    for (int32_t id = 1; id <= 3; id++) {
        drill_power_cut(drill_controller(drill, id));
    }
    drill_power_cut(ask.broker);
    for (int32_t id = 1; id <= 3; id++) {
        drill_restart(drill_controller(drill, id));
    }
    drill_restart(ask.broker);
    sim_run_for(drill_sim(drill), 5000);
    ck_assert_str_eq(users(ask), "");
    ck_assert_str_eq(acls(ask, every_acl), "orders/1 ");
    ck_assert_uint_eq(lines(ask, "created the super user"), 1);
    drill_close(&drill);
}
END_TEST

START_TEST(each_change_is_logged_once_with_its_principal_and_no_secret)
{
    struct drill *drill = open_founded(1, 1, 0);
    const struct ask ask = first_broker(drill);
    for (int round = 0; round < 2; round++) {
        ck_assert_error(set_user(ask, "a\nb", 4096), NONE);
        ck_assert_error(create(ask, may_read("orders")), NONE);
        ck_assert_error(set_rate(ask, NULL, 5), NONE);
    }
    ck_assert_uint_eq(lines(ask, ": created user \"a\\x0ab\""), 1);
    ck_assert_uint_eq(lines(ask, "Read Topic \"orders\""), 1);
    ck_assert_uint_eq(lines(ask, "default user: producer_byte_rate=5"), 1);
    ck_assert_uint_eq(lines(ask, "for \"User:ANONYMOUS\" at "), 3);
    ck_assert_uint_eq(lines(ask, "changed the credentials"), 0);
    ck_assert_uint_eq(lines(ask, SALT), 0);
    drill_close(&drill);
}
END_TEST

START_TEST(a_users_changes_are_made_whole_or_not_at_all)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask ask = first_broker(drill);
    ck_assert_error(set_user(ask, "", 4096), UNACCEPTABLE_CREDENTIAL);
    ck_assert_error(set_user(ask, "ann", 4095), UNACCEPTABLE_CREDENTIAL);
    ck_assert_error(set_user(ask, "ann", 16385), UNACCEPTABLE_CREDENTIAL);

    struct alter_user_scram_credentials_request *both = user_change(drill, "ann", 4096);
    struct alter_user_scram_credentials_request_upsertion *second =
        alter_user_scram_credentials_request_upsertion_array_push(&both->upsertions,
                                                                  drill_arena(drill));
    *second = both->upsertions.items[0];
    const struct api *api = &alter_user_scram_credentials_api;
    ck_assert_error(user_outcome(drill_request(ask.broker, api, 0, both)), DUPLICATE_RESOURCE);
    second->mechanism = 3;
    ck_assert_error(user_outcome(drill_request(ask.broker, api, 0, both)),
                    UNSUPPORTED_SASL_MECHANISM);
    ck_assert_str_eq(users(ask), "");

    second->mechanism = 2;
    ck_assert_error(user_outcome(drill_request(ask.broker, api, 0, both)), NONE);
    ck_assert_error(set_user(ask, "ann", 16384), NONE);
    ck_assert_str_eq(users(ask), "ann/1/16384 ann/2/4096 ");
    ck_assert_error(set_user(ask, "ann", 0), NONE);
    ck_assert_str_eq(users(ask), "ann/2/4096 ");
    drill_close(&drill);
}
END_TEST

START_TEST(a_quota_is_checked_and_an_address_has_one_spelling)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask ask = first_broker(drill);
    const double bad_rates[] = {-1, 1.5, 1e19, __builtin_nan(""), __builtin_inf()};
    for (size_t i = 0; i < COUNT_OF(bad_rates); i++) {
        ck_assert_error(set_rate(ask, "ann", bad_rates[i]), INVALID_REQUEST);
    }
    const char *key = "connection_creation_rate";
    ck_assert_error(alter_quota(ask, "user", "ann", key, 1, false), INVALID_REQUEST);
    ck_assert_error(alter_quota(ask, "ip", "localhost", key, 1, false), INVALID_REQUEST);
    ck_assert_error(alter_quota(ask, "ip", "10.0.0.1", key, 1, true), NONE);
    ck_assert_str_eq(quotas(ask), "");

    ck_assert_error(alter_quota(ask, "ip", "0:0:0:0:0:0:0:1", key, 1, false), NONE);
    ck_assert_error(alter_quota(ask, "ip", "::1", key, 2, false), NONE);
    ck_assert_str_eq(quotas(ask), "ip:::1=2 ");
    drill_close(&drill);
}
END_TEST

START_TEST(a_filter_finds_the_patterns_that_cover_a_name)
{
    struct drill *drill = open_founded(1, 1, 0);
    const struct ask ask = first_broker(drill);
    struct acl_binding all[] = {may_read("*"),      may_read("logs-"),  may_read("logs-a"),
                                may_read("logs-a"), may_read("logs-a"), may_read("other")};
    all[1].pattern_type = 4;
    all[2].permission_type = 2;
    ck_assert_error(create_all(ask, all, COUNT_OF(all)), NONE);
    ck_assert_error(create(ask, may_read("")), INVALID_REQUEST);

    struct acl_binding filter = every_acl;
    filter.resource_name = BYTES("logs-a");
    ck_assert_str_eq(acls(ask, filter), "logs-a/2 ");
    filter.pattern_type = 2;
    ck_assert_str_eq(acls(ask, filter), "*/1 logs-/1 logs-a/2 ");
    ck_assert_uint_eq(delete_acls(ask, filter)->matching_acls.count, 4);
    ck_assert_str_eq(acls(ask, every_acl), "other/1 ");
    drill_close(&drill);
}
END_TEST

START_TEST(a_request_past_a_limit_changes_nothing)
{
    struct drill *drill = open_founded(1, 1, 0);
    const struct ask ask = first_broker(drill);
    ck_assert_error(create_numbered(ask, 0, 10001, 5), POLICY_VIOLATION);
    ck_assert_error(create_numbered(ask, 0, 300, 4000), POLICY_VIOLATION);
    ck_assert_str_eq(acls(ask, every_acl), "");

    ck_assert_error(create_numbered(ask, 0, 10000, 5), NONE);
    ck_assert_error(create_numbered(ask, 10000, 1, 5), NONE);
    ck_assert_error(delete_acls(ask, every_acl)->error_code, INVALID_REQUEST);
    ck_assert_uint_eq(describe(ask, every_acl)->resources.count, 10001);
    ck_assert_uint_eq(delete_acls(ask, may_read("10000"))->matching_acls.count, 1);
    ck_assert_uint_eq(delete_acls(ask, every_acl)->matching_acls.count, 10000);
    drill_close(&drill);
}
END_TEST

SUITE(entitlements, a_broker_shows_each_change_by_the_time_it_answers,
      a_broker_that_is_cut_off_does_not_report_success,
      a_broker_that_sleeps_through_deletions_and_a_failover_catches_up,
      a_deletion_that_is_sent_again_after_a_failover_succeeds,
      the_first_user_is_made_once_and_all_outlasts_a_power_cut,
      each_change_is_logged_once_with_its_principal_and_no_secret,
      a_users_changes_are_made_whole_or_not_at_all,
      a_quota_is_checked_and_an_address_has_one_spelling,
      a_filter_finds_the_patterns_that_cover_a_name, a_request_past_a_limit_changes_nothing)
