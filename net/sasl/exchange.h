/*
 * The server's side of one run of a mechanism: messages go in, and verdicts come out. It knows
 * nothing of frames or connections. Loop thread only.
 */
#pragma once

#include "common/arena.h"
#include "net/sasl/checker.h"
#include "net/sasl/directory.h"
#include "net/sasl/key_source.h"
#include "net/sasl/messages.h"
#include "net/sasl/token.h"

/* What all of a server's exchanges share. */
struct verifier {
    struct loop *loop;
    struct directory directory;
    struct checker checker;
};

/* All of it is borrowed for the life of the exchange. */
struct exchange_options {
    struct verifier *verifier;
    enum sasl_mechanism mechanism;
    const struct sasl_settings *settings;
    struct key_source *keys; /* For OAUTHBEARER. */
    struct bytes host;
    struct task *decided; /* Scheduled once after each message, when the verdict is there. */
};

enum verdict_kind {
    VERDICT_CHALLENGE, /* The client is to send another message. */
    VERDICT_ACCEPT,
    VERDICT_REFUSE,
    VERDICT_DROP, /* The fault is ours. A client that is only disconnected tries again. */
};

struct verdict {
    enum verdict_kind kind;
    struct bytes answer; /* A message; with a refusal, its public reason, or null for the usual. */
    struct bytes user;   /* Only a claim, unless it is accepted. */
    struct bytes fault;  /* For the operator alone. Null unless this message doomed the login. */
    int64_t lifetime_ms; /* Of what was accepted. 0: it does not end. */
};

struct plain_state {
    struct bytes password;
    bool user_exists;
    bool is_second_try;

    /* How it is being stretched, and the result. */
    enum scram_mechanism kind;
    struct bytes salt;
    int32_t iterations;
    struct scram_keys keys;
};

struct scram_state {
    struct scram_client_first first;
    struct bytes nonce;
    struct bytes challenge; /* Null until the first message has been answered. */
};

struct bearer_state {
    struct bearer_message message;
    struct key_set *keys;
    int64_t now_wall_ms;
    bool has_tried_newer_keys;
    enum token_status status;
    struct token_grant grant;
    struct bytes fault;
};

struct exchange {
    struct exchange_options options;
    struct verdict verdict;
    struct arena arena;
    struct string message; /* The latest. */
    size_t size;           /* A bound on the memory that the messages have made it take. */
    struct check check;
    struct key_waiter waiter;
    struct timer patience; /* While the directory is not ready. */
    struct plain_state plain;
    struct scram_state scram;
    struct bearer_state bearer;
};

struct exchange *exchange_open(const struct exchange_options *options);

/* At any time. It wipes what the client sent. Accepts NULL. */
void exchange_close(struct exchange **exchange);

/* Copies `message`. Only at first, and after a challenge. */
void exchange_take(struct exchange *exchange, struct bytes message);

/* For the mechanisms, each of which takes `exchange->message` and ends in one of the next four. */
void plain_take(struct exchange *exchange);
void scram_take(struct exchange *exchange);
void bearer_take(struct exchange *exchange);

void exchange_challenge(struct exchange *exchange, struct bytes challenge);
void exchange_accept(struct exchange *exchange, struct bytes answer, int64_t lifetime_ms);
void exchange_refuse(struct exchange *exchange, struct bytes answer, const char *fault);
void exchange_drop(struct exchange *exchange, const char *fault);

/* False, having refused, if the client asks to act as anybody but `verdict.user`. */
bool exchange_acts_as_itself(struct exchange *exchange, struct bytes acts_as);

/* Runs `work` on the lane, and then `done`. Each is given the exchange. */
void exchange_check(struct exchange *exchange, void (*work)(void *), void (*done)(void *));

/* directory_find, for `verdict.user`. */
bool exchange_find_credential(struct exchange *exchange, enum scram_mechanism mechanism,
                              struct scram_credential *credential);
