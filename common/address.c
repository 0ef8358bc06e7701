#include "common/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

bool address_make(struct address *address, struct bytes host, int64_t port, struct error *err)
{
    if (host.size > ADDRESS_HOST_MAX) {
        return error_set(err, "the host name is longer than %d characters", ADDRESS_HOST_MAX);
    }
    if (port < 1 || port > UINT16_MAX) {
        return error_set(err, "port %" PRId64 " is not between 1 and %d", port, UINT16_MAX);
    }
    *address = (struct address){.port = (uint16_t)port};
    for (size_t i = 0; i < host.size; i++) {
        if (!isalnum(host.data[i]) && memchr(".-_:%", host.data[i], 5) == NULL) {
            return error_set(err, "\"%.*s\" is not a host name", BYTES_ARG(host));
        }
        address->host[i] = (char)host.data[i];
    }
    return true;
}

bool address_parse(struct address *address, struct bytes text, struct error *err)
{
    const uint8_t *colon = text.size > 0 ? memrchr(text.data, ':', text.size) : NULL;
    const size_t split = colon != NULL ? (size_t)(colon - text.data) : 0;
    int64_t port = 0;
    if (colon == NULL || !bytes_to_int64(bytes_range(text, split + 1, text.size), &port)) {
        return error_set(err, "\"%.*s\" is not HOST:PORT", BYTES_ARG(text));
    }
    const bool bracketed = split >= 2 && text.data[0] == '[' && text.data[split - 1] == ']';
    return address_make(address,
                        bracketed ? bytes_range(text, 1, split - 1) : bytes_range(text, 0, split),
                        port, err);
}

struct address_text address_format(const struct address *address)
{
    const bool ipv6 = strchr(address->host, ':') != NULL;
    struct address_text out;
    (void)snprintf(out.text, sizeof out.text, "%s%s%s:%u", ipv6 ? "[" : "", address->host,
                   ipv6 ? "]" : "", address->port);
    return out;
}

bool address_equal(const struct address *a, const struct address *b)
{
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

bool address_is_loopback(const struct address *address)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, address->host, &v4) == 1) {
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    if (inet_pton(AF_INET6, address->host, &v6) == 1) {
        return IN6_IS_ADDR_LOOPBACK(&v6);
    }
    return strcmp(address->host, "localhost") == 0;
}

bool address_is_wildcard(const struct address *address)
{
    return strcmp(address->host, "0.0.0.0") == 0 || strcmp(address->host, "::") == 0;
}

struct bytes address_spell_numeric(struct bytes host, char room[static ADDRESS_NUMERIC_SIZE])
{
    const struct bytes bare = bytes_split(&host, '%'); /* What follows names an interface. */
    if (bare.size == 0 || bare.size >= ADDRESS_NUMERIC_SIZE ||
        memchr(bare.data, '\0', bare.size) != NULL) {
        return BYTES_NULL;
    }
    memcpy(room, bare.data, bare.size);
    room[bare.size] = '\0';
    struct in6_addr address;
    if (inet_pton(AF_INET6, room, &address) != 1) {
        const bool is_v4 = bytes_is_null(host) && inet_pton(AF_INET, room, &address) == 1;
        return is_v4 ? bytes_of(room) : BYTES_NULL;
    }
    const size_t v4_offset = sizeof address - sizeof(struct in_addr);
    return bytes_of(
        IN6_IS_ADDR_V4MAPPED(&address)
            ? inet_ntop(AF_INET, &address.s6_addr[v4_offset], room, ADDRESS_NUMERIC_SIZE)
            : inet_ntop(AF_INET6, &address, room, ADDRESS_NUMERIC_SIZE));
}
