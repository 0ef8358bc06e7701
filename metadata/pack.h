/*
 * Many stored records as UpdateMetadata carries them: the values of one record batch. So they are
 * encoded and compressed once for all brokers, and decoded one at a time.
 */
#pragma once

#include "common/chain.h"
#include "protocol/record.h"

/* Adds the batch to `out`, unless it has no records, and frees the builder. */
void pack_finish(struct batch_builder *builder, struct chain *out);

/* Offers each record to `take`. Returns how many were unreadable, or were not taken. */
size_t pack_unload(struct bytes packed, bool (*take)(void *context, const struct record *record),
                   void *context);
