/* What the handlers of group_apis.h share. */
#pragma once

#include "broker/group/call.h"
#include "net/request.h"

/*
 * The most groups, topics, partitions and members that one request may name. Each costs its sender
 * a few bytes, and the broker tens.
 */
#define GROUP_REQUEST_MAX_ITEMS ((size_t)250000)

/* If so, it says why in the diagnostics, and the handler should disconnect. */
bool group_request_is_too_long(struct request *request, size_t item_count);

/* Replies with `error` if there is one, and else once `call`, in the request's arena, is answered.
 */
enum api_outcome group_request_await(struct request *request, struct group_call *call,
                                     enum kafka_error error);
