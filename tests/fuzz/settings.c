/* Text that operators and clients write: settings' files and values, plans, patterns, arguments. */
#include <openssl/err.h>
#include <openssl/pem.h>

#include "broker/pattern.h"
#include "cli/cluster_file.h"
#include "cli/plan.h"
#include "cli/position.h"
#include "common/settings/client_settings.h"
#include "common/settings/jaas.h"
#include "common/settings/replica_set.h"
#include "common/settings/value.h"
#include "net/tls/certificate.h"
#include "net/tls/principal.h"
#include "net/tls/stores.h"
#include "platform/file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/setting_words.h"
#include "tests/sim/sim.h"

static const char *text_of(struct bytes part, struct arena *arena)
{
    return (const char *)arena_copy(arena, part).data;
}

static struct bytes choose_piece(const char *list, char separator)
{
    struct bytes chosen = BYTES("");
    size_t count = 0;
    for (struct bytes rest = bytes_of(list); !bytes_is_null(rest);) {
        const struct bytes piece = bytes_split(&rest, separator);
        chosen = choose(++count) == 0 ? piece : chosen;
    }
    return chosen;
}

/* Makes a line with a known name, and a value that it or another setting might have. */
static bool mutate_line(struct buffer *line, struct arena *arena)
{
    (void)arena;
    static size_t word_count;
    while (setting_word(word_count) != NULL) {
        word_count++;
    }
    if (choose(2) == 0) {
        return false;
    }
    const size_t word = choose(word_count);
    line->size = 0;
    buffer_format(line, "%s%s=", choose(8) == 0 ? "listener.name.outer." : "", setting_word(word));
    if (choose(3) == 0) {
        buffer_format(line, "%ld", mutate_number(0));
    } else {
        buffer_put(line, choose(2) == 0 ? choose_piece(setting_word_values(word), '|')
                                        : choose_piece(SETTING_VALUES, ' '));
    }
    return true;
}

/* A node's file: a part for each line */

/* In an allocation of just its size, which the caller frees. */
static struct bytes join_lines(struct parts lines)
{
    struct buffer text = {0};
    EACH (line, lines) {
        buffer_put(&text, line > lines.items ? BYTES("\n") : BYTES(""));
        buffer_put(&text, *line);
    }
    return bytes_at(memory_resize(text.data, text.size, 1), text.size);
}

static void run_file(struct parts parts, struct arena *arena)
{
    const struct bytes text = join_lines(parts);
    struct settings settings;
    struct error err;
    const enum node_role role = text.size % 2 == 0 ? ROLE_BROKER : ROLE_CONTROLLER;
    if (settings_parse_for(role, &settings, "file", text, &err)) {
        struct sim *sim = sim_open(1);
        settings_report(&settings, loop_diag(sim_node_loop(sim_add_node(sim, "node"))));
        sim_close(&sim);
        (void)settings_describe_broker(&settings, arena);
        (void)settings_describe_topic(&settings, arena);
    }
    settings_deinit(&settings);
    memory_free((void *)text.data);
}

static void seed_lines(const char *text)
{
    for (struct bytes rest = bytes_of(text); !bytes_is_null(rest);) {
        seed_part(bytes_split(&rest, '\n'));
    }
    seed_end();
}

static void seed_file(struct arena *arena)
{
    (void)arena;
    seed_lines("process.roles=controller\nnode.id=1\nlog.dirs=/data\n"
               "controller.quorum.voters=1@127.0.0.1:9142,2@localhost:9143,3@[::1]:9144");
    seed_lines(
        "\xef\xbb\xbf# Kafka's own.\r\nprocess.roles : broker,controller\r\nbroker.id 1\n"
        "log.dir=/a\\u00e9, \\\n  /b\ncontroller.quorum.bootstrap.servers=localhost:9093\n"
        "listeners=PLAINTEXT://:9092,CONTROLLER://:9093\ncontroller.listener.names=CONTROLLER\n"
        "advertised.listeners=PLAINTEXT://localhost:9092\nlog.retention.hours=1");
    seed_lines("process.roles=broker\nnode.id=1\nlog.dirs=/data\n"
               "controller.quorum.voters=1@127.0.0.1:9142\ninternal.listener=127.0.0.1:9112\n"
               "listeners=INNER://127.0.0.1:9092,OUTER://[::1]:9093\n"
               "inter.broker.listener.name=INNER\n"
               "listener.security.protocol.map=INNER:PLAINTEXT,OUTER:SASL_SSL\n"
               "listener.name.outer.ssl.keystore.location=/key.pem\nssl.client.auth=requested\n"
               "ssl.truststore.location=/trust.pem\nssl.enabled.protocols=TLSv1.2,TLSv1.3\n"
               "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,OAUTHBEARER\n"
               "listener.name.outer.scram-sha-256.sasl.jaas.config="
               "org.apache.kafka.common.security.scram.ScramLoginModule required;\n"
               "sasl.oauthbearer.jwks.endpoint.url=file:///keys.json\n"
               "sasl.oauthbearer.expected.issuer=i\nsasl.oauthbearer.expected.audience=a,b\n"
               "super.users=User:a;User:b");
}

