/*
 * A context's files, read at the start and then again and again. Their content is compared, since
 * times and sizes miss a file that is swapped behind a link, as Kubernetes does with secrets.
 */
#include "net/named_file.h"
#include "net/tls/certificate.h"
#include "net/tls/private.h"

#define FILE_MAX_SIZE (4 * MIB)
#define DAY_MS INT64_C(86400000)

enum {
    PERIOD_MS = 2000,
    NOTICE_DAYS = 14,
};

static void wipe(struct buffer *content)
{
    if (content->size > 0) {
        OPENSSL_cleanse(content->data, content->size);
    }
    buffer_deinit(content);
}

static void forget(struct tls_files *files)
{
    wipe(&files->keystore);
    wipe(&files->truststore);
}

static bool read_file(struct loop *loop, struct string path, const char *setting,
                      struct buffer *content, struct error *err)
{
    return path.data == NULL ||
           named_file_load_up_to(loop, path.data, FILE_MAX_SIZE, content, err) ||
           error_wrap(err, "%s", setting);
}

static bool are_equal(const struct tls_files *a, const struct tls_files *b)
{
    return bytes_equal(buffer_bytes(&a->keystore), buffer_bytes(&b->keystore)) &&
           bytes_equal(buffer_bytes(&a->truststore), buffer_bytes(&b->truststore));
}

/* Files that were refused are tried each time: a certificate may not have been valid yet. */
static void load(struct tls_context *context, bool is_first)
{
    struct tls_reload *reload = &context->reload;
    const struct tls_settings *settings = context->settings;
    const bool trusts = context->end == TLS_CALLER || settings->client_auth != CLIENT_AUTH_NONE;
    struct tls_files files = {0};
    reload->has_failed =
        !read_file(context->loop, settings->keystore_path, "ssl.keystore.location", &files.keystore,
                   &reload->failure) ||
        (trusts && !read_file(context->loop, settings->truststore_path, "ssl.truststore.location",
                              &files.truststore, &reload->failure));
    if (!reload->has_failed && (is_first || !are_equal(&files, &reload->loaded))) {
        reload->fresh = tls_configure(context, &files, reload->wall_ms, &reload->failure);
        reload->has_failed = reload->fresh == NULL;
    }
    if (reload->fresh != NULL) {
        forget(&reload->loaded);
        reload->loaded = files;
    } else {
        forget(&files);
    }
}

static void install(struct tls_context *context)
{
    SSL_CTX_free(context->current);
    context->current = context->reload.fresh;
    context->reload.fresh = NULL;
    context->reload.next_reminder = loop_now(context->loop);
}

static void remind_of_expiry(struct tls_context *context)
{
    const X509 *own = SSL_CTX_get0_certificate(context->current);
    const struct instant now = loop_now(context->loop);
    const int64_t wall_ms = loop_wall_ms(context->loop);
    if (own != NULL && !instant_before(now, context->reload.next_reminder) &&
        certificate_has_expired(own, wall_ms + NOTICE_DAYS * DAY_MS)) {
        diag_warn(loop_diag(context->loop), "the certificate of %s %s on %s", context->name.data,
                  certificate_has_expired(own, wall_ms) ? "expired" : "expires",
                  certificate_date(X509_get0_notAfter(own)).text);
        context->reload.next_reminder = instant_after(now, DAY_MS);
    }
}

static void look(void *argument)
{
    load(argument, false);
}

static void report(void *argument)
{
    struct tls_context *context = argument;
    struct tls_reload *reload = &context->reload;
    struct diag *diag = loop_diag(context->loop);
    const struct bytes complaint =
        reload->has_failed ? bytes_of(reload->failure.message) : BYTES_NULL;
    if (reload->fresh != NULL) {
        install(context);
        diag_info(diag, "%s has loaded new certificates", context->name.data);
    } else if (reload->has_failed && !bytes_equal(complaint, string_bytes(reload->complaint))) {
        diag_error(diag, "%s keeps the certificates that it has: %s", context->name.data,
                   reload->failure.message);
    }
    string_set(&reload->complaint, complaint);
    timer_start(&reload->timer, PERIOD_MS);
}

static void on_timer(void *argument)
{
    struct tls_context *context = argument;
    struct tls_reload *reload = &context->reload;
    remind_of_expiry(context);
    const bool has_files = context->settings->keystore_path.data != NULL ||
                           context->settings->truststore_path.data != NULL;
    if (has_files && reload->lane == NULL) {
        reload->lane = lane_try_open(context->loop, "certificates");
    }
    if (reload->lane == NULL) {
        timer_start(&reload->timer, PERIOD_MS);
        return;
    }
    reload->wall_ms = loop_wall_ms(context->loop);
    lane_submit(reload->lane, &reload->job);
}

bool tls_reload_init(struct tls_context *context, struct error *err)
{
    struct tls_reload *reload = &context->reload;
    reload->job = (struct job){.work = look, .done = report, .context = context};
    reload->wall_ms = loop_wall_ms(context->loop);
    load(context, true);
    if (reload->has_failed) {
        *err = reload->failure;
        return false;
    }
    install(context);
    timer_init(&reload->timer, context->loop, on_timer, context);
    timer_start(&reload->timer, PERIOD_MS);
    return true;
}

void tls_reload_deinit(struct tls_context *context)
{
    struct tls_reload *reload = &context->reload;
    lane_close(&reload->lane);
    timer_stop(&reload->timer);
    SSL_CTX_free(reload->fresh);
    forget(&reload->loaded);
    string_deinit(&reload->complaint);
}
