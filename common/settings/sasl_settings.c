#include "common/settings/sasl_settings.h"

#include "common/settings/jaas.h"

#define KAFKA_PACKAGE "org.apache.kafka.common.security."

struct bytes sasl_mechanism_name(enum sasl_mechanism mechanism)
{
    struct bytes names = BYTES(SASL_MECHANISM_NAMES);
    for (enum sasl_mechanism earlier = 0; earlier < mechanism; earlier++) {
        bytes_split(&names, '|');
    }
    return bytes_split(&names, '|');
}

bool sasl_mechanism_parse(struct bytes name, enum sasl_mechanism *mechanism)
{
    for (enum sasl_mechanism known = 0; known < SASL_MECHANISM_COUNT; known++) {
        if (bytes_equal_in_any_case(name, sasl_mechanism_name(known))) {
            *mechanism = known;
            return true;
        }
    }
    return false;
}

/* `classes` are within Kafka's package, with bars between. */
static bool is_among(struct bytes name, struct bytes classes)
{
    const struct bytes package = BYTES(KAFKA_PACKAGE);
    while (bytes_start_with(name, package) && !bytes_is_null(classes)) {
        if (bytes_equal(bytes_range(name, package.size, name.size), bytes_split(&classes, '|'))) {
            return true;
        }
    }
    return false;
}

static bool check_class(const char *setting, struct string name, struct bytes classes,
                        struct error *err)
{
    return name.size == 0 || is_among(string_bytes(name), classes) ||
           error_set(err, "%s names %s, and Ballast loads no Java classes", setting, name.data);
}

bool sasl_module_is_known(struct bytes name)
{
    return is_among(name, BYTES("plain.PlainLoginModule|scram.ScramLoginModule|"
                                "oauthbearer.OAuthBearerLoginModule"));
}

/* Options such as `username` are for Kafka's logins between brokers, and so have no effect. */
static bool check_jaas_parts(const struct jaas *jaas, struct error *err)
{
    if (!sasl_module_is_known(jaas->module)) {
        return error_set(err, "names a module other than Kafka's own for PLAIN, SCRAM and "
                              "OAUTHBEARER, and Ballast loads no Java classes");
    }
    EACH (option, jaas->options) {
        if (bytes_start_with(option->name, BYTES("user_"))) {
            return error_set(err,
                             "lists users' passwords, and Ballast keeps none in a file; "
                             "remove them, and make each user with `ballast user create NAME`");
        }
        if (bytes_start_with(option->name, BYTES("ssl.")) ||
            bytes_start_with(option->name, BYTES("unsecuredValidator"))) {
            return error_set(err, "has options for checking tokens; a key set is fetched under the "
                                  "system's authorities, and unsigned tokens are never accepted");
        }
    }
    return true;
}

static bool check_jaas(struct string text, struct error *err)
{
    if (text.size == 0) {
        return true;
    }
    struct jaas jaas;
    struct error fault;
    const bool ok =
        jaas_parse(&jaas, string_bytes(text), &fault) && check_jaas_parts(&jaas, &fault);
    jaas_deinit(&jaas);
    return ok || error_set(err, "sasl.jaas.config %s", fault.message);
}

/* A provider signs tokens for all its tenants and services with the same keys. */
static bool check_expectation(const char *what, struct string expected, bool allows_any,
                              struct error *err)
{
    return expected.size > 0 || allows_any ||
           error_set(err,
                     "sasl.oauthbearer.expected.%s is required for OAUTHBEARER, unless "
                     "sasl.oauthbearer.allow.unverified.%s is true",
                     what, what);
}

static bool check_tokens(const struct sasl_settings *settings, struct error *err)
{
    const struct bytes url = string_bytes(settings->keys.url);
    if (!bytes_start_with(url, BYTES("https://")) && !bytes_start_with(url, BYTES("http://")) &&
        !bytes_start_with(url, BYTES("file:"))) {
        return error_set(err, "sasl.oauthbearer.jwks.endpoint.url must be an https:, http: or "
                              "file: URL for OAUTHBEARER, as unsigned tokens are never accepted");
    }
    const char *authority = settings->keys.url.data + strcspn(settings->keys.url.data, "/");
    authority += strspn(authority, "/");
    if (url.data[0] == 'h' && authority[strcspn(authority, "@/?#")] == '@') {
        return error_set(err, "sasl.oauthbearer.jwks.endpoint.url has a user's name, and a key set "
                              "is fetched without one");
    }
    if (settings->tokens.subject_claim.size == 0) {
        return error_set(err, "sasl.oauthbearer.sub.claim.name is empty");
    }
    return check_expectation("issuer", settings->tokens.issuer, settings->allows_any_issuer, err) &&
           check_expectation("audience", settings->tokens.audiences, settings->allows_any_audience,
                             err) &&
           check_class("sasl.oauthbearer.jwt.validator.class", settings->validator_class,
                       BYTES("oauthbearer.DefaultJwtValidator|oauthbearer.BrokerJwtValidator"),
                       err);
}

static bool check_mechanism(const struct sasl_settings *settings, enum sasl_mechanism mechanism,
                            struct error *err)
{
    return check_jaas(settings->jaas, err) &&
           check_class("sasl.server.callback.handler.class", settings->handler_class,
                       BYTES("plain.internals.PlainServerCallbackHandler|"
                             "scram.internals.ScramServerCallbackHandler|"
                             "oauthbearer.OAuthBearerValidatorCallbackHandler|"
                             "oauthbearer.secured.OAuthBearerValidatorCallbackHandler"),
                       err) &&
           (mechanism != SASL_OAUTHBEARER || check_tokens(settings, err));
}

bool sasl_settings_check(const struct sasl_settings all[SASL_MECHANISM_COUNT], struct error *err)
{
    bool has_any = false;
    for (enum sasl_mechanism mechanism = 0; mechanism < SASL_MECHANISM_COUNT; mechanism++) {
        if (sasl_is_enabled(all, mechanism)) {
            has_any = true;
            if (!check_mechanism(&all[mechanism], mechanism, err)) {
                return false;
            }
        }
    }
    return has_any || error_set(err, "sasl.enabled.mechanisms names none");
}
