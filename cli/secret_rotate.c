/*
 * `ballast secret rotate`. The cluster file is the record of how far it has come: it has the new
 * secret before any node does, and loses the old one only after every node has.
 */
#include <inttypes.h>

#include "cli/cluster_file.h"
#include "cli/muster.h"
#include "net/rotation.h"

enum {
    /* For links to prove the new secret. An intruder's never will, so it is not waited for. */
    RENEWAL_PATIENCE_MS = 2000,
};

struct rotator {
    struct invocation *invocation;
    struct controllers controllers;
    const char *path;
    struct cluster_file file;
};

enum standing {
    STANDING_DONE,
    STANDING_RENEWING, /* The step is taken, and some link has yet to follow. */
    STANDING_AWAITED,
    STANDING_REFUSED,
};

static enum standing judge_node(const struct peer *peer, const struct cluster_key *goal,
                                struct error *err)
{
    const struct rotate_secret_response *response = peer->response;
    if (response == NULL) {
        *err = peer->failure;
        return STANDING_AWAITED;
    }
    if (response->error_code != KAFKA_NONE) {
        error_set(err, "%.*s", BYTES_ARG(response->error_message));
        return STANDING_REFUSED;
    }
    if (goal != NULL && !rotation_has_reached(response, goal)) {
        error_set(err, "its disk has not finished writing");
        return STANDING_AWAITED;
    }
    const bool switches = goal != NULL && goal->stage == ROTATION_SWITCHED;
    return switches && response->outdated_links > 0 ? STANDING_RENEWING : STANDING_DONE;
}

/* The worst among the first `count` nodes, of which `err` then tells. */
static enum standing judge(const struct muster *muster, size_t count,
                           const struct cluster_key *goal, struct error *err)
{
    enum standing worst = STANDING_DONE;
    for (size_t i = 0; i < count; i++) {
        const struct peer *peer = &muster->client.items[i];
        struct error cause = {0};
        const enum standing standing = judge_node(peer, goal, &cause);
        if (standing > worst) {
            worst = standing;
            error_set(err, "%.*s at %s: %s. Mend that, or leave it out with --without %.*s",
                      BYTES_ARG(muster->names[i]), address_format(&peer->address).text,
                      cause.message, BYTES_ARG(muster->names[i]));
        }
    }
    return worst;
}

static enum exit_status insist(struct controllers *controllers, struct muster *muster, size_t count,
                               const struct cluster_key *goal, struct error *err)
{
    struct loop *loop = controllers->client.loop;
    const struct rotate_secret_request request =
        goal != NULL ? rotation_request(goal, &muster->arena) : (struct rotate_secret_request){0};
    struct instant awaited_at = loop_now(loop);
    for (;;) {
        muster_ask(muster, count, &request);
        const enum standing standing = judge(muster, count, goal, err);
        if (standing == STANDING_DONE || standing == STANDING_REFUSED) {
            return standing == STANDING_DONE ? EXIT_OK : EXIT_FAILED;
        }
        const bool has_time = controllers_pause(controllers);
        if (standing == STANDING_AWAITED) {
            awaited_at = loop_now(loop);
            if (!has_time) {
                return EXIT_UNANSWERED;
            }
        } else if (instant_ms_between(awaited_at, loop_now(loop)) >= RENEWAL_PATIENCE_MS) {
            return EXIT_OK;
        }
    }
}

/* With no goal, it only waits until every node answers. */
static enum exit_status bring_all(struct rotator *rotator, const struct cluster_key *goal,
                                  struct error *err)
{
    struct controllers *controllers = &rotator->controllers;
    keyring_replace(&controllers->keyring, &rotator->file.key);
    controllers_start_clock(controllers);
    struct muster muster;
    enum exit_status status = muster_init(
        &muster, controllers, &rotator->invocation->arguments.values[OPTION_WITHOUT], err);

    /* One node goes first, so that of two rotations begun at once, one gets nowhere. */
    if (status == EXIT_OK && goal != NULL && goal->stage == ROTATION_ANNOUNCED) {
        status = insist(controllers, &muster, 1, goal, err);
    }
    if (status == EXIT_OK) {
        status = insist(controllers, &muster, muster.client.count, goal, err);
    }
    if (status == EXIT_OK && goal != NULL) {
        command_say(rotator->invocation, "%zu nodes use %s", muster.client.count,
                    cluster_key_describe(goal->number, goal->stage).text);
        (void)command_flush(rotator->invocation);
    }
    muster_deinit(&muster);
    return status;
}

