/* A dossier as text: what `partition explain` and `partition recover` both begin with. */
#include "cli/dossier.h"
#include "cli/table.h"
#include "metadata/topic.h"

static struct bytes reason_of(const struct dossier *dossier)
{
    if (!bytes_is_null(dossier->view->reason)) {
        return dossier->view->reason;
    }
    if (!dossier->has_controller) {
        return BYTES("so a broker last heard; no controller answers");
    }
    if (dossier->record->leader_epoch == 0) {
        return BYTES("it has led since the topic was created");
    }
    return BYTES("its election is older than what the active controller remembers");
}

static void add_state(struct buffer *states, bool holds, const char *state)
{
    if (holds) {
        buffer_format(states, "%s%s", states->size > 0 ? ", " : "", state);
    }
}

static void add_states(struct table *table, const struct dossier *dossier,
                       const struct dossier_replica *replica)
{
    const struct partition_record *record = dossier->record;
    const struct describe_replica_response *position = replica->position;
    const int32_t id = replica->broker_id;
    struct buffer states = {0};
    add_state(&states, id == record->leader, "leader");
    add_state(&states, brokers_contain(record->isr, id), "in sync");
    add_state(&states, brokers_contain(record->witnesses, id), "witness");
    add_state(&states, brokers_contain(record->suspects, id), "suspect");
    add_state(&states, brokers_contain(record->adding, id), "being added");
    add_state(&states, brokers_contain(record->removing, id), "being removed");
    add_state(&states, !replica_is_live(replica), "fenced");
    add_state(&states, position == NULL, "no answer");
    if (position != NULL) {
        add_state(&states, id == record->leader && !position->is_serving, "not serving");
        add_state(&states, !position->has_log, "log missing");
        add_state(&states, position->is_damaged || position->is_flawed, "damaged");
        add_state(&states, position->is_halted, "halted");
        add_state(&states, position->has_disk_failed, "disk failed");
        add_state(&states, position->is_disk_full, "disk full");
    }
    table_add(table, buffer_bytes(&states));
    buffer_deinit(&states);
}

/* As the leader sees it, since only the leader knows whether the two logs agree. */
static int64_t lag_of(const struct dossier *dossier, const struct dossier_replica *replica)
{
    const int64_t fetched = dossier_fetched_end(dossier, replica->broker_id);
    return fetched >= 0 ? dossier->leader->position->end_offset - fetched : -1;
}

static void add_replica(struct table *table, const struct dossier *dossier,
                        const struct dossier_replica *replica)
{
    const struct describe_replica_response *position = replica->position;
    const bool has_log = position != NULL && position->has_log;
    table_add_number(table, replica->broker_id);
    table_add_known(table, has_log ? position->end_offset : -1);
    table_add_known(table, has_log ? position->durable_end
                                   : dossier_fetched_end(dossier, replica->broker_id));
    table_add_known(table, has_log ? position->high_watermark : -1);
    table_add_known(table, has_log ? position->last_epoch : -1);
    table_add_known(table, lag_of(dossier, replica));
    add_states(table, dossier, replica);
}

void dossier_report(const struct dossier *dossier, struct invocation *invocation)
{
    const struct partition_record *record = dossier->record;
    const struct bytes reason = reason_of(dossier);
    const struct bytes leader =
        record->leader >= 0
            ? arena_format(&invocation->arena, "is led by broker %d", record->leader)
            : BYTES("has no leader");
    command_say(invocation, "%s-%d %.*s: %.*s", dossier->topic, dossier->index, BYTES_ARG(leader),
                BYTES_ARG(reason));
    command_say(invocation, "Leader epoch %d, %zu in sync, min.insync.replicas=%d, durability=%s",
                record->leader_epoch, record->isr.count, record->min_isr,
                record->durability == DURABILITY_RELAXED ? "relaxed" : "sync");
    command_say(invocation, "%s", "");

    struct table table = {.columns = 7};
    table_add_words(&table, "BROKER END DURABLE COMMITTED EPOCH LAG STATE");
    EACH (replica, dossier->replicas) {
        add_replica(&table, dossier, replica);
    }
    table_finish(&table, &invocation->output);
}
