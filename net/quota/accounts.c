#include "net/quota/accounts.h"

#include "common/memory.h"

enum {
    ACCOUNT_BYTES = 288, /* With its entry in the map, and what the allocator adds. */
    CHARGE_SMOOTHING = 4,
};

_Static_assert(sizeof(struct account) + sizeof(struct map_entry) + sizeof(struct hash128) <
                   ACCOUNT_BYTES,
               "an account takes more than is reckoned");

static struct bytes key_of(const struct hash128 *id)
{
    return bytes_at(id, sizeof *id);
}

void accounts_init(struct accounts *accounts, struct hash128 secret, size_t memory_bytes)
{
    *accounts = (struct accounts){.secret = secret,
                                  .shelf_max = MAX(memory_bytes / ACCOUNT_BYTES / SHELF_COUNT, 1)};
}

void accounts_deinit(struct accounts *accounts)
{
    MAP_EACH (entry, &accounts->by_id) {
        memory_free(entry->value);
    }
    map_deinit(&accounts->by_id);
}

static struct hash128 identify(const struct accounts *accounts, enum quota_key key,
                               const struct quota_record *sharers)
{
    struct buffer identity = {0};
    buffer_put_int32(&identity, (int32_t)key);
    quota_identify(sharers, &identity);
    const struct hash128 id = siphash(accounts->secret, buffer_bytes(&identity));
    buffer_deinit(&identity);
    return id;
}

struct term accounts_term(const struct accounts *accounts, enum quota_key key, struct quota quota,
                          struct bytes user, struct bytes client_id)
{
    if (quota.limit == 0) {
        return (struct term){0};
    }
    const struct quota_record sharers = {
        .user = quota.is_per_user ? user : BYTES_NULL,
        .client_id = !quota.is_per_client ? BYTES_NULL
                     : client_id.size > 0 ? client_id
                                          : BYTES(""),
    };
    return (struct term){.rate = quota.limit,
                         .account_id = identify(accounts, key, &sharers),
                         .shelf = quota.is_for_any_client ? SHELF_CHOSEN : SHELF_NAMED};
}

struct term accounts_term_of_address(const struct accounts *accounts, double rate,
                                     struct bytes host)
{
    return (struct term){.rate = rate,
                         .account_id = identify(accounts, QUOTA_CONNECTION_CREATION_RATE,
                                                &(struct quota_record){.ip = host}),
                         .shelf = SHELF_ADDRESSES};
}

static void make_room(struct accounts *accounts, struct list *shelf, struct instant now)
{
    LIST_EACH (account, shelf, struct account, on_shelf) {
        if (shelf->count < accounts->shelf_max && !meter_is_drained(&account->meter, now)) {
            return;
        }
        list_remove(&account->on_shelf);
        map_remove(&accounts->by_id, key_of(&account->id));
        memory_free(account);
    }
}

struct account *accounts_get(struct accounts *accounts, const struct term *term, struct instant now)
{
    struct account *account = map_get(&accounts->by_id, key_of(&term->account_id));
    if (account == NULL) {
        make_room(accounts, &accounts->shelves[term->shelf], now);
        account = NEW(struct account);
        account->id = term->account_id;
        account->quiet_until = now;
        map_put(&accounts->by_id, key_of(&account->id), account);
    }
    account->shelf = term->shelf;
    accounts_shelve(accounts, account);
    meter_advance(&account->meter, term->rate, term->burst_ms, now);
    return account;
}

void accounts_shelve(struct accounts *accounts, struct account *account)
{
    list_remove(&account->on_shelf);
    if (list_is_empty(&account->line) && list_is_empty(&account->muted)) {
        list_append(&accounts->shelves[account->shelf], &account->on_shelf);
    }
}

void account_charge(struct account *account, double amount)
{
    meter_record(&account->meter, amount);
    account->usual_charge +=
        (amount - account->usual_charge) / (account->usual_charge > 0 ? CHARGE_SMOOTHING : 1);
}

int32_t account_throttle_ms(const struct account *account, size_t others)
{
    return meter_wait_ms(&account->meter, (double)others * account->usual_charge);
}
