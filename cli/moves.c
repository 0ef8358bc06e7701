#include "cli/moves.h"

#include "cli/topics.h"

const struct list_partition_reassignments_response *
moves_fetch(struct client *client, struct arena *arena, struct error *err)
{
    const struct list_partition_reassignments_request request = {
        .timeout_ms = topics_broker_timeout_ms(client), .topics.is_null = true};
    const struct list_partition_reassignments_response *response =
        client_ask_one(client, &list_partition_reassignments_api, &request, arena, err);
    if (response != NULL && response->error_code != KAFKA_NONE) {
        command_word_refusal(err, response->error_code, response->error_message);
        error_wrap(err, "cannot list the moves");
        return NULL;
    }
    return response;
}
