#include "tests/drills/world/proxy.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/assert.h"
#include "tests/drills/world/system.h"
#include "tests/sim/drill.h"

static const uint16_t ports[] = {DRILL_CLIENT_PORT, DRILL_INTERNAL_PORT, DRILL_CONTROLLER_PORT};

enum gate_state {
    GATE_REFUSING,
    GATE_SILENT, /* A connection hangs in its handshake. */
    GATE_OPEN,
};

/* The listener that stands in one machine's namespace for one port of another. */
struct gate {
    size_t from;
    size_t to;
    uint16_t port;
    enum gate_state state;
    int socket; /* -1 while it refuses. */
};

struct machine {
    int network;
    enum presence presence;
    struct flow flows[PROXY_MACHINE_LIMIT][COUNT_OF(ports)]; /* By destination. */
};

struct proxy {
    /* The thread holds `lock` even while it sleeps. Whoever wants it takes the turnstile, so that
     * the thread cannot take the lock back, and rings the bell. */
    pthread_mutex_t lock;
    pthread_mutex_t turnstile;
    int bell;
    int news;
    pthread_t thread;
    bool must_stop;

    struct machine machines[PROXY_MACHINE_LIMIT];
    size_t machine_count;
    struct {
        ARRAY_OF(struct gate);
    } gates;
    struct list relays;
    struct {
        ARRAY_OF(struct pollfd);
    } watches; /* The gates', then two for each relay, then the bell's. */
};

struct address proxy_address(size_t machine, uint16_t port)
{
    struct address address = {.port = port};
    snprintf(address.host, sizeof address.host, "127.0.1.%zu", machine + 1);
    return address;
}

struct flow *proxy_nth_flow(struct proxy *proxy, size_t from, size_t to, size_t n)
{
    return n < COUNT_OF(ports) ? &proxy->machines[from].flows[to][n] : NULL;
}

struct flow *proxy_flow(struct proxy *proxy, size_t from, size_t to, uint16_t port)
{
    size_t n = 0;
    while (ports[n] != port) {
        n++;
        ASSERT(n < COUNT_OF(ports));
    }
    return proxy_nth_flow(proxy, from, to, n);
}

static struct sockaddr_in endpoint_of(const struct gate *gate)
{
    struct sockaddr_in endpoint = {.sin_family = AF_INET, .sin_port = htons(gate->port)};
    ASSERT(inet_pton(AF_INET, proxy_address(gate->to, gate->port).host, &endpoint.sin_addr) == 1);
    return endpoint;
}

