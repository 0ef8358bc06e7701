/* What the requests that change users, ACLs and quotas share: the way through the controller. */
#pragma once

#include "broker/cluster/forward.h"
#include "net/request.h"
#include "protocol/internal/entitlements.h"

/* The most changes, or filters, in one request. The number is Kafka's. */
#define AMENDMENT_MAX_ITEMS 10000

/* One thing that a request asks for. The pointers are into the response, and must not move. */
struct amendment_item {
    enum kafka_error *error_code;
    struct bytes *error_message;
};

MESSAGE_ARRAY_WITH_INIT(amendment_item, struct amendment_item, (void))

/* In its request's arena. All its items are of one kind. */
struct amendment {
    struct cluster *cluster;
    struct request *request;
    struct arena *arena;
    enum kafka_error refusal; /* Of every item. */
    struct bytes refusal_message;

    struct forward_alter_entitlements_request forwarded;
    size_t forwarded_bytes;
    struct amendment_item_array items; /* Those that are forwarded. */
    struct forward forward;
    struct forward_alter_entitlements_response answer;

    /* Optional. Completes the response with what an item's filter has deleted. */
    void (*deleted)(struct amendment_item item, struct acl_binding_array acls, struct arena *arena);
};

/* It refuses every item unless the client may do that to the cluster, and they are few enough. */
struct amendment *amendment_open(struct cluster *cluster, struct request *request,
                                 enum acl_operation operation, size_t item_count);

/* Answers the item, and returns true, if the whole request is refused. */
bool amendment_bars(const struct amendment *amendment, struct amendment_item item);

void amendment_refuse(const struct amendment *amendment, struct amendment_item item,
                      enum kafka_error error, const char *message);

/* The caller adds the item to `forwarded`, where it takes `size` bytes. */
void amendment_admit(struct amendment *amendment, struct amendment_item item, size_t size);

/* Forwards all the items or none. The reply comes once this broker's image shows the changes. */
enum api_outcome amendment_submit(struct amendment *amendment);
