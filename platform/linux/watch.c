/* Descriptors in libevent's care. Its callback only takes note; the turn decides when to act. */
#include <errno.h>
#include <unistd.h>

#include "platform/linux/loop.h"

void watch_init(struct watch *watch, struct loop *loop, int fd,
                void (*run)(struct watch *watch, short events))
{
    *watch = (struct watch){.loop = loop, .fd = fd, .run = run};
}

void watch_want(struct watch *watch, short events)
{
    watch->wanted = events;
    if (events != watch->registered) {
        list_include(&watch->loop->changed_watches, &watch->changed);
    }
}

static void on_event(evutil_socket_t fd, short events, void *context)
{
    (void)fd;
    struct watch *watch = context;
    if (!list_is_linked(&watch->ready)) {
        list_append(&watch->loop->ready_watches, &watch->ready);
        watch->loop->polled++;
        watch->fired = 0;
    }
    watch->fired = (short)(watch->fired | events);
}

static void update_event(struct watch *watch, struct event *event, short kind)
{
    if (((watch->wanted ^ watch->registered) & kind) == 0) {
        return;
    }
    if ((watch->wanted & kind) == 0) {
        event_del(event);
    } else if (event_assign(event, watch->loop->base, watch->fd, (short)(kind | EV_PERSIST),
                            on_event, watch) != 0 ||
               event_add(event, NULL) != 0) {
        fail_fatally(errno, "watching a socket");
    }
}

static void tell_kernel(struct watch *watch)
{
    update_event(watch, &watch->reading, EV_READ);
    update_event(watch, &watch->writing, EV_WRITE);
    watch->registered = watch->wanted;
}

void watch_close(struct watch *watch)
{
    list_remove(&watch->changed);
    list_remove(&watch->ready);
    watch->wanted = 0;
    tell_kernel(watch);
    if (watch->fd >= 0) {
        close(watch->fd);
    }
    watch_init(watch, watch->loop, -1, watch->run);
}

void watches_register(struct loop *loop)
{
    while (!list_is_empty(&loop->changed_watches)) {
        tell_kernel(LIST_POP(&loop->changed_watches, struct watch, changed));
    }
}

void watches_dispatch(struct loop *loop)
{
    while (!list_is_empty(&loop->ready_watches)) {
        struct watch *watch = LIST_POP(&loop->ready_watches, struct watch, ready);
        const short events = (short)(watch->fired & watch->wanted);
        if (events != 0) {
            watch->run(watch, events);
        }
    }
}
