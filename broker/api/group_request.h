/* What the handlers of group_apis.h share. */
#pragma once

#include "broker/group/deletion.h"
#include "net/request.h"

/* Replies with `error` if there is one, and else once `call`, in the request's arena, is answered.
 */
enum api_outcome group_request_await(struct request *request, struct group_call *call,
                                     enum kafka_error error);

/* Replies once all of `deletions`, in the request's arena, are done. */
enum api_outcome group_request_await_deletions(struct request *request, struct deletion *deletions,
                                               size_t count);

/* Each group is answered once, however often it is named, so that asking cannot multiply it. */
struct string_array group_request_distinct(struct request *request, struct string_array group_ids);
