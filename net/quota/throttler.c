/* A server's quotas: which apply to a client, what a change of them does, and the log. */
#include "net/quota/private.h"

/* One percent of a thread, in the microseconds a second that its meter counts. */
#define US_PER_PERCENT 10000.0

enum {
    LOG_INTERVAL_MS = 60000
};

void throttler_open(struct server *server)
{
    if (server->options.quotas.table == NULL) {
        return;
    }
    struct throttler *throttler = NEW(struct throttler);
    throttler->server = server;
    throttler->options = server->options.quotas;
    struct hash128 secret;
    loop_random(server->loop, &secret, sizeof secret);
    accounts_init(&throttler->accounts, secret, server->options.budget->meters_bytes);
    doorstep_init(throttler);
    refusal_log_init(&throttler->log, server->loop, "throttlings");
    server->throttler = throttler;
}

void throttler_close(struct server *server)
{
    struct throttler *closing = server->throttler;
    server->throttler = NULL;
    if (closing != NULL) {
        refusal_log_deinit(&closing->log);
        doorstep_deinit(closing);
        accounts_deinit(&closing->accounts);
        memory_free(closing);
    }
}

/* Whoever is still over a quota gets in line again with its next request, in the same order. */
void server_review_quotas(struct server *server)
{
    struct throttler *throttler = server->throttler;
    if (throttler->reviewed_version != throttler->options.table->version) {
        throttler->reviewed_version = throttler->options.table->version;
        LIST_EACH (restraint, &throttler->throttled, struct restraint, in_throttled) {
            restraint_lift(restraint);
        }
    }
}

struct tariff throttler_draw_tariff(const struct throttler *throttler,
                                    const struct connection *connection, struct bytes client_id)
{
    const struct quota_options *options = &throttler->options;
    const struct bytes principal = connection_principal(connection);
    const struct bytes user = bytes_range(principal, BYTES("User:").size, principal.size);
    struct tariff tariff = {.version = options->table->version, .is_free = true};
    for (enum quota_key key = 0; key < CLIENT_KEY_COUNT; key++) {
        const struct quota quota = quotas_find(options->table, key, user, client_id);
        tariff.terms[key] = accounts_term(&throttler->accounts, key, quota, user, client_id);
        tariff.terms[key].burst_ms = options->burst_ms;
        tariff.is_free &= quota.limit == 0;
    }
    tariff.terms[QUOTA_REQUEST_PERCENTAGE].rate *= US_PER_PERCENT;
    tariff.terms[QUOTA_CONTROLLER_MUTATION_RATE].burst_ms = options->mutation_burst_ms;
    return tariff;
}

struct account *throttler_account(struct throttler *throttler, const struct term *term)
{
    return term->rate > 0
               ? accounts_get(&throttler->accounts, term, loop_now(throttler->server->loop))
               : NULL;
}

bool throttler_should_log(struct throttler *throttler, struct account *account, struct bytes who)
{
    const struct instant now = loop_now(throttler->server->loop);
    if (instant_before(now, account->quiet_until)) {
        return false;
    }
    account->quiet_until = instant_after(now, LOG_INTERVAL_MS);
    return refusal_log_admits(&throttler->log, who, (uint32_t)account->id.low);
}

void throttler_report(struct connection *connection, struct account *account, enum quota_key key,
                      struct bytes client_id)
{
    const struct server *server = connection->server;
    const struct bytes principal = connection_principal(connection);
    if (throttler_should_log(server->throttler, account, principal)) {
        /* What the client has chosen comes last, where it cannot pass for the rest. */
        diag_info(loop_diag(server->loop),
                  "throttled \"%.*s\" at %s: over %.*s=%.15g as client \"%.*s\"",
                  BYTES_ARG(principal), socket_peer(connection->stream.socket)->host,
                  BYTES_ARG(quota_key_name(key)),
                  account->meter.rate / (key == QUOTA_REQUEST_PERCENTAGE ? US_PER_PERCENT : 1),
                  BYTES_ARG(client_id));
    }
}
