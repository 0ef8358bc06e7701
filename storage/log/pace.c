#include "storage/log/pace.h"

enum {
    PAGE_CACHE_BYTES_PER_US = 350, /* About what it takes from a broker whose cores are busy. */
    ARREARS_MAX_US = 100000,
    RETRY_MS = 10000,
};

bool pace_allows_direct(const struct pace *pace, struct instant now)
{
    return !pace->has_fallen_back || instant_ms_between(pace->fell_back_at, now) >= RETRY_MS;
}

void pace_note_round(struct pace *pace, int64_t size, struct instant began, struct instant now)
{
    const int64_t late_us = now.us - began.us - size / PAGE_CACHE_BYTES_PER_US;
    pace->arrears_us = MAX(pace->arrears_us + late_us, -ARREARS_MAX_US);
    if (pace->arrears_us > ARREARS_MAX_US) {
        *pace = (struct pace){.has_fallen_back = true, .fell_back_at = now};
    }
}
