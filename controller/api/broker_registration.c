/*
 * A run of a broker that is registered already only opens a session. A new run is registered once
 * the last one has lost every seat, and has become a suspect unless it is known to have stopped
 * cleanly on this same disk.
 */
#include "controller/api/apis.h"
#include "metadata/endpoint.h"

#define MIN_SESSION_TIMEOUT_MS 10

static bool check_endpoint(struct endpoint endpoint, const char *which, struct error *err)
{
    struct address address;
    return address_make(&address, endpoint.host, endpoint.port, err) ||
           error_wrap(err, "its %s listener", which);
}

static bool check_fields(const struct office *office, const struct broker_registration_request *in,
                         struct error *err)
{
    const struct broker_record *broker = &in->broker;
    if (broker->broker_id < 0 || uuid_is_none(broker->incarnation_id) ||
        uuid_is_none(broker->disk_id) || broker->session_timeout_ms < MIN_SESSION_TIMEOUT_MS) {
        return error_set(err, "it lacks an id, an incarnation, a disk id or a session timeout");
    }
    if (!internal_topics_check(&office->internal_topics, in, err)) {
        return false;
    }
    if (broker->listeners.count > LISTENERS_MAX) {
        return error_set(err, "it has over %d listeners", LISTENERS_MAX);
    }
    EACH (listener, broker->listeners) {
        if (!check_endpoint(listener->endpoint, "client", err)) {
            return false;
        }
    }
    return check_endpoint(broker->client_endpoint, "client", err) &&
           check_endpoint(broker->internal_endpoint, "internal", err);
}

/* Whether a process that is probably alive has the id. */
static bool is_id_taken(const struct office *office, const struct broker_record *applicant,
                        const struct request *request)
{
    const struct member *member = members_find(&office->members, applicant->broker_id);
    if (member == NULL) {
        return false;
    }
    /* A request on an abandoned connection can be read after those on its successor. */
    if (member->session > request_connection_id(request)) {
        return true;
    }
    /* The lock on a data folder shows that the last run on the same disk has ended. */
    const struct broker_record *holder = image_broker(&office->state.image, applicant->broker_id);
    return !uuid_equal(holder->disk_id, applicant->disk_id) && !member->has_failed &&
           !pulse_has_run_out(&member->pulse, request_now(request));
}

/* Fills the response with the reason, if there is one. */
static bool refuse(const struct office *office, const struct petition *petition)
{
    const struct broker_registration_request *in = petition->in;
    struct broker_registration_response *out = petition->out;
    struct arena *arena = request_arena(petition->request);
    struct error err;
    if (!check_fields(office, in, &err)) {
        out->error_code = KAFKA_INVALID_REGISTRATION;
        out->error_message = arena_copy(arena, bytes_of(err.message));
    } else if (is_id_taken(office, &in->broker, petition->request)) {
        const struct bytes holder = endpoint_format(
            image_broker(&office->state.image, in->broker.broker_id)->internal_endpoint, arena);
        out->error_code = KAFKA_DUPLICATE_BROKER_REGISTRATION;
        out->error_message =
            arena_format(arena, "node.id %d belongs to a broker at %.*s that may still be running",
                         in->broker.broker_id, BYTES_ARG(holder));
    }
    return out->error_code != KAFKA_NONE;
}

static bool is_registered(const struct office *office, const struct broker_record *applicant)
{
    const struct broker_record *known = image_broker(&office->state.image, applicant->broker_id);
    return known != NULL && uuid_equal(known->incarnation_id, applicant->incarnation_id);
}

static bool plan(struct office *office, struct petition *petition, struct batch *batch)
{
    const struct broker_registration_request *in = petition->in;
    if (refuse(office, petition) || is_registered(office, &in->broker)) {
        return true;
    }
    const char *occasion = "for the first time";
    const struct broker_record *last = image_broker(&office->state.image, in->broker.broker_id);
    if (last != NULL) {
        const bool is_same_disk = uuid_equal(last->disk_id, in->broker.disk_id);
        const bool is_clean = is_same_disk && in->clean_broker_epoch == last->broker_epoch;
        if (!member_make_way(members_find(&office->members, last->broker_id), is_clean)) {
            return false;
        }
        occasion = is_clean ? "after a clean stop" : "after an unclean stop";
        occasion = is_same_disk ? occasion : "with a new disk";
    }

    struct broker_record record = in->broker;
    record.broker_epoch = office->state.revision + 1;
    record.is_fenced = record.is_shutting_down = false;
    batch_put_broker(batch, &record);
    const struct bytes address = endpoint_format(record.client_endpoint, &batch->arena);
    batch_say(batch, DIAG_INFO,
              arena_format(&batch->arena, "registered broker %d at %.*s %s (broker epoch %jd)",
                           record.broker_id, BYTES_ARG(address), occasion,
                           (intmax_t)record.broker_epoch));
    return true;
}

static void answer(struct office *office, struct petition *petition)
{
    const struct broker_registration_request *in = petition->in;
    struct broker_registration_response *out = petition->out;
    if (out->error_code != KAFKA_NONE || refuse(office, petition)) {
        return;
    }
    if (!is_registered(office, &in->broker)) {
        out->error_code = KAFKA_DUPLICATE_BROKER_REGISTRATION;
        return;
    }
    struct member *member = members_find(&office->members, in->broker.broker_id);
    member_open_session(member, request_connection_id(petition->request), in->metadata_version);
    internal_topics_note(&office->internal_topics, in);
    out->controller_epoch = office->term.controller_epoch;
    out->broker_epoch = member->facts.broker_epoch;
}

static const struct petition_type type = {.plan = plan, .answer = answer};

enum api_outcome api_broker_registration(const struct desk *desk, struct request *request,
                                         const struct broker_registration_request *in,
                                         struct broker_registration_response *out)
{
    quorum_describe(store_quorum(desk->store), request_arena(request), &out->quorum);
    if (desk->office != NULL && in->quorum_id != 0 && in->quorum_id != out->quorum.quorum_id) {
        /* It would be told that none of its logs belongs to a topic. */
        out->error_code = KAFKA_INCONSISTENT_VOTER_SET;
        out->error_message =
            BYTES("the controllers were founded anew, without the metadata that this broker's "
                  "logs belong to. To give those up, delete the file `controllers` from its data "
                  "folder and restart it");
        return API_REPLY;
    }

    /* A broker that is refused keeps asking, and that must not cost a commit each time. */
    struct petition petition = PETITION(&type, request, in, out);
    struct office *office = desk_office(desk, in->controller_epoch);
    if (office != NULL && (refuse(office, &petition) || is_registered(office, &in->broker))) {
        answer(office, &petition);
        return API_REPLY;
    }
    return desk_submit(desk, in->controller_epoch, petition);
}
