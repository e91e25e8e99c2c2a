#include "fs/attributes.h"

enum {
    BLOCK_BYTES = 512,
    NS_PER_US = 1000
};

bool is_present(const struct request *request, const struct entry *entry, const struct job *job)
{
    const struct query *view = request->place->view;
    switch (entry->presence) {
    case IN_USER_GATE:
        return query_gate(view) == GATE_USER && query_depth(view) == 0;
    case IN_ACCOUNT_GATE:
        return query_gate(view) == GATE_ACCOUNT && query_depth(view) == 0;
    case WHILE_RUNNING:
        return job && job_is_active(job) && job_last_run(job)->start != 0 &&
               (request->fs->shared || job_last_run(job)->uid == request->fs->uid);
    case ALWAYS:
    case LISTED_IN_GATES:
        break;
    }
    return true;
}

uint64_t inode_number(const struct place *place, struct node node)
{
    /* grep and find walk a large directory in this order, which is then the store's. */
    return (place->path_hash >> 2) + ((uint64_t)node.job << TREE_INDEX_BITS) +
           tree_index(node.entry);
}

struct door door_of(const struct place *place, const struct entry *entry)
{
    return (struct door){
        .audience = entry->audience,
        .view = place->view,
        .jobs_uid = place->jobs_uid,
        .passable = entry->is == FOLDER_USERS || entry->is == FOLDER_ACCOUNTS,
    };
}

bool has_acl(const struct request *request, const struct entry *entry)
{
    return request->fs->shared && entry->audience != AUDIENCE_ANYONE &&
           entry->audience != AUDIENCE_JOB_OWNER;
}

static mode_t permissions(const struct request *request, const struct place *place,
                          const struct entry *entry)
{
    const mode_t all = entry->is ? 0555 : 0444;
    if (!request->fs->shared || entry->audience == AUDIENCE_JOB_OWNER)
        return all & S_IRWXU;
    if (!access_is_open(request->site, entry->audience))
        return (all & (S_IRWXU | S_IRWXG)) | (door_of(place, entry).passable ? S_IXOTH : 0);
    /* Without group bits the kernel asks for no ACL. The root's it would ask for on every walk. */
    if (entry_is_of_job(entry) || entry->is == FOLDER_ROOT)
        return all & (S_IRWXU | S_IRWXO);
    return all;
}

static struct fuse_entry_param describe(const struct request *request, const struct place *place,
                                        struct node node, int64_t mtime_us)
{
    const struct entry *entry = node.entry;
    const struct timespec time = {mtime_us / G_USEC_PER_SEC, mtime_us % G_USEC_PER_SEC * NS_PER_US};
    const mode_t type = entry->is ? S_IFDIR : S_IFREG;
    const struct stat attributes = {
        .st_ino = inode_number(place, node),
        .st_mode = entry->is_link ? S_IFLNK | 0777 : type | permissions(request, place, entry),
        .st_nlink = 1, /* in a directory: "its subdirectories are not counted" */
        .st_uid = request->fs->uid,
        .st_gid = request->fs->gid,
        .st_atim = time,
        .st_mtim = time,
        .st_ctim = time,
    };
    return (struct fuse_entry_param){
        .ino = node_id(node),
        .attr = attributes,
        .attr_timeout = KEEP_LONG_S,
    };
}

/* The kernel keeps a listing until it sees another mtime, so the mtime is the listing's version. */
struct fuse_entry_param describe_directory(const struct request *request, const struct place *place,
                                           struct node node)
{
    const struct fs *fs = request->fs;
    int64_t mtime_us = fs->mounted_us;
    bool announced = true;
    /* An ordinary user's own mount polls only while it hears from readers. */
    const bool always_polls = fs->shared;
    switch (node.entry->is) {
    case FOLDER_MEMBERSHIPS:
    case FOLDER_USERS:
    case FOLDER_ACCOUNTS:
    case FOLDER_PARTITIONS:
        mtime_us = fs->names_changed_us;
        announced = always_polls && node.entry->is != FOLDER_MEMBERSHIPS;
        break;
    case FOLDER_JOBS:
        mtime_us = place->jobs_changed_us;
        announced = always_polls && node.version == request->site->figures_version;
        if (query_follows_clock(place->view, request->site, request->now)) {
            /* Never the time that it will have once it stops following the clock. */
            mtime_us = MAX(mtime_us + 1, request->now * G_USEC_PER_SEC);
            announced = false;
        }
        break;
    default:
        break;
    }
    struct fuse_entry_param found = describe(request, place, node, mtime_us);
    found.entry_timeout = KEEP_LONG_S;
    found.attr_timeout = announced ? KEEP_LONG_S : KEEP_BRIEFLY_S;
    return found;
}

bool is_announced(const struct request *request, struct node directory, const struct job *job)
{
    const struct job_name name = job_name_of(job);
    char text[JOB_NAME_BYTES];
    job_name_format(&name, request->site->directory->local_cluster, text);
    const struct node jobs = node_of_jobs(directory.place, request->site);
    return node_id(node_of_job(jobs, job->number, text)) == node_id(directory);
}

struct fuse_entry_param describe_job(const struct request *request, struct node node, int64_t mtime,
                                     bool steady)
{
    struct fuse_entry_param found = describe(request, request->place, node, mtime * G_USEC_PER_SEC);
    found.entry_timeout = found.attr_timeout = steady ? KEEP_LONG_S : KEEP_BRIEFLY_S;
    return found;
}

struct fuse_entry_param describe_file(const struct request *request, const struct place *place,
                                      struct node node, const struct content *content)
{
    struct fuse_entry_param found = describe(request, place, node, content->mtime_us);
    const size_t size_bytes = content->bytes ? g_bytes_get_size(content->bytes) : 0;
    /* Tells two versions apart whose hashes agree in the few bits that a node id has room for. */
    found.generation = (uint32_t)(content->hash >> 32);
    found.attr.st_size = (off_t)size_bytes;
    found.attr.st_blocks = (blkcnt_t)((size_bytes + BLOCK_BYTES - 1) / BLOCK_BYTES);
    if (node.entry->audience == AUDIENCE_JOB_OWNER)
        found.attr.st_uid = content->job_uid;
    return found;
}
