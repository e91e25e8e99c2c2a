#include "backend/prometheus/http_api.h"

#include "backend/base/error.h"
#include "backend/base/strings.h"
#include "backend/config/input.h"
#include "backend/config/timed_call.h"

#include <cJSON.h>
#include <curl/curl.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CONNECT_TIMEOUT_S = 10,
    SECRET_MAX_BYTES = 1 << 20,
    TLS_FILE_MAX_BYTES = 16 << 20,
    ERROR_BODY_MAX_BYTES = 65536,
    QUOTE_MAX_CHARACTERS = 200,
    HTTP_OK = 200,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_UNPROCESSABLE = 422 /* among other things, too many samples */
};

#define REPLY_MAX_BYTES ((size_t)REPLY_MAX_MIB << 20)

/* Thanos and VictoriaMetrics must give all the raw samples, or fail. Prometheus ignores these. */
#define WHOLE_AND_RAW "partial_response=false&max_source_resolution=0&deny_partial_response=1"

enum tls_file {
    TLS_CA,
    TLS_CERT,
    TLS_KEY,
    TLS_FILE_COUNT
};

static const struct {
    const char *key;
    CURLoption option;
} tls_files[TLS_FILE_COUNT] = {
    [TLS_CA] = {"ca_file", CURLOPT_CAINFO},
    [TLS_CERT] = {"cert_file", CURLOPT_SSLCERT},
    [TLS_KEY] = {"key_file", CURLOPT_SSLKEY},
};

#define COPY_PATH "/proc/self/fd/%d"

struct http_api {
    CURL *curl;
    uint32_t timeout_s;
    bool (*keeps_waiting)(void *data);
    void *data;
    char cause[CURL_ERROR_SIZE];
    struct curl_slist *headers;
    GPtrArray *secrets;           /* of the last query */
    int copy_fds[TLS_FILE_COUNT]; /* files in memory, or -1; libcurl reads these */
    struct timed_call *hung_read; /* or NULL */
    const char *hung_key;
};

struct http_api *http_api_new(uint32_t timeout_s, bool (*keeps_waiting)(void *data), void *data)
{
    struct http_api *api = g_new(struct http_api, 1);
    *api = (struct http_api){.timeout_s = timeout_s,
                             .keeps_waiting = keeps_waiting,
                             .data = data,
                             .secrets = g_ptr_array_new_with_free_func(g_free),
                             .copy_fds = {-1, -1, -1}};
    return api;
}

void http_api_free(struct http_api *api)
{
    curl_easy_cleanup(api->curl);
    curl_slist_free_all(api->headers);
    g_ptr_array_unref(api->secrets);
    for (enum tls_file which = 0; which < TLS_FILE_COUNT; which++)
        if (api->copy_fds[which] >= 0)
            close(api->copy_fds[which]);
    g_clear_pointer(&api->hung_read, timed_call_free);
    g_free(api);
}

const char *http_api_quote(const struct http_api *api, const char *text, struct arena *arena)
{
    g_autofree char *line = g_utf8_make_valid(text, -1);
    for (guint i = 0; i < api->secrets->len; i++) {
        g_autofree char *before = line;
        const char *secret = api->secrets->pdata[i];
        line = *secret ? replace_all(before, secret, "...") : g_strdup(before);
    }
    if (g_utf8_strlen(line, -1) > QUOTE_MAX_CHARACTERS)
        *g_utf8_offset_to_pointer(line, QUOTE_MAX_CHARACTERS) = '\0';
    for (char *byte = line; *byte; byte++)
        if (g_ascii_iscntrl(*byte))
            *byte = ' ';
    return arena_strdup(arena, line);
}

static const char *keep_secret(struct http_api *api, char *secret)
{
    g_ptr_array_add(api->secrets, secret);
    return secret;
}

struct file_read {
    char *path;
    size_t max_bytes;
    char *text;
    GError *error;
};

static void run_read(void *data)
{
    struct file_read *file = data;
    input_read(file->path, file->max_bytes, &file->text, &file->error);
}

static void free_read(void *data)
{
    struct file_read *file = data;
    g_free(file->path);
    g_free(file->text);
    g_clear_error(&file->error);
    g_free(file);
}

