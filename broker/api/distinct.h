/* A name is answered once, however often a request has it, so that asking cannot multiply it. */
#pragma once

#include "net/request.h"

/* The first of each, in order, in the request's arena. */
struct string_array distinct_names(struct request *request, struct string_array names);
