/*
 * Writes a history into the current folder as SLICE.CLUSTER.{job,step,suspend} files, and prints
 * "SLICE FROM TO" for each slice. A slice holds the jobs submitted in it.
 *
 * Standard input has a line "USER UID GID CLUSTER ACCOUNT ASSOCIATION" for each association, a
 * user's lines together. The first user gets a tenth of the jobs, the second 12,000 or an eighth,
 * whichever is less, and the others shares that fall with their rank.
 */
#include "tests/history/history.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_JOB_ID = 100000,
    FIRST_ROW = 100000000,
    SECOND_USER_JOBS = 12000,
    JOBS_PER_SLICE = 10000,
    WAITING_ARRAYS = 8,
};

struct user {
    /* The share of jobs that go to this user or an earlier one. */
    double cumulative_share;
    guint first_association, associations;
};

struct population {
    struct cluster clusters[2];
    GStringChunk *names;
    GArray *users, *associations;
};

struct options {
    gint64 from, to;
    gint jobs, open_jobs, seed, high_qos;
};

static void read_associations(struct population *people)
{
    g_autofree char *line = NULL;
    size_t size = 0;
    const char *last_user = NULL;

    while (getline(&line, &size, stdin) > 0) {
        g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", 0);

        if (g_strv_length(words) != 6)
            errx(EXIT_FAILURE, "not an association: %s", line);

        const char *name = g_string_chunk_insert_const(people->names, words[0]);
        struct association association = {
            .uid = (uint32_t)g_ascii_strtoull(words[1], NULL, 10),
            .gid = (uint32_t)g_ascii_strtoull(words[2], NULL, 10),
            .cluster = &people->clusters[g_str_equal(words[3], people->clusters[0].name) ? 0 : 1],
            .account = g_string_chunk_insert_const(people->names, words[4]),
            .id = (uint32_t)g_ascii_strtoull(words[5], NULL, 10),
        };
        struct user user = {.first_association = people->associations->len};

        if (name != last_user)
            g_array_append_val(people->users, user);
        last_user = name;
        g_array_index(people->users, struct user, people->users->len - 1).associations++;
        g_array_append_val(people->associations, association);
    }
    if (people->users->len < 3)
        errx(EXIT_FAILURE, "a history needs at least three users");
}

static void share_jobs(GArray *users, int jobs)
{
    double first = 0.1;
    double second = MIN(0.125, (double)SECOND_USER_JOBS / jobs);
    double tail = 0;
    double sum = 0;

    for (guint rank = 2; rank < users->len; rank++)
        tail += 1.0 / rank;
    for (guint rank = 0; rank < users->len; rank++) {
        sum += rank == 0 ? first : rank == 1 ? second : (1 - first - second) / rank / tail;
        g_array_index(users, struct user, rank).cumulative_share = sum;
    }
}

/* Four jobs in five go to the first cluster. */
static const struct association *pick_owner(const struct population *people, GRand *random)
{
    const struct user *user = &g_array_index(people->users, struct user, 0);
    const struct user *last = user + people->users->len - 1;
    double roll = g_rand_double(random);

    while (user < last && roll >= user->cumulative_share)
        user++;
    for (;;) {
        guint index = user->first_association + g_rand_int(random) % user->associations;
        const struct association *owner =
            &g_array_index(people->associations, struct association, index);

        if (owner->cluster == &people->clusters[0] || g_rand_int(random) % 4 == 0)
            return owner;
    }
}

static FILE *create_file(int slice, const struct cluster *cluster, const char *table)
{
    g_autofree char *path = g_strdup_printf("%d.%s.%s", slice, cluster->name, table);
    FILE *file = fopen(path, "w");

    if (file == NULL)
        err(EXIT_FAILURE, "%s", path);
    return file;
}

