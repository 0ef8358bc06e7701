#include "cli/muster.h"

#include <inttypes.h>

#include "protocol/internal/admin.h"

struct roll_call {
    struct muster *muster;
    const struct words *left_out;
    bool *is_known; /* For each of those. */
};

/* False if it is left out. */
static bool enrol(const struct roll_call *call, enum node_role role, int32_t id,
                  const struct endpoint *endpoint)
{
    struct muster *muster = call->muster;
    const struct bytes name = arena_format(&muster->arena, "%s-%" PRId32, node_role_name(role), id);
    bool is_wanted = true;
    for (size_t i = 0; i < call->left_out->count; i++) {
        if (bytes_equal(name, bytes_of(call->left_out->items[i]))) {
            call->is_known[i] = true;
            is_wanted = false;
        }
    }
    struct address address = {0};
    struct error unused;
    if (is_wanted) {
        /* One that cannot be called fails like one that is down. */
        (void)address_make(&address, endpoint->host, endpoint->port, &unused);
        muster->names[muster->client.count] = name;
        client_add_peer(&muster->client, &address);
    }
    return is_wanted;
}

static bool enrol_all(const struct roll_call *call, const struct cluster_status_response *status,
                      struct error *err)
{
    EACH (voter, status->quorum.voters) {
        if (!enrol(call, ROLE_CONTROLLER, voter->id, &voter->endpoint) &&
            voter->id == status->active_controller) {
            return error_set(err,
                             "controller-%" PRId32 " is the active one, so stop it before leaving "
                             "it out",
                             voter->id);
        }
    }
    if (call->muster->client.count <= status->quorum.voters.count / 2) {
        return error_set(err, "--without must leave a majority of the voters");
    }
    EACH (outsider, status->quorum.outsiders) {
        enrol(call, ROLE_CONTROLLER, outsider->id, &outsider->endpoint);
    }
    EACH (broker, status->brokers) {
        enrol(call, ROLE_BROKER, broker->broker_id, &broker->internal_endpoint);
    }
    for (size_t i = 0; i < call->left_out->count; i++) {
        if (!call->is_known[i]) {
            return error_set(err,
                             "the cluster has no node \"%s\"; name one as broker-ID or "
                             "controller-ID",
                             call->left_out->items[i]);
        }
    }
    return true;
}

enum exit_status muster_init(struct muster *muster, struct controllers *controllers,
                             const struct words *left_out, struct error *err)
{
    *muster = (struct muster){.client = client_like(&controllers->client)};
    const struct cluster_status_response *status = controllers_ask_active(
        controllers, &cluster_status_api, &(struct cluster_status_request){0}, err);
    if (status == NULL) {
        return EXIT_UNANSWERED;
    }
    const size_t count =
        status->quorum.voters.count + status->quorum.outsiders.count + status->brokers.count;
    muster->names = arena_alloc(&muster->arena, count, sizeof *muster->names);
    const struct roll_call call = {muster, left_out,
                                   arena_alloc(&muster->arena, left_out->count, sizeof(bool))};
    return enrol_all(&call, status, err) ? EXIT_OK : EXIT_FAILED;
}

void muster_deinit(struct muster *muster)
{
    client_deinit(&muster->client);
    arena_deinit(&muster->arena);
    arena_deinit(&muster->answers);
}

void muster_ask(struct muster *muster, size_t count, const struct rotate_secret_request *request)
{
    for (size_t i = 0; i < count; i++) {
        muster->client.items[i].request = request;
    }
    arena_deinit(&muster->answers);
    client_ask_each(&muster->client, &rotate_secret_api, &muster->answers);
}
