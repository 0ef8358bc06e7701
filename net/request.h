/*
 * One request, from its decoding to its reply. Loop thread only.
 *
 * A handler fills `out` and returns what should happen. It never writes to the connection. A
 * request owns its frame, its arena and its timer, and one function finishes it, whether it was
 * answered, its connection went away or the server closed.
 */
#pragma once

#include "common/address.h"
#include "metadata/access.h"
#include "platform/loop.h"
#include "protocol/message.h"

struct request;

enum api_outcome {
    API_REPLY,      /* Send `out`. */
    API_PARKED,     /* Only request_park and request_keep_waiting return this. */
    API_SILENT,     /* Finished, and the sender expects nothing. */
    API_DISCONNECT, /* Close the connection. */
};

/* Lives until the request is finished, as do `in` and `out`. */
struct arena *request_arena(struct request *request);

/* An empty chain that is released when the request is finished: for `struct records`. */
struct chain *request_chain(struct request *request);

/*
 * Optional, for a request that will wait: gives its frame back early, so that the next one is read
 * into warm memory. The client id and all strings and bytes of `in` are void from here on.
 */
void request_release_frame(struct request *request);

/* What the route's preparer returned, or NULL if it has not run. It may borrow from the frame. */
const void *request_preparation(const struct request *request);

/*
 * Says that the request needed work which a preparer can do, as costly as copying `effort` bytes.
 * It counts wherever it was done, and decides where the connection's next requests are read.
 */
void request_note_effort(struct request *request, size_t effort);

int16_t request_version(const struct request *request);
struct bytes request_client_id(const struct request *request);
const struct address *request_peer(const struct request *request);
struct bytes request_listener(const struct request *request); /* Its name. */

/* "User:NAME", or "User:ANONYMOUS" for a client that has not proved who it is. */
struct bytes request_principal(const struct request *request);

struct loop *request_loop(const struct request *request);
struct instant request_now(const struct request *request);

/* What a reply should stay within, if it has the choice. It shrinks while others lie unread. */
size_t request_reply_room(const struct request *request);

/* Of a ROUTE_BULKY request that waits: how much it has gathered for its reply, or is getting. */
void request_promise(struct request *request, size_t size);

/* What else a request that waits takes, outside its arena. Both replace what was said before. */
void request_note_weight(struct request *request, size_t size);

/* Never 0, and never used again by this server. */
uint64_t request_connection_id(const struct request *request);
int64_t request_connection_age_ms(const struct request *request);

/* Access control. These need a server with a guard: see net/guard.h. */

/* Every client handler asks before it acts. A denial is logged. */
bool request_may(const struct request *request, enum acl_operation operation,
                 struct acl_resource resource);

/* Likewise, with nothing logged: to filter a listing, or where another right would do. */
bool request_could(const struct request *request, enum acl_operation operation,
                   struct acl_resource resource);

/* Whether ACLs are enforced. */
bool request_is_policed(const struct request *request);

/* For metadata/access.h, and to forward. Its strings last as long as the request. */
struct asker request_asker(const struct request *request);
const struct access_rules *request_rules(const struct request *request);

/* Logs an admin's change that no controller sees. The text is an act: "delete the group ...". */
void request_audit(const struct request *request, enum kafka_error error, const char *format, ...)
    PRINTF_LIKE(3);

/* Tells the operator why the request is refused, in a line that repeats cannot make a flood of. */
void request_complain(struct request *request, const char *reason);

/* Quotas. A refusal by these gives the answer a throttle time, if the route has that toll. */

/* The most that a fetch should return. 0 refuses it: the answer must be empty. */
size_t request_fetch_allowance(struct request *request);

/* Charges for `count` partitions that are to be made or deleted. False refuses them. */
bool request_take_mutations(struct request *request, int32_t count);

#define OVER_MUTATION_RATE "this client is over its controller_mutation_rate"

/* For those that were not made or deleted after all. */
void request_return_mutations(struct request *request, int32_t count);

/* Charges for work on another thread, as costly as copying `effort` bytes. */
void request_bill_effort(struct request *request, size_t effort);

struct parking {
    /* Runs in a task after each wake and at the deadline, when it must not keep waiting. */
    enum api_outcome (*resume)(void *state, struct request *request);

    /* Optional. Runs once, however the request ends: unlink whatever could still wake it. */
    void (*release)(void *state);
    void *state; /* Usually in the request's arena. */
    int64_t timeout_ms;
};

/* Once per request, as `return request_park(...)`. */
enum api_outcome request_park(struct request *request, struct parking parking);

/* For `resume` to return. */
enum api_outcome request_keep_waiting(struct request *request);

/* Whether the deadline has passed. */
bool request_expired(const struct request *request);

/* Scheduling this task wakes the request. It may be taken, and scheduled, before parking. */
struct task *request_wake_task(struct request *request);

/* Wakes the request before its deadline. `timer` is the handler's, which stops it in `release`. */
void request_wake_after(struct request *request, struct timer *timer, int64_t delay_ms);

/* This request has had its effect and only waits: later ROUTE_PIPELINED ones may start. */
void request_let_pass(struct request *request);
