/* One request and its answer, as libmicrohttpd sees them: checked, read, and sent. */
#pragma once

#include <microhttpd.h>

#include "control/http/lane.h"

struct zf_http_exchange {
    struct zf_http_job job;
    struct MHD_Connection *connection;
    bool checked;
    size_t held; /* bytes of its answer that the library holds */
};

struct zf_http_exchange *zf_http_exchange_create(struct MHD_Connection *connection,
                                                 const char *target);
void zf_http_exchange_destroy(struct zf_http_exchange *exchange);

/* Fills in the request, or else the reply with why it is refused. `names` as address.h has them. */
void zf_http_exchange_check(struct zf_http_exchange *exchange, const char *method, const char *path,
                            const char *names);

/* Hands the reply to the library. */
enum MHD_Result zf_http_exchange_answer(struct zf_http_exchange *exchange);
