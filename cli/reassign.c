/* `ballast reassign start` and `cancel`, which differ only in whether they name replicas. */
#include "cli/moves.h"
#include "cli/plan.h"
#include "cli/topics.h"
#include "metadata/topic.h"
#include "net/named_file.h"

/* Room for every partition that a cluster can have, printed twice. */
#define PLAN_FILE_MAX_BYTES (128 * MIB)

static bool is_cancelling(const struct invocation *invocation)
{
    return invocation->command == &reassign_cancel_command;
}

static bool add_operands(const struct invocation *invocation, struct plan *plan, struct error *err)
{
    const struct arguments *arguments = &invocation->arguments;
    const bool names_some = arguments->operands.count > 0 || arguments_have(arguments, OPTION_PLAN);
    if (names_some == arguments_have(arguments, OPTION_ALL)) {
        return error_set(err, names_some ? "--all takes no partitions and no plan"
                                         : "name a partition, or give --plan");
    }
    EACH (operand, arguments->operands) {
        if (!plan_add_operand(plan, *operand, !is_cancelling(invocation), err)) {
            return false;
        }
    }
    return true;
}

static bool add_file(const struct invocation *invocation, struct plan *plan, struct error *err)
{
    const char *path = arguments_text(&invocation->arguments, OPTION_PLAN);
    struct buffer text = {0};
    const bool is_added =
        path == NULL ||
        (named_file_load_up_to(invocation->loop, path, PLAN_FILE_MAX_BYTES, &text, err) &&
         (plan_add_json(plan, buffer_bytes(&text), err) || error_wrap(err, "%s", path)));
    buffer_deinit(&text);
    return is_added;
}

static bool add_every_move(struct client *client, struct plan *plan, struct error *err)
{
    const struct list_partition_reassignments_response *moves =
        moves_fetch(client, plan->arena, err);
    if (moves == NULL) {
        return false;
    }
    EACH (topic, moves->topics) {
        EACH (move, topic->partitions) {
            if (!plan_add(plan, topic->name, move->partition_index, move->replicas, err)) {
                return false;
            }
        }
    }
    return true;
}

static enum exit_status
report(struct invocation *invocation, struct bytes topic, struct int32_array target,
       const struct alter_partition_reassignments_response_partition *result)
{
    const struct bytes name =
        arena_format(&invocation->arena, "%.*s-%d", BYTES_ARG(topic), result->partition_index);
    const enum kafka_error code = result->error_code;
    if (code == KAFKA_NO_REASSIGNMENT_IN_PROGRESS) {
        command_say(invocation, "%.*s is not being moved", BYTES_ARG(name));
    } else if (code != KAFKA_NONE) {
        const struct bytes act = arena_format(
            &invocation->arena, "%s %.*s",
            is_cancelling(invocation) ? "cancel the move of" : "move", BYTES_ARG(name));
        return command_refused(invocation, act, code, result->error_message);
    } else if (is_cancelling(invocation)) {
        command_say(invocation, "Cancelled the move of %.*s", BYTES_ARG(name));
    } else {
        const struct bytes brokers = brokers_format(target, &invocation->arena);
        command_say(invocation, "Moving %.*s to %.*s", BYTES_ARG(name), BYTES_ARG(brokers));
    }
    return EXIT_OK;
}

static bool answers_each(const struct alter_partition_reassignments_response *response,
                         const struct plan *plan)
{
    bool matches = response->topics.count == plan->topics.count;
    for (size_t i = 0; matches && i < plan->topics.count; i++) {
        matches =
            response->topics.items[i].partitions.count == plan->topics.items[i].partitions.count;
    }
    return matches;
}

static enum exit_status send_plan(struct invocation *invocation, struct client *client,
                                  const struct plan *plan)
{
    const struct alter_partition_reassignments_request request = {
        .timeout_ms = topics_broker_timeout_ms(client),
        .allow_replication_factor_change = true,
        .topics = plan->topics,
    };
    struct error err;
    const struct alter_partition_reassignments_response *response =
        client_ask_one(client, &alter_partition_reassignments_api, &request, plan->arena, &err);
    if (response == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    if (response->error_code != KAFKA_NONE && !answers_each(response, plan)) {
        return command_refused(invocation, BYTES("change the moves"), response->error_code,
                               response->error_message);
    }
    if (!answers_each(response, plan)) {
        error_set(&err, "the broker did not answer for each partition");
        return command_fail(invocation, EXIT_FAILED, &err);
    }
    enum exit_status worst = EXIT_OK;
    for (size_t i = 0; i < plan->topics.count; i++) {
        const struct alter_partition_reassignments_request_topic *topic = &plan->topics.items[i];
        for (size_t j = 0; j < topic->partitions.count; j++) {
            worst = exit_status_worse(
                worst, report(invocation, topic->name, topic->partitions.items[j].replicas,
                              &response->topics.items[i].partitions.items[j]));
        }
    }
    return worst;
}

static void turn_into_cancellations(const struct plan *plan)
{
    EACH (topic, plan->topics) {
        EACH (partition, topic->partitions) {
            partition->replicas = (struct int32_array){.is_null = true};
        }
    }
}

static enum exit_status carry_out(struct invocation *invocation, struct client *client,
                                  struct plan *plan)
{
    struct error err;
    if (!client_init(client, invocation, &err) || !add_operands(invocation, plan, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    if (!add_file(invocation, plan, &err)) {
        return command_fail(invocation, EXIT_FAILED, &err);
    }
    if (arguments_have(&invocation->arguments, OPTION_ALL) && !add_every_move(client, plan, &err)) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    if (plan->topics.count == 0) {
        command_say(invocation, NO_MOVES);
        return EXIT_OK;
    }
    if (is_cancelling(invocation)) {
        turn_into_cancellations(plan);
    }
    return send_plan(invocation, client, plan);
}

static enum exit_status run(struct invocation *invocation)
{
    struct client client;
    struct plan plan = {.arena = &invocation->arena};
    const enum exit_status status = carry_out(invocation, &client, &plan);
    plan_deinit(&plan);
    client_deinit(&client);
    return status;
}

const struct command reassign_start_command = {
    .group = "reassign",
    .name = "start",
    .synopsis = " [TOPIC-N=BROKER,...]... [OPTION]...",
    .summary = "move partitions to other brokers",
    .help = "Gives partitions new replicas, the preferred leader first. Their number may differ\n"
            "from the present one. The old replicas stay until all the new are in sync. For a\n"
            "partition that is being moved, the new target takes the place of the last.\n\n"
            "Examples:\n"
            "  ballast reassign start orders-0=4,5,6 orders-1=5,6,4\n"
            "  ballast reassign start --plan plan.json\n",
    .options = OPTION_BIT(PLAN) | BROKER_OPTIONS,
    .operands = OPERANDS_ANY,
    .run = run,
};

const struct command reassign_cancel_command = {
    .group = "reassign",
    .name = "cancel",
    .synopsis = " [TOPIC-N]... [OPTION]...",
    .summary = "call moves off",
    .help = "Returns partitions to the replicas that they had before their moves, and deletes\n"
            "the copies. With --all, it cancels every move. A finished move stays.\n\n"
            "Examples:\n"
            "  ballast reassign cancel orders-0\n"
            "  ballast reassign cancel --plan plan.json\n",
    .options = OPTION_BIT(PLAN) | OPTION_BIT(ALL) | BROKER_OPTIONS,
    .operands = OPERANDS_ANY,
    .run = run,
};
