#include "backend/config/config.h"

#include "backend/base/error.h"
#include "backend/base/refs.h"
#include "backend/base/strings.h"
#include "backend/base/zone.h"
#include "backend/config/input.h"
#include "backend/config/keys.h"
#include "backend/config/private_dir.h"
#include "backend/config/rule.h"
#include "backend/config/timed_call.h"
#include "backend/model/nodeset.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every struct config is the first member of one of these. */
struct loaded_config {
    struct config_settings settings;
    struct refs refs;
    struct arena arena;
    GArray *prices;
    GArray *powers;
    GArray *allocations;
    GArray *rates;
    GArray *factors;

    char **lines;      /* of the file, without comments, since GKeyFile keeps no line numbers */
    uint32_t bad_line; /* of the key that was refused; else 0 */

    /* The arguments of config_load(), for a reload. */
    const char *given_path;
    char **options;
    const char *working_dir;
};

struct section_heading {
    enum section section;
    const char *name; /* "" where the section takes none */
};

static const struct {
    const char *word;
    const char *spelling;
} sections[SECTION_COUNT] = {
    [SECTION_GLOBAL] = {"global", "[global]"},
    [SECTION_SAMPLER] = {"sampler", "[sampler]"},
    [SECTION_POWER] = {"power", "[power NAME]"},
    [SECTION_ACCOUNT] = {"account", "[account NAME]"},
    [SECTION_PROMETHEUS] = {"prometheus", "[prometheus]"},
    [SECTION_PRICES] = {"prices", "[prices]"},
    [SECTION_RATE] = {"rate", "[rate NAME]"},
    [SECTION_FACTOR] = {"factor", "[factor NAME]"},
};

