#include "tests/sim/clients/liaison.h"

#include "protocol/messages/find_coordinator.h"

enum {
    PAUSE_MAX_MS = 150,
    SEARCH_TIMEOUT_MS = 500,
    VERSION_WITH_ONE_KEY = 2,
};

static void rest(struct liaison *liaison)
{
    timer_start(&liaison->next, site_pick(liaison->site, 1, PAUSE_MAX_MS));
}

static void on_found(void *context, const void *response)
{
    struct liaison *liaison = context;
    const struct find_coordinator_response *found = response;
    liaison->is_searching = false;
    if (found != NULL && found->error_code == KAFKA_NONE) {
        liaison->coordinator = found->node_id;
    }
    rest(liaison);
}

static void on_next(void *context)
{
    struct liaison *liaison = context;
    struct site *site = liaison->site;
    if (liaison->coordinator >= 0) {
        liaison->act(liaison->context);
        return;
    }
    const struct find_coordinator_request request = {
        .key = string_bytes(liaison->key), .key_type = liaison->is_for_transactions ? 1 : 0};
    liaison->is_searching = true;
    channel_send(channel_renew(&liaison->channel, site, site_pick(site, 1, site->broker_count)),
                 (struct exchange){.api = &find_coordinator_api,
                                   .version = VERSION_WITH_ONE_KEY,
                                   .request = &request,
                                   .timeout_ms = SEARCH_TIMEOUT_MS,
                                   .done = on_found,
                                   .context = liaison});
}

void liaison_init(struct liaison *liaison, struct site *site, struct bytes key,
                  void (*act)(void *context), void *context)
{
    *liaison = (struct liaison){.site = site, .act = act, .context = context};
    liaison_switch(liaison, key);
    timer_init(&liaison->next, site->loop, on_next, liaison);
    rest(liaison);
}

void liaison_deinit(struct liaison *liaison)
{
    channel_close(&liaison->channel);
    timer_stop(&liaison->next);
    string_deinit(&liaison->key);
}

static void on_response(void *context, const void *response)
{
    struct liaison *liaison = context;
    if (response == NULL) {
        liaison->coordinator = -1;
    }
    liaison->done(liaison->context, response);
    rest(liaison);
}

void liaison_send(struct liaison *liaison, struct exchange exchange)
{
    liaison->done = exchange.done;
    exchange.done = on_response;
    exchange.context = liaison;
    channel_send(channel_renew(&liaison->channel, liaison->site, liaison->coordinator), exchange);
}

bool liaison_absorb(struct liaison *liaison, enum kafka_error error)
{
    const bool is_absorbed = error == KAFKA_NOT_COORDINATOR ||
                             error == KAFKA_COORDINATOR_NOT_AVAILABLE ||
                             error == KAFKA_COORDINATOR_LOAD_IN_PROGRESS;
    if (is_absorbed) {
        liaison->coordinator = -1;
    }
    return is_absorbed;
}

void liaison_wake(struct liaison *liaison)
{
    if (!liaison->is_searching &&
        (liaison->coordinator >= 0 || !timer_is_running(&liaison->next))) {
        timer_start(&liaison->next, 0);
    }
}

void liaison_switch(struct liaison *liaison, struct bytes key)
{
    string_set(&liaison->key, key);
    liaison->coordinator = -1;
}
