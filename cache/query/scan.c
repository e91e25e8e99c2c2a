/* Finds a query's jobs: in the name index if it selects ids, else in the summary index. */
#include "cache/query/scan.h"

#include "backend/base/order.h"
#include "cache/query/plan.h"
#include "cache/store/indexer.h"
#include "cache/store/name_index.h"
#include "cache/store/summary_index.h"

#include <errno.h>

enum {
    /* This many summaries are unpacked at a time. They fit in the processor's first cache. */
    CHUNK_ROWS = 32
};

/* What the threads of a scan share. */
struct scan {
    const struct query_scope *scope;
    column_set columns;
    match_visitor *visit;
    GPtrArray *owners; /* the query's, by user */
    _Atomic uint32_t next_owner;
    atomic_bool has_stopped;
};

struct scanner {
    struct scan *scan;
    void *data;
    struct plan plan;
    struct text_memo memos[QUERY_MAX_SELECTORS];
    struct run_reader reader;
    struct scan_doubts doubts;
    int result;

    /* The rows of the current block whose jobs have passed the filters so far. */
    uint32_t *rows;
    uint32_t n_rows;
    struct summary *chunk;
    uint32_t rows_capacity;
    uint32_t chunk_capacity;
};

static struct scanner *scanner_new(struct scan *scan, struct txn *txn, void *data)
{
    const struct query_scope *scope = scan->scope;
    struct scanner *scanner = g_new0(struct scanner, 1);
    scanner->scan = scan;
    scanner->data = data;
    scanner->plan = query_plan(scope->query, scope->site, scope->now);
    scanner->reader = (struct run_reader){.txn = txn, .site = scope->site, .as_of = scope->as_of};
    for (uint32_t i = 0; i < scanner->plan.n_filters; i++)
        scanner->plan.filters[i].memo = &scanner->memos[i];
    return scanner;
}

/* Returns its result. */
static int scanner_finish(struct scanner *scanner, struct scan_doubts *doubts)
{
    const int r = scanner->result;
    doubts->damaged_jobs += scanner->doubts.damaged_jobs;
    doubts->undetailed_jobs += scanner->doubts.undetailed_jobs;
    run_reader_clear(&scanner->reader);
    g_free(scanner->rows);
    g_free(scanner->chunk);
    g_free(scanner);
    return r;
}

static bool is_cancelled(const struct scan *scan)
{
    return scan->scope->cancelled && *scan->scope->cancelled;
}

/* Returns 1 if the job's summaries now have those members, and 0 if it must be left out. */
static inline int complete(struct scanner *scanner, column_set columns, struct summary *runs)
{
    const int r = columns & ~ALL_STORED ? run_reader_complete(&scanner->reader, columns, ALL_TIME,
                                                              runs, (uint32_t)runs->n_runs)
                                        : 0;
    scanner->doubts.damaged_jobs += r == -EBADMSG;
    return r == -EBADMSG ? 0 : r ?: 1;
}

static inline int passes(struct scanner *scanner, const struct filter *filter, struct summary *runs)
{
    const uint32_t n_runs = (uint32_t)runs->n_runs;
    const struct field *field = filter->selector->field;
    if (field && field->flags & FIELD_IS_DETAIL)
        scanner->doubts.undetailed_jobs += !(runs[n_runs - 1].flags & SUMMARY_HAS_DETAILS);
    const int r = complete(scanner, filter->columns, runs);
    return r > 0 ? filter_holds(filter, &scanner->reader, runs, n_runs) : r;
}

static inline int visit_job(struct scanner *scanner, const struct owner *owner,
                            struct summary *runs)
{
    const struct scan *scan = scanner->scan;
    const int r = complete(scanner, scan->columns, runs);
    return r > 0 ? scan->visit(scanner->data, &(struct match){owner, runs, (uint32_t)runs->n_runs,
                                                              &scanner->reader})
                 : r;
}

/* Unpacks whole jobs from rows[first] on. Returns the number of rows. */
static uint32_t unpack_chunk(struct scanner *scanner, const struct summary_block *block,
                             column_set columns, uint32_t first)
{
    uint32_t count = MIN(CHUNK_ROWS, scanner->n_rows - first);
    const uint32_t last = scanner->rows[first + count - 1];
    count += (uint32_t)(summary_block_get(block, COLUMN_INDEX(n_runs), last) -
                        summary_block_get(block, COLUMN_INDEX(run), last));
    if (count > scanner->chunk_capacity) {
        scanner->chunk_capacity = MAX(count, 2 * CHUNK_ROWS);
        g_free(scanner->chunk);
        scanner->chunk = g_new0(struct summary, scanner->chunk_capacity);
    }
    summary_block_unpack(block, columns, scanner->rows + first, count, scanner->chunk);
    return count;
}

