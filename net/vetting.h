/*
 * Finds out whether a node's data folder is of the cluster that its settings point at, by shaking
 * hands with the controllers. One that holds the same key settles it, as does a majority that name
 * another cluster. Loop thread only.
 */
#pragma once

#include "common/settings/settings.h"
#include "platform/loop.h"

struct keyring;
struct vetting;

enum verdict {
    VERDICT_PENDING,
    VERDICT_OPEN, /* Too few controllers answer to refuse the folder. Asking goes on. */
    VERDICT_OURS,
    VERDICT_FOREIGN,
};

/* Schedules `changed` at each change of the verdict. Borrows its arguments. */
struct vetting *vetting_open(struct loop *loop, const struct settings *settings,
                             struct keyring *keyring, struct task *changed);
void vetting_close(struct vetting **vetting); /* Accepts NULL. */

/* Fills `err` for VERDICT_FOREIGN. */
enum verdict vetting_verdict(const struct vetting *vetting, struct error *err);
