/* The settings about listeners. */
#include "tests/unit/common/settings/parsing.h"

#define MAP "listener.security.protocol.map=A:PLAINTEXT, B : PLAINTEXT,SSL:SSL\n"

static const struct {
    const char *text;
    const char *outcome; /* Each listener's name, address and advertised one; the internal one. */
    const char *warning; /* Part of it, if there is one. */
} files[] = {
    {BROKER, "PLAINTEXT 127.0.0.1:9092 127.0.0.1:9092, 127.0.0.1:9112", NULL},
    {BROKER "listeners=PLAINTEXT://[::1]:1", "PLAINTEXT [::1]:1 [::1]:1, [::1]:21", NULL},
    {BROKER "listeners=plaintext://:1", "PLAINTEXT 127.0.0.1:1 127.0.0.1:1, 127.0.0.1:21",
     "to open it to all, write PLAINTEXT://0.0.0.0:1"},
    {BROKER "advertised.listeners=PLAINTEXT://localhost:7",
     "PLAINTEXT localhost:9092 localhost:7, localhost:9112", "is on localhost:9092 only"},
    {BROKER "listeners=PLAINTEXT://[::]:1\nadvertised.listeners=PLAINTEXT://far:2",
     "PLAINTEXT [::]:1 far:2, 127.0.0.1:21", "whoever reaches [::]:1 can do anything"},
    {BROKER "listeners=SSL://:1\nadvertised.listeners=SSL://far:2\nssl.client.auth=required",
     "SSL :1 far:2, 127.0.0.1:21", NULL},
    {BROKER "listeners=SASL_PLAINTEXT://near:1", "SASL_PLAINTEXT near:1 near:1, 127.0.0.1:21",
     "has no TLS"},
    {BROKER MAP "listeners=A://localhost:1,SSL://localhost:2\nsecurity.inter.broker.protocol=SSL",
     "SSL localhost:2 localhost:2, A localhost:1 localhost:1, localhost:22", NULL},
    {BROKER MAP "listeners=A://localhost:1, B://localhost:2\ninter.broker.listener.name=B\n"
                "advertised.listeners=A://proxy:3",
     "B localhost:2 localhost:2, A localhost:1 proxy:3, localhost:22", NULL},
    {BROKER "listeners=C://:1,PLAINTEXT://localhost:2\ncontroller.listener.names=C\n"
            "advertised.listeners=C://far:1\ninternal.listener=localhost:5",
     "PLAINTEXT localhost:2 localhost:2, localhost:5", NULL},
};

START_TEST(a_listener_is_open_only_if_its_host_is_written_out)
{
    struct settings settings = parse(files[_i].text);
    struct buffer outcome = {0};
    EACH (listener, settings.listeners) {
        buffer_format(&outcome, "%s %s %s, ", listener->name,
                      address_format(&listener->address).text,
                      address_format(&listener->advertised).text);
    }
    buffer_put(&outcome, bytes_of(address_format(&settings.node_links.address).text));
    ck_assert_bytes_eq(buffer_bytes(&outcome), bytes_of(files[_i].outcome));

    struct string report = report_of(&settings);
    ck_assert_msg(files[_i].warning != NULL ? strstr(report.data, files[_i].warning) != NULL
                                            : report.size == 0,
                  "%s", report.data);
    string_deinit(&report);
    buffer_deinit(&outcome);
    settings_deinit(&settings);
}
END_TEST

LOOP_SUITE(listeners, (int)COUNT_OF(files), a_listener_is_open_only_if_its_host_is_written_out)

static const char *const mistakes[][2] = {
    {BROKER "listeners=localhost:1", "file:5: listeners has the entry \"localhost:1\", which"},
    {BROKER "listeners=PLAINTEXT://a:65536", "file:5: listeners has a bad address"},
    {BROKER "listeners=A://a:1,a://a:2", "file:5: listeners has the name A twice"},
    {BROKER "listeners=A://a:1", "file:5: listeners has A, which has no protocol; add A:PLAINTEXT"},
    {BROKER "listeners=PLAINTEXT://a:1\nlistener.security.protocol.map=PLAINTEXT:TLS",
     "file:5: listeners has PLAINTEXT, whose protocol is TLS, and not"},
    {BROKER "listeners=C://a:1\ncontroller.listener.names=C", "file:5: listeners has none for"},
    {BROKER "listeners=PLAINTEXT://0.0.0.0:1", "file:5: clients cannot be told"},
    {BROKER "advertised.listeners=PLAINTEXT://[::]:1", "file:5: clients cannot be told"},
    {BROKER "advertised.listeners=PLAINTEXT://far:1",
     "file:5: advertised.listeners sends clients to far, but the listener has no authentication, "
     "and so is on loopback until it is given a host; to open it to all, write "
     "PLAINTEXT://0.0.0.0:9092 in listeners"},
    {BROKER "advertised.listeners=B://a:1", "file:5: advertised.listeners has B, which is not"},
    {BROKER "inter.broker.listener.name=B", "file:5: inter.broker.listener.name must name one"},
    {BROKER "listeners=PLAINTEXT://a:65516", "file:5: listeners leaves no port above it"},
    {CONTROLLER "listeners=C://:1\ncontroller.listener.names=C",
     "file:5: listeners gives the controller another port"},
    {CONTROLLER "listeners=SSL://:9142\ncontroller.listener.names=SSL",
     "file:5: listeners has SSL, whose protocol is SSL"},
};

START_TEST(a_mistake_is_named_with_what_to_do)
{
    assert_refused(mistakes[_i][0], mistakes[_i][1]);
}
END_TEST

LOOP_SUITE(listener_mistakes, (int)COUNT_OF(mistakes), a_mistake_is_named_with_what_to_do)
