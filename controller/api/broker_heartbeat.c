#include "controller/api/apis.h"

/* It needs no commit, so a slow disk under Raft never makes a broker look silent. */
enum api_outcome api_broker_heartbeat(const struct desk *desk, struct request *request,
                                      const struct broker_heartbeat_request *in,
                                      struct broker_heartbeat_response *out)
{
    quorum_describe(store_quorum(desk->store), request_arena(request), &out->quorum);
    struct office *office = desk_office(desk, in->controller_epoch);
    if (office == NULL) {
        out->error_code = KAFKA_NOT_CONTROLLER;
        return API_REPLY;
    }
    out->controller_epoch = office->term.controller_epoch;
    struct member *member = members_find(&office->members, in->broker_id);
    if (member == NULL || member->facts.broker_epoch != in->broker_epoch ||
        member->session != request_connection_id(request)) {
        out->error_code = KAFKA_STALE_BROKER_EPOCH;
        return API_REPLY;
    }
    member_hear(member, in);
    out->may_shut_down = office_is_settled(office) && member_may_shut_down(member);
    elections_hear(&office->elections, in);
    return API_REPLY;
}