static char *unquote(char *text)
{
    const size_t length = strlen(g_strstrip(text));
    if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* The last line that sets `key` in the section, or that opens the section if `key` is NULL. */
static uint32_t line_of(const struct loaded_config *loaded, const char *group, const char *key)
{
    g_autofree char *heading = g_strconcat("[", group, "]", NULL);
    bool is_inside = strcmp(group, "global") == 0;
    uint32_t found = 0;
    for (uint32_t i = 0; loaded->lines[i]; i++) {
        const char *line = loaded->lines[i];
        is_inside = *line == '[' ? strcmp(line, heading) == 0 : is_inside;
        if (!is_inside || !g_str_has_prefix(line, key ?: heading))
            continue;
        const char *rest = line + strlen(key ?: heading);
        found = !key || rest[strspn(rest, " \t")] == '=' ? i + 1 : found;
    }
    return found;
}

static int assign(struct loaded_config *loaded, const struct config_key *key, void *record,
                  const char *text, const char *dir, GError **error)
{
    const struct assignment assignment = {
        key, text, record, dir, loaded->settings.config.date_order, &loaded->arena};
    return key->assign(&assignment, error);
}

static void assign_defaults(struct loaded_config *loaded, enum section section, void *record)
{
    for (const struct config_key *key = config_keys; key->name; key++)
        if (key->section == section)
            assign(loaded, key, record, key->initial, "/", NULL);
}

static int refuse_key(enum section section, const char *name, GError **error)
{
    for (enum section other = 0; other < SECTION_COUNT; other++) {
        if (other == section || !config_key_find(other, name))
            continue;
        if (other == SECTION_GLOBAL)
            return failure(error, EINVAL, "this key belongs above the first section");
        return failure(error, EINVAL, "this key belongs in the file's section %s",
                       sections[other].spelling);
    }
    if (section == SECTION_RATE)
        return failure(error, EINVAL, "neither a key nor a TRES such as cpu, mem or gres/gpu");
    return failure(error, EINVAL, "unknown key; see acctfs.conf(5)");
}

static int add_tres_price(struct loaded_config *loaded, struct rule *rate, const char *tres,
                          const char *text, GError **error)
{
    double per_hour = 0;
    return config_number(text, 0, MAX_PRICE, &per_hour, error)
               ?: rate_add_price(rate, tres, per_hour, &loaded->arena, error);
}

static int add_price(struct loaded_config *loaded, const char *date, const char *text,
                     GError **error)
{
    const struct config *config = &loaded->settings.config;
    if (config_key_find(SECTION_GLOBAL, date))
        return refuse_key(SECTION_PRICES, date, error);

    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    struct instant from;
    int r = date_parse(date, config->date_order, config->zone ? config->zone : local, &from, error);
    if (r < 0)
        return r;
    struct price price = {.from = from.earlier};
    r = config_number(text, 0, MAX_PRICE, &price.per_hour, error);
    if (r < 0)
        return r;

    uint32_t index = loaded->prices->len;
    while (index > 0 && g_array_index(loaded->prices, struct price, index - 1).from >= price.from)
        if (g_array_index(loaded->prices, struct price, --index).from == price.from)
            return failure(error, EINVAL, "this date has a price already");
    g_array_insert_val(loaded->prices, index, price);
    return 0;
}

static int read_keys(struct loaded_config *loaded, GKeyFile *file, const char *group,
                     enum section section, void *record, GError **error)
{
    g_autofree char *dir = g_path_get_dirname(loaded->settings.config.path);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_auto(GStrv) names = g_key_file_get_keys(file, group, NULL, NULL);

    for (char **name = names; *name; name++) {
        g_autofree char *value = g_key_file_get_value(file, group, *name, NULL);
        const struct config_key *key = config_key_find(section, *name);
        int r;
        if (section == SECTION_PRICES)
            r = add_price(loaded, *name, unquote(value), error);
        else if (section == SECTION_RATE && is_priced_tres(*name))
            r = add_tres_price(loaded, record, *name, unquote(value), error);
        else if (!key)
            r = refuse_key(section, *name, error);
        else if (!g_hash_table_add(seen, (void *)key))
            r = failure(error, EINVAL, "given twice");
        else
            r = assign(loaded, key, record, unquote(value), dir, error);
        if (r < 0) {
            /* In "token: abc==", the secret is part of the key. */
            const size_t shown_bytes = strcspn(*name, section == SECTION_PROMETHEUS ? ": \t" : "");
            g_prefix_error(error, "%.*s: ", (int)MIN(shown_bytes, 60), *name);
            loaded->bad_line = line_of(loaded, group, *name);
            return r;
        }
    }
    return 0;
}

static int read_power(struct loaded_config *loaded, GKeyFile *file, const char *group,
                      GError **error)
{
    struct power power = {0};
    assign_defaults(loaded, SECTION_POWER, &power);
    const int r = read_keys(loaded, file, group, SECTION_POWER, &power, error);
    if (r < 0)
        return r;
    if (!power.nodes)
        return failure(error, EINVAL, "nodes: missing; give a list, or ALL");
    if (isnan(power.idle_w) && (!power.meter_lacks_gpus || !isnan(power.busy_w)))
        return failure(error, EINVAL, "idle_watts: missing");
    if (power.busy_w < power.idle_w)
        return failure(error, EINVAL, "busy_watts: less than idle_watts");
    g_array_append_val(loaded->powers, power);
    return 0;
}

static int read_account(struct loaded_config *loaded, GKeyFile *file, const char *group,
                        const char *name, GError **error)
{
    struct allocation allocation = {.account = name};
    assign_defaults(loaded, SECTION_ACCOUNT, &allocation);
    const int r = read_keys(loaded, file, group, SECTION_ACCOUNT, &allocation, error);
    if (r < 0)
        return r;
    if (isnan(allocation.hours))
        return failure(error, EINVAL, "allocation: missing");
    g_array_append_val(loaded->allocations, allocation);
    return 0;
}

static int read_rule(struct loaded_config *loaded, GKeyFile *file, const char *group,
                     struct section_heading heading, GError **error)
{
    GArray *rules = heading.section == SECTION_RATE ? loaded->rates : loaded->factors;
    if (loaded->rates->len + loaded->factors->len == MAX_RULES)
        return failure(error, E2BIG, "more than the limit of %d rates and factors", MAX_RULES);

    /* GKeyFile merges sections that have the same heading. */
    g_autofree char *bracketed = g_strconcat("[", group, "]", NULL);
    uint32_t n_sections = 0;
    for (char **line = loaded->lines; *line; line++)
        n_sections += strcmp(*line, bracketed) == 0;
    for (uint32_t i = 0; i < rules->len; i++)
        n_sections +=
            g_ascii_strcasecmp(g_array_index(rules, struct rule, i).name, heading.name) == 0;
    if (n_sections > 1)
        return failure(error, EINVAL, "this name has a section already");

    g_array_set_size(rules, rules->len + 1);
    struct rule *rule = &g_array_index(rules, struct rule, rules->len - 1);
    *rule = (struct rule){.name = heading.name, .line = line_of(loaded, group, NULL)};
    assign_defaults(loaded, heading.section, rule);
    const int r = read_keys(loaded, file, group, heading.section, rule, error);
    if (r == 0 && heading.section == SECTION_RATE && rule->n_prices == 0)
        return failure(error, EINVAL,
                       "no price; give one such as cpu = 0.01, or cpu = 0 if it is free");
    if (r == 0 && isnan(rule->times))
        return failure(error, EINVAL, "times: missing");
    return r;
}

static int read_heading(struct arena *arena, const char *group, struct section_heading *heading,
                        GError **error)
{
    char *word = g_strstrip(arena_strdup(arena, group));
    char *name = word + strcspn(word, " \t");
    if (*name)
        *name++ = '\0';

    for (enum section section = 0; section < SECTION_COUNT; section++) {
        if (g_ascii_strcasecmp(word, sections[section].word) != 0)
            continue;
        *heading = (struct section_heading){section, unquote(name)};
        if ((*heading->name != '\0') != (strchr(sections[section].spelling, ' ') != NULL))
            return failure(error, EINVAL, "write it as %s", sections[section].spelling);
        return 0;
    }
    return failure(error, EINVAL, "unknown section; see acctfs.conf(5)");
}

/* Options override the first pass. The dates in the second pass depend on both. */
enum config_pass {
    PASS_SETTINGS,
    PASS_RECORDS
};

static enum config_pass pass_of(enum section section)
{
    return section <= SECTION_PROMETHEUS ? PASS_SETTINGS : PASS_RECORDS;
}

static int read_sections(struct loaded_config *loaded, GKeyFile *file, enum config_pass pass,
                         GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);

    for (char **group = groups; *group; group++) {
        struct section_heading heading = {SECTION_COUNT, ""};
        int r = read_heading(&loaded->arena, *group, &heading, error);
        if (r == 0 && pass_of(heading.section) != pass)
            continue;
        if (r == 0 && heading.section == SECTION_POWER)
            r = read_power(loaded, file, *group, error);
        else if (r == 0 && (heading.section == SECTION_RATE || heading.section == SECTION_FACTOR))
            r = read_rule(loaded, file, *group, heading, error);
        else if (r == 0 && heading.section != SECTION_ACCOUNT)
            r = read_keys(loaded, file, *group, heading.section, &loaded->settings, error);
        else if (r == 0 && !g_hash_table_add(seen, g_ascii_strdown(heading.name, -1)))
            r = failure(error, EINVAL, "the account has a section already");
        else if (r == 0)
            r = read_account(loaded, file, *group, heading.name, error);

        if (r < 0 && heading.section != SECTION_GLOBAL)
            g_prefix_error(error, "[%.60s] ", *group);
        if (r < 0) {
            g_prefix_error(error, "line %u: ", loaded->bad_line ?: line_of(loaded, *group, NULL));
            return r;
        }
    }
    return 0;
}

