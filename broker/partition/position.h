/* Where one replica stands, for an operator. Loop thread only. */
#pragma once

#include "broker/partition/partition.h"
#include "protocol/internal/operator.h"

void position_describe(const struct partition *partition, struct arena *arena,
                       struct describe_replica_response *out);
