/* What one request is charged, and the throttle time that its answer names. */
#include "net/quota/private.h"
#include "platform/job.h"

/* What is reckoned for the work on a request that the loop's clock does not see. */
#define SOCKET_CALLS_US 10.0
#define COPIED_BYTES_PER_US 4000.0

/* A larger reply is never delayed, since nothing would count its memory meanwhile. */
#define WITHHELD_REPLY_MAX_SIZE (4 * KIB)

struct bill {
    struct restraint *restraint;
    const struct api *api;
    int16_t version;
    struct string client_id;
    struct toll toll;
    struct tariff tariff;

    int64_t clock_began_us;
    double work_us;  /* Not charged yet. */
    bool is_refused; /* For its toll, in whole or in part. */

    int32_t throttle_ms;
    enum quota_key throttling_key;
};

static struct server *server_of(const struct bill *bill)
{
    return bill->restraint->connection->server;
}

/* NULL without such a quota. A request may have waited through a change of them. */
static struct account *account_of(struct bill *bill, enum quota_key key)
{
    if (bill == NULL) {
        return NULL;
    }
    struct throttler *throttler = server_of(bill)->throttler;
    if (bill->tariff.version != throttler->options.table->version) {
        bill->tariff = throttler_draw_tariff(throttler, bill->restraint->connection,
                                             string_bytes(bill->client_id));
    }
    return throttler_account(throttler, &bill->tariff.terms[key]);
}

struct bill *bill_open(struct connection *connection, const struct bound_route *route,
                       struct bytes frame)
{
    struct restraint *restraint = connection->restraint;
    struct request_header header;
    if (restraint == NULL || !restraint->is_admitted || restraint->tariff.is_free ||
        !frame_peek_request(frame, &header)) {
        return NULL;
    }
    struct bill *bill = NEW(struct bill);
    *bill = (struct bill){
        .restraint = restraint,
        .api = route->route.api,
        .version = header.version,
        .client_id = string_copy(header.client_id),
        .toll = route->toll,
        .tariff = restraint->tariff,
        .work_us = SOCKET_CALLS_US + (double)frame.size / COPIED_BYTES_PER_US,
    };
    bill_start_clock(bill);
    return bill;
}

size_t bill_size(const struct bill *bill)
{
    return bill != NULL ? sizeof *bill + bill->client_id.size : 0;
}

/* Time */

/* Reading the thread's clock is a system call, so only this quota's clients cause it. */
static int64_t read_clock_us(const struct bill *bill)
{
    return bill->tariff.terms[QUOTA_REQUEST_PERCENTAGE].rate > 0
               ? loop_cpu_us(server_of(bill)->loop)
               : -1;
}

void bill_start_clock(struct bill *bill)
{
    if (bill != NULL) {
        bill->clock_began_us = read_clock_us(bill);
    }
}

void bill_stop_clock(struct bill *bill)
{
    if (bill == NULL) {
        return;
    }
    const int64_t now_us = read_clock_us(bill);
    if (now_us >= 0 && bill->clock_began_us >= 0) {
        bill->work_us += (double)(now_us - bill->clock_began_us);
    }
    bill->clock_began_us = -1;
    struct account *account = account_of(bill, QUOTA_REQUEST_PERCENTAGE);
    if (account != NULL && bill->work_us > 0) {
        account_charge(account, bill->work_us);
    }
    bill->work_us = 0;
}

void request_bill_effort(struct request *request, size_t effort)
{
    struct bill *bill = request_bill(request);
    if (bill != NULL) {
        bill->work_us += (double)effort / COPIED_BYTES_PER_US;
    }
}

/* Tolls */

static void refuse(struct bill *bill, struct account *account, enum quota_key key)
{
    bill->is_refused = bill->toll.is_due;
    throttler_report(bill->restraint->connection, account, key, string_bytes(bill->client_id));
}

/*
 * A fetch may overdraw by a second's worth, or a consumer at its rate would get one batch at a
 * time. One that comes back when it was told to is let into that margin, so that it keeps its turn.
 */
