#include "tests/unit/net/tls/pair.h"

struct pair *pair_open(int seed, const char *listener_lines, const char *caller_lines)
{
    struct pair *pair = NEW(struct pair);
    struct rig *rig = pair->rig = rig_open(seed);
    pair->address = rig->options.address;
    memcpy(pair->address.host, "server", sizeof "server");
    pair->listener = (struct listener){.name = "SSL"};
    if (listener_lines != NULL) {
        pair->listener.security = papers_settings(rig->server_node, listener_lines);
    }
    rig->options.listener = &pair->listener;
    rig_listen(rig);
    if (caller_lines != NULL) {
        struct error err;
        pair->caller = papers_settings(rig->client_node, caller_lines);
        pair->tls = tls_context_open(
            sim_node_loop(rig->client_node),
            &(struct tls_options){TLS_CALLER, &pair->caller.tls, "the caller", TLS_FOR_CLIENTS},
            &err);
        ck_assert_msg(pair->tls != NULL, "%s", err.message);
    }
    return pair;
}

void pair_close(struct pair **pair)
{
    struct pair *closing = *pair;
    *pair = NULL;
    tls_context_close(&closing->tls);
    sim_crash(closing->rig->client_node);
    sim_restart(closing->rig->client_node);
    rig_close(&closing->rig);
    security_deinit(&closing->caller);
    security_deinit(&closing->listener.security);
    memory_free(closing);
}

struct link *pair_call(const struct pair *pair)
{
    return link_open(sim_node_loop(pair->rig->client_node),
                     &(struct link_options){.address = pair->address, .tls = pair->tls});
}

struct outcome {
    bool has_ended;
    bool is_answered;
};

static void note_outcome(void *context, const void *response)
{
    *(struct outcome *)context = (struct outcome){true, response != NULL};
}

bool pair_ask(const struct pair *pair, struct link *link)
{
    struct outcome outcome = {0};
    struct call call;
    call_init(&call, note_outcome, &outcome);
    link_call(link, &call, &probe_api, &(struct probe_request){.padding = BYTES("")}, 30000);
    ck_assert(sim_run_until(pair->rig->sim, sim_flag_is_set, &outcome.has_ended, 60000));
    return outcome.is_answered;
}
