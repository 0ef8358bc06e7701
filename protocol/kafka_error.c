#include "protocol/kafka_error.h"

#define NAME_CASE(name, code, text)                                                                \
    case KAFKA_##name:                                                                             \
        return #name;
#define TEXT_CASE(name, code, text)                                                                \
    case KAFKA_##name:                                                                             \
        return text;

const char *kafka_error_name(enum kafka_error error)
{
    /* The only name that Kafka itself spells with the prefix. */
    if (error == KAFKA_STORAGE_ERROR) {
        return "KAFKA_STORAGE_ERROR";
    }
    switch (error) {
        KAFKA_ERRORS(NAME_CASE)
    }
    return "UNKNOWN_ERROR_CODE";
}

const char *kafka_error_text(enum kafka_error error)
{
    switch (error) {
        KAFKA_ERRORS(TEXT_CASE)
    }
    return "the error code is not known";
}
