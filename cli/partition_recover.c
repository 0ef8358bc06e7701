#include "cli/remedy.h"
#include "cli/topics.h"

struct patient {
    struct dossier dossier;
    struct remedy remedy;
};

struct recovery {
    struct invocation *invocation;
    struct client client;
    int64_t wanted_leader;
    struct int32_array indexes; /* Of the partitions for the next round. */
    struct {
        ARRAY_OF(struct patient);
    } patients;
    enum exit_status worst;
};

static void fail(struct recovery *recovery, int32_t index, enum exit_status status,
                 struct error *err)
{
    error_wrap(err, "cannot recover %s-%d", recovery->invocation->arguments.operands.items[0],
               index);
    recovery->worst =
        exit_status_worse(recovery->worst, command_fail(recovery->invocation, status, err));
}

static bool examine(struct recovery *recovery, int32_t index, struct patient *patient)
{
    struct error err;
    enum exit_status status =
        dossier_gather(&patient->dossier, recovery->invocation, &recovery->client, index, &err);
    if (status == EXIT_OK &&
        !remedy_plan(&patient->remedy, &patient->dossier, recovery->wanted_leader, &err)) {
        status = EXIT_FAILED;
    }
    if (status != EXIT_OK) {
        fail(recovery, index, status, &err);
    }
    return status == EXIT_OK;
}

static void preview(struct recovery *recovery, int32_t index)
{
    struct invocation *invocation = recovery->invocation;
    struct patient patient;
    if (!examine(recovery, index, &patient)) {
        return;
    }
    if (patient.remedy.kind == REMEDY_NONE) {
        command_say(invocation, "%s-%d needs no recovery: broker %d leads it",
                    patient.dossier.topic, index, patient.dossier.record->leader);
        return;
    }
    remedy_report(&patient.remedy, &patient.dossier, invocation);
    command_say(invocation, "%s", "");
    ARRAY_PUSH(recovery->patients, patient);
}

/* The controller does not see a leader's log grow, so that part of the comparison is made here. */
static bool old_leader_has_taken_no_more(struct recovery *recovery, const struct patient *patient)
{
    const struct dossier_replica *old = patient->dossier.leader;
    if (patient->remedy.kind != REMEDY_ELECT || old == NULL || old == patient->remedy.chosen ||
        recovery->wanted_leader >= 0) {
        return true;
    }
    struct patient again;
    if (!examine(recovery, patient->dossier.index, &again)) {
        return false;
    }
    if (again.remedy.kind == REMEDY_ELECT &&
        again.remedy.chosen->broker_id == patient->remedy.chosen->broker_id) {
        return true;
    }
    struct error err;
    error_set(&err, "its logs have changed since the preview, so nothing was done");
    fail(recovery, patient->dossier.index, EXIT_FAILED, &err);
    return false;
}

static void treat(struct recovery *recovery, const struct patient *patient)
{
    struct invocation *invocation = recovery->invocation;
    const struct dossier *dossier = &patient->dossier;
    const bool elects = patient->remedy.kind == REMEDY_ELECT;
    const struct recover_partition_request request = {
        .grounds = dossier->view->grounds,
        .leader = elects ? patient->remedy.chosen->broker_id : -1,
    };
    struct error err;
    const struct recover_partition_response *response = client_ask_one(
        &recovery->client, &recover_partition_api, &request, &invocation->arena, &err);
    if (response == NULL) {
        fail(recovery, dossier->index, EXIT_UNANSWERED, &err);
    } else if (response->error_code != KAFKA_NONE) {
        const enum kafka_error code = response->error_code;
        command_word_refusal(&err, code, response->error_message);
        fail(recovery, dossier->index,
             code == KAFKA_REQUEST_TIMED_OUT ? EXIT_UNANSWERED : EXIT_FAILED, &err);
    } else if (elects) {
        command_say(invocation, "Recovered %s-%d: broker %d leads it", dossier->topic,
                    dossier->index, request.leader);
    } else {
        *int32_array_push(&recovery->indexes, &invocation->arena) = dossier->index;
    }
}

/* Leaves in `indexes` the partitions whose leaders it has deposed. */
static void run_round(struct recovery *recovery)
{
    recovery->patients.count = 0;
    EACH (index, recovery->indexes) {
        preview(recovery, *index);
    }
    recovery->indexes.count = 0;
    if (recovery->patients.count == 0) {
        return;
    }
    struct error err;
    if (!command_confirm(recovery->invocation, &err)) {
        recovery->worst = command_fail(recovery->invocation, EXIT_FAILED, &err);
        return;
    }
    EACH (patient, recovery->patients) {
        if (old_leader_has_taken_no_more(recovery, patient)) {
            treat(recovery, patient);
        }
    }
}

static enum exit_status find_leaderless(struct recovery *recovery)
{
    struct invocation *invocation = recovery->invocation;
    struct metadata_response_topic_array topics;
    struct error err;
    if (!topics_fetch(invocation, &recovery->client, &topics, &err)) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    EACH (topic, topics) {
        if (topic->error_code != KAFKA_NONE) {
            return topics_refused(invocation, "recover", topic->name, topic->error_code,
                                  BYTES_NULL);
        }
        EACH (partition, topic->partitions) {
            if (partition->leader_id < 0) {
                *int32_array_push(&recovery->indexes, &invocation->arena) =
                    partition->partition_index;
            }
        }
    }
    if (recovery->indexes.count == 0) {
        command_say(invocation, "Every partition of %s has a leader",
                    invocation->arguments.operands.items[0]);
    }
    return EXIT_OK;
}

static bool parse_leader(struct recovery *recovery, int32_t index, struct error *err)
{
    const char *text = arguments_text(&recovery->invocation->arguments, OPTION_LEADER);
    if (text == NULL) {
        return true;
    }
    if (!bytes_to_int64(bytes_of(text), &recovery->wanted_leader) || recovery->wanted_leader < 0) {
        return error_set(err, "--leader must be a broker's id, not \"%s\"", text);
    }
    return index >= 0 || error_set(err, "--leader needs the partition's number");
}

static enum exit_status run(struct invocation *invocation)
{
    struct recovery recovery = {.invocation = invocation, .wanted_leader = -1};
    int32_t index = -1;
    struct error err;
    if (!client_init(&recovery.client, invocation, &err) ||
        !dossier_parse_operands(invocation, false, &index, &err) ||
        !parse_leader(&recovery, index, &err)) {
        recovery.worst = command_fail(invocation, EXIT_MISUSED, &err);
    } else if (index < 0) {
        recovery.worst = find_leaderless(&recovery);
    } else {
        *int32_array_push(&recovery.indexes, &invocation->arena) = index;
    }
    while (recovery.indexes.count > 0) {
        run_round(&recovery);
    }
    ARRAY_DEINIT(recovery.patients);
    client_deinit(&recovery.client);
    return recovery.worst;
}

const struct command partition_recover_command = {
    .group = "partition",
    .name = "recover",
    .synopsis = " TOPIC [N] [OPTION]...",
    .summary = "preview a loss of records, accept it, and elect a leader",
    .help = "Ends the wait of a partition that has no leader, or whose followers have halted, by\n"
            "going on from the best log at hand. That can lose committed records, so it shows\n"
            "what is at stake and asks. If the partition changes meanwhile, it does nothing.\n"
            "Without N, it takes every partition of the topic that has no leader.\n\n"
            "Examples:\n"
            "  ballast partition recover orders 0\n"
            "  ballast partition recover __consumer_offsets --yes\n",
    .options = OPTION_BIT(LEADER) | OPTION_BIT(YES) | BROKER_OPTIONS,
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
