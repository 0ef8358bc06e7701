/* A broker that reaches the controllers, and gives an address at which they cannot reach it. */
#include "tests/sim/drill/private.h"
#include "tests/unit/harness.h"

START_TEST(the_controller_names_the_address_that_it_cannot_reach)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i});
    struct drill_node *broker = drill_broker(drill, 3);
    struct address *advertised = &broker->settings.node_links.advertised;
    drill_kill(broker);
    advertised->port++;
    drill_restart(broker);
    struct string line = string_format("cannot reach broker 3 at %s: nothing listens there",
                                       address_format(advertised).text);
    drill_await_lines(drill, line.data, 1);
    string_deinit(&line);

    drill_kill(broker);
    advertised->port--;
    drill_restart(broker);
    drill_close(&drill);
}
END_TEST

LOOP_SUITE(reach, 2, the_controller_names_the_address_that_it_cannot_reach)
