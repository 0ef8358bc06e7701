/* What the handlers of group_apis.h share. */
#pragma once

#include "broker/group/groups.h"
#include "net/request.h"

/* For the response of `api` that has `error`. */
struct group_call group_request_call(struct request *request, const struct api *api, void *response,
                                     enum kafka_error *error);

/* As Java prints an address. */
struct bytes group_request_client_host(struct request *request);

/*
 * Replies with `error` if there is one, and else once `call`, in the request's arena, is answered.
 * A refusal that would end the client first waits for proof that this is still the coordinator.
 */
enum api_outcome group_request_await(struct groups *groups, struct request *request,
                                     struct bytes group_id, struct group_call *call,
                                     enum kafka_error error);

/* Replies once all of `deletions`, in the request's arena, are done. */
enum api_outcome group_request_await_deletions(struct request *request, struct deletion *deletions,
                                               size_t count);
