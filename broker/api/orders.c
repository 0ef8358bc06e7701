#include "broker/api/orders.h"

#include "broker/cluster/forward.h"

/* Other requests wait for the controller meanwhile, so a sending should take a commit or two. */
#define SENDING_MAX_BYTES (64 * KIB)

struct order {
    struct list_node node;
    struct forward_orders_request_order content;
    struct order_outcome outcome;
};

struct orders {
    struct cluster *cluster;
    struct request *request;
    struct forward forward;
    struct list open;
    size_t sent_count; /* From the front of `open`. */
    struct conclusion conclusion;
};

struct orders *orders_open(struct cluster *cluster, struct request *request)
{
    struct orders *orders = ARENA_NEW(request_arena(request), struct orders);
    *orders = (struct orders){.cluster = cluster, .request = request};
    return orders;
}

static size_t size_of(const struct forward_orders_request_order *order)
{
    return sizeof *order + order->topic.size + order->target.count * sizeof *order->target.items;
}

static void settle(struct order_outcome outcome, enum kafka_error error, struct bytes reason)
{
    const bool lacks_reason = error != KAFKA_NONE && bytes_is_null(reason);
    *outcome.error_code = error;
    *outcome.error_message = lacks_reason ? bytes_of(kafka_error_text(error)) : reason;
}

void orders_add(struct orders *orders, struct forward_orders_request_order order,
                struct order_outcome outcome)
{
    if (size_of(&order) > SENDING_MAX_BYTES) {
        settle(outcome, KAFKA_INVALID_REPLICA_ASSIGNMENT, BYTES("it names far too many brokers"));
        return;
    }
    struct order *kept = ARENA_NEW(request_arena(orders->request), struct order);
    *kept = (struct order){.content = order, .outcome = outcome};
    list_append(&orders->open, &kept->node);
}

static const void *prepare(void *context, int32_t controller_epoch, struct arena *scratch)
{
    struct orders *orders = context;
    struct forward_orders_request *request = message_new(forward_orders_api.request, scratch);
    request->controller_epoch = controller_epoch;
    request->asker = request_asker(orders->request);
    size_t size = 0;
    LIST_EACH (order, &orders->open, struct order, node) {
        size += size_of(&order->content);
        if (size > SENDING_MAX_BYTES) {
            break;
        }
        *forward_orders_request_order_array_push(&request->orders, scratch) = order->content;
    }
    orders->sent_count = request->orders.count;
    return request;
}

static enum errand_verdict take_results(void *context, const void *answer)
{
    struct orders *orders = context;
    const struct forward_orders_response *response = answer;
    if (response->error_code != KAFKA_NONE || response->results.count != orders->sent_count) {
        return ERRAND_AGAIN;
    }
    EACH (result, response->results) {
        struct order *order = LIST_POP(&orders->open, struct order, node);
        if (result->error_code == KAFKA_LEADER_NOT_AVAILABLE) {
            list_append(&orders->open, &order->node);
        } else {
            settle(order->outcome, result->error_code,
                   arena_copy(request_arena(orders->request), result->error_message));
        }
    }
    return list_is_empty(&orders->open)
               ? forward_finish(&orders->forward, response->metadata_version)
               : ERRAND_AGAIN;
}

static const struct errand_type orders_errand = {&forward_orders_api, prepare, take_results};

static enum api_outcome resume(void *state, struct request *request)
{
    const struct orders *orders = state;
    if (!forward_is_overtaken(&orders->forward) && !request_expired(request)) {
        return request_keep_waiting(request);
    }
    LIST_EACH (order, &orders->open, struct order, node) {
        settle(order->outcome, KAFKA_REQUEST_TIMED_OUT,
               BYTES("no controller gave its verdict in time; it may yet take effect"));
    }
    if (orders->conclusion.conclude != NULL) {
        orders->conclusion.conclude(orders->conclusion.context);
    }
    return API_REPLY;
}

static void release(void *state)
{
    struct orders *orders = state;
    forward_cancel(&orders->forward);
}

enum api_outcome orders_submit(struct orders *orders, int32_t timeout_ms,
                               struct conclusion conclusion)
{
    orders->conclusion = conclusion;
    forward_start(&orders->forward, orders->cluster, &orders_errand, orders,
                  request_wake_task(orders->request));
    return request_park(orders->request,
                        (struct parking){resume, release, orders, forward_timeout_ms(timeout_ms)});
}
