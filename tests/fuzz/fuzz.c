/* libFuzzer's entry points. It leaves options that start with two dashes to us. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SEPARATOR BYTES("\xfe~\xfe~")

/* The most that one mutation adds. */
#define GROWTH_MAX ((size_t)256)

/* NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's. */
int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
/* NOLINTEND(readability-identifier-naming) */

static const char *seed_folder;
static const char *history_folder;
static int64_t cpu_seconds_max = INT64_MAX;
static size_t run_count;
static struct bytes present_input;
static unsigned random_state;

static struct {
    struct arena arena;
    struct parts *by_parser; /* The parts of all its seeds. */
    size_t parser;
    size_t first_part; /* Of the seed that is being made. */
    size_t count;
} seeds;

/* Inputs */

static struct parts split(struct bytes rest, size_t count_max)
{
    struct parts parts = {0};
    while (parts.count + 1 < count_max) {
        const uint8_t *end = memmem(rest.data, rest.size, SEPARATOR.data, SEPARATOR.size);
        if (end == NULL) {
            break;
        }
        const size_t size = (size_t)(end - rest.data);
        ARRAY_PUSH(parts, bytes_range(rest, 0, size));
        rest = bytes_range(rest, size + SEPARATOR.size, rest.size);
    }
    ARRAY_PUSH(parts, rest);
    return parts;
}

static struct buffer join(size_t parser, const struct bytes *parts, size_t count)
{
    struct buffer input = {0};
    buffer_put_int8(&input, (int8_t)parser);
    for (size_t i = 0; i < count; i++) {
        buffer_put(&input, i > 0 ? SEPARATOR : BYTES(""));
        buffer_put(&input, parts[i]);
    }
    return input;
}

static void write_file(const char *path, struct bytes content)
{
    FILE *file = fopen(path, "wb");
    ASSERT(file != NULL && fwrite(content.data, 1, content.size, file) == content.size);
    ASSERT(fclose(file) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0) {
        return 0;
    }
    run_count++;
    present_input = bytes_at(data, size);
    const struct parser *parser = &target.items[data[0] % target.count];
    struct parts parts = split(bytes_at(data + 1, size - 1), parser->parts_max);
    EACH (part, parts) {
        part->data = memcpy(memory_alloc(part->size), part->data, part->size);
    }
    struct arena arena = {0};
    parser->run(parts, &arena);
    arena_deinit(&arena);
    EACH (part, parts) {
        memory_free((void *)part->data);
    }
    ARRAY_DEINIT(parts);
    return 0;
}

static struct string history_path(size_t number)
{
    return string_format("%s/%04zu", history_folder, number);
}

void history_keep(size_t number)
{
    if (history_folder == NULL) {
        return;
    }
    bool empties = number == 0;
    for (size_t old = 0; empties; old++) {
        struct string path = history_path(old);
        empties = unlink(path.data) == 0;
        string_deinit(&path);
    }
    struct string path = history_path(number);
    write_file(path.data, present_input);
    string_deinit(&path);
}

/* Seeds */

void seed_part(struct bytes part)
{
    ARRAY_PUSH(seeds.by_parser[seeds.parser], arena_copy(&seeds.arena, part));
}

void seed_end(void)
{
    const struct parser *parser = &target.items[seeds.parser];
    const struct parts *parts = &seeds.by_parser[seeds.parser];
    const size_t count = parts->count - seeds.first_part;
    ASSERT(count >= 1 && count <= MAX(parser->parts_max, 1));
    if (seed_folder != NULL) {
        struct buffer input = join(seeds.parser, parts->items + seeds.first_part, count);
        ASSERT(input.size <= INPUT_MAX_SIZE);
        struct string path = string_format("%s/%s-%zu", seed_folder, parser->name, seeds.count++);
        write_file(path.data, buffer_bytes(&input));
        string_deinit(&path);
        buffer_deinit(&input);
    }
    seeds.first_part = parts->count;
}

void seed_whole(struct bytes part)
{
    seed_part(part);
    seed_end();
}

void seed_texts(const char *const *texts)
{
    for (; *texts != NULL; texts++) {
        seed_whole(bytes_of(*texts));
    }
}

