/*
 * connection_creation_rate. A socket from an address that is over it waits, unread and before any
 * handshake, and then has one more try. The wait is what slows a client that reconnects at once.
 */
#include "net/quota/private.h"

enum {
    WAIT_MS = 1000,
    CALLERS_MAX = 64, /* Each holds a descriptor and a kernel's buffer. More are closed at once. */
};

struct caller {
    struct list_node node;
    const struct entrance *entrance;
    struct socket *socket;
    struct instant due;
};

/* Counts the connection if it may be opened. */
static bool let_in(struct throttler *throttler, const struct socket *socket)
{
    const struct bytes host = bytes_of(socket_peer(socket)->host);
    const double rate = quotas_find_for_ip(throttler->options.table, host);
    if (rate == 0) {
        return true;
    }
    struct term term = accounts_term_of_address(&throttler->accounts, rate, host);
    term.burst_ms = throttler->options.burst_ms;
    struct account *account = throttler_account(throttler, &term);
    if (meter_balance(&account->meter) >= 1) {
        account_charge(account, 1);
        return true;
    }
    if (throttler_should_log(throttler, account, host)) {
        diag_info(loop_diag(throttler->server->loop), "throttled the address %.*s: over %.*s=%.15g",
                  BYTES_ARG(host), BYTES_ARG(quota_key_name(QUOTA_CONNECTION_CREATION_RATE)), rate);
    }
    return false;
}

static void dismiss(struct caller *caller)
{
    list_remove(&caller->node);
    socket_close(&caller->socket);
    memory_free(caller);
}

static void answer_callers(void *context)
{
    struct throttler *throttler = context;
    LIST_EACH (caller, &throttler->doorstep.callers, struct caller, node) {
        if (instant_before(loop_now(throttler->server->loop), caller->due)) {
            timer_start_at(&throttler->doorstep.next, caller->due);
            return;
        }
        if (let_in(throttler, caller->socket)) {
            connection_open(caller->entrance, caller->socket);
            caller->socket = NULL;
        }
        dismiss(caller);
    }
}

void doorstep_receive(const struct entrance *entrance, struct socket *socket)
{
    struct throttler *throttler = entrance->server->throttler;
    if (throttler == NULL || let_in(throttler, socket)) {
        connection_open(entrance, socket);
        return;
    }
    struct doorstep *doorstep = &throttler->doorstep;
    if (doorstep->callers.count == CALLERS_MAX) {
        socket_close(&socket);
        return;
    }
    struct caller *caller = NEW(struct caller);
    *caller = (struct caller){.entrance = entrance,
                              .socket = socket,
                              .due = instant_after(loop_now(entrance->server->loop), WAIT_MS)};
    list_append(&doorstep->callers, &caller->node);
    if (!timer_is_running(&doorstep->next)) {
        timer_start_at(&doorstep->next, caller->due);
    }
}

void doorstep_init(struct throttler *throttler)
{
    timer_init(&throttler->doorstep.next, throttler->server->loop, answer_callers, throttler);
}

void doorstep_deinit(struct throttler *throttler)
{
    timer_stop(&throttler->doorstep.next);
    LIST_EACH (caller, &throttler->doorstep.callers, struct caller, node) {
        dismiss(caller);
    }
}
