/*
 * libzfab: a program's use of a zfab fabric. Build with `pkg-config --cflags --libs zfab`.
 *
 *     struct zf_host *host;
 *     struct zf_region *region;
 *
 *     if (zf_connect(NULL, "host0", &host) || zf_region_open(host, "scratch", 0, &region) ||
 *         zf_write(region, 0, "hello", 5))
 *         fprintf(stderr, "%s\n", zf_last_error());
 *
 * Errors. A call that can fail returns a negative enum zf_code, and otherwise 0 or a count. It
 * leaves a sentence for the user in zf_last_error(), and sets the handle that it was to make to
 * NULL. Calls that free a handle take NULL. The library never exits, installs no signal handler,
 * and prints only for ZF_MAP_PRINT_FATAL. Any call may change errno, which means nothing after it.
 *
 * Conventions. Sizes and offsets are in bytes, and times in nanoseconds. A `timeout_ns` of 0 does
 * not wait, and ZF_FOREVER has no limit. What a call gives comes last. Names are UTF-8 and are
 * copied; text that a handle gives lasts as long as the handle. An operation zf_X() blocks, and
 * zf_queue_X() adds the same to a queue. Names that begin zf_ or ZF_ are the library's.
 *
 * Threads. Any number may use a host or a region at once. A queue, an inbox or an outbox is for one
 * at a time. No call is safe in a signal handler, nor may a thread be cancelled in one. After
 * fork(), the child's calls on the parent's handles fail, and it connects anew.
 *
 * Order. An operation that has completed is seen by every operation that starts later, from any
 * host. Those in flight together take effect in any order, and so do the packets of a long one,
 * unless they are ordered operations of one queue.
 *
 * Compatibility. A program built with this header runs with any later libzfab.so.1. Those
 * may add calls, flags, codes and other values of enums. An earlier one refuses a flag or a value
 * that it does not know with ZF_ERR_INVALID. Flags that are not named here must be zero.
 */
#ifndef ZFAB_H
#define ZFAB_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises with each release that adds to this header. Its new calls are in version ZFAB_1.N. */
#define ZF_LIBRARY_MINOR 0

#define ZF_FOREVER UINT64_MAX

/* ---- Errors ---- */

/* Treat a code that you do not know as ZF_ERR_FAILED. */
enum zf_code {
    ZF_ERR_FAILED = -1,       /* none of the others */
    ZF_ERR_INVALID = -2,      /* the call is wrong, or names what does not exist */
    ZF_ERR_RANGE = -3,        /* the bytes are not all in the region; nothing was done */
    ZF_ERR_NO_NODE = -4,      /* there is no node to connect to */
    ZF_ERR_GONE = -5,         /* the node has stopped or does not answer: connect anew */
    ZF_ERR_UNAVAILABLE = -6,  /* the node will not give what was asked for, or not yet */
    ZF_ERR_DENIED = -7,       /* the bridge or the responder refused the operation */
    ZF_ERR_REVOKED = -8,      /* the region was removed, resized or taken away: open it anew */
    ZF_ERR_RESET = -9,        /* the memory was reset since the region was opened: open it anew */
    ZF_ERR_UNREACHABLE = -10, /* the bridge is down, or has no route */
    ZF_ERR_TIMEOUT = -11,     /* no response came; the operation may have taken effect */
    ZF_ERR_UNSUPPORTED = -12, /* one of the two ends lacks the operation, or has it disabled */
    ZF_ERR_BUSY = -13,        /* there is no room now; try again later */
    ZF_ERR_NO_MEMORY = -14,   /* the program's own memory ran out; its handles still work */
    ZF_ERR_POISONED = -15,    /* the data is marked as bad */
    ZF_ERR_MEDIA = -16,       /* the media could not store or give the data */
    ZF_ERR_CANCELED = -17,    /* an ordered operation before this one has failed */
};

/* Why this thread's last call failed and, where there is one, the fix. Never NULL. */
const char *zf_last_error(void);

/* A few fixed words for a code. Never NULL. */
const char *zf_strerror(int code);

/* The library's release, such as "0.1.0". */
const char *zf_version(void);

/* ---- Hosts ---- */

/* A connection to a node, through which the program acts as one of the node's bridges. */
struct zf_host;

