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
