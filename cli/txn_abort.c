#include <inttypes.h>

#include "cli/blockers.h"
#include "protocol/messages/init_producer_id.h"
#include "protocol/messages/write_txn_markers.h"

static bool confirm(struct router *router)
{
    return command_confirm(router->invocation, &router->failure) ||
           router_fail(router, EXIT_FAILED);
}

/* An answer can take any time, in which the producer may have gone on to its next transaction. */
static bool check_unchanged(struct router *router, int64_t shown_start, int64_t start)
{
    if (start == shown_start) {
        return true;
    }
    error_set(&router->failure, "that transaction has ended meanwhile, so nothing was done");
    return router_fail(router, EXIT_FAILED);
}

static bool fetch_undecided(struct transaction *transaction, struct coordinator *coordinator)
{
    if (!transaction_fetch(transaction, coordinator)) {
        return false;
    }
    if (transaction_is_undecided(transaction)) {
        return true;
    }
    error_set(&coordinator->router->failure,
              "transaction %.*s: it is %.*s, and only one that is Ongoing can be aborted",
              BYTES_ARG(coordinator->key), BYTES_ARG(transaction->facts->transaction_state));
    return router_fail(coordinator->router, EXIT_FAILED);
}

static enum kafka_error fence_error(const void *response)
{
    return ((const struct init_producer_id_response *)response)->error_code;
}

/* No producer would ask for so little, so it also shows that a fence has taken effect. */
#define FENCE_TIMEOUT_MS 1

/* As a new producer with that id would. The old timeout may be more than is allowed by now. */
static bool fence(struct coordinator *coordinator)
{
    struct arena *arena = &coordinator->router->invocation->arena;
    struct init_producer_id_request *request = message_new(init_producer_id_api.request, arena);
    request->transactional_id = coordinator->key;
    request->transaction_timeout_ms = FENCE_TIMEOUT_MS;
    struct errand errand = {
        .api = &init_producer_id_api, .request = request, .arena = arena, .error_of = fence_error};
    return coordinator_ask_once(coordinator, &errand) &&
           coordinator_accepts(coordinator, errand.error);
}

static bool is_aborted(const struct transaction *transaction)
{
    const struct bytes state = transaction->facts->transaction_state;
    return bytes_equal(state, BYTES("PrepareAbort")) || bytes_equal(state, BYTES("CompleteAbort"));
}

struct fencing {
    struct coordinator coordinator;
    struct transaction shown;
    bool has_asked;
};

/* A fence hits whatever is open when it arrives, so each one follows a look of its own. */
static bool attempt_abort(void *context)
{
    struct fencing *fencing = context;
    struct coordinator *coordinator = &fencing->coordinator;
    const int64_t shown_start = fencing->shown.facts->transaction_start_time_ms;
    struct transaction now;
    if (!fencing->has_asked) {
        fencing->has_asked =
            fetch_undecided(&now, coordinator) &&
            check_unchanged(coordinator->router, shown_start, now.facts->transaction_start_time_ms);
        return fencing->has_asked && fence(coordinator);
    }
    if (!transaction_fetch(&now, coordinator)) {
        return false;
    }
    const bool is_same = now.facts->transaction_start_time_ms == shown_start;
    /* An abort may be the producer's own, which has fenced nobody. */
    if (is_same && (transaction_is_undecided(&now) || is_aborted(&now))) {
        return fence(coordinator);
    }
    if (now.facts->transaction_timeout_ms == FENCE_TIMEOUT_MS) {
        return true;
    }
    error_set(
        &coordinator->router->failure,
        "that transaction has ended meanwhile; a request that got no answer may have aborted it");
    return router_fail(coordinator->router, EXIT_FAILED);
}

static bool abort_by_id(struct router *router, struct bytes id)
{
    struct fencing fencing = {.coordinator = {router, COORDINATOR_OF_TRANSACTION, id, -1}};
    if (!fetch_undecided(&fencing.shown, &fencing.coordinator)) {
        return false;
    }
    transaction_report(&fencing.shown, router->invocation);
    if (!confirm(router) || !router_persist(router, attempt_abort, &fencing)) {
        return false;
    }
    command_say(router->invocation, "Fenced the producer of %.*s, and aborted what it had open",
                BYTES_ARG(id));
    return true;
}

/* One producer's transaction in one partition. */
struct target {
    struct route route;
    struct int32_array indexes;
    int64_t producer_id;
    struct blocker blocker;
};

static bool take_target(struct target *target)
{
    struct router *router = target->route.router;
    const struct arguments *arguments = &router->invocation->arguments;
    const char *producer = arguments_text(arguments, OPTION_PRODUCER);
    if (producer == NULL || !arguments_have(arguments, OPTION_PARTITION)) {
        error_set(&router->failure, "--topic needs --partition and --producer");
        return router_fail(router, EXIT_MISUSED);
    }
    if (!bytes_to_int64(bytes_of(producer), &target->producer_id) || target->producer_id < 0) {
        error_set(&router->failure, "--producer must be a producer's number, not \"%s\"", producer);
        return router_fail(router, EXIT_MISUSED);
    }
    return route_load(&target->route) && route_choose(&target->route, &target->indexes);
}

