#include "broker/pattern.h"

#include "common/buffer.h"
#include "metadata/topic.h"
#include "tests/unit/harness.h"

enum verdict {
    REFUSED,
    MISSED,
    MATCHED,
};

/* The expression is `piece`, `count` times. */
static enum verdict try(const char *piece, size_t count, struct bytes name, int64_t *steps)
{
    struct buffer source = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_put(&source, bytes_of(piece));
    }
    struct error err;
    struct pattern *pattern = pattern_open(buffer_bytes(&source), &err);
    enum verdict verdict = REFUSED;
    if (pattern != NULL) {
        verdict = pattern_matches(pattern, name, steps) ? MATCHED : MISSED;
    }
    pattern_close(&pattern);
    buffer_deinit(&source);
    return verdict;
}

START_TEST(an_expression_means_what_it_does_to_kafka)
{
    static const struct {
        const char *source;
        enum verdict verdict;
    } cases[] = {
        {"orders-7", MATCHED},
        {"orders", MISSED},
        {"rders-7", MISSED},
        {"orders|orders-7", MATCHED},
        {"orders-77|o", MISSED},
        {"(^a.*)|(^orders.*?)", MATCHED},
        {"^(?i)ORDERS\\b-\\d{1,3}$", MATCHED},
        {"(?P<kind>\\pL+)\\Q-\\E[[:digit:]]", MATCHED},
        {"(?-i:[(?=]|o).*\\z", MATCHED},
        {"(", REFUSED},
        {"*", REFUSED},
        {"(o)\\1", REFUSED},
        {"(?!x).*", REFUSED},
        {".*(?<=7)", REFUSED},
        {"o(?>.*)", REFUSED},
        {"(o)(?1)", REFUSED},
        {"(o)(?-1)", REFUSED},
        {"(*LIMIT_MATCH=1).*", REFUSED},
        {"o(*pla:r).*", REFUSED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t steps = 0;
        ck_assert_msg(try(cases[i].source, 1, BYTES("orders-7"), &steps) == cases[i].verdict, "%s",
                      cases[i].source);
    }
}
END_TEST

START_TEST(costly_expressions_take_bounded_work_on_the_longest_name)
{
    static const struct {
        const char *piece;
        size_t count;
        enum verdict verdict;
    } cases[] = {
        {"(a+a+)+b", 1, MISSED},
        {"(a|aa)*(a*)*", 1, MATCHED},
        {".*a", 20, MATCHED},
        {"other-name|", 300, MISSED},
        {"a?", 2000, MISSED}, /* These two would match, but run out of steps. */
        {".*", 2000, MISSED},
        {".*a{1,200}", 2, REFUSED},
        {"(a{0,50}){0,50}", 1, REFUSED},
        {"a", PATTERN_MAX_BYTES + 1, REFUSED},
        {"((ab){1000}){1000}", 1, REFUSED},
    };
    uint8_t name[TOPIC_NAME_MAX];
    memset(name, 'a', sizeof name);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t steps = PATTERN_MAX_STEPS + PATTERN_MAX_STEPS / 100;
        const enum verdict verdict =
            try(cases[i].piece, cases[i].count, bytes_at(name, sizeof name), &steps);
        ck_assert_msg(verdict == cases[i].verdict && steps > 0, "%s", cases[i].piece);
    }
}
END_TEST

SUITE(group_patterns, an_expression_means_what_it_does_to_kafka,
      costly_expressions_take_bounded_work_on_the_longest_name)