/*
 * With no `socket`, it takes ZFAB_SOCKET, or else the one running fabric. With no `bridge`, each
 * region is opened through a bridge that is granted it.
 */
int zf_connect(const char *socket, const char *bridge, struct zf_host **host);

/* Close the host's regions, inboxes and outboxes first. */
void zf_disconnect(struct zf_host *host);

enum zf_setting {
    /* How long a waiting thread polls before it sleeps: 20 us at first. ZF_FOREVER never sleeps. */
    ZF_SET_SPIN_NS = 1,
    /* How long the node may be silent before it is taken to be hung: 30 s at first. */
    ZF_SET_PATIENCE_NS = 2,
};

int zf_set(struct zf_host *host, enum zf_setting setting, uint64_t value);

/* ---- Regions ---- */

struct zf_region;

/* For zf_region_open(): any bridge that may read will do. Without it, a writer is preferred. */
#define ZF_OPEN_ANY_READER 1U

/* Opens a region of the topology file. Whether a write is allowed is for the memory to say. */
int zf_region_open(struct zf_host *host, const char *name, unsigned flags,
                   struct zf_region **region);

/* Destroy the region's queues, mappings and inboxes first. */
void zf_region_close(struct zf_region *region);

uint64_t zf_region_size(const struct zf_region *region);
int zf_region_is_writable(const struct zf_region *region);

/* The name of the bridge that it is reached through. */
const char *zf_region_bridge(const struct zf_region *region);

/*
 * Move any number of bytes, at any alignment, and return once the memory has answered for all.
 * After a failure, any part may have been moved.
 */
int zf_read(struct zf_region *region, uint64_t offset, void *bytes, size_t size);
int zf_write(struct zf_region *region, uint64_t offset, const void *bytes, size_t size);

/* ---- Queues: operations in asynchronous batches ---- */

/*
 * Add operations, submit them together, and collect one completion for each, in any order. Give
 * each thread its own queue: queues share nothing, and need no lock or system call while busy.
 */
struct zf_queue;

/* With this many operations added and not yet collected, adding fails with ZF_ERR_BUSY. */
#define ZF_QUEUE_DEPTH 1024

/* The size of zf_queue_buffer(). */
#define ZF_QUEUE_BUFFER_SIZE (4U << 20)

/* In a failed completion's `flags`: it is certain that no part of the operation took effect. */
#define ZF_COMPLETION_NO_EFFECT 1U

/* Its size is fixed. Later versions give meanings to `reserved`, which is zero until then. */
struct zf_completion {
    uint64_t tag;    /* as given when the operation was added */
    uint64_t value;  /* the result, of an operation that has one */
    uint64_t done;   /* how many leading bytes are known to have been moved */
    int32_t error;   /* 0, or an enum zf_code */
    uint16_t flags;  /* ZF_COMPLETION_... */
    uint16_t reason; /* the Gen-Z Reason, if the responder refused */
    uint64_t reserved[2];
};

int zf_queue_create(struct zf_region *region, struct zf_queue **queue);

/* Abandons what is in flight. Such writes may yet land, so drain the queue if that matters. */
void zf_queue_destroy(struct zf_queue *queue);

/*
 * Memory that the queue shares with the bridge, for the program to use as it likes. An operation
 * whose bytes lie in it copies nothing.
 */
void *zf_queue_buffer(struct zf_queue *queue);

/* Add an operation, of any size. Leave `bytes` alone until its completion has been collected. */
int zf_queue_read(struct zf_queue *queue, uint64_t offset, void *bytes, size_t size, uint64_t tag);
int zf_queue_write(struct zf_queue *queue, uint64_t offset, const void *bytes, size_t size,
                   uint64_t tag);

/* Starts what was added, without waiting. What the bridge has no room for starts in later calls. */
int zf_queue_submit(struct zf_queue *queue);

/*
 * Submits, and collects up to `capacity` completions. Waits up to `timeout_ns` for the first, but
 * not if none is due. Returns how many; zf_last_error() explains the first of them that failed. If
 * the node goes, every operation still completes, with an error.
 */
int zf_queue_wait(struct zf_queue *queue, struct zf_completion *completions, unsigned capacity,
                  uint64_t timeout_ns);

/* Submits, waits for every operation, discards the completions, and returns the first error. */
int zf_queue_drain(struct zf_queue *queue);