/* A file that is an old copy, or whose rotation lost to another, gives way to the node's folder. */
static bool reconcile(struct rotator *rotator, struct error *err)
{
    struct cluster_key *key = &rotator->file.key;
    const struct cluster_key *of_node = &rotator->controllers.keyring.key;
    if (!uuid_equal(key->cluster_id, of_node->cluster_id)) {
        return error_set(err, "the cluster file %s is of cluster %s, and the node of cluster %s",
                         rotator->path, uuid_format(key->cluster_id).text,
                         uuid_format(of_node->cluster_id).text);
    }
    const bool is_under_way = key->stage != ROTATION_SETTLED && cluster_keys_agree(key, of_node) &&
                              cluster_key_secret(of_node, cluster_key_newest(key)) != NULL;
    if (!is_under_way && !cluster_key_is_ahead(key, of_node)) {
        *key = *of_node;
    }
    return true;
}

static bool record(struct rotator *rotator, const struct cluster_key *key, struct error *err)
{
    rotator->file.key = *key;
    return cluster_file_save(rotator->invocation->loop, rotator->path, &rotator->file, err);
}

static enum exit_status take_steps(struct rotator *rotator, struct error *err)
{
    struct cluster_key goal = rotator->file.key;
    if (goal.stage == ROTATION_SETTLED) {
        uint8_t next[CLUSTER_SECRET_SIZE];
        loop_random(rotator->invocation->loop, next, sizeof next);
        cluster_key_announce(&goal, next);
    } else {
        command_say(rotator->invocation, "Going on with the rotation to secret %" PRId32,
                    cluster_key_newest(&goal));
    }
    for (; goal.stage != ROTATION_SETTLED; cluster_key_advance(&goal)) {
        const enum exit_status status =
            record(rotator, &goal, err) ? bring_all(rotator, &goal, err) : EXIT_FAILED;
        if (status != EXIT_OK) {
            return status;
        }
    }
    const enum exit_status status = bring_all(rotator, &goal, err);
    return status != EXIT_OK || record(rotator, &goal, err) ? status : EXIT_FAILED;
}

static enum exit_status rotate(struct rotator *rotator, struct error *err)
{
    struct invocation *invocation = rotator->invocation;
    if (!cluster_file_load(invocation->loop, rotator->path, &rotator->file, err) ||
        !reconcile(rotator, err)) {
        return EXIT_FAILED;
    }
    enum exit_status status = bring_all(rotator, NULL, err);
    if (status != EXIT_OK) {
        error_wrap(err, "nothing was changed");
        return status;
    }
    status = take_steps(rotator, err);
    if (status != EXIT_OK) {
        error_wrap(err, "the rotation is unfinished, so run this again");
        return status;
    }
    command_say(invocation, "The old secret is refused. The new one is in %s", rotator->path);
    EACH (name, invocation->arguments.values[OPTION_WITHOUT]) {
        command_say(invocation, "%s is shut out until `ballast secret install` is run for it",
                    *name);
    }
    return EXIT_OK;
}

static enum exit_status run(struct invocation *invocation)
{
    struct rotator rotator = {.invocation = invocation};
    struct error err;
    if (!cluster_file_find(&invocation->arguments, &rotator.path, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    enum exit_status status = controllers_init(&rotator.controllers, invocation, &err);
    if (status == EXIT_OK) {
        status = rotate(&rotator, &err);
    }
    controllers_deinit(&rotator.controllers);
    return status == EXIT_OK ? EXIT_OK : command_fail(invocation, status, &err);
}

const struct command secret_rotate_command = {
    .group = "secret",
    .name = "rotate",
    .synopsis = " --cluster-file PATH --controller-settings FILE [OPTION]...",
    .summary = "replace the cluster's secret, while it serves",
    .help =
        "Gives every node and the cluster file a new secret, and then has the old one refused.\n"
        "No node restarts. If it is interrupted, the cluster serves on, and running it again\n"
        "finishes it. It waits for a node that is down, unless that one is left out.\n\n"
        "Examples:\n"
        "  ballast secret rotate --cluster-file my.cluster --controller-settings "
        "node.properties\n"
        "  ballast secret rotate --cluster-file my.cluster --controller-settings "
        "node.properties \\\n"
        "    --without broker-3\n",
    .options = OPTION_BIT(CLUSTER_FILE) | OPTION_BIT(WITHOUT) | OPTION_BIT(CONTROLLER_SETTINGS) |
               OPTION_BIT(TIMEOUT),
    .wording = {[OPTION_CLUSTER_FILE] = "as made by `ballast format`; it is rewritten"},
    .run = run,
};
