/* The value of `sasl.jaas.config`: MODULE required NAME=VALUE NAME="VALUE"...; */
#pragma once

#include "common/array.h"
#include "common/bytes.h"
#include "common/error.h"

struct jaas_option {
    struct bytes name;
    struct bytes value;
};

struct jaas {
    struct bytes module;
    struct {
        ARRAY_OF(struct jaas_option);
    } options;
    struct string text; /* What all of it borrows from. */
};

/* The error quotes nothing, since any part may be a password. */
bool jaas_parse(struct jaas *jaas, struct bytes text, struct error *err);

/* Null if it has no such option. */
struct bytes jaas_option(const struct jaas *jaas, const char *name);

/* Wipes it. Also after a failed parse. */
void jaas_deinit(struct jaas *jaas);