/* How many operations were added and are not yet collected. */
unsigned zf_queue_pending(const struct zf_queue *queue);

/* ---- Large reads and copies ---- */

/*
 * As zf_read() and zf_queue_read(), but one request fetches up to 16 KiB where a plain Read fetches
 * 256 bytes. ZF_ERR_UNSUPPORTED if the responder has no large reads, as a router has none.
 */
int zf_read_large(struct zf_region *region, uint64_t offset, void *bytes, size_t size);
int zf_queue_read_large(struct zf_queue *queue, uint64_t offset, void *bytes, size_t size,
                        uint64_t tag);

/* The source's memory sends the bytes (Buffer Put). Otherwise the other fetches them (Get). */
#define ZF_COPY_PUT 1U

/*
 * Has the memories copy the bytes between them. Both regions must be open on one host and through
 * one bridge, and may be the same if the ranges do not overlap. After a failure, any part may have
 * been copied. ZF_ERR_UNREACHABLE or ZF_ERR_UNSUPPORTED if the memories cannot talk to each other:
 * docs/moves.md says when. For a region on a point-to-point link, it reads and writes the bytes.
 */
int zf_region_copy(struct zf_region *to, uint64_t to_offset, struct zf_region *from,
                   uint64_t from_offset, uint64_t size, unsigned flags);

/*
 * Adds a copy of less than 4 GiB into the queue's region. Keep `from` open until it is collected.
 * Unlike zf_region_copy(), it need not notice that `from` was replaced or reset since its last use.
 */
int zf_queue_copy(struct zf_queue *queue, uint64_t offset, struct zf_region *from,
                  uint64_t from_offset, uint64_t size, unsigned flags, uint64_t tag);

/* ---- Persistent media and poison ---- */

/* Whether a memory with a media file holds it. If not, the next four make nothing durable. */
int zf_region_is_persistent(const struct zf_region *region);

/*
 * Sends a Persistent Flush. When it returns 0, every write or atomic on the region that had
 * completed, from any host, will outlast a crash or a loss of power. It waits for as long as the
 * disk takes, and needs the right to write.
 */
int zf_persist(struct zf_region *region);

/* The same for some of the bytes. It is sure to cover only what completed before it was added. */
int zf_queue_persist(struct zf_queue *queue, uint64_t offset, uint64_t size, uint64_t tag);

/* Writes that are durable when they complete. For many bytes, zf_persist() afterwards is faster. */
int zf_write_persistent(struct zf_region *region, uint64_t offset, const void *bytes, size_t size);
int zf_queue_write_persistent(struct zf_queue *queue, uint64_t offset, const void *bytes,
                              size_t size, uint64_t tag);

#define ZF_POISON_SIZE 64
#define ZF_POISON_MAX (4U << 20) /* in one memory; less if it is scattered */

/*
 * Marks lines of ZF_POISON_SIZE bytes as bad. Whatever reads one, or writes part of one, then fails
 * with ZF_ERR_POISONED. A write of the whole line cures it.
 */
int zf_poison(struct zf_region *region, uint64_t offset, uint64_t size);

/* ---- Ordered operations ---- */

/*
 * A queue's ordered operations take effect once each and in the order in which they were added, and
 * a long one in the order of its bytes, whatever the links lose, repeat or reorder. So a flag may
 * follow its data with no wait between. Their completions still come in any order, and the queue's
 * other operations are not ordered with them.
 *
 * None takes effect unless all before it have. Once one has failed, every later one that had not
 * yet taken effect fails too, mostly with ZF_ERR_CANCELED: make a new queue to go on.
 * A call that returns an error has added nothing and stops nothing, so check it before adding what
 * must follow. docs/ordered.md has the whole model.
 */

/* The write is durable before it completes, and before the next ordered operation is sent. */
#define ZF_ORDERED_PERSISTENT 1U

int zf_queue_read_ordered(struct zf_queue *queue, uint64_t offset, void *bytes, size_t size,
                          uint64_t tag);
int zf_queue_write_ordered(struct zf_queue *queue, uint64_t offset, const void *bytes, size_t size,
                           unsigned flags, uint64_t tag);

/* Makes the ordered writes before it durable, before any ordered operation after it is sent. */
int zf_queue_persist_ordered(struct zf_queue *queue, uint64_t tag);

