#include "controller/controller.h"
#include "net/daemon.h"

static void *open_node(struct loop *loop, const struct settings *settings, struct error *err)
{
    return controller_open(loop, settings, err);
}

static void close_node(void *node)
{
    struct controller *controller = node;
    controller_close(&controller);
}

int main(int argc, char **argv)
{
    const struct daemon daemon = {
        .name = "controllerd",
        .summary = "Runs one of a Ballast cluster's controllers, which keep its metadata and elect "
                   "its leaders.",
        .role = ROLE_CONTROLLER,
        .open = open_node,
        .close = close_node,
    };
    return daemon_main(&daemon, argc, argv);
}
