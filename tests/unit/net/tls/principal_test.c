#include "net/tls/principal.h"
#include "tests/unit/harness.h"

#define SEVERAL                                                                                    \
    "RULE:^CN=(.*?),OU=ServiceUsers.*$/$1/L, RULE:^CN=(.*?),OU=(.*?),O=(.*?)$/$1@$2/U ,"           \
    "RULE:^.*[Cc][Nn]=([a-zA-Z0-9.]*).*$/$1/"

/* The rules, a subject and its user. */
static const char *const mappings[][3] = {
    {"", "CN=a,O=b", "CN=a,O=b"},
    {SEVERAL, "CN=Zoë É,OU=ServiceUsers,O=x", "zoë é"},
    {SEVERAL, "CN=ann,OU=ops,O=x", "ANN@OPS"},
    {SEVERAL, "OU=x,CN=host.example", "host.example"},
    {SEVERAL, "O=nameless", NULL},
    {SEVERAL ",DEFAULT", "O=nameless", "O=nameless"},
    {"RULE:CN=a/part/,DEFAULT", "CN=a,O=b", "CN=a,O=b"},
    {"RULE:^CN=(.*)\\/(.{1,3})$/$2\\/$1,\\$1//", "CN=a/b", "b/a,$1"},
    {"RULE:^CN=(a)(x)?$/$10$2$3$0/", "CN=a", "a0$3CN=a"},
    {"RULE:^CN=(?<who>.*)$/${who}/", "CN=a", "a"},
    {"RULE:(.*)/[$1]/", "CN=a", "[CN=a][]"},
    {"RULE:^(a|a)*(?:b|c)$/x/,DEFAULT", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", NULL},
};

START_TEST(the_first_rule_that_matches_the_whole_subject_decides)
{
    struct error err = {0};
    struct principal_rules *rules = principal_rules_open(bytes_of(mappings[_i][0]), &err);
    ck_assert_msg(rules != NULL, "%s", err.message);
    struct string user = principal_rules_apply(rules, bytes_of(mappings[_i][1]));
    ck_assert_pstr_eq(user.data, mappings[_i][2]);
    string_deinit(&user);
    principal_rules_close(&rules);
}
END_TEST

LOOP_SUITE(principal_rules, COUNT_OF(mappings),
           the_first_rule_that_matches_the_whole_subject_decides)

static const char *const mistakes[] = {
    "default",    "DEFAULTS",  "RULE:",          "RULE:a/b",
    "RULE:a/b\\", "RULE:[/b/", "DEFAULT,RULE:a", "RULE:a/b/ DEFAULT",
};

START_TEST(a_malformed_rule_is_refused)
{
    struct error err;
    ck_assert_ptr_null(principal_rules_open(bytes_of(mistakes[_i]), &err));
}
END_TEST

LOOP_SUITE(principal_mistakes, COUNT_OF(mistakes), a_malformed_rule_is_refused)
