#include "control/mount/operations.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "control/mount/forest.h"

#define NAME_LIFE_SECONDS 0.1
#define BLOCK_BYTES 512

static struct timespec mounted_at;

static struct zf_forest *forest(void)
{
    return fuse_get_context()->private_data;
}

static struct zf_file *file_of(const struct fuse_file_info *info)
{
    return (struct zf_file *)(uintptr_t)info->fh; /* NOLINT(performance-no-int-to-ptr) */
}

static void *start(struct fuse_conn_info *connection, struct fuse_config *config)
{
    /*
     * Other hosts change the bytes unannounced, yet mmap() needs the page cache. So attributes are
     * never kept, the time of a mappable file always moves, and the kernel therefore drops its
     * pages before each read().
     */
    config->attr_timeout = 0;
    config->entry_timeout = NAME_LIFE_SECONDS;
    connection->want |= connection->capable & FUSE_CAP_AUTO_INVAL_DATA;
    /* With the first, O_TRUNC would throw away the changes in other programs' mappings. */
    connection->want &= ~(FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_READDIRPLUS);
    /* Reads through the page cache count against this limit too, which is otherwise 12. */
    connection->max_background = ZF_MOUNT_THREADS;
    clock_gettime(CLOCK_REALTIME, &mounted_at);
    return forest();
}

static mode_t type_of(enum zf_entry_kind kind)
{
    if (kind == ZF_ENTRY_FOLDER)
        return S_IFDIR;
    return kind == ZF_ENTRY_LINK ? S_IFLNK : S_IFREG;
}

static mode_t rights_of(const struct zf_entry *entry)
{
    if (entry->kind == ZF_ENTRY_FILE)
        return entry->writable ? 0644 : 0444;
    return entry->kind == ZF_ENTRY_LINK ? 0777 : 0555;
}

static int get_attributes(const char *path, struct stat *status, struct fuse_file_info *info)
{
    struct zf_entry entry;
    struct timespec time = mounted_at;
    int result = 0;

    if (info && info->fh)
        entry = zf_file_entry(file_of(info));
    else
        result = zf_forest_look(forest(), path, &entry);
    if (result)
        return result;
    if (entry.kind == ZF_ENTRY_FILE && zf_forest_is_mappable(forest(), path))
        clock_gettime(CLOCK_REALTIME, &time);
    *status = (struct stat){
        .st_mode = type_of(entry.kind) | rights_of(&entry),
        .st_nlink = 1,
        .st_uid = geteuid(),
        .st_gid = getegid(),
        .st_size = (off_t)entry.size,
        .st_blocks = (blkcnt_t)((entry.size + BLOCK_BYTES - 1) / BLOCK_BYTES),
        .st_atim = time,
        .st_mtim = time,
        .st_ctim = time,
    };
    return 0;
}

static int check_access(const char *path, int wanted)
{
    struct zf_entry entry;
    int result = zf_forest_look(forest(), path, &entry);

    if (result)
        return result;
    /* R_OK, W_OK and X_OK are the owner's bits, shifted. */
    return (mode_t)wanted & ~(rights_of(&entry) >> 6) ? -EACCES : 0;
}

static int read_link(const char *path, char *target, size_t capacity)
{
    return zf_forest_follow(forest(), path, target, capacity);
}

struct filling {
    void *buffer;
    fuse_fill_dir_t fill;
};

static void add_name(void *context, const char *name, enum zf_entry_kind kind)
{
    const struct filling *filling = context;

    filling->fill(filling->buffer, name, &(struct stat){.st_mode = type_of(kind)}, 0, 0);
}

static int read_folder(const char *path, void *buffer, fuse_fill_dir_t fill, ZF_UNUSED off_t offset,
                       ZF_UNUSED struct fuse_file_info *info,
                       ZF_UNUSED enum fuse_readdir_flags flags)
{
    struct zf_tree_folder folder = {add_name, &(struct filling){buffer, fill}};

    zf_tree_folder_add(&folder, ".", ZF_ENTRY_FOLDER);
    zf_tree_folder_add(&folder, "..", ZF_ENTRY_FOLDER);
    return zf_forest_list(forest(), path, &folder);
}

