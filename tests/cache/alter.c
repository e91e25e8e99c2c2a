/* Does to an unmounted cache what acctfs never would, so that tests can see it noticed. */
#include "cache/store/db.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int remove_job(struct txn *txn, const char *text)
{
    struct job_name name;
    uint32_t number = 0;
    int r = job_name_parse(text, "", &name);
    if (r == 0)
        r = store_find_job(txn, &name, &number);
    return r < 0 ? r : store_remove_job(txn, number, time(NULL));
}

static int set_format(struct txn *txn, const char *number)
{
    return db_put_meta(txn, META_FORMAT, strtoull(number, NULL, 10));
}

int main(int argc, char **argv)
{
    const bool removes = argc == 4 && g_str_equal(argv[2], "remove");
    if (!removes && !(argc == 4 && g_str_equal(argv[2], "format"))) {
        fputs("usage: alter-cache FOLDER remove JOB@CLUSTER | format NUMBER\n", stderr);
        return 2;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = NULL;
    g_autoptr(Txn) txn = NULL;
    int r = store_open(argv[1], &store, &error);
    if (r == 0)
        r = store_write(store, &txn);
    if (r == 0)
        r = removes ? remove_job(txn, argv[3]) : set_format(txn, argv[3]);
    if (r == 0)
        r = txn_commit(g_steal_pointer(&txn));
    if (r < 0)
        fprintf(stderr, "alter-cache: %s\n", error ? error->message : g_strerror(-r));
    return r < 0;
}
