/* An operator's acceptance of a loss: whose log a partition goes on from. */
#pragma once

#include "controller/decide/orders.h"
#include "protocol/internal/operator.h"

struct grounds rescue_grounds(const struct partition_facts *facts, struct arena *arena);

/*
 * Makes `leader` the leader in a lossy epoch, unless the grounds differ from those that the
 * operator saw. It may lead already: its followers then give up what it lacks. NO_LEADER deposes
 * a leader that is not live, so that the logs can be compared.
 */
struct order_ruling decide_rescue(const struct partition_facts *facts, const struct grounds *seen,
                                  int32_t leader, struct arena *arena);
