/* The checks that end every drill. */
#include "tests/sim/checks/replicas.h"
#include "tests/sim/drill/private.h"
#include "tests/sim/drill/transactions.h"

enum {
    /* For what a cut held back to arrive, and for what that sets off. */
    SETTLING_MS = 300
};

void audit_restore(struct drill *drill)
{
    drill_heal(drill);
    EACH (node, drill->nodes) {
        if (node->is_stopping) {
            node_await_end(node);
        }
        if (!sim_is_running(node->machine) || node->has_faulty_disk) {
            drill_restart(node);
        }
    }
}

static void check_topic(struct drill_topic *topic, const struct metadata_response *metadata)
{
    const struct ledger *ledger = &topic->ledger;
    const struct metadata_response_topic *listed =
        survey_topic(metadata, string_bytes(ledger->name));
    const bool exists = listed != NULL && uuid_equal(listed->topic_id, ledger->topic_id);
    if (exists == topic->is_deleted) {
        sim_fail(ledger->sim, "%s %s", ledger->name.data,
                 exists ? "was deleted, and is back" : "has vanished");
    }
    for (int32_t i = 0; exists && !topic->has_own_checks && i < ledger->partition_count; i++) {
        records_read_all(topic, i,
                         drill_broker(topic->drill, listed->partitions.items[i].leader_id));
    }
}

static const char *folder_of(struct drill *drill, struct bytes topic, int32_t partition)
{
    return (const char *)arena_format(&drill->arena, "%.*s-%d", BYTES_ARG(topic), partition).data;
}

static void compare_replicas(struct drill *drill, const struct metadata_response_topic *topic,
                             const struct metadata_response_partition *partition)
{
    struct drill_topic *known = topic_find(drill, topic->topic_id);
    const int32_t index = partition->partition_index;

    /* A topic's ledger knows nothing of partitions that were added to it. */
    struct ledger *ledger =
        known != NULL && index < known->ledger.partition_count ? &known->ledger : NULL;
    const char *folder = folder_of(drill, topic->name, index);
    struct replica replicas[SITE_BROKER_LIMIT];
    for (size_t i = 0; i < partition->replica_nodes.count; i++) {
        struct drill_node *broker = drill_broker(drill, partition->replica_nodes.items[i]);
        struct replica *replica = &replicas[i];
        sim_restart(broker->machine);
        struct dir *data = node_open_home(broker, folder);
        replica_load(replica, drill->sim, data, sim_node_name(broker->machine), folder);
        node_close_data(broker, &data);
        if (ledger != NULL && (replica->end_offset < ledger_committed_end(ledger, index) ||
                               (replica->start_offset > 0 && !ledger->has_retention))) {
            ledger_object(ledger, index, "%s holds [%ld, %ld) of the %ld committed",
                          replica->holder, replica->start_offset, replica->end_offset,
                          ledger_committed_end(ledger, index));
        }
        for (size_t other = 0; other < i; other++) {
            replica_compare(&replicas[other], replica, drill->sim, folder);
        }
    }
    for (size_t i = 0; i < partition->replica_nodes.count; i++) {
        replica_deinit(&replicas[i]);
    }
}

static bool is_replica(const struct metadata_response_topic *topic, int32_t partition,
                       int32_t broker_id)
{
    return topic != NULL && (size_t)partition < topic->partitions.count &&
           ids_contain(topic->partitions.items[partition].replica_nodes, broker_id);
}

/* `listed` is the topic that has the ledger's name now, if any. */
static void check_removal(struct drill *drill, const struct ledger *ledger,
                          const struct metadata_response_topic *listed)
{
    EACH (broker, drill->brokers) {
        sim_restart(broker->machine);
        for (int32_t i = 0; i < ledger->partition_count; i++) {
            struct error err;
            const char *folder = folder_of(drill, string_bytes(ledger->name), i);
            struct dir *data = node_open_home(broker, folder);
            if (!is_replica(listed, i, broker->id) && dir_open_child(data, folder, &err) != NULL) {
                sim_fail(drill->sim, "%s was deleted or moved, and broker %d still has it", folder,
                         broker->id);
            }
            dir_close(&data);
        }
        sim_crash(broker->machine);
    }
}

/* A clean stop puts everything in the segments, and a power cut shows that it is on disk. */
static void stop_brokers(struct drill *drill)
{
    EACH (broker, drill->brokers) {
        node_begin_stop(broker);
    }
    EACH (broker, drill->brokers) {
        node_await_end(broker);
        sim_power_cut(broker->machine);
    }
}

void audit_run(struct drill *drill)
{
    calls_deinit(drill);
    audit_restore(drill);
    survey_await_health(drill, DRILL_PATIENCE_MS);
    sim_run_for(drill->sim, SETTLING_MS);
    const struct metadata_response *metadata = survey_await_health(drill, DRILL_PATIENCE_MS);
    LIST_EACH (topic, &drill->topics, struct drill_topic, node) {
        check_topic(topic, metadata);
    }
    transactions_audit(drill);

    stop_brokers(drill);
    EACH (topic, metadata->topics) {
        EACH (partition, topic->partitions) {
            compare_replicas(drill, topic, partition);
        }
    }
    LIST_EACH (topic, &drill->topics, struct drill_topic, node) {
        check_removal(drill, &topic->ledger,
                      survey_topic(metadata, string_bytes(topic->ledger.name)));
    }
}
