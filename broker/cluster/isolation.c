#include "broker/cluster/isolation.h"

#include "protocol/internal/peer.h"

enum {
    ROUND_MS = 1000
};

enum peer_state {
    PEER_SILENT,
    PEER_DEAD,
    PEER_WITHOUT_CONTROLLER,
    PEER_WITH_CONTROLLER,
};

/* Each round has new connections, since an old one can look alive behind a cut. */
struct peer_probe {
    struct address address;
    struct link *link;
    struct call call;
    enum peer_state state;
};

static void on_answer(void *context, const void *answer)
{
    struct peer_probe *probe = context;
    const struct peer_probe_response *response = answer;
    if (response != NULL) {
        probe->state = response->has_controller ? PEER_WITH_CONTROLLER : PEER_WITHOUT_CONTROLLER;
        link_close(&probe->link);
    }
}

static void on_link_event(void *context, enum link_event event)
{
    struct peer_probe *probe = context;
    if (event == LINK_UP) {
        const struct peer_probe_request request = {0};
        link_call(probe->link, &probe->call, &peer_probe_api, &request, ROUND_MS);
    } else if (event == LINK_REFUSED) {
        probe->state = PEER_DEAD;
        link_close(&probe->link);
    }
}

static void close_probes(struct isolation *isolation)
{
    EACH (probe, isolation->probes) {
        link_close(&probe->link);
    }
    ARRAY_DEINIT(isolation->probes);
}

void isolation_begin_probing(struct isolation *isolation)
{
    close_probes(isolation);
    const struct cluster_view *view = isolation->view;
    MAP_EACH (entry, &view->image.brokers) {
        const struct broker_record *broker = entry->value;
        const struct endpoint *endpoint = &broker->internal_endpoint;
        struct peer_probe probe = {0};
        struct error ignored;
        if (broker->broker_id != view->broker_id && !broker->is_fenced &&
            address_make(&probe.address, endpoint->host, endpoint->port, &ignored)) {
            ARRAY_PUSH(isolation->probes, probe);
        }
    }
    EACH (probe, isolation->probes) {
        call_init(&probe->call, on_answer, probe);
        const struct link_options options = {.address = probe->address,
                                             .keyring = view->keyring,
                                             .changed = on_link_event,
                                             .context = probe};
        probe->link = link_open(isolation->loop, &options);
    }
    timer_start(&isolation->round, ROUND_MS);
}

static enum isolation_verdict judge(const struct isolation *isolation)
{
    size_t counts[PEER_WITH_CONTROLLER + 1] = {0};
    EACH (probe, isolation->probes) {
        counts[probe->state]++;
    }
    if (counts[PEER_WITH_CONTROLLER] > 0) {
        return ISOLATION_FROM_CONTROLLERS;
    }
    const bool is_alone = counts[PEER_WITHOUT_CONTROLLER] == 0 && counts[PEER_SILENT] > 0;
    return is_alone ? ISOLATION_FROM_ALL : ISOLATION_NONE;
}

static void end_round(void *context)
{
    struct isolation *isolation = context;
    const enum isolation_verdict verdict = judge(isolation);
    if (verdict != ISOLATION_NONE && verdict != isolation->verdict) {
        diag_warn(loop_diag(isolation->loop),
                  "this broker is cut off from %s, so it sends clients elsewhere for metadata",
                  verdict == ISOLATION_FROM_ALL ? "all other nodes" : "the active controller");
    }
    isolation->verdict = verdict;
    isolation_begin_probing(isolation);
}

void isolation_init(struct isolation *isolation, struct loop *loop, const struct cluster_view *view)
{
    *isolation = (struct isolation){.loop = loop, .view = view};
    timer_init(&isolation->round, loop, end_round, isolation);
}

void isolation_end_probing(struct isolation *isolation)
{
    close_probes(isolation);
    timer_stop(&isolation->round);
    isolation->verdict = ISOLATION_NONE;
}
