/* listen SOCKET FILE: takes systemd's place, and writes each notification to FILE. */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

int main(int argc, char **argv)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (argc != 3 || !freopen(argv[2], "w", stdout))
        return 2;
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
    const int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        return 1;
    char text[256];
    for (ssize_t length; (length = recv(fd, text, sizeof(text), 0)) >= 0; fflush(stdout))
        printf("%.*s\n", (int)length, text);
    return 1;
}