/* GKeyFile needs a section before the first key, and accepts only whole lines as comments. */
static int open_file(struct loaded_config *loaded, GKeyFile *file, GError **error)
{
    g_autofree char *text = NULL;
    const int r = input_read(loaded->settings.config.path, CONFIG_MAX_BYTES, &text, error);
    if (r < 0)
        return r;

    static GRegex *comments, *well_formed;
    g_autofree char *unix_text = replace_all(text, "\r\n", "\n");
    g_autofree char *lines = g_strconcat("[global]\n", g_strdelimit(unix_text, "\r", '\n'), NULL);
    g_autofree char *bare = g_regex_replace_literal(input_regex(&comments, "(?<=\\s)[#;][^\\n]*"),
                                                    lines, -1, 0, "", 0, NULL);
    loaded->lines = g_strsplit(strchr(bare, '\n') + 1, "\n", -1);
    bool in_prometheus = false;
    for (uint32_t i = 0; loaded->lines[i]; i++) {
        const char *line = g_strstrip(loaded->lines[i]);
        if (*line == '[')
            in_prometheus = strcasestr(line, sections[SECTION_PROMETHEUS].word) != NULL;
        if (g_regex_match(input_regex(&well_formed, "^(\\[[^][]+\\]|[^=[]+=.*|)$"), line, 0, NULL))
            continue;
        /* It may hold a password or a token. */
        if (in_prometheus || strchr(line, '@'))
            return failure(error, EINVAL, "line %u: neither KEY = VALUE nor [SECTION]", i + 1);
        g_autofree char *escaped = g_strescape(line, NULL);
        return failure(error, EINVAL, "line %u: \"%.60s\" is neither KEY = VALUE nor [SECTION]",
                       i + 1, escaped);
    }
    if (!g_key_file_load_from_data(file, bare, strlen(bare), G_KEY_FILE_KEEP_TRANSLATIONS, error))
        return -EINVAL;
    return 0;
}

