/*
 * Sends instant queries to the HTTP API of Prometheus, VictoriaMetrics or Thanos. No error shows a
 * password or a token.
 */
#pragma once

#include "backend/base/arena.h"
#include "backend/config/prometheus_settings.h"

#include <stdbool.h>

enum {
    REPLY_MAX_MIB = 256
};

/*
 * It keeps its connection between queries. One thread at a time. If a file that the settings name
 * hangs, the query fails after five seconds. Later ones fail at once, until that read has returned.
 */
typedef struct http_api HttpApi;

/* `keeps_waiting` may be NULL. It is called at least once a second, and cancels with false. */
struct http_api *http_api_new(uint32_t timeout_s, bool (*keeps_waiting)(void *data), void *data);
void http_api_free(struct http_api *api);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpApi, http_api_free)

/*
 * Evaluates `query` at `time`, and gives the body of a successful reply. Returns -E2BIG if the
 * reply or the query is too large, and -ECANCELED if it was cancelled.
 */
int http_api_query(struct http_api *api, const struct prometheus_settings *settings,
                   const char *query, int64_t time, GString *body, GError **error);

/* For a text that came from the server: one short line, without the last query's secrets. */
const char *http_api_quote(const struct http_api *api, const char *text, struct arena *arena);
