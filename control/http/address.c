#include "control/http/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

#define DIGITS "0123456789"

static bool is_word(const char *text, size_t length, const char *word, size_t word_length)
{
    return length == word_length && strncasecmp(text, word, length) == 0;
}

static bool parse_host(const char *text, size_t length, struct zf_http_address *address)
{
    char host[INET6_ADDRSTRLEN + 2] = "";

    *address = (struct zf_http_address){.v6 = {0}};
    if (length >= sizeof(host))
        return false;
    memcpy(host, text, length);
    if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
        host[length - 1] = '\0';
        address->v6.sin6_family = AF_INET6;
        return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
    }
    address->v4.sin_family = AF_INET;
    return inet_pton(AF_INET, strcasecmp(host, "localhost") ? host : "127.0.0.1",
                     &address->v4.sin_addr) == 1;
}

bool zf_http_address_parse(const char *text, struct zf_http_address *address,
                           struct zf_error *error)
{
    const char *colon = strrchr(text, ':');
    const char *digits = colon ? colon + 1 : text;
    const char *host = colon && colon > text ? text : "localhost";
    unsigned long port = strtoul(digits, NULL, 10);

    if (!*digits || digits[strspn(digits, DIGITS)] || port > UINT16_MAX)
        return zf_fail(error, "'%.80s' has no port from 0 to 65535; write it as 127.0.0.1:8080",
                       text);
    if (!parse_host(host, host == text ? (size_t)(colon - text) : strlen(host), address))
        return zf_fail(error, "'%.80s' has no IP address; write it as 127.0.0.1:8080 or [::1]:8080",
                       text);
    if (address->any.sa_family == AF_INET)
        address->v4.sin_port = htons(port);
    else
        address->v6.sin6_port = htons(port);
    return true;
}

bool zf_http_address_is_loopback(const struct zf_http_address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

char *zf_http_address_url(const struct zf_http_address *address)
{
    char host[INET6_ADDRSTRLEN];

    if (address->any.sa_family == AF_INET)
        return zf_format("http://%s:%u",
                         inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)),
                         ntohs(address->v4.sin_port));
    return zf_format("http://[%s]:%u",
                     inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)),
                     ntohs(address->v6.sin6_port));
}

static const char *fix_for(int cause)
{
    switch (cause) {
    case EADDRINUSE:
        return "; choose another port, or 0 for any that is free";
    case EADDRNOTAVAIL:
        return "; give an address of this machine";
    case EACCES:
        return "; choose a port above 1023";
    default:
        return "";
    }
}

int zf_http_listen(struct zf_http_address *address, struct zf_error *error)
{
    socklen_t size = address->any.sa_family == AF_INET ? sizeof(address->v4) : sizeof(address->v6);
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, &address->any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, &address->any, &size) == 0)
        return fd;

    int cause = errno;
    char *url = zf_http_address_url(address);

    zf_error_set(error, "cannot serve %s: %s%s", url, strerror(cause), fix_for(cause));
    free(url);
    if (fd >= 0)
        close(fd);
    return -1;
}

bool zf_http_host_is_ours(const char *host, const char *names)
{
    const char *colon = strrchr(host, ':');
    bool has_port = colon && !colon[1 + strspn(colon + 1, DIGITS)];
    size_t length = has_port ? (size_t)(colon - host) : strlen(host);
    char own[HOST_NAME_MAX + 1] = "";
    struct zf_http_address address;

    if (!length)
        return false;
    if (parse_host(host, length, &address))
        return true;
    if (gethostname(own, sizeof(own) - 1) == 0 && is_word(host, length, own, strlen(own)))
        return true;
    while (names && *names) {
        size_t size = strcspn(names, ",");

        if (is_word(host, length, names, size))
            return true;
        names += size + (names[size] == ',');
    }
    return false;
}