static int apply_filter(struct scanner *scanner, struct summary_block *block,
                        const struct filter *filter)
{
    int r = summary_index_verify_columns(scanner->reader.txn, block, filter->columns | COLUMN(run));
    uint32_t *rows = scanner->rows;
    uint32_t n_kept = 0;
    for (uint32_t done = 0; done < scanner->n_rows && r >= 0;) {
        const uint32_t count = unpack_chunk(scanner, block, filter->columns, done);
        for (struct summary *runs = scanner->chunk; runs < scanner->chunk + count && r >= 0;
             runs += runs->n_runs) {
            r = passes(scanner, filter, runs);
            for (uint64_t i = 0; i < runs->n_runs; i++) {
                rows[n_kept] = rows[done++];
                n_kept += r > 0;
            }
        }
    }
    scanner->n_rows = n_kept;
    return MIN(r, 0);
}

static int visit_rows(struct scanner *scanner, struct summary_block *block)
{
    const column_set columns = scanner->scan->columns;
    int r = summary_index_verify_columns(scanner->reader.txn, block, columns | COLUMN(run));
    for (uint32_t done = 0, count = 0; done < scanner->n_rows && r == 0; done += count) {
        count = unpack_chunk(scanner, block, columns, done);
        for (struct summary *runs = scanner->chunk; runs < scanner->chunk + count && r == 0;
             runs += runs->n_runs)
            r = visit_job(scanner, scanner->reader.owner, runs);
    }
    return r;
}

static int scan_block(void *data, struct summary_block *block)
{
    struct scanner *scanner = data;
    if (is_cancelled(scanner->scan) || scanner->scan->has_stopped)
        return -EINTR;
    scanner->n_rows = block->header.n_rows;
    if (scanner->n_rows > scanner->rows_capacity) {
        scanner->rows_capacity = scanner->n_rows;
        scanner->rows = g_renew(uint32_t, scanner->rows, scanner->rows_capacity);
    }
    for (uint32_t row = 0; row < scanner->n_rows; row++)
        scanner->rows[row] = row;

    int r = 0;
    for (uint32_t i = 0; i < scanner->plan.n_filters && scanner->n_rows > 0 && r == 0; i++)
        r = apply_filter(scanner, block, &scanner->plan.filters[i]);
    return r == 0 && scanner->n_rows > 0 ? visit_rows(scanner, block) : r;
}

/* When the plan's jobs of that class can have ended. Empty if the class can have none. */
static struct period possible_ends(const struct plan *plan, enum duration_class duration)
{
    const struct period never = {0, 0};
    if (duration == DURATION_IRREGULAR)
        return ALL_TIME;
    if (duration == DURATION_ACTIVE)
        return plan->states & ACTIVE_STATES ? ALL_TIME : never;
    if ((plan->states & FINISHED_STATES) < state_bit(STATE_COMPLETED, false))
        return never;
    const struct period ends = {MAX(plan->period.from, plan->submitted.from),
                                MIN(plan->period.to, plan->submitted.to) +
                                    longest_duration_s(duration)};
    return period_intersect(ends, plan->ended);
}

static int scan_owner(struct scanner *scanner, const struct owner *owner)
{
    run_reader_enter(&scanner->reader, owner);
    scanner->reader.texts_are_stored = true;
    int r = 0;
    for (enum duration_class duration = 0; duration < DURATION_CLASSES && r == 0; duration++) {
        const struct period ends = possible_ends(&scanner->plan, duration);
        if (period_length_s(ends) > 0)
            r = summary_index_read(scanner->reader.txn, duration, owner->number, ends, scan_block,
                                   scanner);
    }
    return r;
}

static bool have_one_user(const struct scan *scan, uint32_t first, uint32_t other)
{
    const struct owner *const *owners = (const struct owner *const *)scan->owners->pdata;
    return other < scan->owners->len && g_str_equal(owners[first]->user, owners[other]->user);
}

/* Whoever draws a user's first owner scans them all. */
static void *scan_users(void *data)
{
    struct scanner *scanner = data;
    struct scan *scan = scanner->scan;
    int r = 0;
    for (uint32_t first; r == 0 && (first = scan->next_owner++) < scan->owners->len;) {
        if (first > 0 && have_one_user(scan, first, first - 1))
            continue;
        for (uint32_t i = first; have_one_user(scan, first, i) && r == 0; i++)
            r = scan_owner(scanner, scan->owners->pdata[i]);
    }
    /* Only the thread that stops first has the reason. */
    scanner->result = r != 0 && !atomic_exchange(&scan->has_stopped, true) ? r : 0;
    return NULL;
}

static int compare_owners(const struct owner *a, const struct owner *b)
{
    return strcmp(a->user, b->user) ?: COMPARE(a->number, b->number);
}

static int by_user(const void *left, const void *right)
{
    return compare_owners(*(const struct owner *const *)left, *(const struct owner *const *)right);
}

static bool holds_owner(const struct query_scope *scope, const struct owner *owner)
{
    return (!scope->only_owners ||
            g_hash_table_contains(scope->only_owners, GUINT_TO_POINTER(owner->number))) &&
           query_holds_owner(scope->query, scope->site, owner->cluster, owner->user,
                             owner->account);
}

