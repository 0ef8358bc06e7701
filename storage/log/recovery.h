/* The start and the clean end of a store. Both block. */
#pragma once

#include "storage/log/store_private.h"

/* Fills the catalog and the clean epoch, syncs all that it found, and opens the journal. */
bool store_recover(struct log_store *store, struct error *err);

/* `generation` is that of the last checkpoint, after which nothing may have been written. */
bool store_record_clean_shutdown(struct log_store *store, int64_t broker_epoch, int64_t generation,
                                 struct error *err);
