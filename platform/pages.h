/* Memory that the disk reads and writes directly. */
#pragma once

#include "common/blob.h"

/* Aligned for direct I/O, and in huge pages if it can be: the disk then gets it in few pieces. */
struct blob *pages_open(size_t size);
