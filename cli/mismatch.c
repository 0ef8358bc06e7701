#include "cli/mismatch.h"

#include "net/tls/context.h"
#include "platform/process.h"
#include "protocol/messages/sasl.h"

enum {
    KNOCK_TIMEOUT_MS = 3000
};

enum reception {
    RECEPTION_UNCLEAR,
    RECEPTION_HANG_UP,
    RECEPTION_DISTRUST, /* It speaks TLS, and one side has refused the other. */
    RECEPTION_OPEN,
    RECEPTION_LOGIN,
};

struct knock {
    struct loop *loop;
    struct link *link;
    enum reception reception;
};

static void on_answer(void *context, const void *response)
{
    struct knock *knock = context;
    const struct sasl_handshake_response *answer = response;
    if (answer != NULL) {
        knock->reception = answer->mechanisms.count > 0 ? RECEPTION_LOGIN : RECEPTION_OPEN;
    } else if (link_was_denied(knock->link)) {
        knock->reception = RECEPTION_DISTRUST;
    } else if (link_had_connected(knock->link)) {
        knock->reception = RECEPTION_HANG_UP;
    }
    loop_stop(knock->loop, 0);
}

/* Only a listener with logins answers the request for no mechanism with a list of its own. */
static enum reception knock_at(struct loop *loop, const struct address *address,
                               struct tls_context *tls)
{
    struct knock knock = {loop,
                          link_open(loop, &(struct link_options){.address = *address, .tls = tls}),
                          RECEPTION_UNCLEAR};
    struct call call;
    call_init(&call, on_answer, &knock);
    link_call(knock.link, &call, &sasl_handshake_api,
              &(struct sasl_handshake_request){.mechanism = BYTES("")}, KNOCK_TIMEOUT_MS);
    loop_run(loop);
    link_close(&knock.link);
    return knock.reception;
}

static enum reception knock_with_tls(struct loop *loop, const struct address *address)
{
    const struct tls_settings settings = {.versions = TLS_VERSION_1_2 | TLS_VERSION_1_3};
    struct error ignored;
    struct tls_context *tls = tls_context_open(
        loop, &(struct tls_options){TLS_CALLER, &settings, "ballast", TLS_FOR_CLIENTS}, &ignored);
    const enum reception reception = tls != NULL ? knock_at(loop, address, tls) : RECEPTION_UNCLEAR;
    tls_context_close(&tls);
    return reception;
}

enum mismatch mismatch_find(struct loop *loop, const struct profile *profile,
                            const struct address *address, struct error *err)
{
    bool has_tls = profile->tls != NULL;
    enum reception reception = knock_at(loop, address, profile->tls);
    if (reception == RECEPTION_HANG_UP) {
        has_tls = !has_tls;
        reception = has_tls ? knock_with_tls(loop, address) : knock_at(loop, address, NULL);
    }
    const enum security_protocol own = profile->settings.security.protocol;
    const char *wanted = "SSL or SASL_SSL";
    if (reception == RECEPTION_OPEN || reception == RECEPTION_LOGIN) {
        const enum security_protocol found = (enum security_protocol)(
            (has_tls ? LAYER_TLS : 0) | (reception == RECEPTION_LOGIN ? LAYER_SASL : 0));
        if (found == own) {
            return MISMATCH_NONE;
        }
        wanted = security_protocol_name(found);
    } else if (reception != RECEPTION_DISTRUST || profile->tls != NULL) {
        return MISMATCH_UNKNOWN;
    }
    error_set(err, "that port speaks %s, not %s; set security.protocol in %s", wanted,
              security_protocol_name(own),
              profile->path != NULL ? profile->path : "a file, and give it as --command-config");
    return MISMATCH_FOUND;
}
