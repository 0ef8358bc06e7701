#include "net/rotation.h"

#include "net/keyring.h"
#include "net/proof.h"
#include "platform/job.h"
#include "storage/identity.h"

struct rotation {
    struct loop *loop;
    const struct settings *settings;
    struct keyring *keyring;

    struct lane *lane; /* Only while a step is being written. */
    struct job job;
    struct task rest;

    /* The job's. */
    struct cluster_key next;
    struct key_saving saving;
    bool has_failed; /* And the asker has yet to hear of it. */
};

static struct proof fingerprint_of(const uint8_t *secret)
{
    return proof_derive(secret, "fingerprint", BYTES(""));
}

/* Its own inverse. Without it, a link in plaintext would show the new secret to anybody. */
static struct proof mask(const uint8_t *secret, const struct cluster_key *key,
                         struct bytes fingerprint)
{
    struct proof masked = proof_derive(key->secret, "mask", fingerprint);
    for (size_t i = 0; i < sizeof masked.data; i++) {
        masked.data[i] ^= secret[i];
    }
    return masked;
}

struct rotate_secret_request rotation_request(const struct cluster_key *goal, struct arena *arena)
{
    const uint8_t *newest = cluster_key_secret(goal, cluster_key_newest(goal));
    const struct proof fingerprint = fingerprint_of(newest);
    struct rotate_secret_request request = {
        .secret_number = goal->number,
        .stage = (int8_t)goal->stage,
        .fingerprint = arena_copy(arena, proof_bytes(&fingerprint)),
    };
    if (goal->stage == ROTATION_ANNOUNCED) {
        const struct proof masked = mask(newest, goal, request.fingerprint);
        request.masked_secret = arena_copy(arena, proof_bytes(&masked));
    }
    return request;
}

bool rotation_has_reached(const struct rotate_secret_response *response,
                          const struct cluster_key *goal)
{
    return response->error_code == KAFKA_NONE &&
           cluster_key_may_be_at(response->secret_number, response->stage) &&
           cluster_key_progress(response->secret_number, (enum rotation_stage)response->stage) >=
               cluster_key_progress(goal->number, goal->stage);
}

/* Takes the step that is asked for, unless `key` has taken it already. */
static bool take_step(struct cluster_key *key, const struct rotate_secret_request *in,
                      struct error *err)
{
    if (!cluster_key_may_be_at(in->secret_number, in->stage)) {
        return error_set(err, "no rotation has such a step");
    }
    const struct cluster_key_text state = cluster_key_describe(key->number, key->stage);
    const enum rotation_stage stage = (enum rotation_stage)in->stage;
    const struct cluster_key asked = {.number = in->secret_number, .stage = stage};
    const int64_t distance = cluster_key_progress(in->secret_number, stage) -
                             cluster_key_progress(key->number, key->stage);

    /* A node that missed only the end of the last rotation can begin the next. */
    if (distance > 0 && stage == ROTATION_ANNOUNCED && in->secret_number == key->number &&
        in->masked_secret.size == CLUSTER_SECRET_SIZE) {
        cluster_key_announce(key, mask(in->masked_secret.data, key, in->fingerprint).data);
    } else if (distance == 1 && stage != ROTATION_ANNOUNCED) {
        cluster_key_advance(key);
    }
    const uint8_t *newest = cluster_key_secret(key, cluster_key_newest(&asked));
    if (newest == NULL || cluster_key_is_ahead(&asked, key)) {
        return error_set(err, "it uses %s, from where this step cannot be taken", state.text);
    }
    const struct proof fingerprint = fingerprint_of(newest);
    return proof_matches(in->fingerprint, &fingerprint) ||
           error_set(err, "it has another new secret, from a rotation with another cluster file");
}

static void save(void *context)
{
    struct rotation *rotation = context;
    rotation->saving = identity_save_key(rotation->loop, rotation->settings, &rotation->next);
}

/* One folder is enough, since a node starts with the latest key that any of them has. */
static void install(void *context)
{
    struct rotation *rotation = context;
    struct diag *diag = loop_diag(rotation->loop);
    const struct cluster_key *next = &rotation->next;
    if (rotation->saving.failed_count > 0) {
        diag_error(diag, "%s", rotation->saving.failure.message);
    }
    rotation->has_failed = rotation->saving.saved_count == 0;
    if (!rotation->has_failed) {
        keyring_replace(rotation->keyring, next);
        diag_info(diag, "this node now uses %s",
                  cluster_key_describe(next->number, next->stage).text);
    }
    task_schedule(&rotation->rest);
}

static void rest(void *context)
{
    struct rotation *rotation = context;
    lane_close(&rotation->lane);
}

static bool pursue(struct rotation *rotation, const struct rotate_secret_request *in,
                   struct error *err)
{
    if (rotation->lane != NULL) {
        return true;
    }
    if (rotation->has_failed) {
        rotation->has_failed = false;
        *err = rotation->saving.failure;
        return false;
    }
    rotation->next = rotation->keyring->key;
    if (!take_step(&rotation->next, in, err)) {
        return false;
    }
    if (cluster_key_is_ahead(&rotation->next, &rotation->keyring->key)) {
        rotation->lane = lane_try_open(rotation->loop, "secret");
        if (rotation->lane == NULL) {
            return error_set(err, "the system refuses a thread to write the secret with");
        }
        lane_submit(rotation->lane, &rotation->job);
    }
    return true;
}

static enum api_outcome api_rotate_secret(struct rotation *rotation, struct request *request,
                                          const struct rotate_secret_request *in,
                                          struct rotate_secret_response *out)
{
    const struct keyring *keyring = rotation->keyring;
    out->secret_number = keyring->key.number;
    out->stage = (int8_t)keyring->key.stage;
    out->outdated_links = (int32_t)MIN(keyring_count_outdated(keyring), INT32_MAX);
    struct error err;
    if (in->fingerprint.size > 0 && !pursue(rotation, in, &err)) {
        out->error_code = KAFKA_INVALID_REQUEST;
        out->error_message = arena_copy(request_arena(request), bytes_of(err.message));
    }
    return API_REPLY;
}

ROUTE_ADAPTER(rotate_secret)

struct rotation *rotation_open(struct loop *loop, const struct settings *settings,
                               struct server *server)
{
    struct rotation *rotation = NEW(struct rotation);
    rotation->loop = loop;
    rotation->settings = settings;
    rotation->keyring = server_keyring(server);
    rotation->job = (struct job){.work = save, .done = install, .context = rotation};
    task_init(&rotation->rest, loop, rest, rotation);
    server_add_route(server, ROUTE(rotate_secret, 0), rotation);
    return rotation;
}

void rotation_close(struct rotation **rotation)
{
    struct rotation *closing = *rotation;
    *rotation = NULL;
    if (closing != NULL) {
        lane_close(&closing->lane);
        task_cancel(&closing->rest);
        memory_free(closing);
    }
}