/* A client's file, likewise */

static void run_client_file(struct parts parts, struct arena *arena)
{
    (void)arena;
    const struct bytes text = join_lines(parts);
    struct client_settings settings;
    struct error err;
    (void)client_settings_parse(&settings, "file", text, &err);
    client_settings_deinit(&settings);
    memory_free((void *)text.data);
}

static void seed_client_file(struct arena *arena)
{
    (void)arena;
    seed_lines("bootstrap.servers=a:1,b:2\nclient.id=c\nrequest.timeout.ms=5\nconfig.providers=f\n"
               "security.protocol=SASL_SSL\nssl.truststore.location=/t\nssl.truststore.type=PEM\n"
               "sasl.mechanism=SCRAM-SHA-512\nsasl.jaas.config="
               "org.apache.kafka.common.security.scram.ScramLoginModule required \\\n"
               "username=\"a\" password=\"b\" tokenauth=false;");
    seed_lines("metadata.broker.list=a\nsocket.timeout.ms=5\nsecurity.protocol=sasl_ssl\n"
               "ssl.ca.location=probe\nssl.key.location=/k\nssl.certificate.location=/c\n"
               "ssl.endpoint.identification.algorithm=none\n"
               "enable.ssl.certificate.verification=true\n"
               "sasl.mechanisms=PLAIN\nsasl.username=a\nsasl.password=b");
    seed_lines("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n"
               "sasl.oauthbearer.token.endpoint.url=file:///token");
}

/* NAME=VALUE, as a client alters a setting */

static void run_value(struct parts parts, struct arena *arena)
{
    (void)arena;
    struct bytes value = parts.items[0];
    const struct bytes name = bytes_split(&value, '=');
    if (bytes_is_null(value)) {
        return;
    }
    struct error err;
    static struct topic_settings defaults;
    defaults = defaults.segment_bytes > 0 ? defaults : topic_settings_defaults();
    struct dynamic_settings dynamic = {.topic_defaults = defaults};
    (void)dynamic_settings_set(&dynamic, name, value, &err);
    struct settings settings = {.topic_defaults = defaults};
    if (!topic_settings_set(&settings.topic_defaults, name, value, &err)) {
        return;
    }
    (void)topic_setting_suits(DURABILITY_RELAXED, name, value, &err);

    /* What DescribeConfigs shows must be accepted back. */
    const struct setting *setting = setting_find_for_topic(name, &err);
    if (setting->effect == SETTING_ACTIVE && setting->type < SETTING_TEXT) {
        struct buffer shown = {0};
        setting_format(setting, &settings, &shown);
        ASSERT(topic_settings_set(&settings.topic_defaults, name, buffer_bytes(&shown), &err));
        buffer_deinit(&shown);
    }
}

static void seed_value(struct arena *arena)
{
    (void)arena;
    SEED_TEXTS("cleanup.policy=compact, delete", "min.cleanable.dirty.ratio=0.25",
               "retention.ms=-1", "leader.replication.throttled.replicas=0:1,1:2",
               "max.connections=9");
}

/* Short texts, each of which goes to every parser of such */

static void check_address(struct bytes text)
{
    struct address address;
    struct address again;
    struct error err;
    if (address_parse(&address, text, &err)) {
        ASSERT(address_parse(&again, bytes_of(address_format(&address).text), &err));
        ASSERT(again.port == address.port && strcmp(again.host, address.host) == 0);
    }
}

