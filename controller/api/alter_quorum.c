#include "controller/api/apis.h"

enum api_outcome api_alter_quorum(const struct desk *desk, struct request *request,
                                  const struct alter_quorum_request *in,
                                  struct alter_quorum_response *out)
{
    struct arena *arena = request_arena(request);
    struct quorum *quorum = store_quorum(desk->store);
    quorum_describe(quorum, arena, &out->quorum);
    if (desk->office == NULL) {
        out->error_code = KAFKA_NOT_CONTROLLER;
        return API_REPLY;
    }
    struct error err;
    enum quorum_change change = CHANGE_PENDING;
    if (in->version == out->quorum.version) {
        change = (in->is_removal ? quorum_remove : quorum_add)(quorum, in->node_id, &err);
    } else {
        error_set(&err, "the voters have just changed");
    }
    if (change != CHANGE_DONE) {
        out->error_code =
            change == CHANGE_PENDING ? KAFKA_REQUEST_TIMED_OUT : KAFKA_INVALID_REQUEST;
        out->error_message = arena_copy(arena, bytes_of(err.message));
    }
    return API_REPLY;
}
