/* What an order of ForwardOrders asks for. These numbers are sent. */
#pragma once

enum order_kind {
    ORDER_MOVE = 0,
    ORDER_MOVE_KEEPING_FACTOR = 1,
    ORDER_CANCEL_MOVE = 2,
    ORDER_ELECT_PREFERRED = 3,
    ORDER_ELECT_UNCLEAN = 4,
};
