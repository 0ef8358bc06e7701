#include "cli/transactions.h"

#include "cli/position.h"
#include "metadata/topic.h"
#include "protocol/messages/list_transactions.h"

#define IDS_PER_REQUEST ((size_t)1000)

bool transaction_is_undecided(const struct transaction *transaction)
{
    return bytes_equal(transaction->facts->transaction_state, BYTES("Ongoing"));
}

/* From its first partition until its last marker. */
static bool is_open(const struct transaction *transaction)
{
    return transaction_is_undecided(transaction) ||
           bytes_start_with(transaction->facts->transaction_state, BYTES("Prepare"));
}

bool transaction_covers(const struct transaction *transaction, struct bytes topic, int32_t index)
{
    EACH (added, transaction->facts->topics) {
        EACH (partition, added->partitions) {
            if (*partition == index && bytes_equal(added->topic, topic)) {
                return is_open(transaction);
            }
        }
    }
    return false;
}

static enum kafka_error describe_error(const void *answer)
{
    const struct describe_transactions_response *response = answer;
    return response->transaction_states.count == 1 ? response->transaction_states.items->error_code
                                                   : KAFKA_UNKNOWN_SERVER_ERROR;
}

bool transaction_fetch(struct transaction *transaction, struct coordinator *coordinator)
{
    const struct describe_transactions_request request = {
        .transactional_ids = {.items = &coordinator->key, .count = 1}};
    struct errand errand = {.api = &describe_transactions_api,
                            .request = &request,
                            .arena = &coordinator->router->invocation->arena,
                            .error_of = describe_error};
    if (!coordinator_ask(coordinator, &errand) || !coordinator_accepts(coordinator, errand.error)) {
        return false;
    }
    const struct describe_transactions_response *response = errand.response;
    *transaction = (struct transaction){response->transaction_states.items, coordinator->node_id};
    return true;
}

struct census {
    struct route route; /* Of the coordinators' topic. */
    struct list_transactions_request *request;
    struct map *found;
};

static bool describe_some(struct census *census, int32_t node_id,
                          const struct list_transactions_response_state *listed, size_t count)
{
    struct router *router = census->route.router;
    struct arena *arena = &router->invocation->arena;
    struct describe_transactions_request request = {0};
    for (size_t i = 0; i < count; i++) {
        *string_array_push(&request.transactional_ids, arena) = listed[i].transactional_id;
    }
    const struct describe_transactions_response *response = router_ask_peer(
        router, router_peer(router, node_id), &describe_transactions_api, &request, arena);
    if (response == NULL) {
        return false;
    }
    EACH (facts, response->transaction_states) {
        if (facts->error_code == KAFKA_TRANSACTIONAL_ID_NOT_FOUND) {
            continue; /* It has just expired. */
        }
        if (!router_accepts(router, node_id, facts->error_code)) {
            return false;
        }
        struct transaction *transaction = ARENA_NEW(arena, struct transaction);
        *transaction = (struct transaction){facts, node_id};
        map_put(census->found, facts->transactional_id, transaction);
    }
    return true;
}

static bool ask_coordinators(struct census *census)
{
    struct router *router = census->route.router;
    struct broker_answers answers;
    bool ok = router_ask_every_broker(router, &list_transactions_api, census->request, &answers);
    map_deinit(census->found);
    for (size_t i = 0; ok && i < answers.count; i++) {
        const int32_t node_id = answers.items[i].node_id;
        const struct list_transactions_response *response = answers.items[i].response;
        const size_t count = response->transaction_states.count;
        ok = router_accepts(router, node_id, response->error_code);
        for (size_t from = 0; ok && from < count; from += IDS_PER_REQUEST) {
            ok = describe_some(census, node_id, response->transaction_states.items + from,
                               MIN(count - from, IDS_PER_REQUEST));
        }
    }
    return ok;
}

