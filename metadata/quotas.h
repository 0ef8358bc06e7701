/*
 * The quotas of users, client ids and addresses. Zeroed is empty. A pointer into it lasts until the
 * image's next change.
 */
#pragma once

#include "common/map.h"
#include "protocol/internal/cluster_records.h"

#define QUOTA_NAME_MAX_BYTES (4 * KIB)

/* These numbers are stored. */
enum quota_key {
    QUOTA_PRODUCER_BYTE_RATE,
    QUOTA_CONSUMER_BYTE_RATE,
    QUOTA_REQUEST_PERCENTAGE,
    QUOTA_CONTROLLER_MUTATION_RATE,
    QUOTA_CONNECTION_CREATION_RATE, /* The only one of an address, and only of an address. */
};

#define QUOTA_KEY_COUNT (QUOTA_CONNECTION_CREATION_RATE + 1)

/* The parts that an entity can have. */
enum quota_part {
    QUOTA_USER,
    QUOTA_CLIENT_ID,
    QUOTA_IP,
};

#define QUOTA_PART_COUNT (QUOTA_IP + 1)

/* How DescribeClientQuotas asks for a part. The numbers are Kafka's. */
enum quota_match {
    QUOTA_MATCH_EXACT = 0,
    QUOTA_MATCH_DEFAULT = 1,
    QUOTA_MATCH_ANY = 2,
};

struct quotas {
    struct map by_entity;           /* struct quota_record. */
    size_t counts[QUOTA_KEY_COUNT]; /* Of the entities that have each. */
    int64_t version;                /* Rises with every change: what was found may be kept until. */
};

/* The quota that applies to a client, and with whom that client shares it. */
struct quota {
    double limit;           /* 0 if there is none. */
    bool is_per_user;       /* Otherwise all users share it. */
    bool is_per_client;     /* Otherwise all client ids do. */
    bool is_for_any_client; /* It is the default client id's. */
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

/* Kafka's names, such as client-id. */
struct bytes quota_part_name(enum quota_part part);
bool quota_part_parse(struct bytes name, enum quota_part *part);

/* Null if the entity has no such part, and empty if that is the default. */
struct bytes quota_part(const struct quota_record *entity, enum quota_part part);
void quota_set_part(struct quota_record *entity, enum quota_part part, struct bytes name);

/* Whether the entity that `entity` names can have such a limit. */
bool quota_check_limit(const struct quota_record *entity, struct quota_limit limit,
                       struct error *err);

/* Whether it can be stored. */
bool quota_check(const struct quota_record *record, struct error *err);

/* `old`, which may be NULL, with the limits of `change`. One of 0 removes. */
struct quota_record quota_amend(const struct quota_record *old, const struct quota_record *change,
                                struct arena *arena);

/* For the operator: `user "ann" with the default client-id`. */
struct bytes quota_describe_entity(const struct quota_record *entity, struct arena *arena);

/* `producer_byte_rate=1024, no request_percentage`. */
struct bytes quota_describe_limits(struct quota_limit_array limits, struct arena *arena);

/* `record` has passed quota_check, and is not there yet. Its strings are borrowed. */
void quotas_add(struct quotas *quotas, const struct quota_record *record);
void quotas_remove(struct quotas *quotas, const struct quota_record *record);
void quotas_deinit(struct quotas *quotas);
