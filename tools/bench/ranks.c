/*
 * Rank 0 listens on a socket in the abstract namespace, which leaves no file behind. Anybody can
 * connect to such a socket or take its name, so both ends check that the other is the same user.
 */
#include "tools/bench/ranks.h"

#include "bench/clock.h"
#include "tools/terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* One repetition, or the writing of a case's file, may take this many times as long as a start. */
#define PATIENCE 6
#define POLL_MILLISECONDS 20
#define MAX_TEXT_BYTES ((size_t)16 << 20)

enum message {
    AT_STEP = 's', /* to rank 0 */
    AT_END = 'e',
    GO_ON = 'g', /* from it */
    KEEP_WAITING = 'w',
};

typedef struct welcome {
    unsigned joined;
    dev_t output_device;
    ino_t output_inode;
} welcome;

/* After a call has failed, waits until it is worth repeating. False if it never will be. */
static bool await_retry(int descriptor, short event, double deadline)
{
    if ((errno != EAGAIN && errno != EINTR) || seconds_now() >= deadline)
        return false;
    poll(&(struct pollfd){.fd = descriptor, .events = event}, 1, POLL_MILLISECONDS);
    return true;
}

static bool send_all(int peer, const void *data, size_t bytes, double deadline)
{
    for (const char *at = data, *end = at + bytes; at < end;) {
        ssize_t sent = send(peer, at, (size_t)(end - at), MSG_NOSIGNAL);
        if (sent < 0 && !await_retry(peer, POLLOUT, deadline))
            return false;
        at += sent > 0 ? sent : 0;
    }
    return true;
}

static bool receive_all(int peer, void *data, size_t bytes, double deadline)
{
    for (char *at = data, *end = at + bytes; at < end;) {
        ssize_t received = recv(peer, at, (size_t)(end - at), 0);
        if (received == 0 || (received < 0 && !await_retry(peer, POLLIN, deadline)))
            return false;
        at += received > 0 ? received : 0;
    }
    return true;
}

static bool is_same_user(int peer)
{
    struct ucred credentials;
    socklen_t size = sizeof credentials;
    return getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &credentials, &size) == 0 &&
           credentials.uid == geteuid();
}

/* The others wait twice as long as rank 0, which may itself be waiting for one of them. */
static double deadline_after(const rank_group *self, unsigned timeouts)
{
    return seconds_now() + (double)self->job.timeout_seconds * timeouts * (self->job.rank ? 2 : 1);
}

static void drop(rank_group *self, unsigned rank)
{
    if (self->links[rank].socket >= 0)
        close(self->links[rank].socket);
    self->links[rank].socket = -1;
}

/* Passes on whether an exchange with that rank worked, and goes on without it otherwise. */
static bool keep_if(rank_group *self, unsigned rank, bool worked)
{
    if (!worked) {
        report_error("rank %u has ended or does not answer; rank %u goes on without it", rank,
                     self->job.rank);
        drop(self, rank);
    }
    return worked;
}

static void accept_ranks(rank_group *self, int listener)
{
    for (double deadline = deadline_after(self, 1);
         self->joined < self->job.ranks && seconds_now() < deadline;) {
        unsigned rank = 0;
        int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (peer < 0) {
            if (!await_retry(listener, POLLIN, deadline))
                return;
        } else if (is_same_user(peer) && receive_all(peer, &rank, sizeof rank, deadline) && rank &&
                   rank < self->job.ranks && self->links[rank].socket < 0) {
            self->links[rank].socket = peer;
            self->joined++;
        } else {
            close(peer);
        }
    }
}

