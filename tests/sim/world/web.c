/* A machine finds the page "SCHEME://HOST/NAME" on its own disk, as the file "/web/HOST/NAME". */
#include "platform/web.h"

#include "platform/file.h"

bool web_get(struct loop *loop, const char *url, size_t size_limit, int timeout_seconds,
             struct buffer *content, struct error *err)
{
    (void)timeout_seconds;
    const char *slashes = strstr(url, "://");
    ASSERT(slashes != NULL);
    struct dir *web = dir_open(loop, "/web", false, err);
    const bool ok =
        web != NULL && file_load(web, slashes + strlen("://"), size_limit, content, err);
    dir_close(&web);
    return ok;
}
