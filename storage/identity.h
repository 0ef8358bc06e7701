/* Whose a data folder is. These calls block. */
#pragma once

#include "common/cluster_key.h"
#include "common/first_user.h"
#include "common/settings/settings.h"
#include "platform/file.h"

struct identity {
    struct cluster_key key;
    int32_t broker_count; /* As given to `ballast format`. */
    enum node_role role;
    int32_t node_id;
    struct uuid disk_id;          /* New at each format. */
    struct first_user first_user; /* Only a controller has it. */
};

/* Whether identity_format would take the folder, which need not exist. Writes nothing. */
bool identity_check_blank(struct loop *loop, const char *path, struct error *err);

/* Creates the folder if need be. Refuses, untouched, one that is in use or holds anything. */
bool identity_format(struct loop *loop, const char *path, const struct identity *identity,
                     struct error *err);

/* Needs no lock. Refuses a folder that is unformatted, damaged or of a newer format. */
bool identity_read(struct dir *dir, struct identity *identity, struct error *err);

/*
 * Opens and locks a data folder of `settings`, and writes nothing. Refuses what identity_read
 * does, a folder that is in use, and one formatted for another node or role.
 */
struct dir *identity_claim_path(struct loop *loop, const struct settings *settings,
                                const char *path, struct identity *identity, struct error *err);

/* The first of them that it can. With none, `err` is about the first. */
struct dir *identity_claim_folder(struct loop *loop, const struct settings *settings,
                                  struct identity *identity, struct error *err);

/* Of all the folders of `settings` that can be read, the one with the latest key. Needs no lock. */
bool identity_read_latest(struct loop *loop, const struct settings *settings,
                          struct identity *identity, struct error *err);

/* Replaces a folder's key. A crash leaves the old one or the new. */
bool identity_write_key(struct dir *dir, const struct cluster_key *key, struct error *err);

struct key_saving {
    size_t saved_count;
    size_t failed_count;
    struct error failure; /* The last one. */
};

/* The same for each folder of `settings`, by the process that has claimed them. */
struct key_saving identity_save_key(struct loop *loop, const struct settings *settings,
                                    const struct cluster_key *key);
