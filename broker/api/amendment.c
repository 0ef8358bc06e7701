#include "broker/api/amendment.h"

#include "protocol/frame.h"

struct amendment *amendment_open(struct cluster *cluster, struct request *request,
                                 enum acl_operation operation, size_t item_count)
{
    struct amendment *amendment = ARENA_NEW(request_arena(request), struct amendment);
    *amendment =
        (struct amendment){.cluster = cluster, .request = request, .arena = request_arena(request)};
    if (!request_may(request, operation, acl_cluster())) {
        amendment->refusal = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
    } else if (item_count > AMENDMENT_MAX_ITEMS) {
        amendment->refusal = KAFKA_POLICY_VIOLATION;
        amendment->refusal_message =
            arena_format(amendment->arena, "a request has at most %d changes", AMENDMENT_MAX_ITEMS);
    }
    return amendment;
}

bool amendment_bars(const struct amendment *amendment, struct amendment_item item)
{
    *item.error_code = amendment->refusal;
    *item.error_message = amendment->refusal_message;
    return amendment->refusal != KAFKA_NONE;
}

void amendment_refuse(const struct amendment *amendment, struct amendment_item item,
                      enum kafka_error error, const char *message)
{
    *item.error_code = error;
    *item.error_message = arena_copy(amendment->arena, bytes_of(message));
}

void amendment_admit(struct amendment *amendment, struct amendment_item item, size_t size)
{
    amendment->forwarded_bytes += size;
    *amendment_item_array_push(&amendment->items, amendment->arena) = item;
}

static enum api_outcome refuse_admitted(const struct amendment *amendment, enum kafka_error error,
                                        struct bytes message)
{
    EACH (item, amendment->items) {
        *item->error_code = error;
        *item->error_message = message;
    }
    return API_REPLY;
}

static const void *prepare(void *context, int32_t controller_epoch, struct arena *scratch)
{
    (void)scratch;
    struct amendment *amendment = context;
    amendment->forwarded.controller_epoch = controller_epoch;
    amendment->forwarded.is_repeat = amendment->forward.errand.send_count > 0;
    return &amendment->forwarded;
}

static enum errand_verdict keep_answer(void *context, const void *answer)
{
    struct amendment *amendment = context;
    const struct forward_alter_entitlements_response *response = answer;
    if (response->error_code != KAFKA_NONE || response->results.count != amendment->items.count ||
        !frame_copy_response(&forward_alter_entitlements_api, response, amendment->arena,
                             &amendment->answer)) {
        return ERRAND_AGAIN;
    }
    return forward_finish(&amendment->forward, response->metadata_version);
}

static const struct errand_type amendment_errand = {&forward_alter_entitlements_api, prepare,
                                                    keep_answer};

static enum api_outcome resume(void *state, struct request *request)
{
    const struct amendment *amendment = state;
    if (!forward_is_overtaken(&amendment->forward) && !request_expired(request)) {
        return request_keep_waiting(request);
    }
    if (!forward_is_overtaken(&amendment->forward)) {
        return refuse_admitted(amendment, KAFKA_REQUEST_TIMED_OUT,
                               BYTES("no controller confirmed the change, which may yet be made"));
    }
    for (size_t i = 0; i < amendment->items.count; i++) {
        const struct amendment_item item = amendment->items.items[i];
        const struct forward_alter_entitlements_response_result *result =
            &amendment->answer.results.items[i];
        *item.error_code = result->error_code;
        *item.error_message = result->error_message;
        if (amendment->deleted != NULL) {
            amendment->deleted(item, result->deleted, amendment->arena);
        }
    }
    return API_REPLY;
}

static void release(void *state)
{
    struct amendment *amendment = state;
    forward_cancel(&amendment->forward);
}

enum api_outcome amendment_submit(struct amendment *amendment)
{
    if (amendment->items.count == 0) {
        return API_REPLY;
    }
    if (amendment->forwarded_bytes > FORWARD_MAX_BYTES) {
        return refuse_admitted(amendment, KAFKA_POLICY_VIOLATION,
                               BYTES("the request is too large; make fewer changes at a time"));
    }
    struct request *request = amendment->request;
    amendment->forwarded.asker = request_asker(request);
    forward_start(&amendment->forward, amendment->cluster, &amendment_errand, amendment,
                  request_wake_task(request));
    return request_park(request,
                        (struct parking){resume, release, amendment, FORWARD_ALTER_TIMEOUT_MS});
}
