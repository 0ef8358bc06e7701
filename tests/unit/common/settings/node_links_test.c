/* Where a node listens for other nodes, and whether those links have TLS. */
#include "tests/unit/common/settings/parsing.h"

/* Each takes four lines. */
#define DISTANT "node.id=1\nlog.dirs=/data\ncontroller.quorum.voters=1@far:9142\n"
#define DISTANT_BROKER "process.roles=broker\n" DISTANT
#define DISTANT_CONTROLLER "process.roles=controller\n" DISTANT

#define OWN_LISTENER "listeners=C://0.0.0.0:9142\ncontroller.listener.names=C\n"

static const struct {
    const char *text;
    const char *outcome; /* Where it listens, where it is called, and how. */
    const char *report;  /* Part of it, if there is one. */
} files[] = {
    {CONTROLLER, "localhost:9142 localhost:9142 plaintext", NULL},
    {CONTROLLER OWN_LISTENER, "localhost:9142 localhost:9142 plaintext", NULL},
    {CONTROLLER "internal.security=tls", "localhost:9142 localhost:9142 TLS", "over TLS"},
    {DISTANT_CONTROLLER, "far:9142 far:9142 TLS", "over TLS from the cluster's secret"},
    {DISTANT_CONTROLLER OWN_LISTENER, "0.0.0.0:9142 far:9142 TLS", "over TLS"},
    {DISTANT_CONTROLLER "internal.security=plaintext", "far:9142 far:9142 plaintext",
     "plaintext off loopback"},
    {DISTANT_CONTROLLER "internal.security=certificates\n"
                        "listener.name.nodes.ssl.truststore.location=/ca",
     "far:9142 far:9142 TLS", "over TLS from certificates"},
    {DISTANT_BROKER "listeners=SSL://near:1", "near:21 near:21 TLS", "over TLS"},
    {DISTANT_BROKER "listeners=SSL://[::]:1\nadvertised.listeners=SSL://near:2",
     "[::]:21 near:21 TLS", "over TLS"},
    {DISTANT_BROKER "internal.listener=0.0.0.0:5\ninternal.advertised.listener=proxy:6",
     "0.0.0.0:5 proxy:6 TLS", "over TLS"},
    {DISTANT_BROKER, "127.0.0.1:9112 127.0.0.1:9112 plaintext",
     "which those on other hosts cannot reach (internal.listener)"},
};

START_TEST(links_off_loopback_have_tls_unless_it_is_turned_off)
{
    struct settings settings = parse(files[_i].text);
    const struct node_link_settings *links = &settings.node_links;
    struct string outcome = string_format(
        "%s %s %s", address_format(&links->address).text, address_format(&links->advertised).text,
        node_links_encrypt(links, &links->address) ? "TLS" : "plaintext");
    ck_assert_str_eq(outcome.data, files[_i].outcome);

    struct string report = report_of(&settings);
    ck_assert_msg(files[_i].report != NULL ? strstr(report.data, files[_i].report) != NULL
                                           : report.size == 0,
                  "%s", report.data);
    ck_assert_ptr_null(strstr(report.data, "no effect"));
    string_deinit(&report);
    string_deinit(&outcome);
    settings_deinit(&settings);
}
END_TEST

LOOP_SUITE(node_links, (int)COUNT_OF(files), links_off_loopback_have_tls_unless_it_is_turned_off)

static const char *const mistakes[][2] = {
    {BROKER "internal.listener=0.0.0.0:5",
     "file: nodes would call this one at 127.0.0.1:5, and it would listen at 0.0.0.0:5"},
    {BROKER "internal.advertised.listener=far:5",
     "file: nodes would call this one at far:5, and it would listen at 127.0.0.1:9112"},
    {BROKER "internal.advertised.listener=0.0.0.0:5",
     "file:5: internal.advertised.listener must name a host"},
    {CONTROLLER "internal.security=certificates",
     "file:5: internal.security asks for certificates, but nobody is trusted"},
};

START_TEST(a_mistake_about_links_is_named_with_what_to_do)
{
    assert_refused(mistakes[_i][0], mistakes[_i][1]);
}
END_TEST

LOOP_SUITE(node_link_mistakes, (int)COUNT_OF(mistakes),
           a_mistake_about_links_is_named_with_what_to_do)
