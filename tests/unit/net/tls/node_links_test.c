/* Links between nodes, for each way in which their two ends may be set. */
#include "tests/unit/net/tls/pair.h"

struct end {
    enum node_link_security security;
    const char *certificates;
    struct cluster_key key;
};

#define OURS                                                                                       \
    {                                                                                              \
        .cluster_id = {{1}}, .secret = {1}, .number = 1                                            \
    }
#define BY_SECRET(...)                                                                             \
    {                                                                                              \
        NODE_LINKS_AUTO, NULL, __VA_ARGS__                                                         \
    }
#define PLAIN                                                                                      \
    {                                                                                              \
        NODE_LINKS_PLAINTEXT, NULL, OURS                                                           \
    }
#define BY_PAPERS(lines, ...)                                                                      \
    {                                                                                              \
        NODE_LINKS_CERTIFICATES, "ssl.client.auth=required\n" lines, __VA_ARGS__                   \
    }
#define NODE_PAPERS SHOWS("broker.pem") TRUSTS("ca.crt")

/* Without complaints, the link comes up. */
static const struct {
    struct end listener;
    struct end caller;
    const char *logged;
    const char *told;
} cases[] = {
    {BY_SECRET(OURS), BY_SECRET(OURS), NULL, NULL},
    {PLAIN, PLAIN, NULL, NULL},
    {BY_PAPERS(NODE_PAPERS, OURS), BY_PAPERS(NODE_PAPERS, OURS), NULL, NULL},
    {BY_SECRET(OURS), PLAIN, "it does not speak TLS, and this side does (internal.security)",
     "it may want TLS (internal.security)"},
    {PLAIN, BY_SECRET(OURS), "it speaks TLS, and this side does not",
     "not be a listener with TLS (internal.security)"},
    {BY_SECRET(OURS), BY_PAPERS(NODE_PAPERS, OURS), "it offered no key from the cluster's secret",
     "it may not use certificates (internal.security)"},
    {BY_PAPERS(NODE_PAPERS, OURS), BY_SECRET(OURS), "it has TLS from the cluster's secret",
     "it has TLS from certificates"},
    {BY_SECRET(OURS), BY_SECRET({.cluster_id = {{1}}, .secret = {2}, .number = 1}),
     "the wrong secret", "the wrong secret"},
    {BY_SECRET(OURS), BY_SECRET({.cluster_id = {{2}}, .secret = {2}, .number = 1}),
     "another cluster", "another cluster"},
    {BY_SECRET(OURS), BY_SECRET({.cluster_id = {{1}}, .secret = {2}, .number = 2}),
     "it uses secret 2, and this side 1", "missed a rotation"},
    {BY_PAPERS(NODE_PAPERS, OURS),
     BY_PAPERS(NODE_PAPERS, {.cluster_id = {{1}}, .secret = {2}, .number = 1}), "the wrong secret",
     "the wrong secret"},
    {BY_PAPERS(NODE_PAPERS, OURS), BY_PAPERS(TRUSTS("ca.crt"), OURS), "it showed no certificate",
     "it requires a certificate"},
};

static void equip(struct keyring *keyring, struct node_link_settings *settings,
                  struct sim_node *node, const struct end *end)
{
    *settings = (struct node_link_settings){.security = end->security};
    if (end->certificates != NULL) {
        settings->certificates = papers_settings(node, end->certificates);
    }
    struct error err;
    ck_assert_msg(keyring_init(keyring, sim_node_loop(node), &end->key, settings, &err), "%s",
                  err.message);
}

START_TEST(ends_that_match_are_linked_and_others_both_name_the_cause)
{
    struct rig *rig = rig_open(_i);
    struct node_link_settings settings[2];
    struct keyring keyring;
    equip(&rig->keyring, &settings[0], rig->server_node, &cases[_i].listener);
    equip(&keyring, &settings[1], rig->client_node, &cases[_i].caller);
    rig->options.keyring = &rig->keyring;
    rig->options.address = (struct address){.host = "server", .port = 1}; /* Not on loopback. */
    rig_listen(rig);

    struct link *link =
        link_open(sim_node_loop(rig->client_node),
                  &(struct link_options){.address = rig->options.address, .keyring = &keyring});
    const char *told = cases[_i].told;
    ck_assert_msg(pair_ask(&(struct pair){.rig = rig}, link) == (told == NULL), "%s",
                  link_failure(link));
    if (told != NULL) {
        ck_assert_msg(strstr(link_failure(link), told) != NULL, "%s", link_failure(link));
        ck_assert(link_met_another_cluster(link) == (strcmp(told, "another cluster") == 0));
        rig_settle(rig);
        ck_assert_uint_gt(sim_count_diagnostics(rig->sim, cases[_i].logged), 0);
    }
    link_close(&link);
    server_close(&rig->server);
    keyring_deinit(&keyring);
    keyring_deinit(&rig->keyring);
    rig_close(&rig);
    security_deinit(&settings[0].certificates);
    security_deinit(&settings[1].certificates);
}
END_TEST

LOOP_SUITE(node_links, (int)COUNT_OF(cases),
           ends_that_match_are_linked_and_others_both_name_the_cause)
