/* Words for mutators. It keeps the table's `struct setting` apart from that of the schemas. */
#pragma once

#include <stddef.h>

#define SETTING_VALUES                                                                             \
    "0 1 -1 2147483647 9223372036854775807 0.5 1e308 NaN true false compact compact,delete zstd "  \
    "gzip relaxed LogAppendTime * 0:1,1:1"

/* Each name that a setting has, in a file or for a topic. NULL after the last. */
const char *setting_word(size_t index);

/* The same for its choices or else its default, with '|' between. Empty if it has neither. */
const char *setting_word_values(size_t index);
