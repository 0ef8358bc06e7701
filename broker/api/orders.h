/*
 * One request's orders about partitions, on their way through the active controller. They go a few
 * hundred at a time, so a request may have any number. All of it lives in the request's arena.
 */
#pragma once

#include "broker/cluster/cluster.h"
#include "metadata/order_kind.h"
#include "net/request.h"
#include "protocol/internal/orders.h"

struct orders;

struct orders *orders_open(struct cluster *cluster, struct request *request);

/* Where in the response an order's outcome goes. */
struct order_outcome {
    enum kafka_error *error_code;
    struct bytes *error_message;
};

/* What `order` borrows must last as long as the request. */
void orders_add(struct orders *orders, struct forward_orders_request_order order,
                struct order_outcome outcome);

/* Completes the response just before it is sent, so it may borrow from the image. */
struct conclusion {
    void (*conclude)(void *context);
    void *context;
};

/*
 * Parks the request until this broker's image shows every outcome, and all that was committed
 * before. Orders that are unanswered at the deadline get REQUEST_TIMED_OUT. `conclusion` may be
 * zeroed.
 */
enum api_outcome orders_submit(struct orders *orders, int32_t timeout_ms,
                               struct conclusion conclusion);
