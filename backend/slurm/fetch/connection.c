/* The one connection to slurmdbd. */
#include "backend/slurm/fetch/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* This process opens few files, and libslurm does not say which is its socket. */
enum {
    FDS_SEARCHED = 32
};

static void *handle;
static bool in_transaction;
static volatile sig_atomic_t dbd_socket = -1;

static void acknowledge(int signal_number G_GNUC_UNUSED)
{
    const int saved_errno = errno;
    setsockopt(dbd_socket, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    errno = saved_errno;
}

/*
 * Both ends write a message's length and then its body, and TCP holds the body back until the
 * length is acknowledged, which takes 40 ms. So send at once, and acknowledge whatever arrives.
 */
static void hasten_socket(void)
{
    const struct sigaction action = {.sa_handler = acknowledge, .sa_flags = SA_RESTART};
    for (int fd = STDERR_FILENO + 1; fd < FDS_SEARCHED; fd++) {
        if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0) {
            dbd_socket = fd;
            sigaction(SIGIO, &action, NULL);
            fcntl(fd, F_SETOWN, getpid());
            fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_ASYNC);
        }
    }
}

int connection_open(struct answer *answer)
{
    if (!handle) {
        /* It returns a handle even if slurmdbd is down. */
        errno = 0;
        handle = slurmdb_connection_get(NULL);
        if (errno != 0)
            return answer_failed(answer);
        if (!handle) {
            answer->outcome.code = EHOSTDOWN;
            answer->outcome.cause = "slurm.conf names no slurmdbd (AccountingStorageType)";
            return -EHOSTDOWN;
        }
    }
    /* Each time, since libslurm reconnects without a word. */
    hasten_socket();
    in_transaction = true;
    return 0;
}

void *connection(void)
{
    errno = 0;
    return handle;
}

void connection_release(bool failed)
{
    /* slurmdbd keeps a transaction open for us, which would go on showing its first snapshot. */
    if (!failed && in_transaction)
        failed = slurmdb_connection_commit(handle, false) != SLURM_SUCCESS;
    in_transaction = false;
    if (failed && handle) {
        dbd_socket = -1;
        slurmdb_connection_close(&handle);
        handle = NULL;
    }
}
