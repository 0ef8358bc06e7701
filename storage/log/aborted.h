/* Tells which batches belong to some aborted transactions. */
#pragma once

#include "storage/log/log.h"

/* By producer and then by offset, in place of their usual order. */
void aborted_sort(struct aborted_transactions *aborted);

/* They must be sorted. */
bool aborted_contain(const struct aborted_transactions *aborted, const struct batch_header *batch);
