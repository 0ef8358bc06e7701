/* The rules for what a controller pushes: which pushes count, and what they do to the image. */
#pragma once

#include "broker/cluster/view.h"
#include "protocol/internal/push.h"

/* Where a push came from. A controller uses one connection at a time, and later ids are higher. */
struct push_source {
    int32_t controller_epoch;
    uint64_t connection_id;
};

/* `newest` is the newest source known. A push from an older one must have no effect. */
enum kafka_error push_check(const struct push_header *header, uint64_t connection_id,
                            const struct cluster_view *view, struct push_source newest);

/*
 * The epoch that `push` shows for this run of this broker, or -1. The first push can overtake the
 * answer to the registration, since each has its own connection.
 */
int64_t push_own_epoch(const struct update_metadata_request *push, int32_t broker_id,
                       struct uuid incarnation_id);

/* Returns how many records were left out because they made no sense. */
size_t push_update_image(const struct update_metadata_request *push, struct image *image);