static void close_file(FILE *file)
{
    if (ferror(file) || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot write the history");
}

static void open_slice(struct cluster *cluster, int slice)
{
    cluster->jobs = create_file(slice, cluster, "job");
    cluster->steps = create_file(slice, cluster, "step");
    cluster->suspensions = create_file(slice, cluster, "suspend");
}

static void close_slice(struct cluster *cluster)
{
    close_file(cluster->jobs);
    close_file(cluster->steps);
    close_file(cluster->suspensions);
}

/* Submissions are evenly spaced. Open jobs come on top, in the last slice's last day. */
static void generate(struct history *history, struct population *people,
                     const struct options *options)
{
    int64_t span_s = history->to - history->from;
    int64_t hours = span_s / HOUR_S;
    int slices = (int)MIN(options->jobs / JOBS_PER_SLICE + 1, hours);
    int64_t made = 0;

    for (int slice = 0; slice < slices; slice++) {
        int64_t from = history->from + hours * slice / slices * HOUR_S;
        int64_t to = history->from + hours * (slice + 1) / slices * HOUR_S;
        int64_t open_span_s = MIN(to - from, DAY_S);
        int open_jobs = slice == slices - 1 ? options->open_jobs : 0;
        int64_t submit;

        for (size_t i = 0; i < G_N_ELEMENTS(people->clusters); i++)
            open_slice(&people->clusters[i], slice);
        while ((submit = history->from + span_s * made / options->jobs) < to)
            made += add_job(history, pick_owner(people, history->random), submit);
        for (int i = 0; i < open_jobs; i++)
            add_open_job(history, pick_owner(people, history->random),
                         to - open_span_s + open_span_s * i / open_jobs);
        for (size_t i = 0; i < G_N_ELEMENTS(people->clusters); i++)
            close_slice(&people->clusters[i]);
        printf("%d %" PRId64 " %" PRId64 "\n", slice, from, to);
    }
}

static struct options parse_options(int argc, char **argv)
{
    struct options options = {0};
    const GOptionEntry entries[] = {
        {"from", 0, 0, G_OPTION_ARG_INT64, &options.from, "The first submission", "EPOCH"},
        {"to", 0, 0, G_OPTION_ARG_INT64, &options.to, "Whole hours later, the end", "EPOCH"},
        {"jobs", 0, 0, G_OPTION_ARG_INT, &options.jobs, "How many jobs", "N"},
        {"open", 0, 0, G_OPTION_ARG_INT, &options.open_jobs, "Pending and running ones", "N"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &options.seed, "The same seed, the same history", "N"},
        {"high-qos", 0, 0, G_OPTION_ARG_INT, &options.high_qos, "A second QOS", "ID"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("< ASSOCIATIONS");
    g_autoptr(GError) error = NULL;

    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error))
        errx(EXIT_FAILURE, "%s", error->message);
    if (options.jobs < 1 || options.to <= options.from || (options.to - options.from) % HOUR_S != 0)
        errx(EXIT_FAILURE, "a history needs jobs, and a whole number of hours");
    return options;
}

int main(int argc, char **argv)
{
    struct options options = parse_options(argc, argv);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)options.seed);
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    g_autoptr(GArray) users = g_array_new(FALSE, FALSE, sizeof(struct user));
    g_autoptr(GArray) associations = g_array_new(FALSE, FALSE, sizeof(struct association));
    g_autoptr(GArray) sol_ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) luna_ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct population people = {
        .clusters = {{.name = "sol", .modern = true, .next_id = FIRST_JOB_ID, .old_ids = sol_ids},
                     {.name = "luna", .next_id = FIRST_JOB_ID, .old_ids = luna_ids}},
        .names = names,
        .users = users,
        .associations = associations,
    };
    struct history history = {
        .random = random,
        .from = options.from,
        .to = options.to,
        .high_qos = (uint32_t)options.high_qos,
        .waiting_arrays_left = WAITING_ARRAYS,
        .next_row = FIRST_ROW,
    };

    read_associations(&people);
    share_jobs(users, options.jobs);
    generate(&history, &people, &options);
    return EXIT_SUCCESS;
}
