/* web_get, against an HTTPS server on a thread of this process. */
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "platform/web.h"
#include "tests/unit/platform/rig.h"

#define SIZE_LIMIT (100 * KIB)

struct site {
    BIO *acceptor;
    SSL_CTX *tls;
    struct string answer;
};

static X509 *certify(EVP_PKEY *key, const char *host)
{
    X509 *certificate = X509_new();
    X509_NAME *name = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)host, -1, -1, 0);
    X509_set_issuer_name(certificate, name);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    ck_assert(X509_sign(certificate, key, EVP_sha256()));
    return certificate;
}

static void *serve_once(void *context)
{
    const struct site *site = context;
    if (BIO_do_accept(site->acceptor) == 1) {
        BIO *connection = BIO_push(BIO_new_ssl(site->tls, 0), BIO_pop(site->acceptor));
        char request[KIB];
        if (BIO_read(connection, request, sizeof request) > 0) {
            BIO_write(connection, site->answer.data, (int)site->answer.size);
        }
        BIO_free_all(connection);
    }
    return NULL;
}

struct visit {
    const char *certified_host;
    bool is_trusted;
    const char *head; /* A % at its end stands for the port. */
    size_t size;
    const char *failure; /* NULL if the page is to arrive. */
};

static const struct visit visits[] = {
    {"localhost", true, "200 OK\r\nContent-Length: 50000", 50000, NULL},
    {"localhost", true, "200 OK", SIZE_LIMIT, NULL},
    {"localhost", true, "200 OK", SIZE_LIMIT + 1, "longer than"},
    {"localhost", true, "404 Not Found", 1, "404"},
    {"localhost", true, "302 Found\r\nLocation: http://localhost:%", 1, "https to http"},
    {"localhost", false, "200 OK", 1, "certificate verify failed"},
    {"elsewhere", true, "200 OK", 1, "certificate verify failed"},
};

START_TEST(a_page_comes_whole_and_only_from_a_server_that_is_trusted)
{
    const struct visit *visit = &visits[_i];
    struct rig *rig = rig_open();
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = certify(key, visit->certified_host);
    FILE *trusted = tmpfile();
    ck_assert(!visit->is_trusted || (PEM_write_X509(trusted, certificate) && fflush(trusted) == 0));
    struct string path = string_format("/dev/fd/%d", fileno(trusted));
    setenv("SSL_CERT_FILE", path.data, true);

    struct site site = {.acceptor = BIO_new_accept("127.0.0.1:0"),
                        .tls = SSL_CTX_new(TLS_server_method())};
    ck_assert(SSL_CTX_use_cert_and_key(site.tls, certificate, key, NULL, true));
    ck_assert_int_eq(BIO_do_accept(site.acceptor), 1);
    const char *port = BIO_get_accept_port(site.acceptor);
    const size_t stem = strcspn(visit->head, "%");
    site.answer = string_format("HTTP/1.1 %.*s%s\r\n\r\n%0*d", (int)stem, visit->head,
                                visit->head[stem] != '\0' ? port : "", (int)visit->size, 0);
    struct string url = string_format("https://localhost:%s/keys", port);
    pthread_t server;
    ck_assert_int_eq(pthread_create(&server, NULL, serve_once, &site), 0);

    struct buffer page = {0};
    struct error err;
    if (web_get(rig->loop, url.data, SIZE_LIMIT, 60, &page, &err)) {
        ck_assert(visit->failure == NULL && page.size == visit->size);
    } else {
        ck_assert_msg(visit->failure != NULL && strstr(err.message, visit->failure) != NULL, "%s",
                      err.message);
    }
    pthread_join(server, NULL);
    buffer_deinit(&page);
    string_deinit(&url);
    string_deinit(&site.answer);
    string_deinit(&path);
    SSL_CTX_free(site.tls);
    BIO_free(site.acceptor);
    ck_assert_int_eq(fclose(trusted), 0);
    X509_free(certificate);
    EVP_PKEY_free(key);
    rig_close(&rig);
}
END_TEST

LOOP_SUITE(web, (int)COUNT_OF(visits), a_page_comes_whole_and_only_from_a_server_that_is_trusted)
