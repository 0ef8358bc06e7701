#include "common/settings/client_settings.h"

#include "common/settings/jaas.h"

#define FILE_SCHEME BYTES("file:")
#define CLIENT_ID_MAX_BYTES ((size_t)INT16_MAX)

struct reading {
    struct client_settings *settings;
    const char *file_name;
    struct properties file;
    struct error *err;
};

/* NULL if it is absent or empty. */
static const struct property *line_of(const struct reading *reading, const char *name)
{
    const struct property *line = properties_find(&reading->file, bytes_of(name));
    return line != NULL && line->value.size > 0 ? line : NULL;
}

static struct string text_of(const struct reading *reading, const char *name)
{
    const struct property *line = line_of(reading, name);
    return line != NULL ? string_copy(line->value) : (struct string){0};
}

static bool refuse(const struct reading *reading, const struct property *line, const char *fault)
{
    return error_set(reading->err, "%s:%zu: %.*s %s", reading->file_name, line->line,
                     BYTES_ARG(line->key), fault);
}

/* The line stays under a name that nothing reads. */
static void pass_over(struct reading *reading, const char *name)
{
    EACH (line, reading->file) {
        line->key = bytes_equal(line->key, bytes_of(name)) ? BYTES("") : line->key;
    }
}

static bool has_value(const struct property *line, const char *value)
{
    return line != NULL && bytes_equal_in_any_case(line->value, bytes_of(value));
}

/* Gives librdkafka's lines the names and the values that Java has for the same. */
static void translate(struct reading *reading)
{
    static const struct {
        const char *name;
        const char *in_java;
        const char *rival; /* Java's other way to give it. */
    } spellings[] = {
        {"metadata.broker.list", "bootstrap.servers", NULL},
        {"socket.timeout.ms", "request.timeout.ms", NULL},
        {"sasl.mechanisms", "sasl.mechanism", NULL},
        {"ssl.ca.location", "ssl.truststore.location", "ssl.truststore.certificates"},
        {"ssl.ca.pem", "ssl.truststore.certificates", "ssl.truststore.location"},
        {"ssl.key.pem", "ssl.keystore.key", "ssl.keystore.location"},
        {"ssl.certificate.pem", "ssl.keystore.certificate.chain", "ssl.keystore.location"},
    };
    if (has_value(line_of(reading, "ssl.ca.location"), "probe")) {
        pass_over(reading, "ssl.ca.location");
    }
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (line_of(reading, spellings[i].in_java) != NULL ||
            (spellings[i].rival != NULL && line_of(reading, spellings[i].rival) != NULL) ||
            line_of(reading, spellings[i].name) == NULL) {
            pass_over(reading, spellings[i].name);
            continue;
        }
        pass_over(reading, spellings[i].in_java);
        EACH (line, reading->file) {
            if (bytes_equal(line->key, bytes_of(spellings[i].name))) {
                line->key = bytes_of(spellings[i].in_java);
            }
        }
    }
    EACH (line, reading->file) {
        if (bytes_equal(line->key, BYTES("ssl.endpoint.identification.algorithm")) &&
            has_value(line, "none")) {
            line->value = BYTES("");
        }
    }
}

/* Java would replace such a reference, so taking it as it stands would send a wrong password. */
static bool check_no_references(const struct reading *reading)
{
    if (line_of(reading, "config.providers") == NULL) {
        return true;
    }
    EACH (line, reading->file) {
        if (memmem(line->value.data, line->value.size, "${", 2) != NULL) {
            return refuse(reading, line,
                          "refers to one of config.providers; write the value itself");
        }
    }
    return true;
}

static bool read_general(const struct reading *reading)
{
    struct client_settings *settings = reading->settings;
    settings->bootstrap_servers = text_of(reading, "bootstrap.servers");
    settings->client_id = text_of(reading, "client.id");
    if (settings->client_id.size > CLIENT_ID_MAX_BYTES) {
        return refuse(reading, line_of(reading, "client.id"), "is longer than 32767 bytes");
    }
    const struct property *timeout = line_of(reading, "request.timeout.ms");
    timeout = timeout != NULL ? timeout : line_of(reading, "default.api.timeout.ms");
    if (timeout != NULL && (!bytes_to_int64(timeout->value, &settings->timeout_ms) ||
                            settings->timeout_ms < 1 || settings->timeout_ms > INT32_MAX)) {
        return refuse(reading, timeout, "must be a whole number from 1 to 2147483647");
    }
    const struct property *protocol = line_of(reading, "security.protocol");
    return protocol == NULL ||
           security_protocol_parse(protocol->value, &settings->security.protocol) ||
           refuse(reading, protocol, "must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL");
}

