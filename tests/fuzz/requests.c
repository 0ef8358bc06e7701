/*
 * Clients' requests, through the listener and the handlers of a simulated broker and its
 * controller.
 *
 * A cluster takes as long to start as dozens of requests do, so it serves INPUTS_PER_CLUSTER
 * inputs. Then it must survive its timers, and start again from what those inputs made it store.
 */

#include "protocol/encoder.h"
#include "protocol/messages/api_versions.h"
#include "tests/fuzz/pour.h"
#include "tests/fuzz/scene.h"
#include "tests/fuzz/specimen.h"
#include "tests/sim/drill/private.h"

enum {
    INPUTS_PER_CLUSTER = 200,
    REQUESTS_MAX = 6,
    ANSWER_WAIT_MS = 30,
    AFTERMATH_MS = 12000, /* Past the sessions of the classic group. */
};

static struct drill *drill;
static size_t inputs_served;

static struct drill_node *take_broker(void)
{
    if (inputs_served == INPUTS_PER_CLUSTER) {
        sim_run_for(drill->sim, AFTERMATH_MS);
        EACH (node, drill->nodes) {
            drill_kill(node);
            drill_restart(node);
        }
        sim_run_for(drill->sim, AFTERMATH_MS);
        drill_abandon(&drill);
        inputs_served = 0;
    }
    if (drill == NULL) {
        drill = scene_open().drill;
    }
    history_keep(inputs_served++);
    return drill_broker(drill, 1);
}

/* Requests */

static void encode_verbatim(struct encoder *encoder, const void *body)
{
    buffer_put(&encoder->buffer, *(const struct bytes *)body);
}

/* The same API, with the bytes of a body for its request. It lasts as long as the drill. */
static const struct api *verbatim(const struct api *api)
{
    static const struct message_type type = {.encode = encode_verbatim};
    struct api *copy = ARENA_NEW(&drill->arena, struct api);
    *copy = *api;
    copy->request = &type;
    return copy;
}

static bool gets_no_answer(const struct specimen *request)
{
    return request->form->api == &produce_api && request->message != NULL &&
           ((const struct produce_request *)request->message)->acks == ACKS_NONE;
}

static bool is_over(void *call)
{
    return drill_call_is_over(call);
}

/* The drill fails on an answer that is malformed. True if the connection can take another. */
static bool send_request(struct drill_connection *connection, const struct specimen *request)
{
    const struct api *api = verbatim(request->form->api);
    if (gets_no_answer(request)) {
        drill_post(connection, api, request->version, &request->body);
        sim_run_for(drill->sim, 1);
        return true;
    }
    struct drill_call *call = drill_send(connection, api, request->version, &request->body);
    if (!sim_run_until(drill->sim, is_over, call, ANSWER_WAIT_MS)) {
        return false;
    }
    const bool is_answered = drill_receive(call) != NULL;
    ASSERT(!is_answered || request->message != NULL);
    return is_answered;
}

static void run_requests(struct parts parts, struct arena *arena)
{
    struct drill_node *broker = take_broker();
    struct drill_connection *connection = NULL;
    EACH (part, parts) {
        struct specimen request;
        if (!specimen_read(*part, FORM_CLIENT_REQUEST, arena, &request)) {
            continue;
        }
        if (request.message != NULL) {
            specimen_check_round_trip(&request, arena);
        }
        connection = connection != NULL ? connection : drill_connect(broker);
        connection = send_request(connection, &request) ? connection : NULL;
    }
    calls_deinit(drill);
}

static void seed_requests(struct arena *arena)
{
    const struct scene scene = scene_open();
    scene_hint(&scene);
    drill_abandon(&(struct drill *){scene.drill});
    specimen_seed_all(FORM_CLIENT_REQUEST, arena);

    static const char *const talks[][REQUESTS_MAX] = {
        {"join_group", "sync_group", "heartbeat", "offset_commit", "leave_group"},
        {"add_partitions_to_txn", "produce", "add_offsets_to_txn", "txn_offset_commit", "end_txn"},
        {"produce", "fetch", "list_offsets", "delete_records", "fetch"},
        {"create_topics", "incremental_alter_configs", "describe_configs", "metadata"},
        {"consumer_group_heartbeat", "consumer_group_describe", "offset_fetch", "delete_groups"},
    };
    for (size_t talk = 0; talk < COUNT_OF(talks); talk++) {
        for (const char *const *name = talks[talk]; *name != NULL; name++) {
            const struct bytes type = arena_format(arena, "%s_request", *name);
            seed_part(specimen_sample_part((const char *)type.data, arena));
        }
        seed_end();
    }
}

/* Bytes on a socket, with sizes and headers. Each part is one write. */

static void run_stream(struct parts parts, struct arena *arena)
{
    (void)arena;
    pour(take_broker(), DRILL_CLIENT_PORT, parts);
}

static void seed_stream(struct arena *arena)
{
    EACH (form, catalog) {
        if (form->role != FORM_CLIENT_REQUEST || form->api->key > api_versions_api.key) {
            continue;
        }
        const struct specimen sample = specimen_sample(form, arena);
        seed_whole(frame_of(form->api, sample.version, sample.message, arena));
    }
    SEED_TEXTS("GET / HTTP/1.1\r\n\r\n", "\x16\x03\x01\x02\x01\x01\x01\x01\xfc\x03\x03");
}

static const struct parser parsers[] = {
    {"requests", run_requests, seed_requests, specimen_mutate, REQUESTS_MAX},
    {"stream", run_stream, seed_stream, .parts_max = 4},
};

TARGET(parsers);
