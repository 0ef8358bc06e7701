/* Numbers and ids made from either side's random bytes. */
#include "platform/loop.h"

uint64_t loop_random_below(struct loop *loop, uint64_t bound)
{
    ASSERT(bound > 0);
    /* Without these few lowest draws, every result is equally likely. */
    const uint64_t surplus = -bound % bound;
    uint64_t draw = 0;
    do {
        loop_random(loop, &draw, sizeof draw);
    } while (draw < surplus);
    return draw % bound;
}

struct uuid loop_random_uuid(struct loop *loop)
{
    struct uuid id;
    do {
        loop_random(loop, id.data, sizeof id.data);
    } while (uuid_is_none(id) || uuid_format(id).text[0] == '-');
    return id;
}
