/* TxnPost: another broker brings markers and questions, and waits for any answer to be ready. */
#include "broker/api/post_apis.h"

struct collection {
    struct tray *tray;
    struct txn_post_response *out;
};

static enum api_outcome resume(void *state, struct request *request)
{
    struct collection *collection = state;
    collection->out->answers = tray_collect(collection->tray, request_arena(request));
    return API_REPLY;
}

static void release(void *state)
{
    struct collection *collection = state;
    tray_watch(collection->tray, NULL);
}

enum api_outcome api_txn_post(struct trays *trays, struct request *request,
                              const struct txn_post_request *in, struct txn_post_response *out)
{
    struct tray *tray = trays_get(trays, request_connection_id(request));
    tray_take(tray, in);
    if (!in->collects) {
        return API_SILENT;
    }

    /* It parks even if there are answers, so that those of this turn share the response. */
    struct collection *collection = ARENA_NEW(request_arena(request), struct collection);
    *collection = (struct collection){tray, out};
    tray_watch(tray, request_wake_task(request));
    return request_park(request, (struct parking){resume, release, collection, TRAY_WAIT_MS});
}
