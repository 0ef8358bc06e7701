/* What a producer waits for, as its request says. */
#pragma once

enum acks {
    ACKS_NONE = 0,
    ACKS_LEADER = 1,
    ACKS_ALL = -1
};
