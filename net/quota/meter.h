/*
 * What has been used of a rate: a bucket that drains at that rate. Pure. Zeroed is empty.
 *
 * Up to `burst_ms` worth may be in it. Use is recorded whole, whatever is left, and what goes past
 * that is an overdraft, which only time repays.
 */
#pragma once

#include "common/instant.h"

struct meter {
    double rate; /* Units a second. */
    int64_t burst_ms;
    double used;
    struct instant drained_at;
};

/*
 * Drains it up to `now`, and gives it these terms from there on. Call it before the rest.
 * A higher rate repays an overdraft sooner, and a lower one does not make it last longer.
 */
void meter_advance(struct meter *meter, double rate, int64_t burst_ms, struct instant now);

/* A negative amount gives back. */
void meter_record(struct meter *meter, double amount);

/* Negative while it is overdrawn. */
double meter_balance(const struct meter *meter);

/* Until the overdraft is repaid, and then `queued` as well. 0 only without an overdraft. */
int32_t meter_wait_ms(const struct meter *meter, double queued);

/* Whether forgetting it at `now` would change nothing. */
bool meter_is_drained(const struct meter *meter, struct instant now);
