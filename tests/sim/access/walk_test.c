/* Every API of the client listener: without a login, without rights, and with the least. */
#include "broker/api/routes.h"
#include "net/server_private.h"
#include "protocol/messages/api_versions.h"
#include "protocol/messages/sasl.h"
#include "tests/sim/access/probes.h"
static bool is_accounted_for(int16_t key)
{
    const struct probes probes = probes_all();
    EACH (probe, probes) {
        if (probe->api->key == key) {
            return true;
        }
    }
    /* A login needs these. */
    return key == api_versions_api.key || key == sasl_handshake_api.key ||
           key == sasl_authenticate_api.key;
}

START_TEST(every_api_has_a_probe)
{
    struct server unbound = {0}; /* The table has those too that are not advertised. */
    routes_add_client(&unbound, NULL, NULL, NULL);
    routes_add_transactions(&unbound, NULL, NULL);
    EACH (bound, unbound.routes) {
        ck_assert_msg(is_accounted_for(bound->route.api->key), "%s has no row in probes.c",
                      bound->route.api->name);
    }
    ARRAY_DEINIT(unbound.routes);

    struct drill *drill = scene_open(1, ACLS_ON);
    const struct api_versions_response *versions =
        CALL(scene_connect(drill_broker(drill, 1), drill, NULL), api_versions,
             message_new(api_versions_api.request, drill_arena(drill)));
    ck_assert_uint_gt(versions->api_keys.count, 0);
    EACH (listed, versions->api_keys) {
        ck_assert_msg(is_accounted_for(listed->api_key), "key %d has no row in probes.c",
                      listed->api_key);
    }
    drill_abandon(&drill);
}
END_TEST

static struct trial trial_as(struct drill *drill, const struct belongings *own, const char *user)
{
    return (struct trial){.drill = drill,
                          .own = own,
                          .connection = scene_connect(drill_broker(drill, 1), drill, user)};
}

static enum kafka_error run(const struct probe *probe, int16_t version, struct trial *trial)
{
    trial->api = probe->api;
    trial->version = version;
    return probe->run(trial);
}

static void expect(const struct probe *probe, int16_t version, struct trial *trial,
                   enum kafka_error wanted)
{
    const enum kafka_error error = run(probe, version, trial);
    ck_assert_msg(error == wanted, "row %td, %s version %d, gives %s and not %s",
                  probe - probes_all().items, probe->api->name, version, kafka_error_name(error),
                  kafka_error_name(wanted));
}

static int16_t first_version(const struct probe *probe)
{
    return (int16_t)MAX(probe->api->min_version, probe->first_version);
}

static enum kafka_error refusal_for(const struct probe *probe, struct right lacking)
{
    static const enum kafka_error by_type[] = {
        [ACL_TOPIC] = KAFKA_TOPIC_AUTHORIZATION_FAILED,
        [ACL_GROUP] = KAFKA_GROUP_AUTHORIZATION_FAILED,
        [ACL_CLUSTER] = KAFKA_CLUSTER_AUTHORIZATION_FAILED,
        [ACL_TRANSACTIONAL_ID] = KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    };
    return probe->refusal != KAFKA_NONE ? probe->refusal : by_type[lacking.type];
}

/* All that a super user can see of the cluster, and how much its nodes have written. */
struct stock {
    struct bytes *views; /* By row. */
    uint64_t broker_bytes;
    uint64_t controller_bytes;
};

static struct stock take_stock(struct drill *drill, const struct belongings *own)
{
    sim_run_for(drill_sim(drill), 100); /* For writes that are under way. */
    const struct probes probes = probes_all();
    const struct stock stock = {
        arena_alloc(drill_arena(drill), probes.count, sizeof *stock.views),
        sim_disk_counts(drill_machine(drill_broker(drill, 1))).bytes_written,
        sim_disk_counts(drill_machine(drill_controller(drill, 1))).bytes_written,
    };
    struct trial admin = {
        .drill = drill, .own = own, .connection = drill_connect(drill_broker(drill, 1))};
    EACH (probe, probes) {
        if (probe->is_view) {
            expect(probe, probe->api->max_version, &admin, KAFKA_NONE);
            stock.views[probe - probes.items] = admin.answer;
        }
    }
    return stock;
}

