#include "fs/page.h"

#include "fs/attributes.h"

struct page page_begin(struct request *request)
{
    struct page page = {request, arena_new(&request->arena, char, request->size_bytes), 0};
    const uint64_t self = inode_number(request->place, request->node);
    if (request->offset < 1)
        page_add_name(&page, ".", 1, request->node.entry, self);
    if (request->offset < 2)
        page_add_name(&page, "..", 2, request->node.entry, FUSE_ROOT_ID);
    return page;
}

bool page_has_room(const struct page *page, const char *name)
{
    const size_t entry_bytes =
        fuse_add_direntry_plus(page->request->reply_to, NULL, 0, name, NULL, 0);
    return entry_bytes <= page->request->size_bytes - page->used_bytes;
}

bool page_add(struct page *page, const char *name, uint64_t key,
              const struct fuse_entry_param *found)
{
    const size_t left_bytes = page->request->size_bytes - page->used_bytes;
    const size_t entry_bytes =
        fuse_add_direntry_plus(page->request->reply_to, page->bytes + page->used_bytes, left_bytes,
                               name, found, (off_t)key);
    if (entry_bytes > left_bytes)
        return false;
    page->used_bytes += entry_bytes;
    return true;
}

bool page_add_name(struct page *page, const char *name, uint64_t key, const struct entry *entry,
                   uint64_t inode_number)
{
    const mode_t type = entry->is_link ? S_IFLNK : S_IFREG;
    const struct fuse_entry_param found = {
        .attr = {.st_ino = inode_number, .st_mode = entry->is ? S_IFDIR : type},
    };
    return page_add(page, name, key, &found);
}

int page_reply(const struct page *page)
{
    fuse_reply_buf(page->request->reply_to, page->bytes, page->used_bytes);
    return 0;
}
