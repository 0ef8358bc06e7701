#include "net/sasl/messages.h"
#include "tests/unit/harness.h"

START_TEST(the_exchange_of_rfc_7677_is_understood)
{
#define NONCE "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
    const struct bytes challenge_text = BYTES("r=" NONCE ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096");
    struct arena arena = {0};
    struct scram_client_first first;
    struct scram_server_first challenge;
    struct scram_client_final final;
    struct bytes signature;
    ck_assert(scram_parse_client_first(BYTES("n,,n=user,r=rOprNGfwEbeRWgbNEkqO"), &arena, &first));
    ck_assert(scram_parse_server_first(challenge_text, &arena, &challenge));
    ck_assert(scram_parse_client_final(
        BYTES("c=biws,r=" NONCE ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="), &arena,
        &final));
    ck_assert(scram_parse_server_final(BYTES("v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="),
                                       &arena, &signature));

    const struct scram_keys keys = scram_keys_of_password(SCRAM_SHA_256, BYTES("pencil"),
                                                          challenge.salt, challenge.iterations);
    const struct bytes all = scram_transcript(&arena, first.bare, challenge_text, final.proven);
    ck_assert(scram_proof_is_valid(SCRAM_SHA_256, scram_digest_bytes(&keys.stored_key), all,
                                   final.proof));
    const struct scram_digest ours =
        scram_hmac(SCRAM_SHA_256, scram_digest_bytes(&keys.server_key), all);
    ck_assert(scram_digest_matches(&ours, signature));
    arena_deinit(&arena);
}
END_TEST

START_TEST(names_and_extensions_are_read)
{
    struct arena arena = {0};
    struct scram_client_first first;
    ck_assert(scram_parse_client_first(BYTES("y,a=x=3D,n=a=2Cb=3D2C,r=1,x=y,tokenauth=true"),
                                       &arena, &first));
    ck_assert_bytes_eq(first.acts_as, BYTES("x="));
    ck_assert_bytes_eq(first.user, BYTES("a,b=2C"));
    ck_assert(first.is_delegated);

    struct bearer_message bearer;
    ck_assert(bearer_parse(BYTES("n,a=ann,\1host=h\1auth=bearer  x.y.z\1logicalCluster=c 1\1\1"),
                           &arena, &bearer));
    ck_assert_bytes_eq(bearer.acts_as, BYTES("ann"));
    ck_assert_bytes_eq(bearer.token, BYTES("x.y.z"));
    arena_deinit(&arena);
}
END_TEST

START_TEST(malformed_messages_are_refused_by_every_parser)
{
    const struct bytes texts[] = {
        BYTES(""),
        BYTES("\0ann"),
        BYTES("\0\0pw"),
        BYTES("\0ann\0"),
        BYTES("\0ann\0pw\0"),
        BYTES("n,,"),
        BYTES("n,a=x"),
        BYTES("p=tls-unique,,n=a,r=1"),
        BYTES("n,,n=,r=1"),
        BYTES("n,,n=a=2,r=1"),
        BYTES("n,,n=a\0,r=1"),
        BYTES("n,,n=a,r=1 2"),
        BYTES("n,,n=a,r=1,"),
        BYTES("n,,n=a,r=1,m=must"),
        BYTES("n,,m=must,n=a,r=1"),
        BYTES("r=1,s=!,i=4096"),
        BYTES("r=1,s=YQ==,i=0"),
        BYTES("r=1,s=YQ==,i=2147483648"),
        BYTES("c=biws,r=1"),
        BYTES("c=biws,r=1,p=YQ==,x=y"),
        BYTES("n,,\1\1"),
        BYTES("n,,\1\1\1"),
        BYTES("n,,\1auth=Bearer x\1"),
        BYTES("n,,\1auth=Bearer \1\1"),
        BYTES("n,,\1auth=Basic x\1\1"),
        BYTES("n,,\1auth=Bearer x\1auth=Bearer y\1\1"),
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct bytes text = texts[i];
        ck_assert_msg(
            !plain_parse(text, &(struct plain_message){0}) &&
                !scram_parse_client_first(text, &arena, &(struct scram_client_first){0}) &&
                !scram_parse_server_first(text, &arena, &(struct scram_server_first){0}) &&
                !scram_parse_client_final(text, &arena, &(struct scram_client_final){0}) &&
                !scram_parse_server_final(text, &arena, &(struct bytes){0}) &&
                !bearer_parse(text, &arena, &(struct bearer_message){0}),
            "case %zu", i);
    }
    arena_deinit(&arena);
}
END_TEST

SUITE(sasl_messages, the_exchange_of_rfc_7677_is_understood, names_and_extensions_are_read,
      malformed_messages_are_refused_by_every_parser)
