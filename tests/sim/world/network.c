#include "tests/sim/world/network.h"

#include <stdio.h>

enum {
    EPHEMERAL_PORTS_START = 32768,
    EPHEMERAL_PORTS = 28000,
    KEEPALIVE_IDLE_MS = 30000, /* As platform/linux sets it. */
};

struct address sim_address(const struct sim_node *node, uint16_t port)
{
    struct address address = {.port = port};
    (void)snprintf(address.host, sizeof address.host, "127.0.1.%zu", node->index + 1);
    return address;
}

struct sim_node *network_resolve(struct sim_node *asker, const char *host)
{
    static const char *const own_hosts[] = {"", "0.0.0.0", "::", "127.0.0.1", "::1", "localhost"};
    for (size_t i = 0; i < COUNT_OF(own_hosts); i++) {
        if (strcmp(host, own_hosts[i]) == 0) {
            return asker;
        }
    }
    EACH (node, asker->sim->nodes) {
        if (strcmp(host, sim_node_name(*node)) == 0 ||
            strcmp(host, sim_address(*node, 0).host) == 0) {
            return *node;
        }
    }
    return NULL;
}

static uint64_t bit_of(const struct sim_node *node)
{
    return (uint64_t)1 << node->index;
}

static struct flow *flow_of(struct sim_node *from, const struct sim_node *to, uint16_t port)
{
    LIST_EACH (flow, &from->flows, struct flow, node) {
        if (flow->to == to && flow->port == port) {
            return flow;
        }
    }
    struct flow *flow = NEW(struct flow);
    *flow = (struct flow){.to = to, .port = port, .held_from = UINT64_MAX};
    list_append(&from->flows, &flow->node);
    return flow;
}

static bool path_is_clear(const struct socket *from)
{
    const struct sim_node *to = from->other->node;
    return to->powered && (from->node->cut_towards & bit_of(to)) == 0 &&
           from != from->connection->stalled && from->flow->carried < from->flow->held_from;
}

static void transmit(struct socket *from)
{
    struct sim *sim = from->node->sim;
    if (!list_is_empty(&from->sent) && !timer_is_running(&from->landing)) {
        world_delay(sim, &from->landing, sim->conditions.network_delay_us);
    }
}

struct packet *network_send(struct socket *from, enum packet_kind kind, size_t size)
{
    struct packet *packet = memory_alloc(sizeof *packet + size);
    *packet = (struct packet){.kind = kind, .size = size};
    list_append(&from->sent, &packet->node);
    transmit(from);
    return packet;
}

static void drop_packets(struct list *packets)
{
    while (!list_is_empty(packets)) {
        memory_free(LIST_POP(packets, struct packet, node));
    }
}

static void stop_sending(struct socket *end)
{
    timer_stop(&end->landing);
    timer_stop(&end->keepalive);
    drop_packets(&end->sent);
}

static void forget(struct socket *end)
{
    end->state = END_GONE;
    drop_packets(&end->received);
    list_remove(&end->waiting);
}

static void free_connection(struct connection *connection)
{
    stop_sending(&connection->client);
    stop_sending(&connection->server);
    forget(&connection->client);
    forget(&connection->server);
    list_remove(&connection->node);
    memory_free(connection);
}

static bool is_useless(const struct socket *end)
{
    return !end->held && (end->state == END_GONE ||
                          (end->state == END_UNBORN && list_is_empty(&end->other->sent)));
}

static void free_if_useless(struct connection *connection)
{
    if (is_useless(&connection->client) && is_useless(&connection->server)) {
        free_connection(connection);
    }
}

static void answer_connect(struct socket *server)
{
    struct acceptor *acceptor = acceptor_find(server->node, server->other->peer.port);
    if (acceptor != NULL) {
        server->state = END_OPEN;
        list_append(&acceptor->backlog, &server->waiting);
    } else {
        server->state = END_GONE;
    }
    network_send(server, acceptor != NULL ? PACKET_ACCEPT : PACKET_REFUSE, 0);
}

