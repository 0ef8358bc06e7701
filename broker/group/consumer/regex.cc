#include "broker/group/consumer/regex.h"

#include <cstdio>

#include <re2/re2.h>

/* These bound the time that compiling takes, and that one match does. */
static const size_t SOURCE_MAX_BYTES = 8192;
static const int PROGRAM_MAX_STEPS = 10000;
static const int MEMORY_MAX_BYTES = 512 * 1024;

struct regex : RE2 {
    using RE2::RE2;
};

struct regex *regex_open(const void *source, size_t size, char *reason, size_t reason_size)
{
    RE2::Options options(RE2::Quiet);
    options.set_never_capture(true);
    options.set_max_mem(MEMORY_MAX_BYTES);

    struct regex *compiled = nullptr;
    if (size <= SOURCE_MAX_BYTES) {
        compiled = new regex(re2::StringPiece(static_cast<const char *>(source), size), options);
    }
    if (compiled != nullptr && compiled->ok() && compiled->ProgramSize() <= PROGRAM_MAX_STEPS) {
        return compiled;
    }
    const bool is_invalid = compiled != nullptr && !compiled->ok();
    (void)std::snprintf(reason, reason_size, "%s",
                        is_invalid ? compiled->error().c_str() : "pattern too large");
    delete compiled;
    return nullptr;
}

void regex_close(struct regex **regex)
{
    delete *regex;
    *regex = nullptr;
}

bool regex_matches(const struct regex *regex, const void *text, size_t size)
{
    return RE2::FullMatch(re2::StringPiece(static_cast<const char *>(text), size), *regex);
}

size_t regex_steps(const struct regex *regex)
{
    return static_cast<size_t>(regex->ProgramSize());
}