static GPtrArray *owners_of(const struct query_scope *scope)
{
    GPtrArray *owners = dictionary_owners(scope->txn);
    for (uint32_t i = owners->len; i-- > 0;)
        if (!holds_owner(scope, owners->pdata[i]))
            g_ptr_array_remove_index_fast(owners, i);
    g_ptr_array_sort(owners, by_user);
    return owners;
}

static int scan_summaries(struct scanner *scanner, void *other_data, struct scan_doubts *doubts)
{
    struct scan *scan = scanner->scan;
    const int r = indexer_wait(scan->scope->txn, scan->scope->cancelled);
    if (r < 0)
        return r;
    g_autoptr(GPtrArray) owners = scan->owners = owners_of(scan->scope);
    const bool shares = other_data && owners->len > 0 && !have_one_user(scan, 0, owners->len - 1);
    g_autoptr(Txn) twin = shares ? txn_twin(scan->scope->txn) : NULL;
    struct scanner *helper = twin ? scanner_new(scan, twin, other_data) : NULL;
    GThread *thread = helper ? g_thread_try_new("scan", scan_users, helper, NULL) : NULL;
    scan_users(scanner);
    if (thread)
        g_thread_join(thread);
    return helper ? scanner_finish(helper, doubts) : 0;
}

struct found_job {
    const struct owner *owner;
    uint32_t number;
};

static int by_owner(const void *left, const void *right)
{
    const struct found_job *a = left;
    const struct found_job *b = right;
    return compare_owners(a->owner, b->owner) ?: COMPARE(a->number, b->number);
}

static int find_ids(struct scanner *scanner, GArray *found)
{
    const struct selector *selector = scanner->plan.ids;
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(uint32_t));
    int r = 0;
    for (uint32_t i = 0; i < selector->n_ids && r == 0; i++) {
        uint32_t first = 0;
        while (selector->ids[first].id != selector->ids[i].id)
            first++;
        if (first == i)
            r = name_index_find_id(scanner->reader.txn, selector->ids[i].id, numbers);
    }
    g_array_sort(numbers, compare_u32);

    for (uint32_t i = 0; i < numbers->len && r == 0; i++) {
        const uint32_t *number = &g_array_index(numbers, uint32_t, i);
        const struct job *job = NULL;
        if (i == 0 || number[0] != number[-1])
            r = is_cancelled(scanner->scan) ? -EINTR
                                            : run_reader_job(&scanner->reader, *number, &job);
        const struct found_job one = {
            job ? dictionary_owner(scanner->reader.txn, job_last_run(job)) : NULL, *number};
        if (one.owner && holds_owner(scanner->scan->scope, one.owner))
            g_array_append_val(found, one);
    }
    g_array_sort(found, by_owner);
    return r;
}

static int scan_job(struct scanner *scanner, const struct found_job *found)
{
    const struct job *job = NULL;
    int r = is_cancelled(scanner->scan) ? -EINTR
                                        : run_reader_job(&scanner->reader, found->number, &job);
    if (r < 0)
        return r;
    struct summary *runs = run_reader_take(&scanner->reader, job);
    for (uint32_t i = 0; i < scanner->plan.n_filters; i++)
        if ((r = passes(scanner, &scanner->plan.filters[i], runs)) <= 0)
            return r;
    return visit_job(scanner, found->owner, runs);
}

static int scan_ids(struct scanner *scanner)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct found_job));
    int r = find_ids(scanner, found);
    for (uint32_t i = 0; i < found->len && r == 0; i++)
        r = scan_job(scanner, &g_array_index(found, struct found_job, i));
    return r;
}

int query_scan_in_parallel(const struct query_scope *scope, column_set columns,
                           match_visitor *visit, void *const data[static SCAN_THREADS],
                           struct scan_doubts *ret_doubts)
{
    struct scan scan = {scope, with_sources(columns, scope->site->config), visit, .owners = NULL};
    struct scan_doubts doubts = {0};
    struct scanner *scanner = scanner_new(&scan, scope->txn, data[0]);
    const int r = scanner->plan.ids ? scan_ids(scanner) : scan_summaries(scanner, data[1], &doubts);
    const int own_r = scanner_finish(scanner, &doubts);
    if (ret_doubts)
        *ret_doubts = doubts;
    return r ?: own_r;
}

int query_scan(const struct query_scope *scope, column_set columns, match_visitor *visit,
               void *data, struct scan_doubts *ret_doubts)
{
    return query_scan_in_parallel(scope, columns, visit, (void *[SCAN_THREADS]){data, NULL},
                                  ret_doubts);
}

struct job_name match_name(const struct match *match)
{
    const struct summary *first = match->runs;
    struct job_name name = {(enum job_name_kind)first->name_kind, (uint32_t)first->name_id,
                            (uint32_t)first->name_index,
                            first->flags & SUMMARY_SUPERSEDED ? first->submit : 0, ""};
    g_strlcpy(name.cluster, match->owner->cluster, sizeof(name.cluster));
    return name;
}
