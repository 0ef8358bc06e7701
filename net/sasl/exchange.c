#include "net/sasl/exchange.h"

#include <openssl/crypto.h>

enum {
    DIRECTORY_POLL_MS = 20
};

/* Clients take a refusal as final, so a broker that knows no users yet must not give one. */
static void examine(void *context)
{
    static void (*const takers[])(struct exchange *) = {
        [SASL_PLAIN] = plain_take,
        [SASL_SCRAM_SHA_256] = scram_take,
        [SASL_SCRAM_SHA_512] = scram_take,
        [SASL_OAUTHBEARER] = bearer_take,
    };
    struct exchange *exchange = context;
    if (directory_is_ready(&exchange->options.verifier->directory)) {
        takers[exchange->options.mechanism](exchange);
    } else {
        timer_start(&exchange->patience, DIRECTORY_POLL_MS);
    }
}

struct exchange *exchange_open(const struct exchange_options *options)
{
    struct exchange *exchange = NEW(struct exchange);
    exchange->options = *options;
    exchange->check.context = exchange;
    timer_init(&exchange->patience, options->verifier->loop, examine, exchange);
    return exchange;
}

static void forget_message(struct exchange *exchange)
{
    OPENSSL_cleanse(exchange->message.data, exchange->message.size);
    string_deinit(&exchange->message);
}

static void dispose(void *context)
{
    struct exchange *exchange = context;
    forget_message(exchange);
    key_set_release(&exchange->bearer.keys);
    string_deinit(&exchange->bearer.grant.subject);
    arena_deinit(&exchange->arena);
    OPENSSL_cleanse(exchange, sizeof *exchange);
    memory_free(exchange);
}

void exchange_close(struct exchange **exchange)
{
    struct exchange *closing = *exchange;
    *exchange = NULL;
    if (closing != NULL) {
        timer_stop(&closing->patience);
        list_remove(&closing->waiter.node);
        task_cancel(&closing->waiter.wake);
        check_abandon(&closing->check, dispose);
    }
}

void exchange_take(struct exchange *exchange, struct bytes message)
{
    ASSERT(exchange->verdict.kind == VERDICT_CHALLENGE);
    forget_message(exchange);
    exchange->message = string_copy(message);

    /* Beside it lie the parts that are decoded, and for SCRAM the challenge and the transcript. */
    const enum sasl_mechanism mechanism = exchange->options.mechanism;
    const size_t copies = mechanism == SASL_PLAIN || mechanism == SASL_OAUTHBEARER ? 2 : 4;
    exchange->size += copies * message.size;
    exchange->verdict.fault = BYTES_NULL;
    examine(exchange);
}

static void decide(struct exchange *exchange, enum verdict_kind kind, struct bytes answer)
{
    exchange->verdict.kind = kind;
    exchange->verdict.answer = answer;
    task_schedule(exchange->options.decided);
}

void exchange_challenge(struct exchange *exchange, struct bytes challenge)
{
    decide(exchange, VERDICT_CHALLENGE, challenge);
}

void exchange_accept(struct exchange *exchange, struct bytes answer, int64_t lifetime_ms)
{
    exchange->verdict.lifetime_ms = lifetime_ms;
    decide(exchange, VERDICT_ACCEPT, answer);
}

void exchange_refuse(struct exchange *exchange, struct bytes answer, const char *fault)
{
    exchange->verdict.fault = bytes_of(fault);
    decide(exchange, VERDICT_REFUSE, answer);
}

void exchange_drop(struct exchange *exchange, const char *fault)
{
    exchange->verdict.fault = bytes_of(fault);
    decide(exchange, VERDICT_DROP, BYTES_NULL);
}

bool exchange_acts_as_itself(struct exchange *exchange, struct bytes acts_as)
{
    if (acts_as.size == 0 || bytes_equal(acts_as, exchange->verdict.user)) {
        return true;
    }
    exchange_refuse(exchange,
                    BYTES("Authentication failed: the authorization id is not the user's name"),
                    "it asked to act as another user");
    return false;
}

void exchange_check(struct exchange *exchange, void (*work)(void *), void (*done)(void *))
{
    exchange->check.work = work;
    exchange->check.done = done;
    checker_submit(&exchange->options.verifier->checker, &exchange->check, exchange->options.host);
}

bool exchange_find_credential(struct exchange *exchange, enum scram_mechanism mechanism,
                              struct scram_credential *credential)
{
    return directory_find(&exchange->options.verifier->directory, exchange->verdict.user, mechanism,
                          &exchange->arena, credential);
}
