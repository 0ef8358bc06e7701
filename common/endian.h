/* Big-endian integers at any alignment. The caller has checked the bounds. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define DEFINE_BIG_ENDIAN(bits)                                                                    \
    static inline int##bits##_t load_int##bits(const uint8_t *at)                                  \
    {                                                                                              \
        uint##bits##_t raw;                                                                        \
        memcpy(&raw, at, sizeof raw);                                                              \
        return (int##bits##_t)be##bits##toh(raw);                                                  \
    }                                                                                              \
    static inline void store_int##bits(uint8_t *at, int##bits##_t value)                           \
    {                                                                                              \
        const uint##bits##_t raw = htobe##bits((uint##bits##_t)value);                             \
        memcpy(at, &raw, sizeof raw);                                                              \
    }

/* load_int16, store_int16, and so on. */
DEFINE_BIG_ENDIAN(16)
DEFINE_BIG_ENDIAN(32)
DEFINE_BIG_ENDIAN(64)