static const struct config_key *option_key(const char *name)
{
    for (enum section section = SECTION_SAMPLER; section <= SECTION_PROMETHEUS; section++) {
        const size_t length = strlen(sections[section].word);
        if (g_str_has_prefix(name, sections[section].word) && name[length] == '.')
            return config_key_find(section, name + length + 1);
    }
    return config_key_find(SECTION_GLOBAL, name);
}

static int apply_option(struct loaded_config *loaded, const char *option, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(option, "=", 2);
    const char *name = parts[0] ? parts[0] : "";
    if (!g_utf8_validate(option, -1, NULL) || strchr(option, '\n')) {
        g_autofree char *escaped = g_strescape(name, NULL);
        return failure(error, EINVAL, "option %.60s: not one line of UTF-8 text", escaped);
    }
    const struct config_key *key = option_key(name);
    int r;
    if (!key && g_ascii_isdigit(*name))
        r = failure(error, EINVAL, "unknown key; a comma ends an option, so write a decimal point");
    else if (!key)
        r = refuse_key(SECTION_GLOBAL, name, error);
    else if (!parts[1])
        r = failure(error, EINVAL, "write %s=VALUE", name);
    else
        r = assign(loaded, key, &loaded->settings, parts[1], loaded->working_dir, error);
    /* A URL whose key was forgotten, or that a comma has cut, may hold a password. */
    if (r < 0)
        g_prefix_error(error, "option %.60s: ", key ? name : (strrchr(option, '@') ?: name));
    return r;
}

/* An ordinary user reads the site's file for its prices and watts, but cannot share its cache. */
static void leave_site_cache(struct config *config)
{
    struct stat st;
    if (geteuid() != 0 && config->cache_dir &&
        (stat(config->cache_dir, &st) < 0 || st.st_uid != geteuid()))
        config->cache_dir = NULL;
}

static void finish(struct loaded_config *loaded)
{
    struct config_settings *settings = &loaded->settings;
    struct config *config = &settings->config;

    if (!config->cache_dir) {
        /* The home directory will not do: on a cluster it is on a network filesystem. */
        g_autofree char *own = geteuid() != 0 ? private_dir("/var/tmp", geteuid()) : NULL;
        config->cache_dir = arena_strdup(&loaded->arena, own ? own : "/var/cache/acctfs");
    }
    if (!config->currency)
        config->currency = "";
    if (!config->ignore_sources)
        config->ignore_sources = "";
    if (isnan(config->carbon_g_per_kwh))
        config->carbon_g_per_kwh = settings->carbon_fallback;
    const struct price first = {TIME_MIN, settings->price};
    if (!isnan(first.per_hour))
        g_array_prepend_val(loaded->prices, first);

    config->prices = (const void *)loaded->prices->data;
    config->n_prices = loaded->prices->len;
    config->powers = (const void *)loaded->powers->data;
    config->n_powers = loaded->powers->len;
    config->allocations = (const void *)loaded->allocations->data;
    config->n_allocations = loaded->allocations->len;
    config->rates = (const void *)loaded->rates->data;
    config->n_rates = loaded->rates->len;
    config->factors = (const void *)loaded->factors->data;
    config->n_factors = loaded->factors->len;
}

static int fill(struct loaded_config *loaded, GError **error)
{
    struct config *config = &loaded->settings.config;
    g_autoptr(GKeyFile) file = g_key_file_new();

    int r = config->path ? open_file(loaded, file, error) : 0;
    if (r == 0)
        r = read_sections(loaded, file, PASS_SETTINGS, error);
    if (r == 0 && !loaded->given_path)
        leave_site_cache(config);
    for (char **option = loaded->options; r == 0 && option && *option; option++) {
        const int refused = apply_option(loaded, *option, error);
        if (refused < 0)
            return refused;
    }
    if (r == 0)
        r = read_sections(loaded, file, PASS_RECORDS, error);
    if (r < 0)
        g_prefix_error(error, "%s: ", config->path);
    return r;
}

static void clear_rule(void *rule)
{
    criteria_clear(&((struct rule *)rule)->jobs);
}

static GArray *new_rules(void)
{
    GArray *rules = g_array_new(FALSE, FALSE, sizeof(struct rule));
    g_array_set_clear_func(rules, clear_rule);
    return rules;
}

