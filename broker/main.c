#include "broker/broker.h"
#include "net/daemon.h"

static void *open_node(struct loop *loop, const struct settings *settings, struct error *err)
{
    return broker_open(loop, settings, err);
}

static void begin_shutdown(void *node)
{
    broker_begin_shutdown(node);
}

static bool finish_shutdown(void *node, struct error *err)
{
    return broker_finish_shutdown(node, err);
}

static void close_node(void *node)
{
    struct broker *broker = node;
    broker_close(&broker);
}

int main(int argc, char **argv)
{
    const struct daemon brokerd = {
        .name = "brokerd",
        .summary = "Holds a Ballast cluster's data, and serves Kafka clients.",
        .role = ROLE_BROKER,
        .open = open_node,
        .begin_shutdown = begin_shutdown,
        .finish_shutdown = finish_shutdown,
        .close = close_node,
    };
    return daemon_main(&brokerd, argc, argv);
}