/*
 * A file is read for every query, so a new secret needs no reload. An error names the key and not
 * the path, since the secret itself may have been written in its place. Returns NULL for an error.
 */
static char *read_file(struct http_api *api, const char *key, const char *path, size_t max_bytes,
                       GError **error)
{
    if (api->hung_read && timed_call_await(api->hung_read))
        g_clear_pointer(&api->hung_read, timed_call_free);
    if (!api->hung_read) {
        struct file_read *file = g_new(struct file_read, 1);
        *file = (struct file_read){.path = g_strdup(path), .max_bytes = max_bytes};
        g_autoptr(TimedCall) call = timed_call_start(run_read, file, free_read, error);
        if (!call)
            return NULL;
        if (timed_call_await(call)) {
            if (file->error)
                failure(error, EACCES, "%s: %s", key, file->error->message);
            return g_steal_pointer(&file->text);
        }
        api->hung_read = g_steal_pointer(&call);
        api->hung_key = key;
    }
    failure(error, EACCES, "%s: " HUNG_CAUSE, api->hung_key);
    return NULL;
}

static int read_secret(struct http_api *api, const char *key, const char *path,
                       const char **ret_secret, GError **error)
{
    char *text = read_file(api, key, path, SECRET_MAX_BYTES, error);
    if (!text)
        return -EACCES;
    *ret_secret = keep_secret(api, g_strstrip(text));
    if (!input_matches("^\\P{Cc}+$", text))
        return failure(error, EACCES, "%s: it must hold one line, with the secret", key);
    return 0;
}

/* libcurl gets a copy, since it would wait without end for a filesystem that hangs. */
static int set_tls_file(struct http_api *api, enum tls_file which, const char *path, GError **error)
{
    if (!path)
        return 0;
    const char *key = tls_files[which].key;
    g_autofree char *text = read_file(api, key, path, TLS_FILE_MAX_BYTES, error);
    if (!text)
        return -EACCES;
    if (api->copy_fds[which] < 0)
        api->copy_fds[which] = memfd_create(key, MFD_CLOEXEC);
    const int fd = api->copy_fds[which];
    if (fd < 0 || ftruncate(fd, 0) < 0 || pwrite(fd, text, strlen(text), 0) < 0)
        return failure(error, errno, "%s: %s", key, g_strerror(errno));
    g_autofree char *copy = g_strdup_printf(COPY_PATH, fd);
    curl_easy_setopt(api->curl, tls_files[which].option, copy);
    return 0;
}

static int set_tls_files(struct http_api *api, const struct prometheus_settings *settings,
                         GError **error)
{
    if (!g_str_has_prefix(settings->url, "https:"))
        return 0;
    return set_tls_file(api, TLS_CA, settings->ca_file, error)
        ?: set_tls_file(api, TLS_CERT, settings->cert_file, error)
        ?: set_tls_file(api, TLS_KEY, settings->key_file, error);
}

/* Where libcurl's message has the path of a copy, this has the key. */
static int transfer_failed(const struct http_api *api, CURLcode code, GError **error)
{
    g_auto(Arena) arena = {0};
    g_autofree char *cause =
        g_strdup(http_api_quote(api, *api->cause ? api->cause : curl_easy_strerror(code), &arena));
    for (enum tls_file which = 0; which < TLS_FILE_COUNT; which++) {
        g_autoptr(GRegex) copy =
            g_regex_new(arena_printf(&arena, COPY_PATH "\\b", api->copy_fds[which]), 0, 0, NULL);
        g_autofree char *before = cause;
        cause = g_regex_replace_literal(copy, before, -1, 0, tls_files[which].key, 0, NULL);
    }
    return failure(error, EHOSTDOWN, "%s", cause);
}

static void add_header(struct http_api *api, const char *start, const char *value)
{
    g_autofree char *line = g_strconcat(start, value, NULL);
    api->headers = curl_slist_append(api->headers, line);
}

