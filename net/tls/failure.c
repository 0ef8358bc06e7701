/* Why a session broke, in words that say what to mend. */
#include "net/proof.h"
#include "net/tls/certificate.h"
#include "net/tls/private.h"

static const char *words_for(unsigned long error)
{
    const char *reason = ERR_reason_error_string(error);
    return reason != NULL ? reason : "OpenSSL gives no reason";
}

const char *tls_library_reason(void)
{
    const char *reason = words_for(ERR_peek_error());
    ERR_clear_error();
    return reason;
}

void tls_session_fail(struct tls_session *session, const char *format, ...)
{
    session->has_ended = true;
    if (session->failure.data == NULL) {
        va_list arguments;
        va_start(arguments, format);
        session->failure = string_format_list(format, arguments);
        va_end(arguments);
    }
}

const char *tls_session_failure(const struct tls_session *session)
{
    return session->failure.data;
}

bool tls_session_was_refused(const struct tls_session *session)
{
    return session->was_refused;
}

bool tls_session_met_another_cluster(const struct tls_session *session)
{
    return session->met_another_cluster;
}

/* NULL where OpenSSL's own words will do. */
static const char *meaning_of(int reason)
{
    switch (reason) {
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
        return "it showed no certificate, and ssl.client.auth is required";
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_VERSION_TOO_LOW:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
        return "the two sides have no version of TLS in common (ssl.enabled.protocols)";
    case SSL_R_NO_SHARED_CIPHER:
        return "the two sides have no cipher suite in common (ssl.cipher.suites)";
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
        return "it requires a certificate of this side (ssl.keystore.location)";
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
        return "it ended the TLS handshake: it may require a certificate, or other cipher suites";
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
        return "it does not trust the issuer of this side's certificate";
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
        return "it says that this side's certificate has expired";
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
        return "it does not accept this side's certificate: check the names in it, its purpose, "
               "and whether its issuer is trusted there";
    default:
        return NULL;
    }
}

static const char *meaning_by_secret(int reason)
{
    switch (reason) {
    case SSL_R_BINDER_DOES_NOT_VERIFY:
    case SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER:
    case SSL_R_TLSV1_ALERT_DECRYPT_ERROR:
        return PROOF_MISMATCH;
    case SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL:
        return "it belongs to another cluster";
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
        return PROOF_UNKNOWN_SECRET;
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
        return "it has TLS from certificates, and this side from the cluster's secret "
               "(internal.security)";
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_NO_APPLICATION_PROTOCOL:
    case SSL_R_NO_SHARED_CIPHER:
    case SSL_R_NO_SUITABLE_SIGNATURE_ALGORITHM:
        return "it offered no key from the cluster's secret, so it is not a node, or it has TLS "
               "from certificates (internal.security)";
    default:
        return NULL;
    }
}

static const char *meaning_for(enum tls_purpose purpose, int reason)
{
    if (purpose == TLS_FOR_NODES_BY_SECRET) {
        return meaning_by_secret(reason);
    }
    return purpose == TLS_FOR_NODES_BY_CERTIFICATE && reason == SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE
               ? "it ended the TLS handshake, so it may not use certificates (internal.security)"
               : meaning_of(reason);
}

void tls_session_explain(struct tls_session *session)
{
    /* The last error is the protocol's, and any before it are those of the arithmetic below. */
    const unsigned long cause = ERR_peek_last_error();
    const int reason = ERR_GET_LIB(cause) == ERR_LIB_SSL ? ERR_GET_REASON(cause) : 0;
    const char *meaning = meaning_for(session->purpose, reason);
    session->met_another_cluster = session->purpose == TLS_FOR_NODES_BY_SECRET &&
                                   reason == SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL;
    session->was_refused = true;
    if (meaning != NULL) {
        tls_session_fail(session, "%s", meaning);
    } else {
        tls_session_fail(session, "its TLS failed: %s", words_for(cause));
    }
    ERR_clear_error();
}

static struct string describe_fault(X509_STORE_CTX *verification, const X509 *certificate)
{
    const int code = X509_STORE_CTX_get_error(verification);
    X509_VERIFY_PARAM *demands = X509_STORE_CTX_get0_param(verification);
    struct string fault = {0};
    if (code == X509_V_ERR_CERT_HAS_EXPIRED || code == X509_V_ERR_CERT_NOT_YET_VALID) {
        fault = certificate_untimeliness(certificate, X509_VERIFY_PARAM_get_time(demands) * 1000);
    } else if (code == X509_V_ERR_HOSTNAME_MISMATCH || code == X509_V_ERR_IP_ADDRESS_MISMATCH) {
        fault = string_copy(BYTES("does not name the host that was called "
                                  "(ssl.endpoint.identification.algorithm)"));
    } else if (code == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY ||
               code == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT ||
               code == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN) {
        struct string issuer = certificate_name(X509_get_issuer_name(certificate));
        fault = string_format("was issued by %s, who is not trusted (ssl.truststore.location)",
                              issuer.data);
        string_deinit(&issuer);
    }
    return fault.data != NULL
               ? fault
               : string_format("is refused: %s", X509_verify_cert_error_string(code));
}

int tls_note_verdict(int is_accepted, X509_STORE_CTX *verification)
{
    const X509 *certificate = X509_STORE_CTX_get_current_cert(verification);
    if (is_accepted == 0 && certificate != NULL) {
        const SSL *ssl =
            X509_STORE_CTX_get_ex_data(verification, SSL_get_ex_data_X509_STORE_CTX_idx());
        struct string subject = certificate_name(X509_get_subject_name(certificate));
        struct string fault = describe_fault(verification, certificate);
        tls_session_fail(BIO_get_data(SSL_get_rbio(ssl)), "its certificate, of %s, %s",
                         subject.data, fault.data);
        string_deinit(&subject);
        string_deinit(&fault);
    }
    return is_accepted;
}