/* ---- Address translation ---- */

#define ZF_LOCATION_WRITABLE 1U /* the memory would take the bridge's write */
#define ZF_LOCATION_CACHED 2U   /* the bridge answered from its cache */

/* Its size is fixed, as a completion's is. */
struct zf_location {
    uint64_t media_offset; /* of the byte, in its memory's media */
    uint64_t size;         /* 1 or more bytes from there lie together, with the same rights */
    uint16_t sid, cid;     /* of the memory */
    uint32_t flags;        /* ZF_LOCATION_... */
    uint64_t reserved[3];
};

/* The memory is asked, even if the bridge's cache has the answer. */
#define ZF_TRANSLATE_FRESH 1U

/*
 * Asks the memory that holds a byte where it lies and what the bridge may do with it, without
 * touching it. ZF_ERR_DENIED if the bridge may not read it. The answer grants nothing: each access
 * is still checked. docs/translation.md says how long a cached one can be out of date.
 */
int zf_translate(struct zf_region *region, uint64_t offset, unsigned flags,
                 struct zf_location *location);

/* ---- Mappings: loads and stores ---- */

/*
 * A mapping is this process's cache of a region, in pages of 4 KiB that are read when first
 * touched. Other hosts are sure to see a store only after zf_flush(), though it may reach them
 * sooner. A load is sure to see theirs only after zf_refresh(). Only the bytes that changed are
 * written, so hosts may share a page. The processor's atomic instructions work among this process's
 * threads alone.
 *
 * An access that the fabric cannot serve raises SIGBUS. A child of fork() has no mappings. Any
 * number of threads may use a mapping, but none while it is being unmapped. Do not give its
 * addresses to munmap(), mremap(), mprotect() or madvise(). docs/mapping.md has the whole model.
 */

#define ZF_MAP_READ_ONLY 1U /* stores raise SIGSEGV */
/* Nobody else writes these bytes, so all the changes to a page may go in one write. */
#define ZF_MAP_SOLE_WRITER 2U
/* Before a SIGBUS that has no handler ends the process, print its cause on standard error. */
#define ZF_MAP_PRINT_FATAL 4U

/* How many bytes of a mapping zf_map() keeps resident. Past that, the oldest pages are evicted. */
#define ZF_MAP_RESIDENT (256U << 20)

/* Maps bytes at any alignment. `*address` is aligned as `offset` is, up to a page. */
int zf_map(struct zf_region *region, uint64_t offset, size_t size, unsigned flags, void **address);

/* The same, with another resident limit, of 64 KiB or more. */
int zf_map_bounded(struct zf_region *region, uint64_t offset, size_t size, unsigned flags,
                   size_t resident, void **address);

/* Flushes, and removes the mapping even if that fails. `address` is what zf_map() gave. */
int zf_unmap(void *address);

/*
 * Writes back the changes to the pages that hold these bytes. When it returns 0, every host can
 * read them, and on persistent media they are durable. After a failure they are still in the
 * mapping, and the next flush sends them again.
 */
int zf_flush(const void *address, size_t size);

/*
 * Makes later loads from these bytes read the region anew. It first writes back the changes to
 * their pages, and if that fails it leaves the pages as they are.
 */
int zf_refresh(const void *address, size_t size);

/* Forgets whole pages, with any changes that have not yet been written back. */
int zf_discard(void *address, size_t size);

#define ZF_PREFETCH_FOR_STORES 1U

/*
 * Reads the pages now, and returns an error where an access would raise SIGBUS. It takes up to half
 * the resident limit. Without privileges, a system call gives EFAULT for a page that is not
 * resident, so call this before write() from a mapping, and with ZF_PREFETCH_FOR_STORES before
 * read() into one.
 */
int zf_prefetch(const void *address, size_t size, unsigned flags);

/* Why the mapping last raised SIGBUS, as a code and in zf_last_error(); 0 if it never has. */
int zf_map_error(const void *address);

