/*
 * The command line of a tool:
 * [--port P] [--tls P] [--alone] [--seconds S] [--set KEY=VALUE]... OPERAND...
 */
#pragma once

#include "common/array.h"

struct arguments {
    uint16_t port;     /* Broker 1's. */
    uint16_t tls_port; /* That of its listener with TLS, or 0. */
    bool is_alone;     /* It is the only broker. */
    int64_t span_ms;
    struct {
        ARRAY_OF(const char *);
    } settings; /* The caller frees the array. */
    char **operands;
    int operand_count;
};

/* Overrides the defaults in `arguments`, and ends its settings with NULL. */
bool arguments_parse(struct arguments *arguments, int argc, char **argv);

/* These take the first of the operands, if there is one and it fits. */
bool arguments_take_word(struct arguments *arguments, const char **word);
bool arguments_take_number(struct arguments *arguments, int64_t min, int64_t max, int64_t *number);
