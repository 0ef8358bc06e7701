#include "tests/unit/harness.h"

#include <stdlib.h>

/* Only ends a hang: no test depends on how long it takes. */
enum {
    TEST_TIMEOUT_SECONDS = 300
};

static SRunner *runner;

void harness_add(const char *name, int rounds, const TTest *const *tests)
{
    TCase *cases = tcase_create(name);
    tcase_set_timeout(cases, TEST_TIMEOUT_SECONDS);
    for (; *tests != NULL; tests++) {
        tcase_add_loop_test(cases, *tests, 0, rounds);
    }
    Suite *suite = suite_create(name);
    suite_add_tcase(suite, cases);
    if (runner == NULL) {
        runner = srunner_create(NULL);
    }
    srunner_add_suite(runner, suite);
}

int main(void)
{
    srunner_run_all(runner, CK_ENV);
    const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
