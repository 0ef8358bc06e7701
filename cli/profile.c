#include "cli/profile.h"

#include "net/named_file.h"
#include "net/tls/context.h"
#include "platform/process.h"

/* Leaves `text` alone if there is no path. */
static bool load_text(struct loop *loop, struct string path, const char *setting,
                      struct string *text, struct error *err)
{
    if (path.data == NULL) {
        return true;
    }
    struct buffer content = {0};
    const bool ok = named_file_load(loop, path.data, &content, err);
    if (ok) {
        string_set(text, bytes_trim(properties_without_mark(buffer_bytes(&content))));
    }
    buffer_deinit(&content);
    return ok || error_wrap(err, "%s", setting);
}

static bool open_tls(struct profile *profile, struct loop *loop, struct error *err)
{
    struct client_settings *settings = &profile->settings;
    struct tls_settings *tls = &settings->security.tls;
    if (!load_text(loop, settings->key_path, "ssl.key.location", &tls->key, err) ||
        !load_text(loop, settings->certificate_path, "ssl.certificate.location",
                   &tls->certificate_chain, err)) {
        return error_wrap(err, "%s", profile->path);
    }
    if ((settings->key_path.data != NULL || settings->certificate_path.data != NULL) &&
        (tls->key.data == NULL || tls->certificate_chain.data == NULL)) {
        return error_set(err, "%s: set both ssl.key.location and ssl.certificate.location",
                         profile->path);
    }
    profile->tls = tls_context_open(
        loop, &(struct tls_options){TLS_CALLER, tls, profile->path, TLS_FOR_CLIENTS}, err);
    return profile->tls != NULL;
}

/* RFC 6750's b64token. Anything else would not come through the login's message whole. */
static bool is_token(struct string text)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~+/=";
    return text.size > 0 && strspn(text.data, alphabet) == text.size;
}

static bool load_token(const struct profile *profile, struct loop *loop, struct string *token,
                       struct error *err)
{
    const struct string path = profile->settings.token_path;
    return (load_text(loop, path, "sasl.oauthbearer.token.endpoint.url", token, err) &&
            (is_token(*token) ||
             error_set(err, "%s must hold one token, and nothing else", path.data))) ||
           error_wrap(err, "%s", profile->path);
}

static bool prepare_login(struct profile *profile, struct loop *loop, struct error *err)
{
    const struct client_settings *settings = &profile->settings;
    const bool has_token = settings->mechanism == SASL_OAUTHBEARER;
    if (has_token && !load_token(profile, loop, &profile->token, err)) {
        return false;
    }
    profile->login =
        (struct sasl_login){settings->mechanism, string_bytes(settings->user),
                            string_bytes(has_token ? profile->token : settings->password)};
    return true;
}

bool profile_load(struct profile *profile, struct loop *loop, const struct arguments *arguments,
                  struct error *err)
{
    const char *given = arguments_text(arguments, OPTION_COMMAND_CONFIG);
    const char *path = given != NULL ? given : process_variable(PROFILE_VARIABLE);
    if (path == NULL || path[0] == '\0') {
        return true;
    }
    profile->path = path;
    struct client_settings *settings = &profile->settings;
    struct buffer text = {0};
    const bool ok =
        (named_file_load(loop, path, &text, err) ||
         error_wrap(err, "%s", given != NULL ? "--command-config" : PROFILE_VARIABLE)) &&
        client_settings_parse(settings, path, buffer_bytes(&text), err) &&
        (!security_has(&settings->security, LAYER_TLS) || open_tls(profile, loop, err)) &&
        (!security_has(&settings->security, LAYER_SASL) || prepare_login(profile, loop, err));
    buffer_deinit(&text);
    return ok;
}

struct link_options profile_link_options(const struct profile *profile,
                                         const struct address *address)
{
    const struct client_settings *settings = &profile->settings;
    return (struct link_options){
        .address = *address,
        .login = security_has(&settings->security, LAYER_SASL) ? &profile->login : NULL,
        .tls = profile->tls,
        .client_id = string_bytes(settings->client_id),
    };
}

void profile_renew_token(struct profile *profile, struct loop *loop)
{
    struct string fresh = {0};
    struct error ignored;
    if (profile->token.data != NULL && load_token(profile, loop, &fresh, &ignored) &&
        !bytes_equal(string_bytes(fresh), string_bytes(profile->token))) {
        profile->token_number++;
        string_set(&profile->token, string_bytes(fresh));
        profile->login.secret = string_bytes(profile->token);
    }
    string_deinit(&fresh);
}

void profile_deinit(struct profile *profile)
{
    tls_context_close(&profile->tls);
    string_deinit(&profile->token);
    client_settings_deinit(&profile->settings);
}
