/* Partitions' records as UpdateMetadata carries them. See metadata/pack.h. */
#pragma once

#include "metadata/image.h"

/* Adds the batch to `out`, unless there are no records. */
void partition_pack(struct partition_list records, struct chain *out);

/*
 * Returns how many records were left out as unreadable, or because `image` has no place for them.
 */
size_t partition_pack_unload(struct bytes packed, struct image *image);