enum zf_map_counter {
    ZF_MAP_COUNT_FAULTS = 0,
    ZF_MAP_COUNT_FAILED_FAULTS = 1,
    ZF_MAP_COUNT_PAGES_READ = 2,
    ZF_MAP_COUNT_PAGES_EVICTED = 3,
    ZF_MAP_COUNT_PAGES_RESIDENT = 4, /* now */
    ZF_MAP_COUNT_PAGES_DIRTY = 5,    /* now */
    ZF_MAP_COUNT_WRITES = 6,
    ZF_MAP_COUNT_BYTES_WRITTEN = 7,
};

/* A counter of the mapping that holds `address`, or a negative code. */
int64_t zf_map_count(const void *address, enum zf_map_counter counter);

/* ---- Atomics ---- */

/*
 * The memory changes a little-endian word in one step, and gives the value that it had before. An
 * atomic that succeeds was executed exactly once, whatever the links lose or repeat. One that
 * fails was executed once or not at all; ZF_COMPLETION_NO_EFFECT says when it is surely the latter.
 */
enum zf_atomic_op {
    ZF_ATOMIC_ADD = 1, /* wraps around */
    ZF_ATOMIC_SWAP = 2,
    ZF_ATOMIC_CAS = 3, /* stores the operand if the old value is `expected` */
    ZF_ATOMIC_AND = 4,
    ZF_ATOMIC_OR = 5,
    ZF_ATOMIC_XOR = 6,
    ZF_ATOMIC_MIN = 7,
    ZF_ATOMIC_MAX = 8,
    ZF_ATOMIC_SIGNED_MIN = 9,
    ZF_ATOMIC_SIGNED_MAX = 10,
    ZF_ATOMIC_FETCH = 11, /* changes nothing, so it needs only the right to read */
};

/*
 * `size` is 1, 2, 4 or 8 bytes, and `offset` a multiple of it. `operand` and `expected` must fit in
 * the word, as unsigned or as negative numbers. `old` may be NULL; it is not sign-extended.
 */
int zf_atomic(struct zf_region *region, enum zf_atomic_op which, uint64_t offset, unsigned size,
              uint64_t operand, uint64_t expected, uint64_t *old);

/* The old value is the completion's `value`. */
int zf_queue_atomic(struct zf_queue *queue, enum zf_atomic_op which, uint64_t offset, unsigned size,
                    uint64_t operand, uint64_t expected, uint64_t tag);

/*
 * Short forms for 64-bit words. zf_atomic_cas() has stored `value` if `*old` is `expected`. As in
 * C11, and unlike zf_atomic(), it takes `expected` first.
 */
int zf_atomic_add(struct zf_region *region, uint64_t offset, uint64_t addend, uint64_t *old);
int zf_atomic_swap(struct zf_region *region, uint64_t offset, uint64_t value, uint64_t *old);
int zf_atomic_cas(struct zf_region *region, uint64_t offset, uint64_t expected, uint64_t value,
                  uint64_t *old);
int zf_atomic_fetch(struct zf_region *region, uint64_t offset, uint64_t *value);

/* ---- Patterns: the memory fills or searches a range, and its bytes stay there ---- */

#define ZF_PATTERN_SIZE_MAX 64

/*
 * Repeats the pattern from `offset` on; the last copy may be cut short. It is a write in all else:
 * after a failure any part may have been set, and zf_persist() makes it durable.
 */
int zf_pattern_set(struct zf_region *region, uint64_t offset, uint64_t size, const void *pattern,
                   size_t pattern_size);

/* Finds the places that do not hold the pattern. */
#define ZF_PATTERN_DIFFERENT 1U

/*
 * Counts the places that hold the pattern. The places are `offset` and every `stride` bytes after
 * it, while the whole pattern fits in the range; they may overlap. It needs the right to read, and
 * like a long read it is no snapshot.
 */
int zf_pattern_count(struct zf_region *region, uint64_t offset, uint64_t size, const void *pattern,
                     size_t pattern_size, uint64_t stride, unsigned flags, uint64_t *count);

/* Returns 1 and the first such place's offset in the region, or 0 if there is none. */
int zf_pattern_match(struct zf_region *region, uint64_t offset, uint64_t size, const void *pattern,
                     size_t pattern_size, uint64_t stride, unsigned flags, uint64_t *place);

/* ---- Gathers and scatters: several reads or writes in one step ---- */

#define ZF_SEGMENTS_MAX 8
#define ZF_SEGMENT_BYTES_MAX 192 /* of all the segments together */

