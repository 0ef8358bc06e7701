/* The image's brokers and topics, as a Metadata response lists them. */
#pragma once

#include "metadata/image.h"
#include "net/request.h"
#include "protocol/messages/metadata.h"

/* The response borrows from the image, so it must be sent before that changes. */
struct listing {
    const struct image *image;
    struct request *request;
    struct arena *arena;
    struct metadata_response *out;
    struct int32_array hidden;   /* The brokers without that listener: usually none. */
    struct int32_array offline;  /* Those and the fenced ones. */
    struct int32_array unlisted; /* The fenced ones that no partition has named as its leader. */
};

/* Lists the live brokers that have the request's listener. */
void listing_init(struct listing *listing, const struct image *image, struct request *request,
                  struct metadata_response *out);

/* The result lasts until the next topic is added. */
struct metadata_response_topic *listing_add_topic(struct listing *listing,
                                                  const struct image_topic *topic);
