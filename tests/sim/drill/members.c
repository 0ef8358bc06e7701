/* What `ballast controller add` and `remove` do, for a controller that has lost its disk. */
#include "net/link.h"
#include "protocol/internal/quorum.h"
#include "tests/sim/drill/private.h"

enum {
    ANSWER_TIMEOUT_MS = 200
};

struct answer {
    int32_t subject_id;
    bool is_over;
    enum kafka_error error;
    int64_t version;
    bool is_outsider; /* The subject runs, and is not a voter. */
};

static void on_answer(void *context, const void *response)
{
    struct answer *answer = context;
    const struct alter_quorum_response *altered = response;
    answer->is_over = true;
    if (altered != NULL) {
        answer->error = altered->error_code;
        answer->version = altered->quorum.version;
        EACH (outsider, altered->quorum.outsiders) {
            answer->is_outsider |= outsider->id == answer->subject_id;
        }
    }
}

/* With a version of 0, the request changes nothing. Without an answer, the version is 0. */
static struct answer ask(struct drill_node *asked, struct alter_quorum_request request)
{
    struct drill *drill = asked->drill;
    struct answer answer = {.subject_id = request.node_id, .error = KAFKA_NOT_CONTROLLER};
    if (!node_is_awake(asked)) {
        return answer;
    }
    const struct link_options options = {
        .address = sim_address(asked->machine, DRILL_CONTROLLER_PORT), .keyring = &drill->keyring};
    struct link *link = link_open(drill->site.loop, &options);
    struct call call;
    call_init(&call, on_answer, &answer);
    link_call(link, &call, &alter_quorum_api, &request, ANSWER_TIMEOUT_MS);
    sim_run_until(drill->sim, sim_flag_is_set, &answer.is_over, DRILL_PATIENCE_MS);
    link_close(&link);
    return answer;
}

enum kafka_error members_try_alter(struct drill_node *asked, int32_t node_id, bool is_removal)
{
    struct alter_quorum_request request = {.node_id = node_id, .is_removal = is_removal};
    const struct answer first = ask(asked, request);
    request.version = first.version;
    return first.error == KAFKA_NOT_CONTROLLER ? first.error : ask(asked, request).error;
}

bool members_try_readmit(struct drill_node *node)
{
    const struct answer own = ask(node, (struct alter_quorum_request){.node_id = node->id});
    if (own.version == 0 || own.is_outsider) {
        EACH (asked, node->drill->controllers) {
            if (members_try_alter(asked, node->id, false) == KAFKA_INVALID_REQUEST) {
                members_try_alter(asked, node->id, true);
            }
        }
        return false;
    }
    return true;
}

static bool is_readmitted(void *context)
{
    return members_try_readmit(context);
}

void drill_replace_controller(struct drill_node *node)
{
    drill_wipe(node);
    drill_restart(node);
    drill_await(node->drill, "a controller to be a voter again", is_readmitted, node,
                DRILL_PATIENCE_MS);
}