static void receive(struct socket *end, struct packet *packet)
{
    static const enum end_state state_after[] = {
        [PACKET_ACCEPT] = END_OPEN,
        [PACKET_REFUSE] = END_REFUSED,
        [PACKET_FINISH] = END_FINISHED,
        [PACKET_RESET] = END_RESET,
    };
    if (end->state == END_GONE) {
        if (packet->kind == PACKET_DATA || packet->kind == PACKET_ACCEPT) {
            network_send(end, PACKET_RESET, 0);
        }
    } else if (packet->kind == PACKET_DATA) {
        list_append(&end->received, &packet->node);
        return;
    } else if (packet->kind == PACKET_CONNECT) {
        answer_connect(end);
    } else if (end->state != END_RESET) {
        end->state = state_after[packet->kind];
    }
    memory_free(packet);
}

/* Takes the next packet, or as much of it as a hold lets through. */
static struct packet *take_packet(struct socket *from)
{
    struct flow *flow = from->flow;
    struct packet *packet = LIST_POP(&from->sent, struct packet, node);
    const size_t size = MIN(packet->size, flow->held_from - flow->carried);
    if (size < packet->size) {
        struct packet *rest = network_send(from, PACKET_DATA, packet->size - size);
        memcpy(rest->data, packet->data + size, rest->size);
        list_remove(&rest->node);
        list_insert_after(&from->sent, NULL, &rest->node);
        packet->size = size;
    }
    flow->carried += size;
    return packet;
}

/* Lands some of what is on its way, in order. */
static void land(void *context)
{
    struct socket *from = context;
    if (!path_is_clear(from)) {
        return;
    }
    for (uint64_t left = 1 + sim_random_below(from->node->sim, from->sent.count);
         left > 0 && path_is_clear(from); left--) {
        receive(from->other, take_packet(from));
    }
    transmit(from);
    socket_review(from->other);
    free_if_useless(from->connection);
}

static void probe(void *context)
{
    struct socket *end = context;
    if (end->state != END_GONE) {
        network_send(end, PACKET_DATA, 0);
    }
}

static void init_end(struct socket *end, struct connection *connection, struct sim_node *node)
{
    end->connection = connection;
    end->node = node;
    end->other = end == &connection->client ? &connection->server : &connection->client;
    timer_init(&end->landing, &node->sim->kernel, land, end);
    timer_init(&end->keepalive, &node->sim->kernel, probe, end);
}

struct socket *network_connect(struct sim_node *node, const struct address *address)
{
    struct sim_node *target = network_resolve(node, address->host);
    struct connection *connection = NEW(struct connection);
    list_append(&node->sim->connections, &connection->node);
    init_end(&connection->client, connection, node);
    init_end(&connection->server, connection, target != NULL ? target : node);
    connection->client.flow = flow_of(node, connection->server.node, address->port);
    connection->server.flow = flow_of(connection->server.node, node, address->port);
    connection->client.peer = *address;
    connection->server.peer = sim_address(
        node, (uint16_t)(EPHEMERAL_PORTS_START + sim_random_below(node->sim, EPHEMERAL_PORTS)));

    if (!sim_is_running(node)) {
        connection->client.state = END_GONE;
    } else if (target == NULL) {
        connection->client.state = END_CONNECTING;
        network_send(&connection->server, PACKET_RESET, 0);
    } else {
        connection->client.state = END_CONNECTING;
        network_send(&connection->client, PACKET_CONNECT, 0);
    }
    return &connection->client;
}

void network_hang_up(struct socket *end)
{
    if (end->state == END_CONNECTING) {
        stop_sending(end);
    } else if (end->state == END_OPEN || end->state == END_FINISHED) {
        const bool is_orderly = list_is_empty(&end->received) && !end->resets_on_close;
        network_send(end, is_orderly ? PACKET_FINISH : PACKET_RESET, 0);
    }
    forget(end);
    free_if_useless(end->connection);
}

void network_retransmit(struct sim *sim)
{
    LIST_EACH (connection, &sim->connections, struct connection, node) {
        transmit(&connection->client);
        transmit(&connection->server);
    }
}

