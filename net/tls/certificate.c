#include "net/tls/certificate.h"

#include <time.h>

#include "common/buffer.h"

enum {
    OID_TEXT_SIZE = 128
};

/* NULL for an attribute that RFC 2253 has no word for. */
static const char *keyword_of(const ASN1_OBJECT *attribute)
{
    static const struct {
        int nid;
        const char *word;
    } keywords[] = {
        {NID_commonName, "CN"},
        {NID_localityName, "L"},
        {NID_stateOrProvinceName, "ST"},
        {NID_organizationName, "O"},
        {NID_organizationalUnitName, "OU"},
        {NID_countryName, "C"},
        {NID_streetAddress, "STREET"},
        {NID_domainComponent, "DC"},
        {NID_userId, "UID"},
    };
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (keywords[i].nid == OBJ_obj2nid(attribute)) {
            return keywords[i].word;
        }
    }
    return NULL;
}

static void put_text(struct buffer *out, struct bytes text)
{
    size_t from = 0;
    size_t to = text.size;
    while (from < to && text.data[from] == ' ') {
        from++;
    }
    while (from < to && text.data[to - 1] == ' ') {
        to--;
    }
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\0') {
            buffer_put(out, BYTES("\\00"));
            continue;
        }
        if (i < from || i >= to || strchr(",=+<>#;\"\\", text.data[i]) != NULL) {
            buffer_put(out, BYTES("\\"));
        }
        buffer_put(out, bytes_range(text, i, i + 1));
    }
}

static void put_encoding(struct buffer *out, const ASN1_STRING *value)
{
    uint8_t *encoded = NULL;
    const int size = i2d_ASN1_PRINTABLE(value, &encoded);
    buffer_put(out, BYTES("#"));
    for (int i = 0; i < size; i++) {
        buffer_format(out, "%02x", encoded[i]);
    }
    OPENSSL_free(encoded);
}

static void put_attribute(struct buffer *out, const X509_NAME_ENTRY *entry)
{
    const ASN1_OBJECT *attribute = X509_NAME_ENTRY_get_object(entry);
    const ASN1_STRING *value = X509_NAME_ENTRY_get_data(entry);
    const char *keyword = keyword_of(attribute);
    char number[OID_TEXT_SIZE] = "";
    (void)OBJ_obj2txt(number, sizeof number, attribute, 1);
    buffer_format(out, "%s=", keyword != NULL ? keyword : number);

    uint8_t *text = NULL;
    const int size = keyword != NULL ? ASN1_STRING_to_UTF8(&text, value) : -1;
    if (size >= 0) {
        put_text(out, bytes_at(text, (size_t)size));
    } else {
        put_encoding(out, value);
    }
    OPENSSL_free(text);
}

static int part_of(const X509_NAME *name, int index)
{
    return X509_NAME_ENTRY_set(X509_NAME_get_entry(name, index));
}

/* The parts go from the last to the first, and the attributes within one part in their order. */
struct string certificate_name(const X509_NAME *name)
{
    struct buffer out = {0};
    for (int end = X509_NAME_entry_count(name); end > 0;) {
        int start = end - 1;
        while (start > 0 && part_of(name, start - 1) == part_of(name, start)) {
            start--;
        }
        for (int i = start; i < end; i++) {
            if (out.size > 0) {
                buffer_put(&out, i > start ? BYTES("+") : BYTES(","));
            }
            put_attribute(&out, X509_NAME_get_entry(name, i));
        }
        end = start;
    }
    const struct string text = string_copy(buffer_bytes(&out));
    buffer_deinit(&out);
    return text;
}

struct certificate_date certificate_date(const ASN1_TIME *time)
{
    struct certificate_date date = {"an unreadable date"};
    struct tm parts;
    if (ASN1_TIME_to_tm(time, &parts) == 1) {
        (void)strftime(date.text, sizeof date.text, "%Y-%m-%d %H:%M:%S UTC", &parts);
    }
    return date;
}

bool certificate_has_expired(const X509 *certificate, int64_t wall_ms)
{
    return ASN1_TIME_cmp_time_t(X509_get0_notAfter(certificate), wall_ms / 1000) <= 0;
}

struct string certificate_untimeliness(const X509 *certificate, int64_t wall_ms)
{
    if (certificate_has_expired(certificate, wall_ms)) {
        return string_format("expired on %s",
                             certificate_date(X509_get0_notAfter(certificate)).text);
    }
    const ASN1_TIME *start = X509_get0_notBefore(certificate);
    return ASN1_TIME_cmp_time_t(start, wall_ms / 1000) > 0
               ? string_format("is not valid before %s", certificate_date(start).text)
               : (struct string){0};
}
