/* The door to the web. It blocks, so it is for a job. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"
#include "platform/loop.h"

/*
 * Adds the body of an http: or https: URL to `content`, through no proxy. A server's certificate is
 * checked against the system's authorities. Looking up the host is not part of the time limit.
 */
bool web_get(struct loop *loop, const char *url, size_t size_limit, int timeout_seconds,
             struct buffer *content, struct error *err);
