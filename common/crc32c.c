#include "common/crc32c.h"

#include <isa-l/crc.h>
#include <limits.h>

#include "common/assert.h"

uint32_t crc32c_extend(uint32_t crc, struct bytes bytes)
{
    ASSERT(bytes.size <= INT_MAX);
    return ~crc32_iscsi((unsigned char *)bytes.data, (int)bytes.size, ~crc);
}
