#include "net/quota/meter.h"

/* Any positive number can be a quota. Between these, all products and quotients are finite. */
#define RATE_MIN 1e-12
#define RATE_MAX 1e21

static double used_at(const struct meter *meter, struct instant now)
{
    const double drained = meter->rate * (double)(now.us - meter->drained_at.us) / 1e6;
    return MAX(meter->used - drained, 0);
}

void meter_advance(struct meter *meter, double rate, int64_t burst_ms, struct instant now)
{
    rate = MIN(MAX(rate, RATE_MIN), RATE_MAX);
    const double kept = rate < meter->rate ? rate / meter->rate : 1;
    *meter = (struct meter){rate, burst_ms, used_at(meter, now) * kept, now};
}

void meter_record(struct meter *meter, double amount)
{
    meter->used = MAX(meter->used + amount, 0);
}

double meter_balance(const struct meter *meter)
{
    return meter->rate * (double)meter->burst_ms / 1000 - meter->used;
}

int32_t meter_wait_ms(const struct meter *meter, double queued)
{
    const double overdraft = -meter_balance(meter);
    if (overdraft <= 0) {
        return 0;
    }
    const double exact_ms = MIN((overdraft + queued) * 1000 / meter->rate, INT32_MAX);
    const int32_t whole_ms = (int32_t)exact_ms;
    return whole_ms < exact_ms ? whole_ms + 1 : whole_ms;
}

bool meter_is_drained(const struct meter *meter, struct instant now)
{
    return used_at(meter, now) == 0;
}
