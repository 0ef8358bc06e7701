/* Asks one run of a broker about its logs of frozen partitions, until it has answered for each. */
#pragma once

#include "controller/office/members.h"

struct inquiry;

struct inquiry_listener {
    /* Whether the answer is still of use. */
    bool (*is_wanted)(void *context, struct key partition, int32_t leader_epoch);
    void (*answered)(void *context, struct key partition, int32_t leader_epoch, int32_t broker_id,
                     struct log_report report);
    void *context;
};

/* Close it before the member is replaced. */
struct inquiry *inquiry_open(const struct member *member, struct inquiry_listener listener);
void inquiry_close(struct inquiry **inquiry); /* Accepts NULL. */

/* Takes the place of an open question about the same partition. */
void inquiry_ask(struct inquiry *inquiry, struct key partition, int32_t leader_epoch);