static int set_headers(struct http_api *api, const struct prometheus_settings *settings,
                       GError **error)
{
    g_ptr_array_set_size(api->secrets, 0);
    curl_slist_free_all(g_steal_pointer(&api->headers));
    const char *username = settings->username ?: settings->url_username;
    const char *password = keep_secret(api, g_strdup(settings->url_password ?: ""));
    const char *token = NULL;
    if ((settings->password_file &&
         read_secret(api, "password_file", settings->password_file, &password, error) < 0) ||
        (settings->token_file &&
         read_secret(api, "token_file", settings->token_file, &token, error) < 0))
        return -EACCES;

    if (token) {
        add_header(api, "Authorization: Bearer ", token);
    } else if (username) {
        g_autofree char *login = g_strconcat(username, ":", password, NULL);
        add_header(api, "Authorization: Basic ",
                   keep_secret(api, g_base64_encode((const guchar *)login, strlen(login))));
    }
    if (settings->tenant)
        add_header(api, "X-Scope-OrgID: ", settings->tenant);
    add_header(api, "Expect:", "");
    curl_easy_setopt(api->curl, CURLOPT_HTTPHEADER, api->headers);
    return 0;
}

static size_t take_bytes(char *bytes, G_GNUC_UNUSED size_t one, size_t size_bytes, void *data)
{
    GString *body = data;
    if (body->len + size_bytes > REPLY_MAX_BYTES)
        return 0;
    g_string_append_len(body, bytes, (gssize)size_bytes);
    return size_bytes;
}

static int is_cancelled(void *data, G_GNUC_UNUSED curl_off_t to_receive,
                        G_GNUC_UNUSED curl_off_t received, G_GNUC_UNUSED curl_off_t to_send,
                        G_GNUC_UNUSED curl_off_t sent)
{
    const struct http_api *api = data;
    return api->keeps_waiting && !api->keeps_waiting(api->data);
}

/* Only the configured host is contacted: no redirect is followed, and no proxy is used. */
static void set_options(struct http_api *api, const struct prometheus_settings *settings)
{
    CURL *curl = api->curl;
    g_autofree char *url = g_strconcat(settings->url, "/api/v1/query", NULL);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "acctfs/" ACCTFS_VERSION);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)api->timeout_s);
    curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)REPLY_MAX_BYTES);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, api->cause);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, api);
    curl_easy_setopt(curl, CURLOPT_KEYPASSWD, "");
}

static int refused(const struct http_api *api, long status, const GString *body, GError **error)
{
    if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN)
        return failure(error, EACCES, "HTTP %ld: check username and password_file, or token_file",
                       status);
    g_auto(Arena) arena = {0};
    cJSON *reply = body->len <= ERROR_BODY_MAX_BYTES ? cJSON_Parse(body->str) : NULL;
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(reply, "error"));
    const int r = failure(error, status == HTTP_UNPROCESSABLE ? E2BIG : EIO, "HTTP %ld%s%s", status,
                          text ? ": " : "", text ? http_api_quote(api, text, &arena) : "");
    cJSON_Delete(reply);
    return r;
}

int http_api_query(struct http_api *api, const struct prometheus_settings *settings,
                   const char *query, int64_t time, GString *body, GError **error)
{
    api->curl = api->curl ?: curl_easy_init();
    if (!api->curl)
        return failure(error, ENOMEM, "libcurl does not start");
    curl_easy_reset(api->curl);
    const int r = set_headers(api, settings, error) ?: set_tls_files(api, settings, error);
    if (r < 0)
        return r;

    g_autofree char *escaped = g_uri_escape_string(query, NULL, false);
    g_autofree char *form = g_strdup_printf("query=%s&time=%" PRId64 "&timeout=%us&" WHOLE_AND_RAW,
                                            escaped, time, api->timeout_s);
    set_options(api, settings);
    curl_easy_setopt(api->curl, CURLOPT_POSTFIELDS, form);
    curl_easy_setopt(api->curl, CURLOPT_WRITEDATA, g_string_truncate(body, 0));
    *api->cause = '\0';
    const CURLcode code = curl_easy_perform(api->curl);

    long status = 0;
    curl_easy_getinfo(api->curl, CURLINFO_RESPONSE_CODE, &status);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return failure(error, ECANCELED, "cancelled");
    if (code == CURLE_WRITE_ERROR || code == CURLE_FILESIZE_EXCEEDED)
        return failure(error, E2BIG, "its reply is larger than %d MiB", REPLY_MAX_MIB);
    if (code != CURLE_OK)
        return transfer_failed(api, code, error);
    return status == HTTP_OK ? 0 : refused(api, status, body, error);
}
