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

void watch_close(struct watch *watch)
{
    list_remove(&watch->changed);
    list_remove(&watch->ready);
    if (watch->registered != 0) {
        event_del(&watch->event);
    }
    if (watch->fd >= 0) {
        close(watch->fd);
    }
    watch_init(watch, watch->loop, -1, watch->run);
}

static void on_event(evutil_socket_t fd, short events, void *context)
{
    (void)fd;
    struct watch *watch = context;
    watch->fired = events;
    watch->loop->polled++;
    list_include(&watch->loop->ready_watches, &watch->ready);
}

static void tell_kernel(struct watch *watch)
{
    if (watch->registered != 0) {
        event_del(&watch->event);
    }
    watch->registered = watch->wanted;
    if (watch->wanted != 0 &&
        (event_assign(&watch->event, watch->loop->base, watch->fd,
                      (short)(watch->wanted | EV_PERSIST), on_event, watch) != 0 ||
         event_add(&watch->event, NULL) != 0)) {
        fail_fatally(errno, "watching a socket");
    }
}

void watches_register(struct loop *loop)
{
    while (!list_is_empty(&loop->changed_watches)) {
        struct watch *watch = LIST_POP(&loop->changed_watches, struct watch, changed);
        if (watch->wanted != watch->registered) {
            tell_kernel(watch);
        }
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
