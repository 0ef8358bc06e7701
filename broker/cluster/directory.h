/*
 * Who the controllers are, as they have told this broker. Loop thread only.
 *
 * It is kept in the data folder, so a broker that restarts still finds a controller that its
 * settings do not name. A wrong address does no harm, since whoever answers must prove that it
 * holds the cluster's secret. So a file that cannot be read or written is only worth a warning.
 */
#pragma once

#include "common/settings/settings.h"
#include "platform/file.h"
#include "protocol/internal/quorum.h"

#define DIRECTORY_FILE "controllers"

struct directory;

/* Blocks: call it before the loop runs. Borrows its arguments. `changed` follows each change. */
struct directory *directory_open(struct loop *loop, struct dir *folder,
                                 const struct settings *settings, struct task *changed);
void directory_close(struct directory **directory); /* Accepts NULL. */

/* Those of the settings, until a controller has told of any. */
const struct voters *directory_voters(const struct directory *directory);

/* Of the quorum that this folder has been told of; 0 if there is none yet. */
int64_t directory_quorum_id(const struct directory *directory);

/* Takes a view that is newer. The active controller's word also counts for a move of addresses. */
void directory_note(struct directory *directory, const struct quorum_view *view,
                    bool is_from_active);
