#include "broker/api/txn_apis.h"
#include "broker/pattern.h"

/* A fraction of a second. A plain pattern takes some hundreds of steps for each id. */
#define LISTING_MAX_STEPS (50 * (int64_t)PATTERN_MAX_STEPS)

/* Kafka has this state for a moment, and so takes it as a filter. */
#define UNUSED_STATE BYTES("PrepareEpochFence")

struct listing {
    struct request *request;
    const struct list_transactions_request *in;
    struct list_transactions_response *out;

    bool wants_phase[TXN_DEAD + 1];
    struct map producer_ids;
    struct pattern *pattern;
    int64_t steps;
};

static struct bytes id_key(const int64_t *producer_id)
{
    return bytes_at(producer_id, sizeof *producer_id);
}

static void read_state_filters(struct listing *listing)
{
    EACH (name, listing->in->state_filters) {
        bool is_known = bytes_equal(*name, UNUSED_STATE);
        for (enum txn_phase phase = TXN_EMPTY; phase <= TXN_DEAD; phase++) {
            if (bytes_equal(*name, bytes_of(txn_phase_name(phase)))) {
                listing->wants_phase[phase] = true;
                is_known = true;
            }
        }
        if (!is_known) {
            *string_array_push(&listing->out->unknown_state_filters,
                               request_arena(listing->request)) = *name;
        }
    }
}

static bool passes(struct listing *listing, struct bytes id, const struct txn_state *state)
{
    const struct list_transactions_request *in = listing->in;
    const int64_t age_ms = loop_wall_ms(request_loop(listing->request)) - state->started_ms;
    return (in->state_filters.count == 0 || listing->wants_phase[state->phase]) &&
           (in->producer_id_filters.count == 0 ||
            map_get(&listing->producer_ids, id_key(&state->producer.id)) != NULL) &&
           (in->duration_filter < 0 || age_ms > in->duration_filter) &&
           (listing->pattern == NULL || pattern_matches(listing->pattern, id, &listing->steps));
}

static void list_transaction(void *context, struct bytes id, const struct txn_state *state)
{
    struct listing *listing = context;
    /* The right comes first: how long a pattern takes over an id tells something of that id. */
    if (listing->steps >= 0 &&
        request_could(listing->request, ACL_DESCRIBE, acl_transactional_id(id)) &&
        passes(listing, id, state)) {
        struct arena *arena = request_arena(listing->request);
        *list_transactions_response_state_array_push(&listing->out->transaction_states, arena) =
            (struct list_transactions_response_state){
                .transactional_id = arena_copy(arena, id),
                .producer_id = state->producer.id,
                .transaction_state = bytes_of(txn_phase_name(state->phase)),
            };
    }
}

enum api_outcome api_list_transactions(struct txn_access *access, struct request *request,
                                       const struct list_transactions_request *in,
                                       struct list_transactions_response *out)
{
    struct listing listing = {.request = request, .in = in, .out = out, .steps = LISTING_MAX_STEPS};
    if (in->transactional_id_pattern.size > 0) {
        struct error err;
        listing.pattern = pattern_open(in->transactional_id_pattern, &err);
        if (listing.pattern == NULL) {
            out->error_code = KAFKA_INVALID_REGULAR_EXPRESSION;
            return API_REPLY;
        }
    }
    read_state_filters(&listing);
    EACH (producer_id, in->producer_id_filters) {
        map_put(&listing.producer_ids, id_key(producer_id), producer_id);
    }

    out->error_code =
        transactions_visit(access->transactions, (struct txn_visitor){list_transaction, &listing});
    if (listing.steps < 0) {
        request_complain(request, "its pattern takes too long over the transactional ids");
        out->error_code = KAFKA_INVALID_REGULAR_EXPRESSION;
    }
    if (out->error_code != KAFKA_NONE) {
        out->transaction_states.count = 0;
    }
    map_deinit(&listing.producer_ids);
    pattern_close(&listing.pattern);
    return API_REPLY;
}