static int open_file(const char *path, struct fuse_file_info *info)
{
    struct zf_file *file = NULL;
    int result = zf_forest_open(forest(), path, (info->flags & O_ACCMODE) != O_RDONLY, &file);

    info->fh = (uintptr_t)file;
    info->direct_io = !zf_forest_is_mappable(forest(), path);
    return result;
}

static int release_file(ZF_UNUSED const char *path, struct fuse_file_info *info)
{
    zf_file_close(file_of(info));
    return 0;
}

static int read_file(ZF_UNUSED const char *path, char *bytes, size_t size, off_t offset,
                     struct fuse_file_info *info)
{
    return (int)zf_file_read(file_of(info), offset, bytes, size);
}

static int write_file(ZF_UNUSED const char *path, const char *bytes, size_t size, off_t offset,
                      struct fuse_file_info *info)
{
    return (int)zf_file_write(file_of(info), offset, bytes, size);
}

static int sync_file(ZF_UNUSED const char *path, ZF_UNUSED int data_only,
                     struct fuse_file_info *info)
{
    return zf_file_sync(file_of(info));
}

/* dd, cp and the shell's ">" truncate what they write to. As on a disk, that changes nothing. */
static int keep_size(const char *path, off_t size, ZF_UNUSED struct fuse_file_info *info)
{
    struct zf_entry entry;
    int result = zf_forest_look(forest(), path, &entry);

    if (result)
        return result;
    if (!entry.writable)
        return -EACCES;
    return (uint64_t)size > entry.size ? -EFBIG : 0;
}

static int keep_times(ZF_UNUSED const char *path, ZF_UNUSED const struct timespec times[2],
                      ZF_UNUSED struct fuse_file_info *info)
{
    return 0;
}

/* Left out, these would fail with "Function not implemented". */

static int refuse_node(ZF_UNUSED const char *path, ZF_UNUSED mode_t mode, ZF_UNUSED dev_t device)
{
    return -EPERM;
}

static int refuse_folder(ZF_UNUSED const char *path, ZF_UNUSED mode_t mode)
{
    return -EPERM;
}

static int refuse_removal(ZF_UNUSED const char *path)
{
    return -EPERM;
}

static int refuse_link(ZF_UNUSED const char *from, ZF_UNUSED const char *to)
{
    return -EPERM;
}

static int refuse_renaming(ZF_UNUSED const char *from, ZF_UNUSED const char *to,
                           ZF_UNUSED unsigned flags)
{
    return -EPERM;
}

static int refuse_mode(ZF_UNUSED const char *path, ZF_UNUSED mode_t mode,
                       ZF_UNUSED struct fuse_file_info *info)
{
    return -EPERM;
}

static int refuse_owner(ZF_UNUSED const char *path, ZF_UNUSED uid_t user, ZF_UNUSED gid_t group,
                        ZF_UNUSED struct fuse_file_info *info)
{
    return -EPERM;
}

const struct fuse_operations zf_mount_operations = {
    .init = start,
    .getattr = get_attributes,
    .access = check_access,
    .readlink = read_link,
    .readdir = read_folder,
    .open = open_file,
    .release = release_file,
    .read = read_file,
    .write = write_file,
    .fsync = sync_file,
    .truncate = keep_size,
    .utimens = keep_times,
    .mknod = refuse_node,
    .mkdir = refuse_folder,
    .unlink = refuse_removal,
    .rmdir = refuse_removal,
    .symlink = refuse_link,
    .link = refuse_link,
    .rename = refuse_renaming,
    .chmod = refuse_mode,
    .chown = refuse_owner,
};
