#include "tests/drills/world/relay.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/memory.h"

static bool has_bytes(const struct relay_end *end)
{
    return end->start < end->end;
}

void relay_watch(const struct relay *relay, struct pollfd watches[2])
{
    for (size_t i = 0; i < 2; i++) {
        const struct relay_end *end = &relay->ends[i];
        const struct relay_end *other = &relay->ends[1 - i];
        const int events = (!has_bytes(end) && !end->has_hung_up ? POLLIN : 0) |
                           (has_bytes(other) && flow_is_clear(other->flow) ? POLLOUT : 0);

        /* poll reports a hang-up even when it is asked for nothing. */
        const bool is_watched = events != 0 && !relay->is_stranded;
        watches[i] = (struct pollfd){is_watched ? end->socket : -1, (short)events, 0};
    }
}

static void take_in(struct relay_end *end)
{
    if (has_bytes(end) || end->has_hung_up) {
        return;
    }
    const ssize_t size = recv(end->socket, end->bytes, sizeof end->bytes, MSG_DONTWAIT);
    end->start = 0;
    end->end = (size_t)MAX(size, 0);
    end->has_hung_up = size == 0 || (size < 0 && errno != EAGAIN);
}

/* A failed send tells the sender nothing: that news must travel the other way, which may be cut. */
static void deliver(struct relay_end *from, struct relay_end *to)
{
    struct flow *flow = from->flow;
    if (has_bytes(from) && flow_is_clear(flow)) {
        const size_t size = MIN(from->end - from->start, flow->held_from - flow->carried);
        const ssize_t sent =
            send(to->socket, from->bytes + from->start, size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0) {
            from->start += (size_t)sent;
            flow->carried += (uint64_t)sent;
        } else if (errno != EAGAIN) {
            from->start = from->end;
            to->is_deaf = true;
        }
    }
    if (from->has_hung_up && !from->is_hang_up_delivered && flow_is_clear(flow)) {
        shutdown(to->socket, SHUT_WR);
        from->is_hang_up_delivered = true;
    }
}

bool relay_pump(struct relay *relay, const struct pollfd watches[2])
{
    if (relay->is_stranded) {
        return true;
    }
    struct relay_end *ends = relay->ends;
    for (size_t i = 0; i < 2; i++) {
        if ((watches[i].revents & ~POLLOUT) != 0) {
            take_in(&ends[i]);
        }
        deliver(&ends[i], &ends[1 - i]);
    }
    for (size_t i = 0; i < 2; i++) {
        if (ends[i].is_hang_up_delivered && (ends[i].is_deaf || ends[1 - i].is_hang_up_delivered)) {
            return false;
        }
    }
    return true;
}

void relay_close(struct relay *relay, bool resets)
{
    const struct linger linger = {.l_onoff = resets};
    for (size_t i = 0; i < 2; i++) {
        setsockopt(relay->ends[i].socket, SOL_SOCKET, SO_LINGER, &linger, sizeof linger);
        close(relay->ends[i].socket);
    }
    list_remove(&relay->node);
    memory_free(relay);
}
