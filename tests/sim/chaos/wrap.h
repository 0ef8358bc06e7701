/*
 * The linker routes a few of the product's calls through the simulator (--wrap in Local.am), so the
 * product holds nothing for its sake. Only calls from one file to another can be wrapped.
 */
#pragma once

/* Declares wrap_NAME, which the product then calls, and real_NAME, which is what it meant. */
#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name);                                         \
    __typeof__(name) wrap_##name __asm__("__wrap_" #name)
