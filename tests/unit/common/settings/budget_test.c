/* The shares of the memory budget. */
#include "tests/unit/common/settings/parsing.h"

#define SMALL BROKER "memory.budget.bytes=536870912\n"
#define WITH_TLS "listeners=SSL://localhost:9093\nssl.keystore.location=/broker.pem\n"

struct transcript {
    struct diag diag;
    struct buffer warnings;
};

static void note(struct diag *diag, enum diag_level level, struct bytes text)
{
    if (level == DIAG_WARN) {
        buffer_put(&CONTAINER_OF(diag, struct transcript, diag)->warnings, text);
    }
}

static struct string warnings_of(const struct settings *settings, size_t memory_bytes)
{
    struct transcript transcript = {.diag.write = note};
    budget_report(settings, memory_bytes, &transcript.diag);
    struct string text = string_format("%.*s", BYTES_ARG(buffer_bytes(&transcript.warnings)));
    buffer_deinit(&transcript.warnings);
    return text;
}

START_TEST(a_small_budget_lowers_the_defaults_and_a_large_one_leaves_them)
{
    struct settings settings = parse(SMALL);
    ck_assert_int_eq(settings.queued_request_max_bytes, 16 * MIB);
    ck_assert_int_eq(settings.decompressed_max_bytes, 16 * MIB);
    ck_assert_int_eq(settings.group_memory_bytes, 32 * MIB);
    ck_assert_uint_eq(settings.budget.stored_decompressed_bytes, 256 * MIB);
    ck_assert_uint_eq(settings.budget.socket_buffer_bytes, 256 * KIB);

    budget_divide(&settings, 16384 * MIB);
    ck_assert_int_eq(settings.queued_request_max_bytes, 256 * MIB);
    ck_assert_int_eq(settings.request_max_bytes, 100 * MIB);
    ck_assert_int_eq(settings.decompressed_max_bytes, 256 * MIB);
    ck_assert_int_eq(settings.log_memory_bytes, 24 * MIB);
    ck_assert_int_eq(settings.cleaner_buffer_bytes, 128 * MIB);
    ck_assert_int_eq(settings.group_memory_bytes, 1024 * MIB);
    ck_assert_int_eq(settings.transaction_memory_bytes, 256 * MIB);
    ck_assert_uint_eq(settings.budget.socket_buffer_bytes, 0);
    settings_deinit(&settings);
}
END_TEST

START_TEST(with_tls_connections_get_half_and_the_rest_shrinks)
{
    struct settings settings = parse(SMALL WITH_TLS);
    ck_assert_uint_eq(settings.budget.connections_bytes, 256 * MIB);
    ck_assert_int_eq(settings.queued_request_max_bytes, 11 * MIB);
    settings_deinit(&settings);
}
END_TEST

static void assert_shares_fit(const char *text)
{
    struct settings settings = parse(text);
    for (size_t bytes = 128 * MIB; bytes < MIB * MIB; bytes += bytes / 3) {
        budget_divide(&settings, bytes);
        struct string warnings = warnings_of(&settings, bytes);
        ck_assert_str_eq(warnings.data, "");
        string_deinit(&warnings);
    }
    settings_deinit(&settings);
}

START_TEST(the_default_shares_fit_every_budget)
{
    assert_shares_fit(BROKER);
    assert_shares_fit(BROKER WITH_TLS);
}
END_TEST

START_TEST(a_given_setting_wins_and_what_cannot_fit_is_said)
{
    struct settings settings = parse(SMALL "group.memory.bytes=1073741824\n");
    ck_assert_int_eq(settings.group_memory_bytes, 1024 * MIB);
    struct string warnings = warnings_of(&settings, 256 * MIB);
    ck_assert_ptr_nonnull(strstr(warnings.data, "with group.memory.bytes as set"));
    ck_assert_ptr_nonnull(strstr(warnings.data, "more than the 256 MiB that this process has"));
    string_deinit(&warnings);
    settings_deinit(&settings);
}
END_TEST

SUITE(budget, a_small_budget_lowers_the_defaults_and_a_large_one_leaves_them,
      with_tls_connections_get_half_and_the_rest_shrinks, the_default_shares_fit_every_budget,
      a_given_setting_wins_and_what_cannot_fit_is_said)