static int load(const char *path, const char *const *options, const char *working_dir,
                struct config **ret_config, GError **error)
{
    struct loaded_config *loaded = g_new0(struct loaded_config, 1);
    g_autoptr(Config) config = &loaded->settings.config;
    loaded->prices = g_array_new(FALSE, FALSE, sizeof(struct price));
    loaded->powers = g_array_new(FALSE, FALSE, sizeof(struct power));
    loaded->allocations = g_array_new(FALSE, FALSE, sizeof(struct allocation));
    loaded->rates = new_rules();
    loaded->factors = new_rules();
    loaded->options = g_strdupv((char **)options);
    loaded->working_dir = arena_strdup(&loaded->arena, working_dir);
    assign_defaults(loaded, SECTION_GLOBAL, &loaded->settings);
    assign_defaults(loaded, SECTION_SAMPLER, &loaded->settings);
    assign_defaults(loaded, SECTION_PROMETHEUS, &loaded->settings);

    if (path) {
        g_autofree char *absolute = absolute_path(path, working_dir);
        config->path = loaded->given_path = arena_strdup(&loaded->arena, absolute);
    } else if (g_file_test(CONFIG_DEFAULT_PATH, G_FILE_TEST_EXISTS)) {
        config->path = CONFIG_DEFAULT_PATH;
    }

    const int r = fill(loaded, error);
    if (r < 0)
        return r;
    finish(loaded);
    *ret_config = g_steal_pointer(&config);
    return 0;
}

int config_load(const char *path, const char *const *options, struct config **ret_config,
                GError **error)
{
    g_autofree char *working_dir = g_get_current_dir();
    return load(path, options, working_dir, ret_config, error);
}

struct config_reload {
    struct config *old;
    int result;
    struct config *fresh;
    GError *error;
};

static void run_reload(void *data)
{
    struct config_reload *reload = data;
    const struct loaded_config *old = (const struct loaded_config *)reload->old;
    reload->result = load(old->given_path, (const char *const *)old->options, old->working_dir,
                          &reload->fresh, &reload->error);
}

static void free_reload(void *data)
{
    struct config_reload *reload = data;
    config_unref(reload->old);
    config_unref(reload->fresh);
    g_clear_error(&reload->error);
    g_free(reload);
}

int config_reload(const struct config *config, struct config **ret_config, GError **error)
{
    struct config_reload *reload = g_new(struct config_reload, 1);
    *reload = (struct config_reload){.old = config_ref(config)};
    g_autoptr(TimedCall) call = timed_call_start(run_reload, reload, free_reload, error);
    if (!call)
        return -EAGAIN;
    if (!timed_call_await(call))
        return failure(error, ETIMEDOUT, "%s: " HUNG_CAUSE, config->path ?: CONFIG_DEFAULT_PATH);
    if (reload->result < 0)
        return failure(error, -reload->result, "%s", reload->error->message);
    *ret_config = g_steal_pointer(&reload->fresh);
    return 0;
}

struct config *config_ref(const struct config *config)
{
    refs_take(&((const struct loaded_config *)config)->refs);
    return (struct config *)config;
}

void config_unref(struct config *config)
{
    struct loaded_config *loaded = (struct loaded_config *)config;
    if (!loaded || !refs_drop(&loaded->refs))
        return;
    g_clear_pointer(&loaded->settings.config.zone, g_time_zone_unref);
    g_clear_pointer(&loaded->settings.config.carbon_zone, g_time_zone_unref);
    g_array_unref(loaded->prices);
    g_array_unref(loaded->powers);
    g_array_unref(loaded->allocations);
    g_array_unref(loaded->rates);
    g_array_unref(loaded->factors);
    g_strfreev(loaded->lines);
    g_strfreev(loaded->options);
    arena_clear(&loaded->arena);
    g_free(loaded);
}

const struct power *config_power(const struct config *config, const char *node)
{
    for (uint32_t i = 0; i < config->n_powers; i++) {
        const struct power *power = &config->powers[i];
        if (strcmp(power->nodes, "ALL") == 0 || nodeset_contains(power->nodes, node))
            return power;
    }
    return NULL;
}

const struct allocation *config_allocation(const struct config *config, const char *account)
{
    for (uint32_t i = 0; i < config->n_allocations; i++)
        if (g_ascii_strcasecmp(config->allocations[i].account, account) == 0)
            return &config->allocations[i];
    return NULL;
}

static int64_t year_start(const struct allocation *allocation, GTimeZone *zone, int year)
{
    return zone_midnight(zone, year, allocation->year_start.month, allocation->year_start.day);
}

struct period allocation_year(const struct allocation *allocation, GTimeZone *zone, int64_t time)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(time);
    int year = g_date_time_get_year(utc) + 1;
    while (year_start(allocation, zone, year) > time)
        year--;
    return (struct period){year_start(allocation, zone, year),
                           year_start(allocation, zone, year + 1)};
}
