#include "net/quota/accounts.h"

#include "tests/unit/harness.h"

static const struct quota of_user = {.limit = 10, .is_per_user = true};
static const struct quota of_any_client = {
    .limit = 10, .is_per_client = true, .is_for_any_client = true};

static struct accounts small_accounts(void)
{
    struct accounts accounts;
    accounts_init(&accounts, (struct hash128){1, 2}, 16 * KIB);
    return accounts;
}

static struct account *get(struct accounts *accounts, struct quota quota, const char *user,
                           int client, int64_t now_ms)
{
    const struct term term = accounts_term(accounts, QUOTA_PRODUCER_BYTE_RATE, quota,
                                           bytes_of(user), bytes_at(&client, sizeof client));
    return accounts_get(accounts, &term, (struct instant){now_ms * 1000});
}

START_TEST(clients_share_an_account_if_their_quota_does_not_tell_them_apart)
{
    struct accounts accounts = small_accounts();
    account_charge(get(&accounts, of_user, "ann", 1, 0), 5);
    account_charge(get(&accounts, of_any_client, "ann", 1, 0), 7);
    ck_assert_double_eq(get(&accounts, of_user, "ann", 2, 0)->meter.used, 5);
    ck_assert_double_eq(get(&accounts, of_user, "bob", 1, 0)->meter.used, 0);
    ck_assert_double_eq(get(&accounts, of_any_client, "bob", 1, 0)->meter.used, 7);
    ck_assert_double_eq(get(&accounts, of_any_client, "ann", 2, 0)->meter.used, 0);
    accounts_deinit(&accounts);
}
END_TEST

START_TEST(made_up_ids_take_bounded_memory_and_clear_no_debt_of_a_user)
{
    struct accounts accounts = small_accounts();
    account_charge(get(&accounts, of_user, "ann", 0, 0), 100);
    struct account *awaited = get(&accounts, of_any_client, "ann", 0, 0);
    struct list_node waiter = {0};
    account_charge(awaited, 50);
    list_append(&awaited->line, &waiter);
    accounts_shelve(&accounts, awaited);

    for (int client = 1; client <= 1000; client++) {
        account_charge(get(&accounts, of_any_client, "ann", client, 0), 100);
    }
    ck_assert_uint_eq(accounts.by_id.count, accounts.shelf_max + 2);
    ck_assert_double_eq(get(&accounts, of_user, "ann", 0, 0)->meter.used, 100);
    ck_assert_double_eq(get(&accounts, of_any_client, "ann", 0, 0)->meter.used, 50);
    accounts_deinit(&accounts);
}
END_TEST

START_TEST(drained_accounts_are_forgotten)
{
    struct accounts accounts = small_accounts();
    for (int client = 0; client < 5; client++) {
        account_charge(get(&accounts, of_any_client, "ann", client, 0), 10);
    }
    get(&accounts, of_any_client, "ann", 5, 1000);
    ck_assert_uint_eq(accounts.by_id.count, 1);
    accounts_deinit(&accounts);
}
END_TEST

START_TEST(a_throttle_time_leaves_room_for_the_others_who_wait)
{
    struct accounts accounts = small_accounts();
    struct account *account = get(&accounts, of_user, "ann", 0, 0);
    account_charge(account, 20);
    ck_assert_int_eq(account_throttle_ms(account, 0), 2000);
    ck_assert_int_eq(account_throttle_ms(account, 3), 8000);
    accounts_deinit(&accounts);
}
END_TEST

SUITE(accounts, clients_share_an_account_if_their_quota_does_not_tell_them_apart,
      made_up_ids_take_bounded_memory_and_clear_no_debt_of_a_user, drained_accounts_are_forgotten,
      a_throttle_time_leaves_room_for_the_others_who_wait)
