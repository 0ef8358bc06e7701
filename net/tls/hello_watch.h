/*
 * Follows the first bytes of a TLS client, to learn how large it says that its hello is.
 *
 * OpenSSL fills that much memory as soon as it has read the claim, and has no setting to lower its
 * limit of 128 KiB. A hello may be cut into records anywhere, and may be asked for a second time.
 */
#pragma once

#include "common/bytes.h"

/* Records, or the messages in them: each has a header that starts with a kind and ends in a size.
 */
struct framing {
    uint8_t kind;
    size_t header_filled;
    size_t header;
    size_t body_left;
};

/* Zeroed is ready. */
struct hello_watch {
    struct framing record;
    struct framing message;
    bool is_over; /* Another message has followed, so what comes next may be encrypted. */
};

/* Takes the bytes that follow the last ones. False if they announce a hello of over 16 KiB. */
bool hello_watch_admits(struct hello_watch *watch, struct bytes input);
