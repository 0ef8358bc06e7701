/*
 * SipHash-2-4 with a result of 128 bits. Whoever lacks the secret cannot make two inputs collide.
 */
#pragma once

#include "common/bytes.h"

struct hash128 {
    uint64_t low;
    uint64_t high;
};

struct hash128 siphash(struct hash128 secret, struct bytes input);