static bool take_if_hanging(struct target *target, const struct blocker *blocker)
{
    if (blocker != NULL && blocker->is_hanging) {
        target->blocker = *blocker;
        return true;
    }
    struct router *router = target->route.router;
    if (blocker == NULL) {
        error_set(&router->failure, "producer %" PRId64 " has no open transaction there",
                  target->producer_id);
    } else {
        const struct describe_transactions_response_state *facts = blocker->owner->facts;
        error_set(
            &router->failure,
            "the transaction does not hang: its coordinator knows it as %.*s, with the id %.*s",
            BYTES_ARG(facts->transaction_state), BYTES_ARG(facts->transactional_id));
    }
    error_wrap(&router->failure, "%.*s-%d", BYTES_ARG(target->route.name), *target->indexes.items);
    return router_fail(router, EXIT_FAILED);
}

static bool find_hanging(struct target *target)
{
    struct map blockers = {0};
    const bool ok = blockers_gather(&target->route, target->indexes, &blockers);
    const struct blocker *found = NULL;
    MAP_EACH (entry, &blockers) {
        const struct blocker *blocker = entry->value;
        if (blocker->producer.producer_id == target->producer_id) {
            found = blocker;
        }
    }
    map_deinit(&blockers);
    return ok && take_if_hanging(target, found);
}

static const void *ask_for_marker(void *context, struct int32_array indexes, struct arena *arena)
{
    const struct target *target = context;
    const struct describe_producers_response_producer *producer = &target->blocker.producer;
    struct write_txn_markers_request *request = message_new(write_txn_markers_api.request, arena);
    struct write_txn_markers_request_marker *marker =
        write_txn_markers_request_marker_array_push(&request->markers, arena);
    marker->producer_id = producer->producer_id;
    marker->producer_epoch = (int16_t)producer->producer_epoch;
    marker->transaction_result = false;
    marker->coordinator_epoch = MAX(producer->coordinator_epoch, 0);
    *write_txn_markers_request_topic_array_push(&marker->topics, arena) =
        (struct write_txn_markers_request_topic){target->route.name, indexes};
    return request;
}

static bool hear_of_marker(void *context, const void *answer)
{
    struct target *target = context;
    const struct write_txn_markers_response *response = answer;
    EACH (marker, response->markers) {
        EACH (topic, marker->topics) {
            EACH (partition, topic->partitions) {
                route_settle(&target->route, partition->partition_index, partition->error_code,
                             BYTES_NULL);
            }
        }
    }
    return true;
}

static bool abort_hanging(struct router *router, struct bytes topic)
{
    struct target target = {.route = {.router = router, .name = topic}};
    if (!take_target(&target) || !find_hanging(&target)) {
        return false;
    }
    const int64_t first_offset = target.blocker.producer.current_txn_start_offset;
    struct section section = blockers_begin_section();
    blocker_add_row(&target.blocker, &section);
    report_finish(router->invocation, &section, 1);

    const struct visit visit = {&write_txn_markers_api, &target, ask_for_marker, hear_of_marker};
    if (!confirm(router) || !find_hanging(&target) ||
        !check_unchanged(router, first_offset, target.blocker.producer.current_txn_start_offset) ||
        !route_visit(&target.route, target.indexes, &visit)) {
        return false;
    }
    command_say(router->invocation, "Aborted the transaction of producer %" PRId64 " in %.*s-%d",
                target.producer_id, BYTES_ARG(topic), target.blocker.index);
    return true;
}

static bool abort_subject(struct router *router)
{
    const struct arguments *arguments = &router->invocation->arguments;
    const char *topic = arguments_text(arguments, OPTION_TOPIC);
    return transactions_check_subject(router) &&
           (topic != NULL ? abort_hanging(router, bytes_of(topic))
                          : abort_by_id(router, bytes_of(arguments->operands.items[0])));
}

static enum exit_status run(struct invocation *invocation)
{
    return router_run(invocation, abort_subject);
}

const struct command txn_abort_command = {
    .group = "txn",
    .name = "abort",
    .synopsis = " ID | --topic TOPIC --partition N --producer N [OPTION]...",
    .summary = "abort a transaction",
    .help = "Shows the transaction, asks, and aborts it. By its id, the coordinator aborts it in\n"
            "all its partitions and fences its producer, which must then start again.\n\n"
            "With --topic, it is aborted in that partition alone. That is only for one that\n"
            "`ballast txn describe --topic` shows as Hanging, and any other is refused.\n\n"
            "Examples:\n"
            "  ballast txn abort payments-1\n"
            "  ballast txn abort --topic orders --partition 0 --producer 4017 --yes\n",
    .options = OPTION_BIT(TOPIC) | OPTION_BIT(PARTITION) | OPTION_BIT(PRODUCER) | OPTION_BIT(YES) |
               BROKER_OPTIONS,
    .operands = OPERANDS_ANY,
    .run = run,
};
