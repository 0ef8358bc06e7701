#include "broker/api/amendment.h"
#include "broker/api/entitlement_apis.h"

static void describe_user(const struct user_record *user, struct arena *arena,
                          struct describe_user_scram_credentials_response_result *result)
{
    EACH (credential, user->credentials) {
        *describe_user_scram_credentials_response_info_array_push(&result->credential_infos,
                                                                  arena) =
            (struct describe_user_scram_credentials_response_info){credential->mechanism,
                                                                   credential->iterations};
    }
}

static void describe_named(const struct users *users,
                           const struct describe_user_scram_credentials_request *in,
                           struct arena *arena,
                           struct describe_user_scram_credentials_response_result_array *results)
{
    describe_user_scram_credentials_response_result_array_alloc(results, arena, in->users.count);
    results->count = 0;
    struct map named = {0};
    EACH (asked, in->users) {
        struct describe_user_scram_credentials_response_result *result =
            map_get(&named, asked->name);
        if (result != NULL) {
            result->error_code = KAFKA_DUPLICATE_RESOURCE;
            result->error_message = BYTES("the request names this user more than once");
            result->credential_infos.count = 0;
            continue;
        }
        result = &results->items[results->count++];
        result->user = asked->name;
        map_put(&named, asked->name, result);
        const struct user_record *user = users_find(users, asked->name);
        if (user != NULL) {
            describe_user(user, arena, result);
        } else {
            result->error_code = KAFKA_RESOURCE_NOT_FOUND;
            result->error_message = BYTES("there is no such user");
        }
    }
    map_deinit(&named);
}

enum api_outcome
api_describe_user_scram_credentials(struct cluster *cluster, struct request *request,
                                    const struct describe_user_scram_credentials_request *in,
                                    struct describe_user_scram_credentials_response *out)
{
    const struct users *users = &cluster_parts(cluster)->view->image.users;
    struct arena *arena = request_arena(request);
    if (!request_may(request, ACL_DESCRIBE, acl_cluster())) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        EACH (asked, in->users) {
            *describe_user_scram_credentials_response_result_array_push(&out->results, arena) =
                (struct describe_user_scram_credentials_response_result){
                    .user = asked->name, .error_code = out->error_code};
        }
    } else if (in->users.count > 0) {
        describe_named(users, in, arena, &out->results);
    } else {
        MAP_EACH (entry, &users->by_name) {
            const struct user_record *user = entry->value;
            struct describe_user_scram_credentials_response_result *result =
                describe_user_scram_credentials_response_result_array_push(&out->results, arena);
            result->user = user->name;
            describe_user(user, arena, result);
        }
    }
    return API_REPLY;
}

/* All that a request asks for one user. It is done whole or not at all. */
struct wish {
    struct bytes name;
    bool is_deletion;
    const struct alter_user_scram_credentials_request_upsertion *upsertions[SCRAM_SHA_512 + 1];
    bool is_named[SCRAM_SHA_512 + 1]; /* This and the last are by mechanism. */
    enum kafka_error error;
    struct bytes message;
};

struct wishes {
    struct map by_name;
    struct arena *arena;
};

static enum kafka_error
check_change(const struct wish *wish, int8_t mechanism,
             const struct alter_user_scram_credentials_request_upsertion *upsertion,
             struct error *err)
{
    const enum kafka_error error = user_check_mechanism(wish->name, mechanism, err);
    if (error != KAFKA_NONE) {
        return error;
    }
    if (wish->is_named[mechanism] || wish->is_deletion != (upsertion == NULL)) {
        error_set(err, "the request changes a credential twice, or both sets and deletes a user's");
        return KAFKA_DUPLICATE_RESOURCE;
    }
    if (upsertion == NULL) {
        return KAFKA_NONE;
    }
    if (upsertion->salted_password.size == 0) {
        error_set(err, "the salted password is empty");
        return KAFKA_UNACCEPTABLE_CREDENTIAL;
    }
    return user_check_salt(upsertion->salt, upsertion->iterations, err);
}

