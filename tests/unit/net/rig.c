#include "tests/unit/net/rig.h"

struct parked {
    struct rig *rig;
    struct handled *handled;
};

static enum api_outcome resume(void *state, struct request *request)
{
    const struct handled *handled = ((struct parked *)state)->handled;
    if (!handled->is_finished && !request_expired(request)) {
        return request_keep_waiting(request);
    }
    handled->out->has_expired = request_expired(request);
    return handled->plan == PLAN_PARK_SILENTLY ? API_SILENT : API_REPLY;
}

static void release(void *state)
{
    struct parked *parked = state;
    ck_assert_ptr_nonnull(parked->handled->parked);
    parked->handled->parked = NULL;
    parked->rig->parked_count--;
}

static enum api_outcome park(struct rig *rig, struct request *request, struct handled *handled,
                             int32_t timeout_ms)
{
    struct parked *parked = ARENA_NEW(request_arena(request), struct parked);
    *parked = (struct parked){rig, handled};
    handled->parked = request;
    rig->parked_count++;
    if (handled->plan == PLAN_PARK_AND_PASS) {
        request_let_pass(request);
    }
    return request_park(request, (struct parking){resume, release, parked,
                                                  timeout_ms > 0 ? timeout_ms : INT32_MAX});
}

static const void *prepare_probe(const void *in, struct workbench *bench)
{
    int32_t *tag = ARENA_NEW(bench->arena, int32_t);
    *tag = ((const struct probe_request *)in)->tag;
    return tag;
}

static enum api_outcome api_probe(struct rig *rig, struct request *request,
                                  const struct probe_request *in, struct probe_response *out)
{
    const int32_t *prepared_tag = request_preparation(request);
    ck_assert(prepared_tag == NULL || *prepared_tag == in->tag);
    struct handled *handled = NEW(struct handled);
    *handled = (struct handled){
        .tag = in->tag,
        .connection_id = request_connection_id(request),
        .was_prepared = prepared_tag != NULL,
        .plan = (enum plan)in->plan,
        .out = out,
    };
    ARRAY_PUSH(*rig, handled);
    const size_t size = (size_t)in->reply_size;
    out->tag = in->tag;
    out->padding = bytes_at(arena_alloc(request_arena(request), size, 1), size);

    switch (handled->plan) {
    case PLAN_REPLY:
        return API_REPLY;
    case PLAN_SILENT:
        return API_SILENT;
    case PLAN_DISCONNECT:
        return API_DISCONNECT;
    case PLAN_COMPLAIN:
        request_complain(request, "the plan was to complain");
        return API_REPLY;
    case PLAN_TOIL:
        request_note_effort(request, MIB);
        return API_REPLY;
    case PLAN_PARK:
    case PLAN_PARK_AND_PASS:
    case PLAN_PARK_SILENTLY:
        break;
    }
    return park(rig, request, handled, in->timeout_ms);
}

ROUTE_ADAPTER(probe)

static void count_loss(void *context, uint64_t connection_id)
{
    ck_assert_uint_ne(connection_id, 0);
    ((struct rig *)context)->lost_count++;
}

struct rig *rig_open(int seed)
{
    struct rig *rig = NEW(struct rig);
    rig->sim = sim_open((uint64_t)seed);
    rig->server_node = sim_add_node(rig->sim, "server");
    rig->client_node = sim_add_node(rig->sim, "client");
    rig->options = (struct server_options){
        .address = sim_address(rig->server_node, 9092),
        .request_max_bytes = 4 * MIB,
        .queued_max_bytes = 64 * MIB,
        .connection_lost = count_loss,
        .context = rig,
    };
    rig->settings = (struct dynamic_settings){
        .connections_max = INT32_MAX,
        .connections_per_host_max = INT32_MAX,
        .network_threads = seed % 2 == 1 ? 3 : 0,
    };
    rig->pipelined_api = rig->unlisted_api = probe_api;
    rig->pipelined_api.key = KEY_PIPELINED;
    rig->unlisted_api.key = KEY_UNLISTED;
    return rig;
}

void rig_listen(struct rig *rig)
{
    struct error err;
    rig->options.settings = rig->options.keyring == NULL ? &rig->settings : NULL;
    rig->server = server_open(sim_node_loop(rig->server_node), &rig->options, &err);
    ck_assert_msg(rig->server != NULL, "%s", err.message);
    server_add_route(rig->server, ROUTE(probe, 0), rig);
    server_add_route(rig->server, (struct route){&rig->pipelined_api, route_probe, ROUTE_PIPELINED},
                     rig);
    server_add_route(rig->server, (struct route){&rig->unlisted_api, route_probe, ROUTE_UNLISTED},
                     rig);
    server_add_preparer(rig->server, &probe_api, prepare_probe);
    server_add_preparer(rig->server, &rig->pipelined_api, prepare_probe);
}

void rig_close(struct rig **rig)
{
    struct rig *closing = *rig;
    *rig = NULL;
    server_close(&closing->server);
    ck_assert_uint_eq(closing->parked_count, 0);
    sim_crash(closing->server_node);
    sim_restart(closing->server_node);
    sim_close(&closing->sim);
    EACH (handled, *closing) {
        memory_free(*handled);
    }
    memory_free(closing->items);
    memory_free(closing);
}

void rig_settle(struct rig *rig)
{
    sim_run_for(rig->sim, 200);
}

struct handled *rig_find(const struct rig *rig, int32_t tag)
{
    EACH (handled, *rig) {
        if ((*handled)->tag == tag) {
            return *handled;
        }
    }
    ck_abort_msg("request %d has not started", tag);
}

void rig_finish(struct rig *rig, int32_t tag)
{
    struct handled *handled = rig_find(rig, tag);
    ck_assert_ptr_nonnull(handled->parked);
    handled->is_finished = true;
    task_schedule(request_wake_task(handled->parked));
}