/* Its size is fixed, as a completion's is. */
struct zf_segment {
    uint64_t offset; /* in the region, at any alignment */
    void *bytes;     /* a scatter only reads them */
    size_t size;
    uint64_t reserved; /* must be 0 */
};

/*
 * The segments travel in one encapsulated request, and must lie in one memory. That executes all
 * or none, in order and with nothing between them, so a gather never sees part of a scatter. A
 * scatter that fails has been executed whole or not at all. zf_persist() makes it durable.
 */
int zf_gather(struct zf_region *region, const struct zf_segment *segments, unsigned count);
int zf_scatter(struct zf_region *region, const struct zf_segment *segments, unsigned count);

/* ---- IO devices ---- */

/*
 * A connection to one logical unit of an IO unit, through its block service. Any number of threads
 * may use it at once, and their commands are in flight together. docs/io-use.md has the whole
 * model.
 */
struct zf_io;

/*
 * `target` is PORT-GUID/CONTROLLER-GUID/SERVICE/UNIT, with SERVICE#INDEX where the controller
 * repeats the name. An error names the step that failed; with ZF_ERR_INVALID it lists what is
 * there.
 */
int zf_io_open(struct zf_host *host, const char *target, unsigned flags, struct zf_io **io);

/* Does not flush, and abandons what is in flight. Close it before its host. */
void zf_io_close(struct zf_io *io);

const char *zf_io_target(const struct zf_io *io);
const char *zf_io_bridge(const struct zf_io *io);
uint64_t zf_io_size(const struct zf_io *io);
int zf_io_is_writable(const struct zf_io *io);

/*
 * Move any number of bytes, at any alignment. If the path fails, they carry on by another. After a
 * failure, any part may have been moved. ZF_ERR_REVOKED, ZF_ERR_RESET and ZF_ERR_GONE end the
 * handle; after any other, the next call tries again.
 */
int zf_io_read(struct zf_io *io, uint64_t offset, void *bytes, size_t size);
int zf_io_write(struct zf_io *io, uint64_t offset, const void *bytes, size_t size);

/* When it returns 0, every write to the unit that had completed is on its disk. */
int zf_io_flush(struct zf_io *io);

/* A write that is on the disk when it completes. */
int zf_io_write_persistent(struct zf_io *io, uint64_t offset, const void *bytes, size_t size);

/*
 * The same, as on a zf_queue: add up to ZF_QUEUE_DEPTH, and collect a completion for each. A flush
 * is sure to cover only the writes that completed before it was added.
 */
int zf_io_queue_read(struct zf_io *io, uint64_t offset, void *bytes, size_t size, uint64_t tag);
int zf_io_queue_write(struct zf_io *io, uint64_t offset, const void *bytes, size_t size,
                      uint64_t tag);
int zf_io_queue_write_persistent(struct zf_io *io, uint64_t offset, const void *bytes, size_t size,
                                 uint64_t tag);
int zf_io_queue_flush(struct zf_io *io, uint64_t tag);

int zf_io_submit(struct zf_io *io);
/* While it looks for another path, it may outlast `timeout_ns`. */
int zf_io_wait(struct zf_io *io, struct zf_completion *completions, unsigned capacity,
               uint64_t timeout_ns);
int zf_io_drain(struct zf_io *io);
unsigned zf_io_pending(struct zf_io *io);

#define ZF_IO_BUFFER_SIZE (4U << 20)

/* Memory that the IO unit itself reads and writes. An operation on bytes in it copies nothing. */
void *zf_io_buffer(struct zf_io *io);

enum zf_io_counter {
    ZF_IO_COUNT_COMMANDS = 0,
    ZF_IO_COUNT_REPEATS = 1, /* commands that were unanswered when their connection ended */
    ZF_IO_COUNT_CONNECTIONS = 2,
    ZF_IO_COUNT_MOVES = 3, /* to another path */
    ZF_IO_COUNT_PATHS = 4, /* that the manager last gave: 2 if there is an alternate */
};

/* A counter, or a negative code. */
int64_t zf_io_count(struct zf_io *io, enum zf_io_counter counter);

/* The library makes these, and later versions may add to the end. They last as long as the list. */
struct zf_io_entry {
    const char *target;
    const char *component;  /* the IO unit's name */
    const char *controller; /* the controller's */
    const char *bridge;     /* that found it */
    uint64_t size;
    int writable;
};

