/* Runs one suite of tests/sim/drills against real daemons, in place of the unit tests' main(). */
#include <stdio.h>
#include <stdlib.h>

#include "common/array.h"
#include "tests/unit/harness.h"

/* Only ends a hang. */
#define TEST_TIMEOUT_SECONDS 600

struct known_test {
    const char *suite;
    int rounds;
    const TTest *test;
};

/* Filled before main() runs. */
static struct {
    ARRAY_OF(struct known_test);
} known;

void harness_add(const char *name, int rounds, const TTest *const *tests)
{
    for (; *tests != NULL; tests++) {
        ARRAY_PUSH(known, (struct known_test){name, rounds, *tests});
    }
}

/* Real time is dear, so a test gets just one of the rounds that the simulator gives it. */
static bool run_test(const struct known_test *entry, int64_t seed)
{
    const int round = (int)(seed % entry->rounds);
    TCase *cases = tcase_create(entry->suite);
    tcase_set_timeout(cases, TEST_TIMEOUT_SECONDS);
    tcase_add_loop_test(cases, entry->test, round, round + 1);
    Suite *suite = suite_create(entry->suite);
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);

    printf("\n%s\n", entry->test->name);
    srunner_run_all(runner, CK_SILENT);
    const bool passed = srunner_ntests_run(runner) == 1 && srunner_ntests_failed(runner) == 0;
    if (!passed) {
        srunner_print(runner, CK_NORMAL);
    }
    srunner_free(runner);
    return passed;
}

int main(int argc, char **argv)
{
    int64_t seed = 0;
    if (argc != 3 || !bytes_to_int64(bytes_of(argv[2]), &seed) || seed < 0) {
        fputs("usage: replay SUITE SEED\n", stderr);
        return 2;
    }
    setlinebuf(stdout);
    size_t count = 0;
    size_t passed_count = 0;
    EACH (entry, known) {
        if (strcmp(entry->suite, argv[1]) == 0) {
            count++;
            passed_count += run_test(entry, seed);
        }
    }
    ARRAY_DEINIT(known);

    const bool passed = count > 0 && passed_count == count;
    printf("\n%s: %zu of %zu scenarios held\n", passed ? "PASSED" : "FAILED", passed_count, count);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
