/* The part of the cluster's status that can be read from an image. */
#pragma once

#include "metadata/image.h"
#include "protocol/internal/admin.h"

/* Fills in the brokers and the counts. It reads every partition, and borrows from `image`. */
void status_describe_image(const struct image *image, struct arena *arena,
                           struct cluster_status_response *status);
