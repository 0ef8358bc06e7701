/* Which partition of a coordinator's topic holds a key. */
#pragma once

#include "common/bytes.h"

/* As in Kafka: Java's hash of the key as a string, made positive, modulo `partition_count`. */
int32_t key_hash_partition(struct bytes key, int32_t partition_count);
