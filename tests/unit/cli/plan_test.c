#include "cli/plan.h"
#include "metadata/topic.h"
#include "tests/unit/harness.h"

#define ENTRY "{\"topic\":\"orders\",\"partition\":0,\"replicas\":"
#define CURRENT "{\"version\":1,\"partitions\":[" ENTRY "[1,2],\"log_dirs\":[\"any\",\"any\"]}]}"
#define PROPOSED "{\"partitions\":[" ENTRY "[4,5]}]}"

static struct arena arena;

/* The plan as operands would give it, or else the failure. */
static const char *conclude(struct plan *plan, bool is_read, const struct error *err)
{
    struct bytes text = is_read ? BYTES("") : arena_copy(&arena, bytes_of(err->message));
    EACH (topic, plan->topics) {
        EACH (partition, topic->partitions) {
            const struct bytes replicas = brokers_format(partition->replicas, &arena);
            text = !is_read ? text
                            : arena_format(&arena, "%.*s%.*s-%d=%.*s", BYTES_ARG(text),
                                           BYTES_ARG(topic->name), partition->partition_index,
                                           BYTES_ARG(replicas));
        }
    }
    plan_deinit(plan);
    return (const char *)text.data;
}

static const char *from_json(struct bytes text)
{
    struct plan plan = {.arena = &arena};
    struct error err;
    return conclude(&plan, plan_add_json(&plan, text, &err), &err);
}

static const char *from_operand(const char *operand, bool has_replicas)
{
    struct plan plan = {.arena = &arena};
    struct error err;
    return conclude(&plan, plan_add_operand(&plan, operand, has_replicas, &err), &err);
}

START_TEST(an_operand_splits_at_its_last_hyphen)
{
    ck_assert_str_eq(from_operand("eu-2-orders-13=4,5", true), "eu-2-orders-13=[4,5]");
    ck_assert_str_eq(from_operand("orders-0=[4, 5]", true), "orders-0=[4,5]");
    ck_assert_str_eq(from_operand("orders-0", false), "orders-0=[]");
    const char *const wrong[] = {
        "",           "orders=4",    "orders-=4",   "orders-0",    "orders-0=",
        "orders-0=[", "orders-0=[]", "orders-0=4,", "orders-0=-1", "orders-0=2147483648"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        ck_assert_ptr_nonnull(strstr(from_operand(wrong[i], true), "is not of the form"));
    }
    ck_assert_ptr_nonnull(strstr(from_operand("orders-0=4", false), "is not of the form"));
    ck_assert_ptr_nonnull(strstr(from_operand("orders-4294967296=4", true), "from 0 to"));
}
END_TEST

START_TEST(a_plan_is_found_in_what_kafkas_tool_prints)
{
    ck_assert_str_eq(from_json(BYTES(CURRENT)), "orders-0=[1,2]");
    ck_assert_str_eq(from_json(BYTES("[2026-01-01] WARN {noise}\r\n"
                                     "Current partition replica assignment\r\n" CURRENT "\r\n\r\n"
                                     "Proposed partition reassignment configuration\r\n" PROPOSED)),
                     "orders-0=[4,5]");
    ck_assert_str_eq(from_json(BYTES("Current partition replica assignment\n\n" CURRENT "\n\n"
                                     "Save this to use as the --reassignment-json-file option\n")),
                     "orders-0=[1,2]");
}
END_TEST

START_TEST(a_plan_may_have_a_byte_order_mark_or_be_in_utf16)
{
    ck_assert_str_eq(from_json(BYTES("\xef\xbb\xbf" PROPOSED)), "orders-0=[4,5]");
    const struct bytes narrow = BYTES(PROPOSED);
    for (size_t high = 0; high < 2; high++) {
        uint8_t wide[2 * sizeof PROPOSED] = {0};
        wide[high] = 0xfe;
        wide[1 - high] = 0xff;
        for (size_t i = 0; i < narrow.size; i++) {
            wide[2 * (i + 1) + 1 - high] = narrow.data[i];
        }
        ck_assert_str_eq(from_json(bytes_at(wide, sizeof wide)), "orders-0=[4,5]");
    }
}
END_TEST

START_TEST(a_faulty_plan_is_refused_with_the_place_and_the_reason)
{
    const char *const cases[][2] = {
        {"", "no JSON object"},
        {"\xff\xfe", "no JSON object"},
        {"Heading\n\n{\"partitions\":\n[}", "line 4: "},
        {CURRENT "\n" PROPOSED, "more JSON follows"},
        {"{\"version\":2}", "\"version\" is not 1"},
        {"{\"topics\":[{\"topic\":\"orders\"}]}", "is not a plan"},
        {"{\"partitions\":[]}", "lists no"},
        {"{\"partitions\":[7]}", "entry 1 of \"partitions\": it needs a name"},
        {"{\"partitions\":[" ENTRY "[]}]}", "\"replicas\""},
        {"{\"partitions\":[" ENTRY "[\"4\"]}]}", "\"replicas\""},
        {"{\"partitions\":[" ENTRY "[4],\"log_dirs\":[\"/disk2\"]}]}", "to a data folder"},
        {"{\"partitions\":[" ENTRY "[4]}," ENTRY "[5]}]}",
         "entry 2 of \"partitions\": orders-0 is named twice"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *failure = from_json(bytes_of(cases[i][0]));
        ck_assert_msg(strstr(failure, cases[i][1]) != NULL, "%s gives: %s", cases[i][0], failure);
    }
}
END_TEST

SUITE(plan, an_operand_splits_at_its_last_hyphen, a_plan_is_found_in_what_kafkas_tool_prints,
      a_plan_may_have_a_byte_order_mark_or_be_in_utf16,
      a_faulty_plan_is_refused_with_the_place_and_the_reason)
