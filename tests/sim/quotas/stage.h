/* One broker on which a client can save up one second of its quota, and the users "ann" and "bob".
 */
#pragma once

#include "metadata/quotas.h"
#include "tests/sim/access/scene.h"

/* Its topic is "orders". */
struct ask quota_stage(const char *settings);

/* NULL leaves a part out, and "" is its default. */
struct entity {
    const char *user;
    const char *client_id;
    const char *ip;
};

#define CLIENT(name) ((struct entity){.client_id = (name)})

/* Returns when the broker has it. 0 removes. */
void set_quota(struct ask ask, struct entity entity, enum quota_key key, double limit);

/* Without a login. */
struct drill_connection *connect_as(struct ask ask, const char *client_id);

int64_t stage_now_ms(struct ask ask);
void stage_wait(struct ask ask, int64_t span_ms);

/* A batch of BATCH_RECORDS records, which takes about BATCH_BYTES. */
struct records stage_batch(struct ask ask);

enum {
    BATCH_RECORDS = 100,
    BATCH_BYTES = 10000,
};

#define ck_assert_near(actual, expected, margin)                                                   \
    ck_assert_double_eq_tol((double)(actual), (double)(expected), (double)(margin))
