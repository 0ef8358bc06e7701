/* The part of an ExplainPartition response that any image can give. */
#pragma once

#include "metadata/image.h"
#include "protocol/internal/operator.h"

/* False if there is no such partition. The response borrows from `image`. */
bool explanation_from_image(const struct image *image, const struct explain_partition_request *in,
                            struct arena *arena, struct explain_partition_response *out);