/* A socket stays in the namespace that it was made in. Threads live on the first machine. */
static int open_socket(const struct proxy *proxy, size_t machine, int flags)
{
    network_enter(proxy->machines[machine].network);
    const int handle = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    const int on = 1;
    system_require(handle >= 0 &&
                       setsockopt(handle, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
                       setsockopt(handle, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0,
                   "opening the proxy's socket");
    network_enter(proxy->machines[0].network);
    return handle;
}

/*
 * Across a plain cut a connection is accepted, and its bytes wait. So it goes on the moment that
 * the cut heals, as in the simulator, and not at TCP's next try, a second later.
 */
static enum gate_state due_state(struct proxy *proxy, const struct gate *gate)
{
    const enum presence presence = proxy->machines[gate->to].presence;
    const struct flow *out = proxy_flow(proxy, gate->from, gate->to, gate->port);
    const struct flow *back = proxy_flow(proxy, gate->to, gate->from, gate->port);
    if (presence == PRESENCE_POWERLESS || out->drops_handshakes || back->drops_handshakes) {
        return GATE_SILENT;
    }
    const bool can_refuse = flow_is_clear(out) && flow_is_clear(back);
    return presence == PRESENCE_IDLE && can_refuse ? GATE_REFUSING : GATE_OPEN;
}

/* A filter that keeps no byte of a packet drops it, and so the kernel answers no SYN. */
static void filter_packets(int listener, bool lets_through)
{
    struct sock_filter verdict = BPF_STMT(BPF_RET | BPF_K, lets_through ? UINT32_MAX : 0);
    const struct sock_fprog program = {1, &verdict};
    system_require(setsockopt(listener, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) ==
                       0,
                   "filtering the proxy's listener");
}

static void adjust_gate(struct proxy *proxy, struct gate *gate)
{
    const enum gate_state state = due_state(proxy, gate);
    if (state == gate->state) {
        return;
    }
    if (state == GATE_REFUSING) {
        close(gate->socket);
        gate->socket = -1;
    } else if (gate->state == GATE_REFUSING) {
        gate->socket = open_socket(proxy, gate->from, SOCK_NONBLOCK);
        filter_packets(gate->socket, state == GATE_OPEN);
        const struct sockaddr_in endpoint = endpoint_of(gate);
        system_require(bind(gate->socket, (const struct sockaddr *)&endpoint, sizeof endpoint) ==
                               0 &&
                           listen(gate->socket, SOMAXCONN) == 0,
                       "opening the proxy's listener");
    } else {
        filter_packets(gate->socket, state == GATE_OPEN);
    }
    gate->state = state;
}

static void adjust_gates(struct proxy *proxy)
{
    EACH (gate, proxy->gates) {
        adjust_gate(proxy, gate);
    }
}

static void admit(struct proxy *proxy, const struct gate *gate)
{
    const int caller = accept4(gate->socket, NULL, NULL, SOCK_CLOEXEC);
    if (caller < 0) {
        return;
    }
    /* It has the listener's filter, which may have been the one that drops. */
    filter_packets(caller, true);

    struct relay *relay = NEW(struct relay);
    const size_t machines[] = {gate->from, gate->to};
    const int sockets[] = {caller, open_socket(proxy, gate->to, SOCK_NONBLOCK)};
    for (size_t i = 0; i < 2; i++) {
        relay->ends[i].machine = machines[i];
        relay->ends[i].socket = sockets[i];
        relay->ends[i].flow = proxy_flow(proxy, machines[i], machines[1 - i], gate->port);
    }
    list_append(&proxy->relays, &relay->node);

    /* If no daemon listens, the relay learns that as a hang-up. */
    const struct sockaddr_in endpoint = endpoint_of(gate);
    (void)!connect(sockets[1], (const struct sockaddr *)&endpoint, sizeof endpoint);
}

static void await_events(struct proxy *proxy)
{
    proxy->watches.count = 0;
    EACH (gate, proxy->gates) {
        const int listener = gate->state == GATE_OPEN ? gate->socket : -1;
        ARRAY_PUSH(proxy->watches, (struct pollfd){listener, POLLIN, 0});
    }
    LIST_EACH (relay, &proxy->relays, struct relay, node) {
        struct pollfd pair[2];
        relay_watch(relay, pair);
        ARRAY_PUSH(proxy->watches, pair[0]);
        ARRAY_PUSH(proxy->watches, pair[1]);
    }
    ARRAY_PUSH(proxy->watches, (struct pollfd){proxy->bell, POLLIN, 0});
    system_require(poll(proxy->watches.items, proxy->watches.count, -1) > 0 || errno == EINTR,
                   "polling the proxy's sockets");
}

static void take_turn(struct proxy *proxy)
{
    await_events(proxy);
    const struct pollfd *watches = proxy->watches.items;
    const struct pollfd *pair = watches + proxy->gates.count;
    LIST_EACH (relay, &proxy->relays, struct relay, node) {
        if (!relay_pump(relay, pair)) {
            relay_close(relay, false);
        }
        pair += 2;
    }
    for (size_t i = 0; i < proxy->gates.count; i++) {
        if (watches[i].revents != 0) {
            admit(proxy, &proxy->gates.items[i]);
        }
    }
    adjust_gates(proxy); /* A flow may have reached its hold. */

    if (ARRAY_LAST(proxy->watches).revents != 0) {
        eventfd_t rings = 0;
        eventfd_read(proxy->bell, &rings);
    }
    eventfd_write(proxy->news, 1);
}

static void *run(void *context)
{
    struct proxy *proxy = context;
    for (bool must_stop = false; !must_stop;) {
        pthread_mutex_lock(&proxy->turnstile);
        pthread_mutex_lock(&proxy->lock);
        pthread_mutex_unlock(&proxy->turnstile);
        must_stop = proxy->must_stop;
        if (!must_stop) {
            take_turn(proxy);
        }
        pthread_mutex_unlock(&proxy->lock);
    }
    return NULL;
}

void proxy_lock(struct proxy *proxy)
{
    pthread_mutex_lock(&proxy->turnstile);
    eventfd_write(proxy->bell, 1);
    pthread_mutex_lock(&proxy->lock);
}

void proxy_unlock(struct proxy *proxy)
{
    adjust_gates(proxy);
    eventfd_write(proxy->bell, 1); /* A hang-up that was held back raises no event of its own. */
    pthread_mutex_unlock(&proxy->lock);
    pthread_mutex_unlock(&proxy->turnstile);
}

struct proxy *proxy_open(void)
{
    struct proxy *proxy = NEW(struct proxy);
    pthread_mutex_init(&proxy->lock, NULL);
    pthread_mutex_init(&proxy->turnstile, NULL);
    proxy->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    proxy->news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    system_require(proxy->bell >= 0 && proxy->news >= 0, "opening the proxy");
    ASSERT(pthread_create(&proxy->thread, NULL, run, proxy) == 0);
    return proxy;
}

void proxy_close(struct proxy **proxy)
{
    struct proxy *closing = *proxy;
    *proxy = NULL;
    proxy_lock(closing);
    closing->must_stop = true;
    proxy_unlock(closing);
    ASSERT(pthread_join(closing->thread, NULL) == 0);

    LIST_EACH (relay, &closing->relays, struct relay, node) {
        relay_close(relay, true);
    }
    EACH (gate, closing->gates) {
        if (gate->socket >= 0) {
            close(gate->socket);
        }
    }
    close(closing->bell);
    close(closing->news);
    ARRAY_DEINIT(closing->gates);
    ARRAY_DEINIT(closing->watches);
    memory_free(closing);
}

int proxy_news(const struct proxy *proxy)
{
    return proxy->news;
}

size_t proxy_add_machine(struct proxy *proxy, int network)
{
    ASSERT(proxy->machine_count < PROXY_MACHINE_LIMIT);
    const size_t added = proxy->machine_count++;
    proxy->machines[added].network = network;
    for (size_t other = 0; other < added; other++) {
        for (size_t n = 0; n < COUNT_OF(ports); n++) {
            proxy_nth_flow(proxy, added, other, n)->held_from = FLOW_NOT_HELD;
            proxy_nth_flow(proxy, other, added, n)->held_from = FLOW_NOT_HELD;
            ARRAY_PUSH(proxy->gates, (struct gate){added, other, ports[n], GATE_REFUSING, -1});
            ARRAY_PUSH(proxy->gates, (struct gate){other, added, ports[n], GATE_REFUSING, -1});
        }
    }
    return added;
}

static bool touches(const struct relay *relay, size_t machine)
{
    return relay->ends[0].machine == machine || relay->ends[1].machine == machine;
}

void proxy_set_presence(struct proxy *proxy, size_t machine, enum presence presence)
{
    const bool was_powerless = proxy->machines[machine].presence == PRESENCE_POWERLESS;
    proxy->machines[machine].presence = presence;
    LIST_EACH (relay, &proxy->relays, struct relay, node) {
        if (touches(relay, machine) && presence == PRESENCE_POWERLESS) {
            relay->is_stranded = true;
        } else if (touches(relay, machine) && was_powerless) {
            relay_close(relay, true);
        }
    }
}

void proxy_reset_connections(struct proxy *proxy, size_t a, size_t b)
{
    LIST_EACH (relay, &proxy->relays, struct relay, node) {
        if (touches(relay, a) && touches(relay, b)) {
            relay_close(relay, true);
        }
    }
}
