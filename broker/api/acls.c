#include "broker/api/admin_apis.h"

#define REASON BYTES("this cluster has no access control")

enum api_outcome api_describe_acls(void *unused, struct request *request,
                                   const struct describe_acls_request *in,
                                   struct describe_acls_response *out)
{
    (void)unused;
    (void)request;
    (void)in;
    out->error_code = KAFKA_SECURITY_DISABLED;
    out->error_message = REASON;
    return API_REPLY;
}

enum api_outcome api_create_acls(void *unused, struct request *request,
                                 const struct create_acls_request *in,
                                 struct create_acls_response *out)
{
    (void)unused;
    create_acls_response_result_array_alloc(&out->results, request_arena(request),
                                            in->creations.count);
    EACH (result, out->results) {
        *result = (struct create_acls_response_result){KAFKA_SECURITY_DISABLED, REASON};
    }
    return API_REPLY;
}

enum api_outcome api_delete_acls(void *unused, struct request *request,
                                 const struct delete_acls_request *in,
                                 struct delete_acls_response *out)
{
    (void)unused;
    delete_acls_response_result_array_alloc(&out->filter_results, request_arena(request),
                                            in->filters.count);
    EACH (result, out->filter_results) {
        result->error_code = KAFKA_SECURITY_DISABLED;
        result->error_message = REASON;
    }
    return API_REPLY;
}
