/*
 * What ACLs, quotas and users have in common: how they are named, stored, pushed and limited.
 *
 * An entitlement's id is a hash of what tells it from the others of its kind, so the same change
 * made twice is one change. The image keeps each as it is stored, and an index for each kind.
 */
#pragma once

#include "common/map.h"
#include "protocol/message.h"

/* These numbers are pushed. */
enum entitlement_kind {
    ENTITLEMENT_ACL,   /* struct acl_record. */
    ENTITLEMENT_QUOTA, /* struct quota_record. */
    ENTITLEMENT_USER,  /* struct user_record. */
};

#define ENTITLEMENT_KIND_COUNT (ENTITLEMENT_USER + 1)

/* All the stored records together. */
#define ENTITLEMENTS_MAX_BYTES (128 * MIB)

struct entitlement_key {
    uint8_t kind;
    struct uuid id;
};

struct entitlement_tally {
    size_t counts[ENTITLEMENT_KIND_COUNT];
    size_t bytes;
};

struct entitlements {
    struct map by_key;
    struct entitlement_tally tally;
};

struct image;

/* "acl", "quota" or "user". */
const char *entitlement_kind_name(enum entitlement_kind kind);
bool entitlement_kind_parse(struct bytes name, enum entitlement_kind *kind);

/* An ACL's own `id` plays no part. */
struct entitlement_key entitlement_key_of(enum entitlement_kind kind, const void *record);

static inline struct bytes entitlement_key_bytes(const struct entitlement_key *key)
{
    return bytes_at(key, sizeof *key);
}

/* Adds what is to be stored. Fails on a record that entitlement_put would refuse. */
bool entitlement_encode(enum entitlement_kind kind, const void *record, struct buffer *out,
                        struct error *err);

/* As stored_print, but without any secret. */
bool entitlement_print(enum entitlement_kind kind, struct bytes value, struct buffer *out,
                       struct error *err);

/* Counts a change of one value. Either may be null, for one that does not exist. */
void entitlement_tally_change(struct entitlement_tally *tally, enum entitlement_kind kind,
                              struct bytes old, struct bytes next);

/* Whether it is within the cluster's limits. */
bool entitlement_tally_check(const struct entitlement_tally *tally, struct error *err);

/* Null if there is none. */
struct bytes entitlement_value(const struct image *image, struct entitlement_key key);

/* Copies `value`, or with null removes. Changes nothing if that is no valid record of `key`. */
bool entitlement_put(struct image *image, struct entitlement_key key, struct bytes value,
                     struct error *err);

/* Frees the users and the quotas too. */
void entitlements_deinit(struct image *image);

/* Pushes. See metadata/pack.h. */

struct batch_builder;

/* What `key` stands for now, which may be nothing. */
void entitlement_pack(const struct image *image, struct entitlement_key key,
                      struct batch_builder *pack);
void entitlements_pack_all(const struct image *image, struct batch_builder *pack);

/*
 * With `is_all`, what the pack leaves out is removed, and what it repeats costs next to nothing.
 * Returns how many records were left out as unreadable.
 */
size_t entitlements_unload(struct image *image, struct bytes packed, bool is_all);
