/*
 * Uses a mapping as its input says, so that a test can change the fabric between two steps.
 * Usage: map_probe BRIDGE REGION. Each line is a word and up to four numbers, and is answered with
 * a line: "ok VALUE", "error CODE TEXT" or "sigbus CODE TEXT". Offsets count from the mapping.
 */
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zfab.h>

static struct zf_host *host;
static struct zf_region *region;
static uint8_t *bytes;
static sigjmp_buf recovery;

static void recover(int signal)
{
    siglongjmp(recovery, signal);
}

static int64_t map(const uint64_t *numbers)
{
    void *address;
    int code = zf_map_bounded(region, numbers[0], numbers[1], (unsigned)numbers[2],
                              numbers[3] ? numbers[3] : ZF_MAP_RESIDENT, &address);

    bytes = address;
    return code;
}

/* What zf_flush() returns in a child. */
static int64_t flush_in_child(void)
{
    int status;
    pid_t child = fork();

    if (!child)
        _exit(-zf_flush(bytes, 1));
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 255;
}

static int64_t obey(const char *word, const uint64_t *numbers)
{
    if (strcmp(word, "map") == 0)
        return map(numbers);
    if (strcmp(word, "patience") == 0)
        return zf_set(host, ZF_SET_PATIENCE_NS, numbers[0]);
    if (strcmp(word, "fork") == 0)
        return flush_in_child();
    if (strcmp(word, "count") == 0)
        return zf_map_count(bytes, (enum zf_map_counter)numbers[0]);

    uint8_t *at = bytes + numbers[0];
    if (strcmp(word, "load") == 0)
        return *(volatile uint8_t *)at;
    if (strcmp(word, "fill") == 0)
        return memset(at, (int)numbers[2], numbers[1]) != at;
    if (strcmp(word, "write") == 0)
        return zf_write(region, numbers[2], at, numbers[1]);
    if (strcmp(word, "flush") == 0)
        return zf_flush(at, numbers[1]);
    if (strcmp(word, "refresh") == 0)
        return zf_refresh(at, numbers[1]);
    if (strcmp(word, "discard") == 0)
        return zf_discard(at, numbers[1]);
    if (strcmp(word, "prefetch") == 0)
        return zf_prefetch(at, numbers[1], (unsigned)numbers[2]);
    if (strcmp(word, "unmap") == 0)
        return zf_unmap(at);
    abort();
}

static void answer(char *line)
{
    uint64_t numbers[4] = {0};
    char *rest = line + strcspn(line, " \n");

    *rest++ = '\0';
    for (size_t i = 0; i < 4; i++)
        numbers[i] = strtoull(rest, &rest, 0);
    if (sigsetjmp(recovery, 1)) {
        int cause = zf_map_error(bytes);

        printf("sigbus %d %s\n", cause, zf_last_error());
        return;
    }

    int64_t result = obey(line, numbers);
    if (result < 0)
        printf("error %" PRId64 " %s\n", result, zf_last_error());
    else
        printf("ok %" PRId64 "\n", result);
}

int main(int argc, char **argv)
{
    char line[256];

    if (argc != 3 || zf_connect(NULL, argv[1], &host) ||
        zf_region_open(host, argv[2], 0, &region)) {
        fprintf(stderr, "map_probe: %s\n", zf_last_error());
        return 1;
    }
    signal(SIGBUS, recover);
    while (fgets(line, sizeof(line), stdin)) {
        if (strcmp(line, "unguard\n") == 0)
            signal(SIGBUS, SIG_DFL);
        else
            answer(line);
        fflush(stdout);
    }
    return 0;
}
