#include "net/tls/hello_watch.h"

#include <openssl/ssl.h>

#include "common/macros.h"

#define HELLO_MAX_SIZE (16 * KIB)

enum {
    RECORD_SIZE_MASK = 0xffff,
    MESSAGE_SIZE_MASK = 0xffffff,
};

enum place {
    IN_HEADER,
    AT_HEADER_END,
    IN_BODY,
};

static enum place take(struct framing *framing, uint8_t byte, size_t header_size, size_t size_mask)
{
    if (framing->body_left > 0) {
        framing->body_left--;
        return IN_BODY;
    }
    if (framing->header_filled == 0) {
        framing->kind = byte;
    }
    framing->header = (framing->header << 8 | byte) & size_mask;
    if (++framing->header_filled < header_size) {
        return IN_HEADER;
    }
    framing->header_filled = 0;
    framing->body_left = framing->header;
    return AT_HEADER_END;
}

bool hello_watch_admits(struct hello_watch *watch, struct bytes input)
{
    for (size_t i = 0; i < input.size && !watch->is_over; i++) {
        const uint8_t byte = input.data[i];
        if (take(&watch->record, byte, SSL3_RT_HEADER_LENGTH, RECORD_SIZE_MASK) != IN_BODY ||
            watch->record.kind != SSL3_RT_HANDSHAKE ||
            take(&watch->message, byte, SSL3_HM_HEADER_LENGTH, MESSAGE_SIZE_MASK) !=
                AT_HEADER_END) {
            continue;
        }
        watch->is_over = watch->message.kind != SSL3_MT_CLIENT_HELLO;
        if (!watch->is_over && watch->message.body_left > HELLO_MAX_SIZE) {
            return false;
        }
    }
    return true;
}