struct zf_io_list;

/* Finds the units in reach of the host's bridge, or of any. Each has an entry for each service. */
int zf_io_list(struct zf_host *host, struct zf_io_list **list);
void zf_io_list_free(struct zf_io_list *list);

/* NULL past the last. */
const struct zf_io_entry *zf_io_list_entry(const struct zf_io_list *list, size_t index);

/* 0, or why an IO unit that the manager named is left out, as a code and in zf_last_error(). */
int zf_io_list_error(const struct zf_io_list *list);

/* ---- Coherent regions ---- */

/*
 * A bridge caches the lines of a region that has `coherent: true`. Reads, writes and atomics use
 * the cache by themselves, and always see the last write from any host. The calls here only choose
 * when lines move. On any other region they fail with ZF_ERR_UNSUPPORTED.
 */
int zf_region_is_coherent(const struct zf_region *region);

#define ZF_CACHE_LINE_SIZE 64
#define ZF_CACHE_SIZE (256U << 10) /* of one bridge */

#define ZF_FETCH_EXCLUSIVE 1U /* for writing, which needs that right */

/* Brings in the lines that the bytes touch. It is no lock: they may leave again at any moment. */
int zf_cache_fetch(struct zf_region *region, uint64_t offset, uint64_t size, unsigned flags);

/*
 * When it returns 0, this bridge holds no change to those lines from before the call: the memory
 * has them. The exception is a bridge that was cut off for seconds, and whose line the memory had
 * given up before the call; ZF_CACHE_COUNT_REFUSED_WRITEBACKS counts those. zf_persist() does the
 * same for the whole region.
 */
int zf_cache_write_back(struct zf_region *region, uint64_t offset, uint64_t size);

/* The same, and gives up the unchanged lines too, so that the next writer need not wait. */
int zf_cache_release(struct zf_region *region, uint64_t offset, uint64_t size);

enum zf_line_state {
    ZF_LINE_ABSENT = 0,
    ZF_LINE_SHARED = 1,
    ZF_LINE_EXCLUSIVE = 2,
    ZF_LINE_MODIFIED = 3,
};

/* The state of the line at `offset`, or a negative code. */
int zf_cache_state(struct zf_region *region, uint64_t offset);

enum zf_cache_counter {
    ZF_CACHE_COUNT_ACCESSES = 0, /* one for each line that a read, a write or an atomic touched */
    ZF_CACHE_COUNT_FETCHES = 1,
    ZF_CACHE_COUNT_WRITEBACKS = 2,
    ZF_CACHE_COUNT_RELEASES = 3,
    ZF_CACHE_COUNT_RECALLS = 4,
    ZF_CACHE_COUNT_REFUSED_WRITEBACKS = 5, /* the memory no longer took this bridge for the owner */
};

/* For all programs and regions of the region's bridge, since it started; or a negative code. */
int64_t zf_cache_count(struct zf_region *region, enum zf_cache_counter counter);

/* ---- Leases ---- */

/*
 * Leases the region, or the whole memory, that the topology file names `name` and gives a `lease`
 * list. It is the host's bridge's alone for `term_ns`, from 100 ms to a year, and reads as zeros:
 * open it under the same name. The lease is the bridge's, so it outlasts the program.
 *
 * While there is another lease, it keeps trying for `timeout_ns`, and then fails with ZF_ERR_BUSY.
 * `id`, which may be NULL, gets a number that tells this lease from any other.
 */
int zf_lease_acquire(struct zf_host *host, const char *name, uint64_t term_ns, uint64_t timeout_ns,
                     uint64_t *id);

/*
 * Makes the lease end `term_ns` from now. Here and below, an `id` of 0 means whichever lease is
 * held, and one that has ended gives ZF_ERR_REVOKED, as does any use of its region.
 */
int zf_lease_renew(struct zf_host *host, const char *name, uint64_t id, uint64_t term_ns);

/* Ends it, and returns once its keys are dead and its bytes erased. Expiry does the same. */
int zf_lease_release(struct zf_host *host, const char *name, uint64_t id);

/* ---- Messages, interrupts and watches ---- */