static void serve(rank_group *self, int listener, const struct sockaddr_un *address,
                  const struct stat *output)
{
    if (bind(listener, (const struct sockaddr *)address, sizeof *address) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        accept_ranks(self, listener);
    close(listener);
    const welcome greeting = {self->joined, output->st_dev, output->st_ino};
    for (unsigned rank = 1; rank < self->job.ranks; rank++)
        if (self->links[rank].socket >= 0)
            keep_if(self, rank,
                    send_all(self->links[rank].socket, &greeting, sizeof greeting,
                             deadline_after(self, 1)));
}

static void call_first_rank(rank_group *self, int server, const struct sockaddr_un *address,
                            const struct stat *output)
{
    self->links[0].socket = server;
    double deadline = seconds_now() + self->job.timeout_seconds;
    while (connect(server, (const struct sockaddr *)address, sizeof *address) != 0) {
        if (seconds_now() >= deadline) {
            drop(self, 0);
            return;
        }
        poll(NULL, 0, POLL_MILLISECONDS);
    }
    welcome greeting = {0};
    deadline = deadline_after(self, 1);
    if (!is_same_user(server) ||
        !send_all(server, &self->job.rank, sizeof self->job.rank, deadline) ||
        !receive_all(server, &greeting, sizeof greeting, deadline)) {
        drop(self, 0);
        return;
    }
    self->joined = greeting.joined;
    self->has_own_file = S_ISREG(output->st_mode) && (output->st_dev != greeting.output_device ||
                                                      output->st_ino != greeting.output_inode);
}

bool ranks_join(rank_group *self, const bench_job *job)
{
    *self = (rank_group){*job, calloc(job->ranks, sizeof *self->links), .joined = 1};
    if (!self->links)
        return report_error("out of memory");
    for (unsigned rank = 0; rank < job->ranks; rank++)
        self->links[rank].socket = -1;
    if (job->ranks == 1 || job->timeout_seconds == 0)
        return true;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "ferry-bench/%u/%u/%" PRIx64,
             (unsigned)geteuid(), job->ranks, job->id);
    struct stat output = {0};
    fstat(STDOUT_FILENO, &output);
    int own = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (own >= 0)
        (job->rank ? call_first_rank : serve)(self, own, &address, &output);
    if (self->joined < job->ranks && (job->rank == 0 || self->joined == 1))
        report_error("rank %u found %u of the other ranks on this machine, not %u, and measures "
                     "without the rest; give all the same cases and size",
                     job->rank, self->joined - 1, job->ranks - 1);
    return true;
}

void ranks_leave(rank_group *self)
{
    for (unsigned rank = 0; self->links && rank < self->job.ranks; rank++)
        drop(self, rank);
    free(self->links);
}

static void ask_to_go_on(rank_group *self, char message)
{
    int server = self->links[0].socket;
    if (server < 0)
        return;
    bool answered = send_all(server, &message, 1, deadline_after(self, PATIENCE));
    do
        answered = answered && receive_all(server, &message, 1, deadline_after(self, PATIENCE));
    while (answered && message == KEEP_WAITING);
    keep_if(self, 0, answered);
}

/*
 * Hears from each rank that is still in the case, and lets those at a step go on. Those at the end
 * go on once all are there, rank 0 included. Returns whether they have.
 */
static bool lead_round(rank_group *self, bool at_end)
{
    double deadline = deadline_after(self, PATIENCE);
    for (unsigned rank = 1; rank < self->job.ranks; rank++) {
        rank_link *link = &self->links[rank];
        char message = AT_END;
        if (link->socket < 0 || link->finished)
            continue;
        keep_if(self, rank, receive_all(link->socket, &message, 1, deadline));
        link->finished = message == AT_END;
        at_end &= link->finished;
    }
    for (unsigned rank = 1; rank < self->job.ranks; rank++) {
        rank_link *link = &self->links[rank];
        link->finished &= !at_end;
        const char message = link->finished ? KEEP_WAITING : GO_ON;
        if (link->socket >= 0)
            keep_if(self, rank, send_all(link->socket, &message, 1, deadline));
    }
    return at_end;
}

void ranks_step(rank_group *self)
{
    if (self->job.rank)
        ask_to_go_on(self, AT_STEP);
    else
        lead_round(self, false);
}

void ranks_finish_case(rank_group *self)
{
    if (self->job.rank)
        ask_to_go_on(self, AT_END);
    else
        while (!lead_round(self, true))
            continue;
}

bool ranks_send(rank_group *self, const char *text)
{
    int server = self->links[0].socket;
    size_t bytes = self->has_own_file || !text ? 0 : strlen(text);
    double deadline = deadline_after(self, PATIENCE);
    char receipt = 0;
    return server >= 0 &&
           keep_if(self, 0,
                   send_all(server, &bytes, sizeof bytes, deadline) &&
                       (!bytes || (send_all(server, text, bytes, deadline) &&
                                   receive_all(server, &receipt, 1, deadline)))) &&
           bytes;
}

char *ranks_receive(rank_group *self, unsigned rank)
{
    int peer = self->links[rank].socket;
    double deadline = deadline_after(self, PATIENCE);
    size_t bytes = 0;
    if (peer < 0 || !keep_if(self, rank, receive_all(peer, &bytes, sizeof bytes, deadline)) ||
        !bytes)
        return NULL;
    const char receipt = GO_ON;
    char *text = bytes <= MAX_TEXT_BYTES ? calloc(bytes + 1, 1) : NULL;
    if (keep_if(self, rank,
                text && receive_all(peer, text, bytes, deadline) &&
                    send_all(peer, &receipt, 1, deadline)))
        return text;
    free(text);
    return NULL;
}
