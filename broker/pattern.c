#include "broker/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "common/assert.h"
#include "common/memory.h"

/* Room for more states at once than PATTERN_MAX_STEPS can pay for. */
#define WORKSPACE_INTS 65536

/* What a state costs before it is compared with any other. */
#define STEPS_PER_STATE 4

/* Names are ASCII, and without UTF no class takes long to compile. */
#define COMPILE_OPTIONS                                                                            \
    (PCRE2_ANCHORED | PCRE2_AUTO_CALLOUT | PCRE2_NO_AUTO_POSSESS | PCRE2_NEVER_UTF |               \
     PCRE2_NEVER_UCP | PCRE2_NEVER_BACKSLASH_C)

/*
 * The counted repeats of one character, such as a{1,9}. Each can have a state for every count, of
 * which the callout hears nothing, so their work is bounded beforehand.
 */
#define MAX_COUNTS 256

struct counters {
    int64_t count;
    int64_t total; /* Of their highest counts. */
};

struct pattern {
    pcre2_code *code;
    struct counters counters;
    pcre2_match_data *match;
    pcre2_match_context *context;
    int *workspace;

    /* Of the match under way. */
    int64_t steps;
    size_t position;
    int64_t states_at_position;
};

/* PCRE2 calls this for each state, having compared it with the earlier ones at that position. */
static int count_state(pcre2_callout_block *state, void *context)
{
    struct pattern *pattern = context;
    if (state->current_position != pattern->position) {
        pattern->position = state->current_position;
        pattern->states_at_position = 0;
    }
    pattern->steps += STEPS_PER_STATE + pattern->states_at_position++;
    return pattern->steps > PATTERN_MAX_STEPS ? PCRE2_ERROR_MATCHLIMIT : 0;
}

/* Looking around, atomic groups, conditions, recursion and verbs: each needs a nested match. */
static bool starts_beyond_re2(struct bytes rest)
{
    static const char *const openings[] = {
        "(?=",  "(?!", "(?<=", "(?<!", "(?>", "(?(", "(?R", "(?&",
        "(?P>", "(?+", "(?*",  "(?<*", "(*",  "\\g", "\\K",
    };
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        if (bytes_start_with(rest, bytes_of(openings[i]))) {
            return true;
        }
    }
    const size_t sign = bytes_start_with(rest, BYTES("(?-")) ? 3 : 2;
    return bytes_start_with(rest, BYTES("(?")) && rest.size > sign && rest.data[sign] >= '0' &&
           rest.data[sign] <= '9';
}

/* The highest number after a brace. No name is longer than MAX_COUNTS, so none counts for more. */
static int64_t highest_count(struct bytes item)
{
    int64_t highest = 0;
    int64_t number = 0;
    bool is_braced = false;
    for (size_t i = 0; i < item.size; i++) {
        is_braced |= item.data[i] == '{';
        const int digit = item.data[i] - '0';
        number = is_braced && digit >= 0 && digit <= 9 ? MIN(10 * number + digit, MAX_COUNTS) : 0;
        highest = MAX(highest, number);
    }
    return highest;
}

struct review {
    struct bytes source;
    struct counters counters;
};

/* A repeated group is compiled as copies, and this is called for the items of each. */
static int review_item(pcre2_callout_enumerate_block *item, void *context)
{
    struct review *review = context;
    const size_t size = review->source.size;
    const struct bytes rest = bytes_range(review->source, MIN(item->pattern_position, size), size);
    const int64_t highest =
        highest_count(bytes_range(rest, 0, MIN(item->next_item_length, rest.size)));
    if (highest > 0 && rest.data[0] != ')') {
        review->counters.count++;
        review->counters.total += highest;
    }
    return starts_beyond_re2(rest);
}

static bool review_code(const pcre2_code *code, struct review *review, struct error *err)
{
    uint32_t last_back_reference = 0;
    (void)pcre2_pattern_info(code, PCRE2_INFO_BACKREFMAX, &last_back_reference);
    if (last_back_reference > 0 || starts_beyond_re2(review->source) ||
        pcre2_callout_enumerate(code, review_item, review) != 0) {
        return error_set(err, "invalid or unsupported Perl syntax");
    }
    return review->counters.total <= MAX_COUNTS ||
           error_set(err, "the counts of its repeats add up to more than %d", MAX_COUNTS);
}

static pcre2_code *compile(struct bytes source, struct error *err)
{
    if (source.size > PATTERN_MAX_BYTES) {
        error_set(err, "it is longer than %d bytes", PATTERN_MAX_BYTES);
        return NULL;
    }
    int failure = 0;
    size_t position = 0;
    pcre2_code *code =
        pcre2_compile(source.data, source.size, COMPILE_OPTIONS, &failure, &position, NULL);
    if (code == NULL) {
        uint8_t reason[128] = "";
        (void)pcre2_get_error_message(failure, reason, sizeof reason);
        error_set(err, "%s", (const char *)reason);
    }
    return code;
}

struct pattern *pattern_open(struct bytes source, struct error *err)
{
    pcre2_code *code = compile(source, err);
    struct review review = {.source = source};
    if (code == NULL || !review_code(code, &review, err)) {
        pcre2_code_free(code);
        return NULL;
    }
    struct pattern *pattern = NEW(struct pattern);
    pattern->code = code;
    pattern->counters = review.counters;
    pattern->match = pcre2_match_data_create(1, NULL);
    pattern->context = pcre2_match_context_create(NULL);
    pattern->workspace = memory_alloc(WORKSPACE_INTS * sizeof(int));
    ASSERT(pattern->match != NULL && pattern->context != NULL);
    (void)pcre2_set_callout(pattern->context, count_state, pattern);
    return pattern;
}

void pattern_close(struct pattern **pattern)
{
    if (*pattern != NULL) {
        pcre2_code_free((*pattern)->code);
        pcre2_match_data_free((*pattern)->match);
        pcre2_match_context_free((*pattern)->context);
        memory_free((*pattern)->workspace);
        memory_free(*pattern);
        *pattern = NULL;
    }
}

bool pattern_matches(struct pattern *pattern, struct bytes name, int64_t *steps)
{
    pattern->steps = (int64_t)name.size;
    pattern->position = 0;
    pattern->states_at_position = 0;
    const int outcome = pcre2_dfa_match(pattern->code, name.data, name.size, 0, 0, pattern->match,
                                        pattern->context, pattern->workspace, WORKSPACE_INTS);
    const int64_t size = (int64_t)name.size;
    const int64_t unheard = MIN(pattern->counters.total, pattern->counters.count * size);
    *steps -= pattern->steps + unheard * unheard * size / 2;

    /* Of all the prefixes that match, the longest comes first. */
    return outcome >= 0 && pcre2_get_ovector_pointer(pattern->match)[1] == name.size;
}
