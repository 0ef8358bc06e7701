/* The faults of the network, as orders to the proxy. */
#include "tests/drills/world/world.h"

struct address sim_address(const struct sim_node *node, uint16_t port)
{
    return proxy_address(node->number, port);
}

static void set_cut(struct sim_node *from, struct sim_node *to, bool is_cut)
{
    struct flow *flow;
    for (size_t n = 0; (flow = proxy_nth_flow(from->sim->proxy, from->number, to->number, n));
         n++) {
        flow->is_cut = is_cut;
        flow->drops_handshakes &= is_cut;
    }
}

static void set_cut_both_ways(struct sim_node *a, struct sim_node *b, bool is_cut)
{
    proxy_lock(a->sim->proxy);
    set_cut(a, b, is_cut);
    set_cut(b, a, is_cut);
    proxy_unlock(a->sim->proxy);
}

void sim_cut(struct sim_node *a, struct sim_node *b)
{
    set_cut_both_ways(a, b, true);
}

void sim_heal(struct sim_node *a, struct sim_node *b)
{
    set_cut_both_ways(a, b, false);
}

void sim_cut_one_way(struct sim_node *from, struct sim_node *to)
{
    proxy_lock(from->sim->proxy);
    set_cut(from, to, true);
    proxy_unlock(from->sim->proxy);
}

void sim_heal_all(struct sim *sim)
{
    proxy_lock(sim->proxy);
    for (size_t from = 0; from < sim->nodes.count; from++) {
        for (size_t to = 0; to < sim->nodes.count; to++) {
            struct flow *flow;
            for (size_t n = 0; (flow = proxy_nth_flow(sim->proxy, from, to, n)); n++) {
                flow->is_cut = false;
                flow->drops_handshakes = false;
                flow->held_from = FLOW_NOT_HELD;
            }
        }
    }
    proxy_unlock(sim->proxy);
}

static struct flow *lock_flow(struct sim_node *from, const struct sim_node *to, uint16_t port)
{
    proxy_lock(from->sim->proxy);
    return proxy_flow(from->sim->proxy, from->number, to->number, port);
}

void sim_hold(struct sim_node *from, struct sim_node *to, uint16_t port, size_t allowance)
{
    struct flow *flow = lock_flow(from, to, port);
    flow->held_from = flow->carried + allowance;
    proxy_unlock(from->sim->proxy);
}

void sim_release(struct sim_node *from, struct sim_node *to, uint16_t port)
{
    lock_flow(from, to, port)->held_from = FLOW_NOT_HELD;
    proxy_unlock(from->sim->proxy);
}

uint64_t sim_bytes_carried(struct sim_node *from, struct sim_node *to, uint16_t port)
{
    return proxy_flow(from->sim->proxy, from->number, to->number, port)->carried;
}

static void drop_handshakes_if_cut(struct sim_node *from, struct sim_node *to)
{
    struct flow *flow;
    for (size_t n = 0; (flow = proxy_nth_flow(from->sim->proxy, from->number, to->number, n));
         n++) {
        flow->drops_handshakes = flow->is_cut;
    }
}

/* On a link that is cut, this leaves both sides stuck in connect(). */
void sim_reset_connections(struct sim_node *a, struct sim_node *b)
{
    proxy_lock(a->sim->proxy);
    drop_handshakes_if_cut(a, b);
    drop_handshakes_if_cut(b, a);
    proxy_reset_connections(a->sim->proxy, a->number, b->number);
    proxy_unlock(a->sim->proxy);
}
