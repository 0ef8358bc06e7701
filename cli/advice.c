#include "cli/advice.h"

#include <inttypes.h>

#include "metadata/topic.h"

/* With the brokers and the file that this command was given, so that it can be pasted. */
static void suggest(struct invocation *invocation, struct bytes command)
{
    const char *brokers = arguments_text(&invocation->arguments, OPTION_BOOTSTRAP_SERVER);
    const char *file = arguments_text(&invocation->arguments, OPTION_COMMAND_CONFIG);
    command_say(invocation, "    ballast %.*s%s%s%s%s", BYTES_ARG(command),
                brokers != NULL ? " --bootstrap-server " : "", brokers != NULL ? brokers : "",
                file != NULL ? " --command-config " : "", file != NULL ? file : "");
}

static void suggest_recovery(const struct dossier *dossier, struct invocation *invocation)
{
    suggest(invocation, arena_format(&invocation->arena, "partition recover %s %d", dossier->topic,
                                     dossier->index));
}

static void advise_on_absence(const struct dossier *dossier, const struct dossier_replica *replica,
                              struct invocation *invocation)
{
    const int32_t id = replica->broker_id;
    const char *gain = "";
    if (dossier->leader == NULL && brokers_contain(dossier->record->witnesses, id)) {
        gain = " It has received every committed record.";
    } else if (dossier->leader == NULL) {
        gain = " It may hold records that the others lack.";
    }
    command_say(invocation, "- Bring back broker %d, which %.*s.%s", id,
                BYTES_ARG(replica->trouble), gain);
}

static void advise_on_disk(const struct dossier_replica *replica, struct invocation *invocation)
{
    const struct describe_replica_response *position = replica->position;
    if (position->has_disk_failed) {
        command_say(invocation, "- Mend or replace the disk of broker %d, and restart it.",
                    replica->broker_id);
    } else if (position->is_disk_full) {
        command_say(invocation, "- Free space on the disk of broker %d. It then resumes by itself.",
                    replica->broker_id);
    }
    if (position->is_flawed) {
        command_say(invocation,
                    "- Broker %d has a bad batch at offset %" PRId64
                    ", and needs another replica to repair it from.",
                    replica->broker_id, position->durable_end);
    }
}

/* For a live follower outside the ISR. */
static void advise_on_straggler(const struct dossier *dossier,
                                const struct dossier_replica *replica,
                                struct invocation *invocation)
{
    const int32_t id = replica->broker_id;
    const int32_t leader = dossier->record->leader;
    if (replica_is_halted(replica)) {
        command_say(invocation,
                    "- Broker %d has committed records that broker %d lacks, so it keeps them and "
                    "does not follow. Choose between their logs:",
                    id, leader);
        suggest_recovery(dossier, invocation);
    } else if (dossier_fetched_end(dossier, id) >= 0) {
        command_say(invocation,
                    "- Wait for broker %d to catch up. If its lag does not fall, check its disk, "
                    "its link to broker %d, and the throttles.",
                    id, leader);
    } else if (dossier->leader->position != NULL) {
        command_say(invocation,
                    "- Broker %d has not fetched from broker %d. If that lasts, check the link "
                    "between their internal listeners.",
                    id, leader);
    }
}

static void advise_on_last_resort(const struct dossier *dossier, struct invocation *invocation)
{
    struct arena *arena = &invocation->arena;
    const struct int32_array spares = dossier->view->spare_brokers;
    if (dossier_has_live_replica(dossier)) {
        command_say(invocation, "- To go on from the best log at hand, which may lose records:");
    } else if (spares.count > 0) {
        const struct bytes list = brokers_format(spares, arena);
        const struct bytes ids = bytes_range(list, 1, list.size - 1);
        command_say(invocation, "- If none will return, start again with no records:");
        suggest(invocation, arena_format(arena, "reassign start %s-%d=%.*s", dossier->topic,
                                         dossier->index, BYTES_ARG(ids)));
    } else {
        command_say(invocation, "- If their disks are lost, format and start one of those brokers "
                                "anew, and go on with no records:");
    }
    suggest_recovery(dossier, invocation);
}

void advice_report(const struct dossier *dossier, struct invocation *invocation)
{
    const size_t start = invocation->output.size;
    const struct partition_record *record = dossier->record;
    const bool is_led = dossier->leader != NULL && replica_is_live(dossier->leader);
    if (!dossier->has_controller) {
        command_say(invocation, "- Bring back a majority of the controllers. Until then, neither "
                                "the leader nor the ISR can change. To see which are down:");
        suggest(invocation, BYTES("status"));
    }
    if (is_led && (int64_t)record->isr.count < record->min_isr) {
        command_say(invocation, "- Nothing commits, and acks=all is refused, until %d are in sync.",
                    record->min_isr);
    }
    EACH (replica, dossier->replicas) {
        if (!replica_is_live(replica)) {
            advise_on_absence(dossier, replica, invocation);
        } else if (is_led && (replica_is_halted(replica) ||
                              !brokers_contain(record->isr, replica->broker_id))) {
            advise_on_straggler(dossier, replica, invocation);
        }
        if (replica->position != NULL) {
            advise_on_disk(replica, invocation);
        }
    }
    if (partition_is_moving(record)) {
        command_say(invocation,
                    "- Its move ends when every new replica is in sync. To call it off:");
        suggest(invocation, arena_format(&invocation->arena, "reassign cancel %s-%d",
                                         dossier->topic, dossier->index));
    }
    if (!is_led && dossier->has_controller) {
        advise_on_last_resort(dossier, invocation);
    }
    if (invocation->output.size == start) {
        command_say(invocation, "- Nothing blocks it.");
    }
}