static void expect_no_change(struct stock before, struct stock after)
{
    const struct probes probes = probes_all();
    for (size_t i = 0; i < probes.count; i++) {
        ck_assert_msg(bytes_equal(before.views[i], after.views[i]), "%s shows a change",
                      probes.items[i].api->name);
    }
    ck_assert_uint_eq(after.controller_bytes, before.controller_bytes);
    ck_assert_uint_eq(after.broker_bytes, before.broker_bytes);
}

START_TEST(without_a_login_each_is_hung_up_on_and_changes_nothing)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct belongings own = scene_furnish(drill);
    const struct stock before = take_stock(drill, &own);
    const struct probes probes = probes_all();
    EACH (probe, probes) {
        for (int16_t version = probe->api->min_version; version <= probe->api->max_version;
             version++) {
            struct trial stranger = trial_as(drill, &own, NULL);
            expect(probe, version, &stranger, HUNG_UP);
            drill_disconnect(stranger.connection);
        }
    }
    expect_no_change(before, take_stock(drill, &own));
    drill_abandon(&drill);
}
END_TEST

static bool mentions(struct bytes answer, struct bytes text)
{
    return memmem(answer.data, answer.size, text.data, text.size) != NULL;
}

/*
 * It must get the same bytes as from a cluster that has none of what it asks about. As in Kafka,
 * one who knows a topic's id, which cannot be guessed, learns that it exists, but not its name.
 */
START_TEST(without_rights_each_is_refused_and_changes_and_reveals_nothing)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    struct drill *bare = scene_open(1, ACLS_ON);
    const struct belongings own = scene_furnish(drill);
    const struct stock before = take_stock(drill, &own);
    struct trial ann = trial_as(drill, &own, "ann");
    struct trial twin = trial_as(bare, &own, "ann");
    const struct probes probes = probes_all();
    EACH (probe, probes) {
        for (int16_t version = first_version(probe); version <= probe->api->max_version;
             version++) {
            expect(probe, version, &ann, refusal_for(probe, probe->rights[0]));
            const enum kafka_error error = run(probe, version, &twin);
            const bool is_by_id =
                error == KAFKA_UNKNOWN_TOPIC_ID || error == KAFKA_REPLICA_NOT_AVAILABLE;
            ck_assert_msg(is_by_id ? !mentions(ann.answer, BYTES("orders"))
                                   : bytes_equal(ann.answer, twin.answer),
                          "%s version %d reveals something", probe->api->name, version);
        }
    }
    /* Produce's oldest versions are refused to everybody. */
    for (int16_t version = 0; version < first_version(&probes.items[0]); version++) {
        expect(&probes.items[0], version, &ann, KAFKA_UNSUPPORTED_VERSION);
    }
    expect_no_change(before, take_stock(drill, &own));
    drill_abandon(&bare);
    drill_abandon(&drill);
}
END_TEST

static void try_least_rights(const struct probe *probe, int16_t version)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct belongings own = scene_furnish(drill);
    struct trial ann = trial_as(drill, &own, "ann");
    for (const struct right *right = probe->rights; right->name != NULL; right++) {
        scene_grant(drill, "ann", *right);
    }
    for (const struct right *right = probe->rights; right->name != NULL; right++) {
        scene_revoke(drill, "ann", *right);
        expect(probe, version, &ann, refusal_for(probe, *right));
        scene_grant(drill, "ann", *right);
    }
    expect(probe, version, &ann, probe->success);
    const size_t changes = sim_count_diagnostics(drill_sim(drill), "granted \"User:ann\" at ") +
                           sim_count_diagnostics(drill_sim(drill), "for \"User:ann\" at ");
    ck_assert_msg((changes > 0) == probe->is_logged, "%s is logged %zu times", probe->api->name,
                  changes);
    drill_abandon(&drill);
}

enum {
    SLICES = 4
};

START_TEST(the_least_rights_are_enough_and_each_is_needed)
{
    const struct probes probes = probes_all();
    for (size_t i = (size_t)_i; i < probes.count; i += SLICES) {
        const struct probe *probe = &probes.items[i];
        try_least_rights(probe, probe->api->max_version);
        if (first_version(probe) < probe->api->max_version) {
            try_least_rights(probe, first_version(probe));
        }
    }
}
END_TEST

SUITE(access_walk, every_api_has_a_probe, without_a_login_each_is_hung_up_on_and_changes_nothing,
      without_rights_each_is_refused_and_changes_and_reveals_nothing)
LOOP_SUITE(least_rights, SLICES, the_least_rights_are_enough_and_each_is_needed)