size_t request_fetch_allowance(struct request *request)
{
    struct bill *bill = request_bill(request);
    struct account *account = account_of(bill, QUOTA_CONSUMER_BYTE_RATE);
    if (account == NULL) {
        return INT32_MAX;
    }
    const double balance = meter_balance(&account->meter);
    const double allowance = balance + account->meter.rate;
    if ((bill->restraint->has_waited ? allowance : balance) < 0) {
        refuse(bill, account, QUOTA_CONSUMER_BYTE_RATE);
        return 0;
    }
    return (size_t)MIN(MAX(allowance, 1), INT32_MAX);
}

bool request_take_mutations(struct request *request, int32_t count)
{
    struct bill *bill = request_bill(request);
    struct account *account = account_of(bill, QUOTA_CONTROLLER_MUTATION_RATE);
    if (account == NULL || count == 0) {
        return true;
    }
    if (meter_balance(&account->meter) < 0 && !toll_holds(bill->toll, bill->version)) {
        refuse(bill, account, QUOTA_CONTROLLER_MUTATION_RATE);
        return false;
    }
    account_charge(account, count);
    return true;
}

void request_return_mutations(struct request *request, int32_t count)
{
    struct account *account = account_of(request_bill(request), QUOTA_CONTROLLER_MUTATION_RATE);
    if (account != NULL) {
        meter_record(&account->meter, -count);
    }
}

/* The answer */

static void consider(struct bill *bill, enum quota_key key, int32_t least_ms)
{
    const struct account *account = account_of(bill, key);
    if (account == NULL) {
        return;
    }
    const size_t others = restraint_count_others(bill->restraint, account);
    const int32_t throttle_ms = MAX(account_throttle_ms(account, others), least_ms);
    if (throttle_ms > bill->throttle_ms) {
        bill->throttle_ms = throttle_ms;
        bill->throttling_key = key;
    }
}

void bill_sum_up(struct bill *bill, void *response)
{
    if (bill == NULL) {
        return;
    }
    bill_stop_clock(bill);
    bill_start_clock(bill);
    consider(bill, QUOTA_REQUEST_PERCENTAGE, 0);
    if (bill->is_refused || toll_holds(bill->toll, bill->version)) {
        /* Only a throttle time tells a consumer why its answer is empty. */
        consider(bill, bill->toll.key, bill->is_refused ? 1 : 0);
    }
    if (bill->api->set_throttle_time != NULL) {
        bill->api->set_throttle_time(response, bill->throttle_ms);
    }
}

void bill_settle(struct bill *bill, size_t reply_size)
{
    if (bill == NULL) {
        return;
    }
    bill->work_us += (double)reply_size / COPIED_BYTES_PER_US;
    const bool is_consumption =
        bill->toll.is_due && bill->toll.key == QUOTA_CONSUMER_BYTE_RATE && !bill->is_refused;
    struct account *account = is_consumption ? account_of(bill, QUOTA_CONSUMER_BYTE_RATE) : NULL;
    if (account != NULL) {
        account_charge(account, (double)reply_size);
        bill->restraint->has_waited = false;
    }
    account = bill->throttle_ms > 0 ? account_of(bill, bill->throttling_key) : NULL;
    if (account != NULL) {
        const bool is_delayed = bill->version < bill->api->first_waiting_version &&
                                reply_size > 0 && reply_size <= WITHHELD_REPLY_MAX_SIZE;
        restraint_mute(bill->restraint, account, bill->throttle_ms, is_delayed);
        throttler_report(bill->restraint->connection, account, bill->throttling_key,
                         string_bytes(bill->client_id));
    }
}

void bill_close(struct bill **bill)
{
    struct bill *closing = *bill;
    *bill = NULL;
    if (closing != NULL) {
        bill_stop_clock(closing);
        string_deinit(&closing->client_id);
        memory_free(closing);
    }
}