/* A NULL `upsertion` deletes. */
static void add_change(struct wishes *wishes, struct bytes name, int8_t mechanism,
                       const struct alter_user_scram_credentials_request_upsertion *upsertion)
{
    struct wish *wish = map_get(&wishes->by_name, name);
    if (wish == NULL) {
        wish = ARENA_NEW(wishes->arena, struct wish);
        *wish = (struct wish){.name = name, .is_deletion = upsertion == NULL};
        map_put(&wishes->by_name, name, wish);
    }
    if (wish->error != KAFKA_NONE) {
        return;
    }
    struct error err;
    wish->error = check_change(wish, mechanism, upsertion, &err);
    if (wish->error != KAFKA_NONE) {
        wish->message = arena_copy(wishes->arena, bytes_of(err.message));
        return;
    }
    wish->is_named[mechanism] = true;
    wish->upsertions[mechanism] = upsertion;
}

/* The salted password, with which one could log in, goes no further than this. */
static struct user_record record_of(const struct wish *wish, struct arena *arena)
{
    struct user_record user = {.name = wish->name};
    for (enum scram_mechanism mechanism = SCRAM_SHA_256; mechanism <= SCRAM_SHA_512; mechanism++) {
        const struct alter_user_scram_credentials_request_upsertion *given =
            wish->upsertions[mechanism];
        if (given != NULL) {
            const struct scram_keys keys = scram_keys_of_salted(mechanism, given->salted_password);
            *user_credential_array_push(&user.credentials, arena) =
                user_credential_make(mechanism, given->iterations, given->salt, &keys, arena);
        } else if (wish->is_named[mechanism]) {
            user_credential_array_push(&user.credentials, arena)->mechanism = (int8_t)mechanism;
        }
    }
    return user;
}

static size_t forwarded_size(const struct wish *wish)
{
    size_t size = sizeof(struct user_record) + wish->name.size;
    for (size_t i = 0; i < COUNT_OF(wish->upsertions); i++) {
        size += wish->is_named[i] ? sizeof(struct user_credential) : 0;
        if (wish->upsertions[i] != NULL) {
            size += wish->upsertions[i]->salt.size + 2 * SCRAM_DIGEST_MAX_SIZE;
        }
    }
    return size;
}

static void take_wish(struct amendment *amendment, const struct wish *wish,
                      struct alter_user_scram_credentials_response_result *result)
{
    result->user = wish->name;
    const struct amendment_item item = {&result->error_code, &result->error_message};
    if (wish->error != KAFKA_NONE) {
        amendment_refuse(amendment, item, wish->error, (const char *)wish->message.data);
        return;
    }
    amendment_admit(amendment, item, forwarded_size(wish));
    *user_record_array_push(&amendment->forwarded.users, amendment->arena) =
        record_of(wish, amendment->arena);
}

static void bar_user(const struct amendment *amendment, struct bytes name,
                     struct alter_user_scram_credentials_response_result_array *results)
{
    if (results->count == 0 || !bytes_equal(ARRAY_LAST(*results).user, name)) {
        *alter_user_scram_credentials_response_result_array_push(results, amendment->arena) =
            (struct alter_user_scram_credentials_response_result){name, amendment->refusal,
                                                                  amendment->refusal_message};
    }
}

enum api_outcome
api_alter_user_scram_credentials(struct cluster *cluster, struct request *request,
                                 const struct alter_user_scram_credentials_request *in,
                                 struct alter_user_scram_credentials_response *out)
{
    struct amendment *amendment =
        amendment_open(cluster, request, ACL_ALTER, in->deletions.count + in->upsertions.count);
    if (amendment->refusal != KAFKA_NONE) {
        EACH (deletion, in->deletions) {
            bar_user(amendment, deletion->name, &out->results);
        }
        EACH (upsertion, in->upsertions) {
            bar_user(amendment, upsertion->name, &out->results);
        }
        return API_REPLY;
    }
    struct wishes wishes = {.arena = amendment->arena};
    EACH (deletion, in->deletions) {
        add_change(&wishes, deletion->name, deletion->mechanism, NULL);
    }
    EACH (upsertion, in->upsertions) {
        add_change(&wishes, upsertion->name, upsertion->mechanism, upsertion);
    }
    alter_user_scram_credentials_response_result_array_alloc(&out->results, amendment->arena,
                                                             wishes.by_name.count);
    size_t next = 0;
    MAP_EACH (entry, &wishes.by_name) {
        take_wish(amendment, entry->value, &out->results.items[next++]);
    }
    map_deinit(&wishes.by_name);
    return amendment_submit(amendment);
}
