/* Tells which batches of one partition's answer to a Fetch hold nothing for the reader. */
#pragma once

#include "common/map.h"
#include "protocol/batch.h"
#include "protocol/messages/fetch.h"

struct aborts {
    ARRAY_OF(struct fetch_response_aborted_transaction); /* By first offset. */
    size_t begun_count;
    struct map producers; /* The ids of those that have begun, and not ended. */
};

void aborts_init(struct aborts *aborts, const struct fetch_response_partition *answer);
void aborts_deinit(struct aborts *aborts);

/* True for a marker, and for a batch of an aborted transaction. Show it every batch, in order. */
bool aborts_hide(struct aborts *aborts, const struct batch_header *batch);