static void take_option(const char *argument, const char *prefix, const char **value)
{
    if (bytes_start_with(bytes_of(argument), bytes_of(prefix))) {
        *value = argument + strlen(prefix);
    }
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *cpu_seconds = NULL;
    for (int i = 1; i < *argc; i++) {
        take_option((*argv)[i], "--cpu-seconds=", &cpu_seconds);
        take_option((*argv)[i], "--seeds=", &seed_folder);
        take_option((*argv)[i], "--history=", &history_folder);
    }
    ASSERT(cpu_seconds == NULL || bytes_to_int64(bytes_of(cpu_seconds), &cpu_seconds_max));
    seeds.by_parser = memory_zeroed(target.count, sizeof *seeds.by_parser);
    for (; seeds.parser < target.count; seeds.parser++) {
        seeds.first_part = seeds.count = 0;
        target.items[seeds.parser].seed(&seeds.arena);
        ASSERT(seeds.first_part > 0);
    }
    return 0;
}

/* Mutation */

size_t choose(size_t bound)
{
    return (size_t)rand_r(&random_state) % bound;
}

void mutate_bytes(struct buffer *bytes)
{
    const size_t size = bytes->size;
    const size_t room = 1 + choose(GROWTH_MAX);
    buffer_extend(bytes, room);
    bytes->size = LLVMFuzzerMutate(bytes->data, size, size + room);
}

int64_t mutate_number(int64_t number)
{
    static const int widths[] = {7, 8, 15, 16, 31, 32, 53, 62, 63};
    const uint64_t step = (uint64_t)choose(5) - 2;
    switch (choose(4)) {
    case 0:
        return (int64_t)((uint64_t)number + step);
    case 1:
        return (int64_t)choose(12) - 3;
    case 2:
        return (int64_t)choose((size_t)1 << choose(20));
    default:
        return (int64_t)((UINT64_C(1) << widths[choose(COUNT_OF(widths))]) + step);
    }
}

/* Drops a part, or puts in one of this input's or of a seed's. */
static void mutate_list(struct parts *parts, size_t parser)
{
    const size_t place = choose(parts->count);
    if (parts->count == target.items[parser].parts_max || (parts->count > 1 && choose(3) == 0)) {
        ARRAY_REMOVE(*parts, place, place + 1);
        return;
    }
    const struct parts *source = choose(3) == 0 ? parts : &seeds.by_parser[parser];
    const struct bytes added = source->items[choose(source->count)];
    ARRAY_PUSH(*parts, added);
    if (choose(2) == 0) {
        ARRAY_LAST(*parts) = parts->items[place];
        parts->items[place] = added;
    }
}

/*
 * libFuzzer's own limit is in wall time, which makes a run on a busy machine a short one. It takes
 * an exit for a crash only while an input runs. The last words are as its own.
 */
static void exit_if_time_is_spent(void)
{
    const int64_t seconds = clock() / CLOCKS_PER_SEC;
    if (seconds >= cpu_seconds_max) {
        fprintf(stderr, "Done %zu runs in %ld second(s)\n", run_count, seconds);
        exit(0);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    exit_if_time_is_spent();
    random_state = seed;
    if (size == 0 || choose(64) == 0) {
        return LLVMFuzzerMutate(data, size, max_size);
    }
    const size_t index = data[0] % target.count;
    const struct parser *parser = &target.items[index];
    struct parts parts = split(bytes_at(data + 1, size - 1), parser->parts_max);
    struct buffer changed = {0};
    struct arena arena = {0};
    if (parser->parts_max > 1 && choose(6) == 0) {
        mutate_list(&parts, index);
    } else {
        struct bytes *part = &parts.items[choose(parts.count)];
        buffer_put(&changed, *part);
        if (parser->mutate == NULL || choose(6) == 0 || !parser->mutate(&changed, &arena)) {
            mutate_bytes(&changed);
        }
        *part = buffer_bytes(&changed);
    }
    struct buffer input = join(index, parts.items, parts.count);
    size = MIN(input.size, max_size);
    memcpy(data, input.data, size);
    buffer_deinit(&input);
    buffer_deinit(&changed);
    arena_deinit(&arena);
    ARRAY_DEINIT(parts);
    return size;
}
