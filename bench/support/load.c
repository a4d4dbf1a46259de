// usage: load PORT FILE (SECONDS RATE)... Sends FILE's queries to loopback only, and prints JSON.
// RATE 0 keeps 128 queries in flight. Any other sends that many a second, answered or not.
// Each record of FILE is: length (1 byte), 1 for IPv6 or 0, the right response code, the query.
#define _GNU_SOURCE
#include <netinet/in.h>
#include <netinet/udp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH = 64, WINDOW = 128, LEAST_BURST = 16, IDS = 65536, HEAD = 3, MAX_SECONDS = 3600 };
enum { SLICES_PER_SECOND = 10, MAX_MICROSECONDS = 1000000 };
static const double PATIENCE = 0.5, WORTH_SLEEPING = 50e-6;

static unsigned char file[32 << 20], *next_record = file, *file_end;
static struct pollfd sockets[2];
static struct { double sent_at; int code; } pending[IDS];
static struct { long sent, received; double latency; } slices[(MAX_SECONDS + 1) * SLICES_PER_SECOND];
static int families = 1;
static long sent, received, wrong, histogram[MAX_MICROSECONDS + 1];
static double began;

static void fail(const char *what) {
  perror(what);
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9 - began;
}

static void open_socket(int ipv6, int port) {
  struct sockaddr_in v4 = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
  struct sockaddr_in6 v6 = {AF_INET6, htons(port), 0, IN6ADDR_LOOPBACK_INIT, 0};
  int descriptor = socket(ipv6 ? AF_INET6 : AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0), size = 4 << 20;
  setsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &size, sizeof size);
  if (connect(descriptor, ipv6 ? (void *)&v6 : (void *)&v4, ipv6 ? sizeof v6 : sizeof v4)) fail("connect");
  sockets[ipv6] = (struct pollfd){descriptor, POLLIN, 0};
}

// Queries of one size leave in one call (UDP_SEGMENT) and arrive as separate datagrams. That makes
// this program cheaper than any server, which it must be to keep one busy.
static void send_run(long most) {
  static unsigned char run[BATCH * 255];
  int length = next_record[0], ipv6 = next_record[1], count = 0;
  double time = now();
  for (; count < most && count < BATCH && next_record[0] == length && next_record[1] == ipv6; count++) {
    int id = (sent + count) % IDS;
    unsigned char *query = memcpy(run + count * length, next_record + HEAD, length);
    query[0] = id >> 8;
    query[1] = id;
    pending[id].sent_at = time;
    pending[id].code = next_record[2];
    next_record += HEAD + length;
    if (next_record == file_end) next_record = file;
  }
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(uint16_t))] = {0};
  struct iovec vector = {run, count * length};
  struct msghdr message = {NULL, 0, &vector, 1, control, sizeof control, 0};
  struct cmsghdr *segment = CMSG_FIRSTHDR(&message);
  *segment = (struct cmsghdr){.cmsg_len = CMSG_LEN(2), .cmsg_level = SOL_UDP, .cmsg_type = UDP_SEGMENT};
  *(uint16_t *)CMSG_DATA(segment) = length;
  // A send that fails shows as loss.
  sendmsg(sockets[ipv6].fd, &message, 0);
  sent += count;
  slices[(int)(time * SLICES_PER_SECOND)].sent += count;
}

static int receive(int descriptor) {
  static unsigned char heads[BATCH][12];
  static struct iovec vectors[BATCH];
  static struct mmsghdr messages[BATCH];
  for (int slot = 0; slot < BATCH && !messages[slot].msg_hdr.msg_iov; slot++) {
    vectors[slot] = (struct iovec){heads[slot], sizeof heads[slot]};
    messages[slot].msg_hdr = (struct msghdr){.msg_iov = &vectors[slot], .msg_iovlen = 1};
  }
  int count = recvmmsg(descriptor, messages, BATCH, 0, NULL);
  if (count <= 0) return 0;
  double time = now();
  for (int slot = 0; slot < count; slot++) {
    unsigned char *head = heads[slot];
    int id = head[0] << 8 | head[1], code = head[3] & 15, authoritative = (head[2] & 0x86) == 0x84;
    wrong += !authoritative || code != pending[id].code || (code == 0 && head[7] == 0);
    double latency = time - pending[id].sent_at;
    histogram[latency < 1 ? (int)(latency * 1e6) : MAX_MICROSECONDS]++;
    int slice = pending[id].sent_at * SLICES_PER_SECOND;
    slices[slice].received++;
    slices[slice].latency += latency;
  }
  received += count;
  return count;
}

static int percentile(double fraction) {
  long seen = 0;
  int microseconds = 0;
  while ((seen += histogram[microseconds]) < received * fraction) microseconds++;
  return microseconds;
}

static void print_result(double seconds) {
  printf("{\"sent\":%ld,\"received\":%ld,\"wrong\":%ld,", sent, received, wrong);
  printf("\"medianUs\":%d,\"p99Us\":%d,\"maxUs\":%d,", percentile(.5), percentile(.99), percentile(1));
  printf("\"slices\":[");
  for (int slice = 0; slice < seconds * SLICES_PER_SECOND; slice++) {
    long count = slices[slice].received;
    printf("%s{\"sent\":%ld,\"received\":%ld,\"meanUs\":%.0f}", slice ? "," : "", slices[slice].sent,
           count, count ? slices[slice].latency / count * 1e6 : 0);
  }
  puts("]}");
}

static int receive_all(void) {
  int count = 0;
  for (int ipv6 = 0; ipv6 < families; ipv6++) count += receive(sockets[ipv6].fd);
  return count;
}

static void run_phase(double start, double end, double rate) {
  long sent_before = sent, given_up = sent - received;
  for (double time, heard_at = start; (time = now()) < end;) {
    long paced = (long)((time - start) * rate) - (sent - sent_before);
    long due = rate ? paced : WINDOW - (sent - received - given_up);
    if (due >= (rate ? 1 : LEAST_BURST)) send_run(due);
    if (receive_all()) heard_at = time;
    if (time > heard_at + PATIENCE) given_up = sent - received, heard_at = time;
    // At a low rate the core is left to others.
    double idle = rate ? start + (sent - sent_before + 1) / rate - now() : 0;
    if (idle > WORTH_SLEEPING) ppoll(sockets, families, &(struct timespec){0, idle * 1e9}, NULL);
  }
}

int main(int count, char **words) {
  if (count < 5 || count % 2 == 0) return fputs("usage: load PORT FILE (SECONDS RATE)...\n", stderr), 2;
  FILE *input = fopen(words[2], "rb");
  if (!input) fail(words[2]);
  file_end = file + fread(file, 1, sizeof file, input);
  for (unsigned char *record = file; record < file_end; record += HEAD + record[0]) {
    if (record[1]) families = 2;
  }
  for (int ipv6 = 0; ipv6 < families; ipv6++) open_socket(ipv6, atoi(words[1]));

  double end = 0;
  began = now();
  for (int word = 3; word < count; word += 2) {
    double start = end;
    end += atof(words[word]);
    if (end > MAX_SECONDS) return fputs("at most an hour\n", stderr), 2;
    run_phase(start, end, atof(words[word + 1]));
  }
  while (received < sent && now() < end + PATIENCE) receive_all();
  print_result(end);
}
