/* What the handlers of group_apis.h share. */
#pragma once

#include "broker/group/call.h"
#include "net/request.h"

/* Replies with `error` if there is one, and else once `call`, in the request's arena, is answered.
 */
enum api_outcome group_request_await(struct request *request, struct group_call *call,
                                     enum kafka_error error);