static void run_text(struct parts parts, struct arena *arena)
{
    const struct bytes text = parts.items[0];
    struct error err;
    check_address(text);

    struct uuid id;
    struct uuid again;
    if (uuid_parse(text, &id)) {
        ASSERT(uuid_parse(bytes_of(uuid_format(id).text), &again) && uuid_equal(id, again));
    }
    struct replica_set set = {0};
    (void)replica_set_parse(&set, text);
    (void)replica_set_contains(&set, 0, 1);
    replica_set_deinit(&set);

    struct jaas jaas;
    if (jaas_parse(&jaas, text, &err)) {
        (void)jaas_option(&jaas, "username");
    }
    jaas_deinit(&jaas);

    struct position position;
    (void)position_parse(&position, text_of(text, arena), &err);
}

static void seed_text(struct arena *arena)
{
    (void)arena;
    SEED_TEXTS("localhost:9092", "[::1]:1", "AAECAwQFBgcICQoLDA0ODw", "0:1, 2:3", "*", "+5", "@12",
               "2027-01-31T08:00:00Z",
               "org.Module required /* note */ username=\"a\\\"b\" password='c' x=y; // end");
}

/* A regular expression, and a name */

static void run_pattern(struct parts parts, struct arena *arena)
{
    (void)arena;
    struct error err;
    struct pattern *pattern = pattern_open(parts.items[0], &err);
    int64_t steps = PATTERN_MAX_STEPS;
    if (pattern != NULL) {
        (void)pattern_matches(pattern, ARRAY_LAST(parts), &steps);
    }
    pattern_close(&pattern);
}

static void seed_pattern(struct arena *arena)
{
    (void)arena;
    seed_lines("(?i)(orders|[[:alpha:]]\\d{1,3})+\\Q.\\E.*\\pL?$\norders.eu");
}

/* Principal mapping rules, and a subject */

static void run_rules(struct parts parts, struct arena *arena)
{
    (void)arena;
    struct error err;
    struct principal_rules *rules = principal_rules_open(parts.items[0], &err);
    if (rules != NULL) {
        struct string name = principal_rules_apply(rules, ARRAY_LAST(parts));
        string_deinit(&name);
    }
    principal_rules_close(&rules);
}

static void seed_rules(struct arena *arena)
{
    (void)arena;
    seed_lines("RULE:^CN=(.*?),OU=(x)?.*$/$1@$2/U , RULE:^CN=(.*)\\/(.{1,3})$/$2\\/\\$1/L,DEFAULT\n"
               "CN=Zo\xc3\xab,OU=a/b");
}

/* A keystore, or a certificate's subject in DER */

static void run_keystore(struct parts parts, struct arena *arena)
{
    (void)arena;
    const struct bytes file = parts.items[0];
    const struct tls_settings settings = {.keystore_path = {"own", 3},
                                          .truststore_path = {"trusted", 7}};
    struct tls_store store = {0};
    struct error err;
    (void)tls_store_read_own(&store, &settings, file, 1800000000000, &err);
    tls_store_deinit(&store);
    (void)tls_store_read_trusted(&store, &settings, file, &err);
    tls_store_deinit(&store);

    X509_NAME *subject = d2i_X509_NAME(NULL, &(const uint8_t *){file.data}, (long)file.size);
    if (subject != NULL) {
        struct string name = certificate_name(subject);
        ASSERT(strlen(name.data) == name.size);
        string_deinit(&name);
    }
    X509_NAME_free(subject);
    ERR_clear_error();
}

/* Ed25519 signs without chance, so the seed is the same in every run. */
static void seed_keystore(struct arena *arena)
{
    (void)arena;
    const uint8_t secret[32] = {1};
    EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, secret, sizeof secret);
    X509 *certificate = X509_new();
    X509_NAME *name = X509_get_subject_name(certificate);
    const char *const attributes[] = {"O", "CN", "UID", "emailAddress"};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        ASSERT(X509_NAME_add_entry_by_txt(name, attributes[i], MBSTRING_UTF8, BYTES(" a,b").data,
                                          -1, -1, i == 2 ? -1 : 0));
    }
    BIO *pem = BIO_new(BIO_s_mem());
    ASSERT(X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
           ASN1_TIME_set(X509_getm_notBefore(certificate), 1700000000) &&
           ASN1_TIME_set(X509_getm_notAfter(certificate), 1900000000) &&
           X509_sign(certificate, key, NULL) && PEM_write_bio_X509(pem, certificate) &&
           PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL));
    char *text = NULL;
    const size_t size = (size_t)BIO_get_mem_data(pem, &text);
    seed_whole(bytes_at(text, size));

    struct bytes subject;
    ASSERT(X509_NAME_get0_der(name, &subject.data, &subject.size));
    seed_whole(subject);
    BIO_free(pem);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

