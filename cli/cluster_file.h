/* The file from which `ballast format` gives all nodes of a cluster the same id and secret. */
#pragma once

#include "cli/arguments.h"
#include "common/cluster_key.h"
#include "common/error.h"
#include "common/first_user.h"
#include "platform/loop.h"

struct cluster_file {
    struct cluster_key key;
    int32_t broker_count;
    struct first_user first_user;
};

/* Its path, from the command line. */
bool cluster_file_find(const struct arguments *arguments, const char **path, struct error *err);

/* ENOENT if there is none. */
bool cluster_file_load(struct loop *loop, const char *path, struct cluster_file *cluster,
                       struct error *err);

/* Durably, and for its owner's eyes only. */
bool cluster_file_save(struct loop *loop, const char *path, const struct cluster_file *cluster,
                       struct error *err);
