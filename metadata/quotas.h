/*
 * The quotas of users, client ids and addresses. Zeroed is empty. It borrows its records, so a
 * pointer into it lasts until the image's next change.
 */
#pragma once

#include "common/map.h"
#include "protocol/internal/cluster_records.h"

/* These numbers are stored. */
enum quota_key {
    QUOTA_PRODUCER_BYTE_RATE,
    QUOTA_CONSUMER_BYTE_RATE,
    QUOTA_REQUEST_PERCENTAGE,
    QUOTA_CONTROLLER_MUTATION_RATE,
    QUOTA_CONNECTION_CREATION_RATE, /* The only one of an address, and only of an address. */
};

#define QUOTA_KEY_COUNT (QUOTA_CONNECTION_CREATION_RATE + 1)

struct quotas {
    struct map by_entity;           /* struct quota_record. */
    size_t counts[QUOTA_KEY_COUNT]; /* Of the entities that have each. */
    int64_t version;                /* Rises with every change: what was found may be kept until. */
};

/* The quota that applies to a client, and with whom that client shares it. */
struct quota {
    double limit;       /* 0 if there is none. */
    bool is_per_user;   /* Otherwise all users share it. */
    bool is_per_client; /* Otherwise all client ids do. */
};

/*
 * The first that has `key`, as in Kafka: of the user, then of the default user, then of no user;
 * and within each, of the client id, then of the default one, then of none. `user` has no "User:".
 */
struct quota quotas_find(const struct quotas *quotas, enum quota_key key, struct bytes user,
                         struct bytes client_id);

/* The connection_creation_rate of that numeric address, or else the default, or else 0. */
double quotas_find_for_ip(const struct quotas *quotas, struct bytes ip);

/* The record of just the entity that `entity` names, or NULL. */
const struct quota_record *quotas_get(const struct quotas *quotas,
                                      const struct quota_record *entity);

/* 0 if it has none. `record` may be NULL. */
double quota_limit(const struct quota_record *record, enum quota_key key);

/* Adds the bytes that tell this entity from every other. */
void quota_identify(const struct quota_record *entity, struct buffer *out);

/* Kafka's names, such as producer_byte_rate. */
struct bytes quota_key_name(enum quota_key key);
bool quota_key_parse(struct bytes name, enum quota_key *key);

void quotas_add(struct quotas *quotas, const struct quota_record *record);
void quotas_remove(struct quotas *quotas, const struct quota_record *record);
