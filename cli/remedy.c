#include "cli/remedy.h"

#include <inttypes.h>

#include "metadata/topic.h"

/*
 * The leader, unless it has taken no records that a halted follower lacks. NULL if none is halted.
 */
static const struct dossier_replica *choose_among_halted(const struct dossier *dossier)
{
    const struct dossier_replica *best = dossier->leader;
    bool is_any_halted = false;
    EACH (replica, dossier->replicas) {
        if (replica_is_live(replica) && replica_is_halted(replica)) {
            is_any_halted = true;
            if (best->position != NULL &&
                replica->position->last_epoch >= best->position->last_epoch &&
                replica->position->end_offset > best->position->end_offset) {
                best = replica;
            }
        }
    }
    return is_any_halted ? best : NULL;
}

bool remedy_plan(struct remedy *remedy, const struct dossier *dossier, int64_t wanted,
                 struct error *err)
{
    *remedy = (struct remedy){REMEDY_NONE, NULL};
    if (!dossier->has_controller) {
        return error_set(err, "no controller answers; try `ballast status`");
    }
    if (!dossier_has_live_replica(dossier)) {
        return error_set(err, "none of its replicas is live; try `ballast partition explain %s %d`",
                         dossier->topic, dossier->index);
    }
    if (dossier->leader != NULL && !replica_is_live(dossier->leader)) {
        remedy->kind = REMEDY_DEPOSE;
        return true;
    }
    const struct dossier_replica *best =
        dossier->leader != NULL ? choose_among_halted(dossier)
                                : dossier_replica(dossier, dossier->view->best_replica);
    if (best == NULL) {
        return dossier->leader != NULL ||
               error_set(err, "none of its replicas has described its log yet");
    }
    const struct dossier_replica *chosen = wanted >= 0 ? dossier_replica(dossier, wanted) : best;
    if (chosen == NULL || !replica_is_live(chosen) || chosen->position == NULL) {
        return error_set(err, "broker %" PRId64 " is not a replica that answers",
                         wanted >= 0 ? wanted : best->broker_id);
    }
    *remedy = (struct remedy){REMEDY_ELECT, chosen};
    return true;
}

static void report_known_loss(const struct dossier *dossier, const struct dossier_replica *chosen,
                              struct invocation *invocation)
{
    const int64_t end = chosen->position->end_offset;
    int64_t committed = 0;
    const struct dossier_replica *newest = chosen;
    EACH (replica, dossier->replicas) {
        if (replica->position != NULL) {
            committed = MAX(committed, replica->position->high_watermark);
            newest =
                replica->position->last_epoch > newest->position->last_epoch ? replica : newest;
        }
    }
    if (newest != chosen) {
        command_say(
            invocation,
            "- That log ends in leader epoch %d, and that of broker %d in %d. However long it "
            "is, what was committed after its epoch WILL BE LOST.",
            chosen->position->last_epoch, newest->broker_id, newest->position->last_epoch);
    }
    if (committed > end) {
        command_say(invocation,
                    "- Offsets below %" PRId64 " are known to be committed. Those from %" PRId64
                    " on WILL BE LOST, %" PRId64 " in all.",
                    committed, end, committed - end);
    } else if (newest == chosen) {
        command_say(invocation,
                    "- Offsets below %" PRId64 " are known to be committed. That log reaches that "
                    "far, but more may have been committed.",
                    committed);
    }
}

static void report_others(const struct dossier *dossier, const struct dossier_replica *chosen,
                          struct invocation *invocation)
{
    struct int32_array missing = {0};
    EACH (replica, dossier->replicas) {
        const struct describe_replica_response *position = replica->position;
        if (position == NULL || !replica_is_live(replica)) {
            *int32_array_push(&missing, &invocation->arena) = replica->broker_id;
        } else if (replica != chosen && replica_is_halted(replica) && chosen == dossier->leader) {
            command_say(invocation,
                        "- Broker %d has committed records below offset %" PRId64
                        " that WILL BE LOST. To keep its log instead: --leader %d",
                        replica->broker_id, position->high_watermark, replica->broker_id);
        } else if (replica == dossier->leader && replica != chosen) {
            command_say(invocation,
                        "- Whatever broker %d has taken that broker %d lacks WILL BE LOST.",
                        replica->broker_id, chosen->broker_id);
        }
    }
    if (missing.count > 0) {
        const struct bytes list = brokers_format(missing, &invocation->arena);
        command_say(invocation,
                    "- Brokers %.*s have not answered. Whatever only they hold WILL BE LOST.",
                    BYTES_ARG(list));
    }
}

void remedy_report(const struct remedy *remedy, const struct dossier *dossier,
                   struct invocation *invocation)
{
    dossier_report(dossier, invocation);
    command_say(invocation, "%s", "");
    if (remedy->kind == REMEDY_DEPOSE) {
        command_say(invocation,
                    "The first step deposes broker %d, which %.*s, so that the logs can be "
                    "compared. That loses nothing, and a preview of the election follows.",
                    dossier->leader->broker_id, BYTES_ARG(dossier->leader->trouble));
        return;
    }
    const struct dossier_replica *chosen = remedy->chosen;
    command_say(invocation,
                "Recovery goes on from the log of broker %d, which ends at offset %" PRId64 ".",
                chosen->broker_id, chosen->position->end_offset);
    report_known_loss(dossier, chosen, invocation);
    report_others(dossier, chosen, invocation);
    command_say(invocation, "- Other replicas set aside what that log lacks, where `ballast log "
                            "salvage` reads it.");
}
