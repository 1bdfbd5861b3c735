/* The part of a BOINC client that must be a Windows program. It makes the named memory, starts the
 * task in its arguments, and ends with the task's exit code. Each line of its input is a message
 * for the task, such as <quit/>, or "kill". It prints each status message, and what a
 * screensaver would see. */
#include <process.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

enum {
    CHANNEL_BYTES = 1024,
    CONTROL = 0,
    HEARTBEAT = 4 * CHANNEL_BYTES,
    STATUS = 5 * CHANNEL_BYTES
};
enum { POLL_MS = 100, KILLED = 99 };

static volatile char *channels;
static HANDLE task;

/* A channel is a flag that says it is full, and then the text. */
static bool post(size_t channel, const char *message)
{
    if (channels[channel])
        return false;
    memcpy((char *)channels + channel + 1, message, strlen(message) + 1);
    MemoryBarrier();
    channels[channel] = 1;
    return true;
}

static void pass_on_messages(void *unused)
{
    (void)unused;
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        if (strncmp(line, "kill", 4) == 0)
            TerminateProcess(task, KILLED);
        while (!post(CONTROL, line))
            Sleep(POLL_MS);
    }
}

static void print_screensaver(const char *slot)
{
    char name[64];
    snprintf(name, sizeof name, "Global\\boinc_EinsteinRadio_%s", slot);
    HANDLE memory = OpenFileMappingA(FILE_MAP_READ, FALSE, name);
    const char *document = memory ? MapViewOfFile(memory, FILE_MAP_READ, 0, 0, 0) : NULL;
    if (document) {
        printf("%.1024s\n", document);
        UnmapViewOfFile(document);
    }
    CloseHandle(memory);
}

/* The first argument is the slot's number, which also names the memory. */
int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    char name[64];
    snprintf(name, sizeof name, "shm_%s", argv[1]);
    HANDLE memory =
        CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, 8 * CHANNEL_BYTES, name);
    channels = MapViewOfFile(memory, FILE_MAP_ALL_ACCESS, 0, 0, 0);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    task = (HANDLE)_spawnv(_P_NOWAIT, argv[2], (const char *const *)argv + 2);
    if (!channels || task == INVALID_HANDLE_VALUE)
        return 2;
    _beginthread(pass_on_messages, 0, NULL);
    while (WaitForSingleObject(task, POLL_MS) == WAIT_TIMEOUT) {
        if (channels[STATUS]) {
            printf("%s\n", (const char *)channels + STATUS + 1);
            channels[STATUS] = 0;
        }
        post(HEARTBEAT, "<heartbeat/>");
        print_screensaver(argv[1]);
        fflush(stdout);
    }
    DWORD exit_code;
    GetExitCodeProcess(task, &exit_code);
    TerminateProcess(GetCurrentProcess(), exit_code); /* exit() would wait for the other thread. */
}
