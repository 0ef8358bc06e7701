/* Consumers that read from a follower in their own rack (KIP-392). Loop thread only. */
#pragma once

#include "broker/partition/partition.h"

/* Whether a leader sends consumers to its followers, which must then hear of each watermark at
 * once. */
bool partition_shares_consumers(const struct partition *partition);

/* The follower at which a consumer in `rack` should read `offset`; -1 if at this leader. */
int32_t partition_follower_in_rack(const struct partition *partition, struct bytes rack,
                                   int64_t offset);

/*
 * Whether it follows, and may show consumers its log up to its high watermark. One that is out of
 * sync, or could be without knowing it, would leave them waiting for records that others have.
 */
bool partition_serves_as_follower(const struct partition *partition);

/* Sets a follower's high watermark. */
void partition_follow_watermark(struct partition *partition, int64_t offset);