static bool read_tls(struct reading *reading)
{
    struct client_settings *settings = reading->settings;
    const struct property *verifies = line_of(reading, "enable.ssl.certificate.verification");
    if (verifies != NULL && !has_value(verifies, "true")) {
        return refuse(reading, verifies,
                      "can only be true; give the broker's certificate as ssl.ca.location");
    }
    if (line_of(reading, "ssl.keystore.location") == NULL) {
        settings->key_path = text_of(reading, "ssl.key.location");
        settings->certificate_path = text_of(reading, "ssl.certificate.location");
    }
    pass_over(reading, "ssl.key.location");
    pass_over(reading, "ssl.certificate.location");

    struct security tls_alone = {.protocol = SECURITY_SSL};
    const struct security_source source = {&reading->file, reading->file_name, NULL};
    const bool ok = security_read(&tls_alone, &source, reading->err);
    settings->security.tls = tls_alone.tls;
    settings->security.tls.client_auth = CLIENT_AUTH_NONE;
    return ok;
}

static bool take_jaas(const struct reading *reading, const struct property *line,
                      const struct jaas *jaas)
{
    if (!sasl_module_is_known(jaas->module)) {
        return refuse(reading, line,
                      "names a module other than Kafka's own for PLAIN, SCRAM and OAUTHBEARER");
    }
    if (bytes_equal_in_any_case(jaas_option(jaas, "tokenauth"), BYTES("true"))) {
        return refuse(reading, line, "asks for a delegation token; log in with a password");
    }
    const struct bytes user = jaas_option(jaas, "username");
    const struct bytes password = jaas_option(jaas, "password");
    if (user.size == 0 || password.size == 0) {
        return refuse(reading, line, "needs both username=\"...\" and password=\"...\"");
    }
    reading->settings->user = string_copy(user);
    reading->settings->password = string_copy(password);
    return true;
}

static bool read_password(const struct reading *reading)
{
    struct client_settings *settings = reading->settings;
    const struct property *line = line_of(reading, "sasl.jaas.config");
    if (line == NULL) {
        settings->user = text_of(reading, "sasl.username");
        settings->password = text_of(reading, "sasl.password");
        return (settings->user.size > 0 && settings->password.size > 0) ||
               error_set(reading->err,
                         "%s: a login needs sasl.jaas.config, or sasl.username and sasl.password",
                         reading->file_name);
    }
    struct jaas jaas;
    struct error fault;
    bool ok = jaas_parse(&jaas, line->value, &fault);
    if (ok) {
        ok = take_jaas(reading, line, &jaas);
    } else {
        error_set(&fault, "%s if it has several lines, end all but the last with a backslash",
                  fault.message);
        refuse(reading, line, fault.message);
    }
    jaas_deinit(&jaas);
    return ok;
}

static bool read_token_path(const struct reading *reading)
{
    const struct property *url = line_of(reading, "sasl.oauthbearer.token.endpoint.url");
    if (url == NULL || !bytes_start_with(url->value, FILE_SCHEME)) {
        return error_set(reading->err,
                         "%s: for OAUTHBEARER, put a token from your provider in a file, and set "
                         "sasl.oauthbearer.token.endpoint.url=file:PATH",
                         reading->file_name);
    }
    struct bytes path = bytes_range(url->value, FILE_SCHEME.size, url->value.size);
    while (bytes_start_with(path, BYTES("//"))) {
        path = bytes_range(path, 1, path.size);
    }
    reading->settings->token_path = string_copy(path);
    return true;
}

static bool read_login(const struct reading *reading)
{
    static const char choices[] = "must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER";
    const struct property *line = line_of(reading, "sasl.mechanism");
    if (line == NULL) {
        return error_set(reading->err, "%s: sasl.mechanism is missing, and %s", reading->file_name,
                         choices);
    }
    if (!sasl_mechanism_parse(line->value, &reading->settings->mechanism)) {
        return refuse(reading, line, choices);
    }
    return reading->settings->mechanism == SASL_OAUTHBEARER ? read_token_path(reading)
                                                            : read_password(reading);
}

bool client_settings_parse(struct client_settings *settings, const char *file_name,
                           struct bytes text, struct error *err)
{
    *settings = (struct client_settings){0};
    struct reading reading = {.settings = settings, .file_name = file_name, .err = err};
    bool ok = properties_parse(&reading.file, file_name, text, err);
    if (ok) {
        translate(&reading);
        ok = check_no_references(&reading) && read_general(&reading) &&
             (!security_has(&settings->security, LAYER_TLS) || read_tls(&reading)) &&
             (!security_has(&settings->security, LAYER_SASL) || read_login(&reading));
    }
    properties_deinit(&reading.file);
    return ok;
}

void client_settings_deinit(struct client_settings *settings)
{
    string_deinit(&settings->bootstrap_servers);
    string_deinit(&settings->client_id);
    security_deinit(&settings->security);
    string_deinit(&settings->key_path);
    string_deinit(&settings->certificate_path);
    string_deinit(&settings->user);
    string_deinit(&settings->password);
    string_deinit(&settings->token_path);
}
