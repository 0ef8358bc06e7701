/* CRC-32C, the checksum of record batches and of every side file. */
#pragma once

#include "common/bytes.h"

/* The checksum of whatever gave `crc`, followed by `bytes`. Start from 0. */
uint32_t crc32c_extend(uint32_t crc, struct bytes bytes);

static inline uint32_t crc32c(struct bytes bytes)
{
    return crc32c_extend(0, bytes);
}
