#include "net/vetting.h"

#include "net/keyring.h"
#include "net/server.h"
#include "tests/sim/sim.h"
#include "tests/unit/harness.h"

static const struct cluster_key our_key = {.cluster_id = {{1}}, .secret = {1}};
static const struct cluster_key their_key = {.cluster_id = {{2}}, .secret = {2}};

/* A letter for each controller: ours, theirs, down, paused, or the node itself. */
static const struct {
    const char *at_first;
    const char *later; /* Those that were down. */
    enum verdict first_verdict;
    enum verdict later_verdict;
} cases[] = {
    {"opp", "opp", VERDICT_OURS, VERDICT_OURS},
    {"odd", "ott", VERDICT_OURS, VERDICT_OURS},
    {"ttp", "ttp", VERDICT_FOREIGN, VERDICT_FOREIGN},
    {"stt", "stt", VERDICT_FOREIGN, VERDICT_FOREIGN},
    {"t", "t", VERDICT_FOREIGN, VERDICT_FOREIGN},
    {"s", "s", VERDICT_OPEN, VERDICT_OPEN},
    {"std", "sto", VERDICT_OPEN, VERDICT_OURS},
    {"tdd", "ttd", VERDICT_OPEN, VERDICT_FOREIGN},
    {"ddp", "ddp", VERDICT_OPEN, VERDICT_OPEN},
    {"ppp", "ppp", VERDICT_PENDING, VERDICT_OPEN},
};

struct controllers {
    struct sim_node *nodes[3];
    struct keyring keyrings[3];
    struct server *servers[3];
};

static void arrange(struct controllers *controllers, const char *letters)
{
    for (size_t i = 0; letters[i] != '\0'; i++) {
        struct sim_node *node = controllers->nodes[i];
        if (controllers->servers[i] != NULL || strchr("otp", letters[i]) == NULL) {
            continue;
        }
        controllers->keyrings[i].key = letters[i] == 't' ? their_key : our_key;
        struct error err;
        const struct server_options options = {
            .address = sim_address(node, 1),
            .keyring = &controllers->keyrings[i],
            .queued_max_bytes = MIB,
        };
        controllers->servers[i] = server_open(sim_node_loop(node), &options, &err);
        if (letters[i] == 'p') {
            sim_pause(node);
        }
    }
}

static void note_change(void *has_changed)
{
    *(bool *)has_changed = true;
}

START_TEST(only_a_majority_of_strangers_refuses_a_folder)
{
    struct sim *sim = sim_open((uint64_t)_i);
    const char *letters = cases[_i].at_first;
    struct settings settings = {.role = letters[0] == 's' ? ROLE_CONTROLLER : ROLE_BROKER,
                                .data_path = string_copy(BYTES("/data"))};
    struct controllers controllers = {0};
    for (int32_t id = 0; letters[id] != '\0'; id++) {
        const char name[] = {(char)('a' + id), '\0'};
        controllers.nodes[id] = sim_add_node(sim, name);
        ARRAY_PUSH(settings.voters, (struct voter){id, sim_address(controllers.nodes[id], 1)});
    }
    arrange(&controllers, letters);

    struct loop *loop = sim_node_loop(sim_add_node(sim, "node"));
    bool has_changed = false;
    struct task changed;
    task_init(&changed, loop, note_change, &has_changed);
    struct keyring keyring = {.key = our_key};
    struct vetting *vetting = vetting_open(loop, &settings, &keyring, &changed);
    struct error err;
    sim_run_for(sim, 20);
    ck_assert_int_eq(vetting_verdict(vetting, &err), cases[_i].first_verdict);

    has_changed = false;
    arrange(&controllers, cases[_i].later);
    sim_run_for(sim, 3000);
    ck_assert_int_eq(vetting_verdict(vetting, &err), cases[_i].later_verdict);
    ck_assert(has_changed == (cases[_i].first_verdict != cases[_i].later_verdict));

    vetting_close(&vetting);
    for (size_t i = 0; i < COUNT_OF(controllers.servers); i++) {
        server_close(&controllers.servers[i]);
    }
    settings_deinit(&settings);
    sim_close(&sim);
}
END_TEST

LOOP_SUITE(vetting, (int)COUNT_OF(cases), only_a_majority_of_strangers_refuses_a_folder)
