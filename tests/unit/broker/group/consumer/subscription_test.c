#include "broker/group/consumer/subscription.h"

#include "tests/unit/harness.h"

#define NO_NAMES ((struct string_array){0})

static void add_topic(struct image *image, int number)
{
    struct string name = string_format("topic-%03d", number);
    const struct topic_record record = {
        .topic_id = {{1, (uint8_t)number}}, .name = string_bytes(name), .partition_count = 1};
    ck_assert(image_put_topic(image, &record));
    string_deinit(&name);
}

START_TEST(a_search_goes_on_where_it_stopped_and_new_topics_do_not_restart_it)
{
    struct image image = {0};
    for (int number = 100; number < 200; number++) {
        add_topic(&image, number);
    }
    struct map shared = {0};
    struct subscription *subscription = subscription_retain(&shared, NO_NAMES, BYTES(".*[05]"));
    const int64_t version = subscription_image_version(&image);
    int calls = 0;
    for (int64_t steps = 1000; !subscription_search(subscription, &image, version, &steps);
         steps = 1000) {
        ck_assert_uint_eq(subscription->matches.count, 0);
        add_topic(&image, 1 + 5 * calls++);
        ck_assert_int_lt(calls, 20);
    }
    ck_assert_int_gt(calls, 3);
    ck_assert_uint_eq(subscription->matches.count, 20);
    subscription_release(&shared, &subscription);
    image_deinit(&image);
}
END_TEST

START_TEST(a_group_has_only_so_many_expressions_but_any_number_may_share_one)
{
    struct map shared = {0};
    struct subscription *all[MAX_REGEX_SUBSCRIPTIONS];
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        const char regex[] = {'a', (char)('A' + i)};
        ck_assert(subscription_has_room(&shared, NO_NAMES, bytes_at(regex, sizeof regex)));
        all[i] = subscription_retain(&shared, NO_NAMES, bytes_at(regex, sizeof regex));
    }
    ck_assert(!subscription_has_room(&shared, NO_NAMES, BYTES("b")));
    ck_assert(subscription_has_room(&shared, NO_NAMES, BYTES("aA")));
    ck_assert(subscription_has_room(&shared, NO_NAMES, BYTES_NULL));
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        subscription_release(&shared, &all[i]);
    }
}
END_TEST

SUITE(group_subscription, a_search_goes_on_where_it_stopped_and_new_topics_do_not_restart_it,
      a_group_has_only_so_many_expressions_but_any_number_may_share_one)
