#include "cli/health.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/table.h"
#include "common/address.h"
#include "metadata/endpoint.h"

size_t health_live_brokers(const struct cluster_status_response *status)
{
    size_t count = 0;
    EACH (broker, status->brokers) {
        count += !broker->is_fenced;
    }
    return count;
}

bool health_check_serving(const struct cluster_status_response *status, struct error *err)
{
    const char *problem = NULL;
    if (status->error_code == KAFKA_NOT_CONTROLLER) {
        problem = "no active controller was found";
    } else if (status->error_code != KAFKA_NONE) {
        problem = kafka_error_text(status->error_code);
    } else if (health_live_brokers(status) == 0) {
        problem = "no broker is live";
    } else if (status->leaderless_count > 0) {
        problem = "some partitions have no leader";
    } else if (status->under_min_isr_count > 0) {
        problem = "some partitions have fewer in-sync replicas than min.insync.replicas";
    }
    return problem == NULL || error_set(err, "the cluster does not serve: %s", problem);
}

static const char *verdict(const struct cluster_status_response *status)
{
    struct error unused;
    if (!health_check_serving(status, &unused)) {
        return "not serving";
    }
    bool is_whole =
        health_live_brokers(status) == status->brokers.count && status->under_replicated_count == 0;
    EACH (controller, status->quorum.voters) {
        is_whole &= controller->is_reachable;
    }
    return is_whole ? "healthy" : "serving, but degraded";
}

static void add_controller(struct table *table, const struct controller_entry *controller,
                           struct bytes state, struct arena *arena)
{
    table_add(table, arena_format(arena, "controller-%" PRId32, controller->id));
    table_add(table, endpoint_format(controller->endpoint, arena));
    table_add(table, state);
    table_add(table, BYTES_NULL);
}

static void add_controllers(struct table *table, const struct cluster_status_response *status,
                            struct arena *arena)
{
    EACH (controller, status->quorum.voters) {
        struct bytes state = controller->is_reachable ? BYTES("standby") : BYTES("unreachable");
        if (status->error_code != KAFKA_NONE) {
            state = BYTES("unknown");
        } else if (controller->id == status->active_controller) {
            state = BYTES("active");
        }
        add_controller(table, controller, state, arena);
    }
    EACH (controller, status->quorum.outsiders) {
        add_controller(table, controller, BYTES("non-voter"), arena);
    }
}

static int compare_ids(const void *a, const void *b)
{
    const int32_t left = ((const struct broker_record *)a)->broker_id;
    const int32_t right = ((const struct broker_record *)b)->broker_id;
    return (left > right) - (left < right);
}

static void add_brokers(struct table *table, const struct cluster_status_response *status,
                        struct arena *arena)
{
    struct broker_record_array sorted = {0};
    EACH (broker, status->brokers) {
        *broker_record_array_push(&sorted, arena) = *broker;
    }
    if (sorted.count > 0) {
        qsort(sorted.items, sorted.count, sizeof *sorted.items, compare_ids);
    }
    EACH (broker, sorted) {
        const struct bytes state = broker->is_shutting_down ? BYTES("stopping") : BYTES("live");
        table_add(table, arena_format(arena, "broker-%" PRId32, broker->broker_id));
        table_add(table, endpoint_format(broker->client_endpoint, arena));
        table_add(table, broker->is_fenced ? BYTES("fenced") : state);
        table_add(table, broker->rack);
    }
}

void health_report(struct invocation *invocation, const struct cluster_status_response *status)
{
    const bool is_current = status->error_code == KAFKA_NONE;
    command_say(invocation, "Cluster %s: %s", uuid_format(status->cluster_id).text,
                verdict(status));
    if (is_current) {
        command_say(invocation, "Controller epoch: %" PRId32, status->controller_epoch);
    } else if (status->brokers.count > 0) {
        command_say(invocation, "With no active controller, this is what a broker last heard.");
    }
    if (is_current || status->brokers.count > 0) {
        command_say(invocation, "Topics: %" PRId32, status->topic_count);
        command_say(invocation,
                    "Partitions: %" PRId32 " (%" PRId32 " without a leader, %" PRId32
                    " below min.insync.replicas, %" PRId32 " under-replicated)",
                    status->partition_count, status->leaderless_count, status->under_min_isr_count,
                    status->under_replicated_count);
    }
    if (status->quorum.voters.count + status->quorum.outsiders.count + status->brokers.count > 0) {
        struct table table = {.columns = 4};
        table_add_words(&table, "NODE ADDRESS STATE RACK");
        add_controllers(&table, status, &invocation->arena);
        add_brokers(&table, status, &invocation->arena);
        buffer_put(&invocation->output, BYTES("\n"));
        table_finish(&table, &invocation->output);
    }
}
