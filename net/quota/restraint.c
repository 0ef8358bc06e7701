/*
 * When a connection with a quota may go on to its next request.
 *
 * That is decided on the request's header, and a producer's frame is charged by its size prefix. So
 * a throttled client's bytes wait in its socket, and a frame that was admitted is read to its end.
 */
#include "net/quota/private.h"
#include "net/sasl/login.h"

enum {
    PATIENCE_MS = 8000, /* Clients give a request 10 s or more by default. */
    CREDIT_MS = 300000,
};

static struct throttler *throttler_of(const struct restraint *restraint)
{
    return restraint->connection->server->throttler;
}

static bool is_muted(const struct restraint *restraint)
{
    return restraint->account != NULL && restraint->in_account.list == &restraint->account->muted;
}

static struct restraint *first_in_line(const struct account *account)
{
    return LIST_FRONT(&account->line, struct restraint, in_account);
}

static void leave_account(struct restraint *restraint)
{
    struct account *account = restraint->account;
    if (account == NULL) {
        return;
    }
    const bool was_first = first_in_line(account) == restraint;
    restraint->account = NULL;
    list_remove(&restraint->in_account);
    list_remove(&restraint->in_throttled);
    timer_stop(&restraint->timer);
    accounts_shelve(&throttler_of(restraint)->accounts, account);
    connection_excuse(restraint->connection, restraint->throttled_at);

    /* One at a time, so that each is charged before the next looks at the meter. */
    if (was_first && first_in_line(account) != NULL) {
        timer_start(&first_in_line(account)->timer, 0);
    }
}

static void join_account(struct restraint *restraint, struct account *account, struct list *list)
{
    struct throttler *throttler = throttler_of(restraint);
    leave_account(restraint);
    restraint->account = account;
    restraint->throttled_at = loop_now(throttler->server->loop);
    list_append(list, &restraint->in_account);
    list_append(&throttler->throttled, &restraint->in_throttled);
    accounts_shelve(&throttler->accounts, account);
}

size_t restraint_count_others(const struct restraint *restraint, const struct account *account)
{
    return account->line.count + account->muted.count - (restraint->account == account);
}

void restraint_mute(struct restraint *restraint, struct account *account, int32_t span_ms,
                    bool withholds_replies)
{
    const struct instant end =
        instant_after(loop_now(restraint->connection->server->loop), span_ms);
    restraint->withholds_replies |= withholds_replies;
    if (!is_muted(restraint) || instant_before(restraint->timer.due, end)) {
        join_account(restraint, account, &account->muted);
        timer_start_at(&restraint->timer, end);
        task_schedule(&restraint->connection->serve);
    }
}

void restraint_lift(struct restraint *restraint)
{
    struct connection *connection = restraint->connection;
    leave_account(restraint);
    restraint->withholds_replies = false;
    requests_send_replies(connection);
    task_schedule(&connection->serve);
}

static void on_timer(void *context)
{
    struct restraint *restraint = context;
    if (is_muted(restraint)) {
        restraint->has_waited = true;
        restraint_lift(restraint);
    } else {
        task_schedule(&restraint->connection->serve);
    }
}

/*
 * A client in line knows nothing of its quota. Once it times out it sends the request again, and
 * the copies use up what it waits for. So before that it is served on credit, and told how long to
 * stay away. The credit's limit is what binds a client that does not.
 */
static int64_t time_left_in_line_ms(const struct restraint *restraint,
                                    const struct account *account)
{
    const struct instant now = loop_now(restraint->connection->server->loop);
    const int64_t waited_ms =
        restraint->account == account ? instant_ms_between(restraint->throttled_at, now) : 0;
    const int64_t repaid_ms = meter_wait_ms(&account->meter, 0);
    return MIN(repaid_ms, MAX(MAX(PATIENCE_MS - waited_ms, repaid_ms - CREDIT_MS), 0));
}