/*
 * A context of the topology file names its receivers and its senders. An outbox sends to one
 * receiver, and an inbox waits. Each is for one thread at a time, and is closed before its host or
 * region. docs/signals.md has the whole model.
 */
struct zf_outbox;
struct zf_inbox;

#define ZF_MESSAGE_SIZE_MAX (512U << 10)
#define ZF_INTERRUPT_VECTORS 64

/* `to` is a receiver's name, or NULL if there is only one. */
int zf_outbox_open(struct zf_host *host, const char *context, const char *to,
                   struct zf_outbox **outbox);
void zf_outbox_close(struct zf_outbox *outbox);

/* The message is sent once and not acknowledged. It arrives whole or not at all. */
#define ZF_SEND_UNRELIABLE 1U

/*
 * Returns 0 once the message is in an inbox, exactly once. If none has room within `timeout_ns`, it
 * gives ZF_ERR_BUSY, and nothing was delivered. After ZF_ERR_TIMEOUT, ZF_ERR_RESET or ZF_ERR_GONE
 * it was delivered once or not at all.
 */
int zf_outbox_send(struct zf_outbox *outbox, const void *bytes, size_t size, unsigned flags,
                   uint64_t timeout_ns);

/* Returns 0 once the vector is pending at the receiver, where it stays until an inbox takes it. */
int zf_outbox_interrupt(struct zf_outbox *outbox, unsigned vector);

#define ZF_INBOX_MESSAGES 1U
#define ZF_INBOX_INTERRUPTS 2U
/* It has room for one message, not 64, so that programs which share a context share its work. */
#define ZF_INBOX_ONE_AT_A_TIME 4U

/* It accepts `limit` messages in all, or any number if that is 0. Each goes to only one inbox. */
int zf_inbox_open(struct zf_host *host, const char *context, unsigned flags, uint64_t limit,
                  struct zf_inbox **inbox);

/* An inbox for watches on a region. */
int zf_inbox_open_region(struct zf_region *region, struct zf_inbox **inbox);

/* What it has accepted, and zf_inbox_next() has not yet given, is lost. */
void zf_inbox_close(struct zf_inbox *inbox);

const char *zf_inbox_bridge(const struct zf_inbox *inbox);

#define ZF_WATCH_SIZE_MAX 64
#define ZF_WATCHES_MAX 128 /* of one inbox */

/*
 * Gives an arrival whenever the bytes at `offset` differ from those last given, which at first are
 * `known`. They may not cross a multiple of 64. Changes that come quickly are merged, and one that
 * is undone may be missed; the last never is.
 */
int zf_inbox_watch(struct zf_inbox *inbox, uint64_t offset, const void *known, size_t size,
                   uint64_t tag);

/* Ends the watches with this tag. zf_inbox_next() frees their places within about a second. */
int zf_inbox_unwatch(struct zf_inbox *inbox, uint64_t tag);

/* An inbox gives only the kinds that it was asked for. */
enum zf_arrival_kind {
    ZF_ARRIVAL_MESSAGE = 1,
    ZF_ARRIVAL_INTERRUPTS = 2,
    ZF_ARRIVAL_CHANGE = 3,
};

/*
 * Its size is fixed, as a completion's is. What it points to lasts until the inbox's next
 * zf_inbox_next().
 */
struct zf_arrival {
    uint32_t kind;      /* an enum zf_arrival_kind */
    uint32_t size;      /* of `bytes` */
    const void *bytes;  /* the message, or the watched bytes as they now are */
    const char *sender; /* of a message; otherwise empty */
    uint64_t value;     /* a bit for each vector that was raised */
    uint64_t tag;       /* of the watch */
    uint64_t reserved[3];
};

/*
 * Returns 1 with an arrival, or 0 if none came within `timeout_ns`. Once the context or the region
 * is lost, a watch has failed or the node has gone, every call on the inbox gives that error.
 */
int zf_inbox_next(struct zf_inbox *inbox, struct zf_arrival *arrival, uint64_t timeout_ns);

/*
 * A descriptor for poll() or epoll, and for nothing else. It is readable while zf_inbox_next() has
 * an arrival or an error to give. When it is, call that with a timeout of 0 until it returns 0.
 */
int zf_inbox_fd(const struct zf_inbox *inbox);

#ifdef __cplusplus
}
#endif

#endif
