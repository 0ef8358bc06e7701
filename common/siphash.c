#include "common/siphash.h"

#include <endian.h>
#include <string.h>

struct state {
    uint64_t a, b, c, d;
};

static inline uint64_t rotate(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

static inline void mix(struct state *s)
{
    s->a += s->b;
    s->c += s->d;
    s->b = rotate(s->b, 13) ^ s->a;
    s->d = rotate(s->d, 16) ^ s->c;
    s->a = rotate(s->a, 32) + s->d;
    s->c += s->b;
    s->b = rotate(s->b, 17) ^ s->c;
    s->d = rotate(s->d, 21) ^ s->a;
    s->c = rotate(s->c, 32);
}

static inline void absorb(struct state *s, uint64_t word)
{
    s->d ^= word;
    mix(s);
    mix(s);
    s->a ^= word;
}

static inline uint64_t squeeze(struct state *s)
{
    mix(s);
    mix(s);
    mix(s);
    mix(s);
    return s->a ^ s->b ^ s->c ^ s->d;
}

struct hash128 siphash(struct hash128 secret, struct bytes input)
{
    struct state s = {secret.low ^ 0x736f6d6570736575, secret.high ^ 0x646f72616e646f6d ^ 0xee,
                      secret.low ^ 0x6c7967656e657261, secret.high ^ 0x7465646279746573};
    size_t at = 0;
    for (uint64_t word = 0; input.size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, input.data + at, sizeof word);
        absorb(&s, le64toh(word));
    }
    uint64_t last = (uint64_t)input.size << 56;
    for (int shift = 0; at < input.size; at++, shift += 8) {
        last |= (uint64_t)input.data[at] << shift;
    }
    absorb(&s, last);

    s.c ^= 0xee;
    const uint64_t low = squeeze(&s);
    s.b ^= 0xdd;
    return (struct hash128){low, squeeze(&s)};
}