/* Takes the first frame through the line of one quota. False while it must wait there. */
static bool clear(struct restraint *restraint, enum quota_key key, struct bytes client_id)
{
    const unsigned bit = 1U << key;
    struct account *account =
        (restraint->cleared_keys & bit) == 0
            ? throttler_account(throttler_of(restraint), &restraint->tariff.terms[key])
            : NULL;
    if (account == NULL) {
        return true;
    }
    const int64_t wait_ms = time_left_in_line_ms(restraint, account);
    const bool is_next = first_in_line(account) == NULL || first_in_line(account) == restraint;
    if (is_next && wait_ms == 0) {
        leave_account(restraint);
        restraint->cleared_keys |= bit;
        return true;
    }
    if (restraint->account != account) {
        join_account(restraint, account, &account->line);
        throttler_report(restraint->connection, account, key, client_id);
    }
    if (is_next) {
        timer_start(&restraint->timer, wait_ms);
    }
    return false;
}

static struct restraint *restraint_for(struct connection *connection, struct bytes client_id)
{
    const struct throttler *throttler = connection->server->throttler;
    struct restraint *restraint = connection->restraint;
    if (restraint == NULL) {
        restraint = NEW(struct restraint);
        restraint->connection = connection;
        timer_init(&restraint->timer, connection->server->loop, on_timer, restraint);
        connection->restraint = restraint;
    }
    const struct hash128 mark = siphash(throttler->accounts.secret, client_id);
    if (restraint->tariff.version != throttler->options.table->version ||
        memcmp(&restraint->client_mark, &mark, sizeof mark) != 0) {
        restraint->tariff = throttler_draw_tariff(throttler, connection, client_id);
        restraint->client_mark = mark;
    }
    return restraint;
}

static bool admit(struct connection *connection, const struct request_header *header,
                  size_t frame_size)
{
    const struct bound_route *bound = server_find_route(connection->server, header->key);
    struct restraint *restraint = restraint_for(connection, header->client_id);
    const bool is_held = bound != NULL && toll_holds(bound->toll, header->version);
    if (!clear(restraint, QUOTA_REQUEST_PERCENTAGE, header->client_id) ||
        (is_held && !clear(restraint, bound->toll.key, header->client_id))) {
        return false;
    }
    leave_account(restraint); /* The quota that it stood in line for may be gone. */
    restraint->is_admitted = true;
    const struct term *production = &restraint->tariff.terms[QUOTA_PRODUCER_BYTE_RATE];
    if (is_held && bound->toll.key == QUOTA_PRODUCER_BYTE_RATE && production->rate > 0) {
        account_charge(throttler_account(throttler_of(restraint), production), (double)frame_size);
    }
    return true;
}

bool restraint_admits(struct connection *connection)
{
    const struct restraint *restraint = connection->restraint;
    if (restraint != NULL && (restraint->is_admitted || is_muted(restraint))) {
        return restraint->is_admitted || login_is_pending(connection);
    }
    const struct server_options *options = &connection->server->options;
    const struct bytes input = connection->stream.input.bytes;
    if (options->quotas.table == NULL || options->quotas.table->by_entity.count == 0 ||
        input.size < FRAME_PREFIX_SIZE || login_is_pending(connection)) {
        return true;
    }
    /* What is too large or has no header is left for the caller to refuse. */
    const size_t size = (uint32_t)load_int32(input.data);
    const struct bytes start =
        bytes_range(input, FRAME_PREFIX_SIZE, MIN(input.size, FRAME_PREFIX_SIZE + size));
    struct request_header header;
    return size > options->request_max_bytes || !frame_peek_request(start, &header) ||
           admit(connection, &header, FRAME_PREFIX_SIZE + size);
}

void restraint_note_start(struct connection *connection)
{
    if (connection->restraint != NULL) {
        connection->restraint->cleared_keys = 0;
        connection->restraint->is_admitted = false;
    }
}

bool restraint_is_throttling(const struct connection *connection)
{
    return connection->restraint != NULL && connection->restraint->account != NULL;
}

bool restraint_withholds_replies(const struct connection *connection)
{
    return connection->restraint != NULL && connection->restraint->withholds_replies;
}

void restraint_close(struct connection *connection)
{
    if (connection->restraint != NULL) {
        leave_account(connection->restraint);
        memory_free(connection->restraint);
        connection->restraint = NULL;
    }
}