/* The `ballast` command's */

static void run_plan(struct parts parts, struct arena *arena)
{
    struct plan plan = {.arena = arena};
    struct error err;
    (void)plan_add_json(&plan, parts.items[0], &err);
    (void)plan_add_operand(&plan, text_of(parts.items[0], arena), true, &err);
    (void)plan_add_operand(&plan, text_of(parts.items[0], arena), false, &err);
    plan_deinit(&plan);
}

#define PLAN                                                                                       \
    "{\"version\":1,\"partitions\":[{\"topic\":\"t\",\"partition\":0,\"replicas\":[1,2],"          \
    "\"log_dirs\":[\"any\",\"any\"]}]}"

static void seed_plan(struct arena *arena)
{
    (void)arena;
    SEED_TEXTS("orders-0=1,2", PLAN, "\xef\xbb\xbf" PLAN,
               "Current partition replica assignment\n" PLAN
               "\n\nProposed partition reassignment configuration\n" PLAN);
    seed_whole(BYTES("\xff\xfe{\0}\0"));
}

static void run_arguments(struct parts parts, struct arena *arena)
{
    char **words = arena_alloc(arena, parts.count + 1, sizeof *words);
    for (size_t i = 0; i < parts.count; i++) {
        words[i] = (char *)text_of(parts.items[i], arena);
    }
    struct arguments arguments;
    struct error err;
    int64_t number = 0;
    if (arguments_parse(&arguments, (int)parts.count, words, &err)) {
        (void)arguments_check_options(&arguments, BROKER_OPTIONS, &err);
        (void)arguments_count(&arguments, OPTION_PARTITIONS, INT32_MAX, &number, &err);
        (void)arguments_span_ms(&arguments, OPTION_TIMEOUT, &number, &err);
    }
    arguments_deinit(&arguments);
}

static void seed_arguments(struct arena *arena)
{
    (void)arena;
    seed_lines("ballast\ntopic\n--partitions=3\n--timeout\n1.5\n--json\n--\n-x");
}

static void run_cluster_file(struct parts parts, struct arena *arena)
{
    (void)arena;
    struct sim *sim = sim_open(1);
    struct loop *loop = sim_node_loop(sim_add_node(sim, "node"));
    struct error err;
    struct dir *dir = dir_open(loop, "/etc", true, &err);
    ASSERT(file_replace(dir, "cluster", parts.items[0], FILE_PRIVATE, &err));
    struct cluster_file cluster;
    struct cluster_file again;
    if (cluster_file_load(loop, "/etc/cluster", &cluster, &err)) {
        ASSERT(cluster_file_save(loop, "/etc/cluster", &cluster, &err));
        ASSERT(cluster_file_load(loop, "/etc/cluster", &again, &err));
        ASSERT(cluster.key.number == again.key.number && cluster.key.stage == again.key.stage &&
               cluster_keys_agree(&cluster.key, &again.key));
    }
    dir_close(&dir);
    sim_close(&sim);
}

static void seed_cluster_file(struct arena *arena)
{
    seed_whole(arena_format(arena,
                            "ballast.cluster.format=1\ncluster.id=AAECAwQFBgcICQoLDA0ODw\n"
                            "broker.count=3\ndecoy.seed=AAECAwQFBgcICQoLDA0ODw\n"
                            "secret.number=1\nsecret=%064x\nnext.secret=%064x\n",
                            0xabcdef, 0xfedcba));
}

static const struct parser parsers[] = {
    {"file", run_file, seed_file, mutate_line, 32},
    {"client-file", run_client_file, seed_client_file, mutate_line, 32},
    {"value", run_value, seed_value, .mutate = mutate_line},
    {"text", run_text, .seed = seed_text},
    {"pattern", run_pattern, seed_pattern, .parts_max = 2},
    {"rules", run_rules, seed_rules, .parts_max = 2},
    {"keystore", run_keystore, .seed = seed_keystore},
    {"plan", run_plan, .seed = seed_plan},
    {"arguments", run_arguments, seed_arguments, .parts_max = 12},
    {"cluster-file", run_cluster_file, .seed = seed_cluster_file},
};

TARGET(parsers);