static void forget_if_on(struct socket *end, const struct sim_node *node)
{
    if (end->node == node && end->state != END_UNBORN) {
        stop_sending(end);
        forget(end);
        /* A peer with a full window sends nothing but probes. So does an idle one, much later. */
        if (end->other->unread > 0) {
            probe(end->other);
        } else if (end->other->state == END_OPEN) {
            timer_start(&end->other->keepalive, KEEPALIVE_IDLE_MS);
        }
    }
}

void network_forget_node(struct sim_node *node)
{
    LIST_EACH (connection, &node->sim->connections, struct connection, node) {
        forget_if_on(&connection->client, node);
        forget_if_on(&connection->server, node);
        free_if_useless(connection);
    }
}

void network_deinit(struct sim *sim)
{
    LIST_EACH (connection, &sim->connections, struct connection, node) {
        /* A socket that was never closed is left for the leak checker to find. */
        if (!connection->client.held && !connection->server.held) {
            free_connection(connection);
        }
    }
    EACH (node, sim->nodes) {
        while (!list_is_empty(&(*node)->flows)) {
            memory_free(LIST_POP(&(*node)->flows, struct flow, node));
        }
    }
}

void sim_cut_one_way(struct sim_node *from, struct sim_node *to)
{
    from->cut_towards |= bit_of(to);
}

void sim_cut(struct sim_node *a, struct sim_node *b)
{
    sim_cut_one_way(a, b);
    sim_cut_one_way(b, a);
}

void sim_heal(struct sim_node *a, struct sim_node *b)
{
    a->cut_towards &= ~bit_of(b);
    b->cut_towards &= ~bit_of(a);
    network_retransmit(a->sim);
}

void sim_heal_all(struct sim *sim)
{
    EACH (node, sim->nodes) {
        (*node)->cut_towards = 0;
        LIST_EACH (flow, &(*node)->flows, struct flow, node) {
            flow->held_from = UINT64_MAX;
        }
    }
    LIST_EACH (connection, &sim->connections, struct connection, node) {
        connection->stalled = NULL;
    }
    network_retransmit(sim);
}

void sim_hold(struct sim_node *from, struct sim_node *to, uint16_t port, size_t allowance)
{
    struct flow *flow = flow_of(from, to, port);
    flow->held_from = flow->carried + allowance;
    network_retransmit(from->sim);
}

void sim_stall(struct sim_node *from, struct sim_node *to, uint16_t port, enum sim_stall stall)
{
    const struct flow *flow = flow_of(from, to, port);
    LIST_EACH (connection, &from->sim->connections, struct connection, node) {
        if (connection->client.flow == flow && !list_is_empty(&connection->client.sent)) {
            connection->stalled =
                stall == SIM_STALL_REQUESTS ? &connection->client : &connection->server;
        }
    }
}

void sim_release(struct sim_node *from, struct sim_node *to, uint16_t port)
{
    LIST_EACH (connection, &from->sim->connections, struct connection, node) {
        if (connection->client.flow == flow_of(from, to, port)) {
            connection->stalled = NULL;
        }
    }
    flow_of(from, to, port)->held_from = UINT64_MAX;
    network_retransmit(from->sim);
}

uint64_t sim_bytes_carried(struct sim_node *from, struct sim_node *to, uint16_t port)
{
    return flow_of(from, to, port)->carried;
}

static void reset(struct socket *end)
{
    stop_sending(end);
    if (end->state != END_GONE && end->state != END_UNBORN) {
        end->state = END_RESET;
        socket_review(end);
    }
}

void sim_reset_connections(struct sim_node *a, struct sim_node *b)
{
    LIST_EACH (connection, &a->sim->connections, struct connection, node) {
        if ((bit_of(connection->client.node) | bit_of(connection->server.node)) ==
            (bit_of(a) | bit_of(b))) {
            reset(&connection->client);
            reset(&connection->server);
            free_if_useless(connection);
        }
    }
}
