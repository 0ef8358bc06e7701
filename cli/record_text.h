/* Records as the command prints them. */
#pragma once

#include "protocol/record.h"

#define INFLATED_BYTES_MAX (1024 * MIB)

/* Output is printed in pieces of about this size. */
#define FLUSH_BYTES (256 * KIB)

/* Adds a line: offset, timestamp, key, value and headers, escaped and with tabs between. */
void record_text_put(struct buffer *out, struct record record);
