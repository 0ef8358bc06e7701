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

static void print_heading(void)
{
    printf("\n%s\n", tcase_name());
}

/* Real time is dear, so a test gets just one of the rounds that the simulator gives it. */
static Suite *make_suite(const char *name, int64_t seed)
{
    TCase *cases = tcase_create(name);
    tcase_set_timeout(cases, TEST_TIMEOUT_SECONDS);
    tcase_add_checked_fixture(cases, print_heading, NULL);
    EACH (entry, known) {
        if (strcmp(entry->suite, name) == 0) {
            const int round = (int)(seed % entry->rounds);
            tcase_add_loop_test(cases, entry->test, round, round + 1);
        }
    }
    Suite *suite = suite_create(name);
    suite_add_tcase(suite, cases);
    return suite;
}

int main(int argc, char **argv)
{
    int64_t seed = 0;
    if (argc != 3 || !bytes_to_int64(bytes_of(argv[2]), &seed) || seed < 0) {
        fputs("usage: replay SUITE SEED\n", stderr);
        return 2;
    }
    setlinebuf(stdout);
    SRunner *runner = srunner_create(make_suite(argv[1], seed));
    srunner_run_all(runner, CK_SILENT);
    putchar('\n');
    srunner_print(runner, CK_NORMAL);
    const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    puts(passed ? "PASSED" : "FAILED");
    srunner_free(runner);
    ARRAY_DEINIT(known);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
