#include "net/guard.h"

#include <stdarg.h>

#include "common/crc32c.h"
#include "net/refusal_log.h"
#include "net/server_private.h"
#include "protocol/messages/api_versions.h"

enum {
    HOLD_MS = 2000
};

struct guard {
    const struct access_rules *rules;
    struct access_policy of_file;
    struct refusal_log refusals;

    bool has_rules;
    struct list held; /* Connections whose next request waits for them. */
    struct timer patience;
};

static void dismiss_held(void *context)
{
    struct guard *guard = context;
    while (!list_is_empty(&guard->held)) {
        connection_reject(LIST_POP(&guard->held, struct connection, in_guard),
                          "this broker has not heard from a controller, so it cannot tell what "
                          "clients are allowed");
    }
}

struct guard *guard_open(struct loop *loop, const struct settings *settings,
                         const struct access_rules *rules)
{
    struct guard *guard = NEW(struct guard);
    guard->rules = rules;
    access_policy_set(&guard->of_file, settings->access);
    refusal_log_init(&guard->refusals, loop, "refusals");
    timer_init(&guard->patience, loop, dismiss_held, guard);
    return guard;
}

void guard_trust_rules(struct guard *guard)
{
    guard->has_rules = true;
    timer_stop(&guard->patience);
    while (!list_is_empty(&guard->held)) {
        task_schedule(&LIST_POP(&guard->held, struct connection, in_guard)->serve);
    }
}

void guard_close(struct guard **guard)
{
    struct guard *closing = *guard;
    *guard = NULL;
    if (closing != NULL) {
        timer_stop(&closing->patience);
        refusal_log_deinit(&closing->refusals);
        access_policy_deinit(&closing->of_file);
        memory_free(closing);
    }
}

static struct asker asker_of(const struct connection *connection)
{
    return access_asker(&connection->server->options.guard->of_file,
                        connection_principal(connection),
                        bytes_of(socket_peer(connection->stream.socket)->host));
}

bool guard_admits(struct connection *connection, const struct api *api)
{
    struct guard *guard = connection->server->options.guard;
    if (guard == NULL || guard->has_rules || api == &api_versions_api ||
        asker_of(connection).is_super_by_file) {
        return true;
    }
    if (list_is_empty(&guard->held)) {
        timer_start(&guard->patience, HOLD_MS);
    }
    list_include(&guard->held, &connection->in_guard);
    return false;
}

/* Deciding */

static struct guard *guard_of(const struct request *request)
{
    return request_connection(request)->server->options.guard;
}

struct asker request_asker(const struct request *request)
{
    return asker_of(request_connection(request));
}

const struct access_rules *request_rules(const struct request *request)
{
    return guard_of(request)->rules;
}

bool request_is_policed(const struct request *request)
{
    const struct guard *guard = guard_of(request);
    return guard->of_file.is_enforced || guard->rules->policy.is_enforced;
}

bool request_could(const struct request *request, enum acl_operation operation,
                   struct acl_resource resource)
{
    if (!request_is_policed(request)) {
        return true;
    }
    const struct asker asker = request_asker(request);
    return access_allows(request_rules(request), &asker, operation, resource);
}

/* Logging. What a client has chosen comes last in a line, where it cannot pass for the rest. */

#define CLIENT_FORMAT "\"%.*s\" at %s"
#define CLIENT_ARG(request) BYTES_ARG(request_principal(request)), request_peer(request)->host

/* One request can be refused a name of 32 KiB for each of its items, so only its start is read. */
#define MARKED_BYTES_MAX ((size_t)256)

static bool is_worth_a_line(const struct request *request, int kind, struct bytes detail)
{
    const int numbers[] = {request_api(request)->key, kind};
    uint32_t mark = crc32c_extend(0, bytes_at(numbers, sizeof numbers));
    mark = crc32c_extend(mark, bytes_of(request_peer(request)->host));
    mark = crc32c_extend(mark, bytes_at(detail.data, MIN(detail.size, MARKED_BYTES_MAX)));
    return refusal_log_admits(&guard_of(request)->refusals, request_principal(request), mark);
}

bool request_may(const struct request *request, enum acl_operation operation,
                 struct acl_resource resource)
{
    if (request_could(request, operation, resource)) {
        return true;
    }
    if (is_worth_a_line(request, (int)(resource.type << 8 | operation), resource.name)) {
        diag_warn(loop_diag(request_loop(request)),
                  "denied " CLIENT_FORMAT " in %s: %s on %s \"%.*s\"", CLIENT_ARG(request),
                  request_api(request)->name, acl_operation_name(operation),
                  acl_resource_type_name(resource.type), BYTES_ARG(resource.name));
    }
    return false;
}

void request_audit(const struct request *request, enum kafka_error error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct string act = string_format_list(format, arguments);
    va_end(arguments);

    struct diag *diag = loop_diag(request_loop(request));
    if (error == KAFKA_NONE) {
        diag_info(diag, "granted " CLIENT_FORMAT ": %s", CLIENT_ARG(request), act.data);
    } else if (is_worth_a_line(request, error, string_bytes(act))) {
        diag_warn(diag, "answered " CLIENT_FORMAT " with %s: %s", CLIENT_ARG(request),
                  kafka_error_name(error), act.data);
    }
    string_deinit(&act);
}