/* The leader of each partition, by its own word. NULL if it fails. */
static const int32_t *call_roll(struct route *route)
{
    struct arena *arena = &route->router->invocation->arena;
    const struct int32_array indexes = route_all(route);
    int64_t *ends = arena_alloc(arena, indexes.count, sizeof *ends);
    if (!position_resolve((struct position){.kind = POSITION_END}, route, indexes, ends)) {
        return NULL;
    }
    int32_t *leaders = arena_alloc(arena, indexes.count, sizeof *leaders);
    EACH (index, indexes) {
        leaders[*index] = route->items[*index].leader;
    }
    return leaders;
}

/* A broker lists only what it leads, so no answer shows that a partition was without a leader. */
static bool take_census(void *context)
{
    struct census *census = context;
    const size_t count = census->route.count;
    const int32_t *before = call_roll(&census->route);
    const int32_t *after =
        before != NULL && ask_coordinators(census) ? call_roll(&census->route) : NULL;
    return after != NULL && (memcmp(before, after, count * sizeof *before) == 0 ||
                             router_refused(census->route.router, KAFKA_NOT_COORDINATOR,
                                            census->route.name, BYTES_NULL));
}

bool transactions_gather(struct router *router, struct int64_array producer_ids, struct map *found)
{
    struct census census = {
        .route = {.router = router, .name = TRANSACTIONS_TOPIC_NAME},
        .request = message_new(list_transactions_api.request, &router->invocation->arena),
        .found = found,
    };
    census.request->producer_id_filters = producer_ids;
    return route_load(&census.route) && router_persist(router, take_census, &census);
}

struct section transactions_begin_section(void)
{
    struct section section = {"transactions", {.columns = 8}};
    table_add_words(&section.table,
                    "ID STATE PRODUCER EPOCH COORDINATOR PARTITIONS AGE-MS TIMEOUT-MS");
    return section;
}

void transaction_add_row(const struct transaction *transaction, struct section *section,
                         struct invocation *invocation)
{
    const struct describe_transactions_response_state *facts = transaction->facts;
    const int64_t began_ms = is_open(transaction) ? facts->transaction_start_time_ms : -1;
    size_t partition_count = 0;
    EACH (topic, facts->topics) {
        partition_count += topic->partitions.count;
    }
    struct table *table = &section->table;
    table_add(table, facts->transactional_id);
    table_add(table, facts->transaction_state);
    table_add_number(table, facts->producer_id);
    table_add_number(table, facts->producer_epoch);
    table_add_number(table, transaction->coordinator_id);
    table_add_number(table, (int64_t)partition_count);
    table_add_known(table, began_ms >= 0 ? MAX(loop_wall_ms(invocation->loop) - began_ms, 0) : -1);
    table_add_number(table, facts->transaction_timeout_ms);
}

void transaction_report(const struct transaction *transaction, struct invocation *invocation)
{
    struct section sections[] = {transactions_begin_section(), {"partitions", {.columns = 2}}};
    transaction_add_row(transaction, &sections[0], invocation);
    struct table *partitions = &sections[1].table;
    table_add_words(partitions, "TOPIC PARTITION");
    EACH (topic, transaction->facts->topics) {
        EACH (index, topic->partitions) {
            table_add(partitions, topic->topic);
            table_add_number(partitions, *index);
        }
    }
    report_finish(invocation, sections, COUNT_OF(sections));
}

bool transactions_check_subject(struct router *router)
{
    const struct arguments *arguments = &router->invocation->arguments;
    const bool has_topic = arguments_have(arguments, OPTION_TOPIC);
    if (arguments->operands.count != (has_topic ? 0 : 1)) {
        error_set(&router->failure, "give either one transactional id or --topic");
        return router_fail(router, EXIT_MISUSED);
    }
    const uint64_t of_topics = OPTION_BIT(PARTITION) | OPTION_BIT(PRODUCER);
    if (!has_topic && !arguments_check_options(arguments, ~of_topics, &router->failure)) {
        error_wrap(&router->failure, "without --topic");
        return router_fail(router, EXIT_MISUSED);
    }
    return true;
}
