/*
 * A client's line to the coordinator of a group or a transactional id, for one request at a time.
 */
#pragma once

#include "tests/sim/clients/channel.h"

struct liaison {
    struct site *site;
    struct string key;
    bool is_for_transactions;
    bool is_searching;
    int32_t coordinator; /* -1 while it is being looked for. */
    struct channel *channel;
    struct timer next;

    /* Called a moment after each answer, once the coordinator is known. If it does not call
     * liaison_send, the liaison idles until liaison_wake. */
    void (*act)(void *context);
    void (*done)(void *context, const void *response);
    void *context;
};

void liaison_init(struct liaison *liaison, struct site *site, struct bytes key,
                  void (*act)(void *context), void *context);
void liaison_deinit(struct liaison *liaison);

/* The exchange's context is the liaison's. With no response, the coordinator is forgotten. */
void liaison_send(struct liaison *liaison, struct exchange exchange);

/* True if `error` is about the coordinator and not the request. It is then looked for again. */
bool liaison_absorb(struct liaison *liaison, enum kafka_error error);

/* Has `act` called as soon as the coordinator is known. No request may be outstanding. */
void liaison_wake(struct liaison *liaison);

/* Turns to another key. */
void liaison_switch(struct liaison *liaison, struct bytes key);
