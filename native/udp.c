// Batched UDP for Linux. It moves bytes and knows no DNS: recvmmsg fills `queries`, one call into
// TypeScript fills `replies`, and sendmmsg empties them. src/dns/serve/native-addon.ts has the types.
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "addon.h"

typedef struct Listener {
  struct Listener *next;
  Poller poller;
  int descriptor;
  int wildcard;
} Listener;

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} Peer;

typedef struct {
  _Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(struct in6_pktinfo))];
} PacketInfo;

_Alignas(64) uint8_t queries[BATCH][SLOT_BYTES], replies[BATCH][SLOT_BYTES];
uint8_t sources[BATCH][SOURCE_BYTES], source_lengths[BATCH];
int32_t lengths[BATCH];
double counts[COUNTS];

static Listener *listeners;
static Peer peers[BATCH];
static PacketInfo packet_info[BATCH];
static struct iovec query_vectors[BATCH], reply_vectors[BATCH];
static struct mmsghdr incoming[BATCH], outgoing[BATCH];

// The kernel overwrites the sizes in the headers that it fills.
static void reset_headers(int count) {
  for (int slot = 0; slot < count; slot++) {
    query_vectors[slot] = (struct iovec){queries[slot], DATAGRAM_BYTES};
    incoming[slot].msg_hdr = (struct msghdr){
        .msg_name = &peers[slot],
        .msg_namelen = sizeof(Peer),
        .msg_iov = &query_vectors[slot],
        .msg_iovlen = 1,
        .msg_control = &packet_info[slot],
        .msg_controllen = sizeof(PacketInfo),
    };
  }
}

static int receive_batch(Listener *listener) {
  int count = recvmmsg(listener->descriptor, incoming, BATCH, 0, NULL);
  for (int slot = 0; slot < count; slot++) {
    int oversized = incoming[slot].msg_hdr.msg_flags & MSG_TRUNC;
    lengths[slot] = oversized ? DATAGRAM_BYTES + 1 : (int32_t)incoming[slot].msg_len;
    source_lengths[slot] = peers[slot].any.sa_family == AF_INET ? 4 : 16;
    if (source_lengths[slot] == 4) memcpy(sources[slot], &peers[slot].v4.sin_addr, 4);
    else memcpy(sources[slot], &peers[slot].v6.sin6_addr, 16);
  }
  return count;
}

int call_handler(Poller *poller, int count) {
  napi_env env = poller->env;
  napi_handle_scope scope;
  napi_value handler, receiver, argument, exception;
  if (napi_open_handle_scope(env, &scope) != napi_ok) return 0;
  int called =
      napi_get_reference_value(env, poller->on_batch, &handler) == napi_ok &&
      napi_get_global(env, &receiver) == napi_ok &&
      napi_create_int32(env, count, &argument) == napi_ok &&
      napi_make_callback(env, poller->context, receiver, handler, 1, &argument, NULL) == napi_ok;
  if (!called && napi_get_and_clear_last_exception(env, &exception) == napi_ok)
    napi_fatal_exception(env, exception);
  napi_close_handle_scope(env, scope);
  return called;
}

// The packet info that came with the query makes the reply leave from the address that was asked.
// Its interface is dropped, since the route back may differ, unless the address needs one.
static void leave_interface_to_routing(struct msghdr *header) {
  struct cmsghdr *control = CMSG_FIRSTHDR(header);
  if (control == NULL) return;
  if (control->cmsg_level == IPPROTO_IP) {
    ((struct in_pktinfo *)CMSG_DATA(control))->ipi_ifindex = 0;
  } else {
    struct in6_pktinfo *info = (struct in6_pktinfo *)CMSG_DATA(control);
    if (!IN6_IS_ADDR_LINKLOCAL(&info->ipi6_addr)) info->ipi6_ifindex = 0;
  }
}

static void send_batch(Listener *listener, int count) {
  int total = 0;
  for (int slot = 0; slot < count; slot++) {
    if (lengths[slot] <= 0 || lengths[slot] > DATAGRAM_BYTES) continue;
    struct msghdr *header = &outgoing[total++].msg_hdr;
    reply_vectors[slot] = (struct iovec){replies[slot], lengths[slot]};
    *header = incoming[slot].msg_hdr;
    header->msg_iov = &reply_vectors[slot];
    header->msg_flags = 0;
    if (listener->wildcard) leave_interface_to_routing(header);
  }
  // sendmmsg stops at the first reply that fails. That one is given up, and the rest still go.
  for (int next = 0; next < total;) {
    int sent = sendmmsg(listener->descriptor, outgoing + next, total - next, 0);
    if (sent <= 0) counts[SEND_ERRORS]++;
    next += sent > 0 ? sent : 1;
  }
}

static int answer_batch(Listener *listener) {
  int count = receive_batch(listener);
  if (count > 0 && call_handler(&listener->poller, count)) send_batch(listener, count);
  reset_headers(count);
  return count;
}

static void on_readable(uv_poll_t *poll, int status, int events) {
  (void)events;
  // libuv stops polling a socket that reports an error. The next receive clears the error.
  if (status < 0) uv_poll_start(poll, UV_READABLE, on_readable);
  if (answer_batch(poll->data) < BATCH) return;
  // The kernel tells epoll of every datagram in and out, which a busy worker need not hear.
  uv_poll_stop(poll);
  for (int turn = 1; turn < BATCHES_PER_TURN && answer_batch(poll->data) > 0;) turn++;
  uv_poll_start(poll, UV_READABLE, on_readable);
}

static int set_option(int descriptor, int level, int name, int value) {
  return setsockopt(descriptor, level, name, &value, sizeof value);
}

static int is_wildcard(const Peer *address) {
  return address->any.sa_family == AF_INET ? address->v4.sin_addr.s_addr == INADDR_ANY
                                           : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

// Returns 0, or -1 with errno set.
static int configure(int descriptor, int family, int wildcard, int buffer_bytes) {
  // Only a privileged process may go past the system's cap on buffers.
  if (set_option(descriptor, SOL_SOCKET, SO_RCVBUFFORCE, buffer_bytes))
    set_option(descriptor, SOL_SOCKET, SO_RCVBUF, buffer_bytes);
  if (set_option(descriptor, SOL_SOCKET, SO_SNDBUFFORCE, buffer_bytes))
    set_option(descriptor, SOL_SOCKET, SO_SNDBUF, buffer_bytes);
  if (set_option(descriptor, SOL_SOCKET, SO_REUSEPORT, 1)) return -1;
  // A forged ICMP message must not make us fragment replies, which helps to poison caches.
  if (family == AF_INET) {
    set_option(descriptor, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_OMIT);
    return set_option(descriptor, IPPROTO_IP, IP_PKTINFO, wildcard);
  }
  set_option(descriptor, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_OMIT);
  if (set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 1)) return -1;
  return set_option(descriptor, IPPROTO_IPV6, IPV6_RECVPKTINFO, wildcard);
}

// Returns a descriptor or a negative errno.
static int open_socket(const char *host, int port, int buffer_bytes) {
  Peer address;
  if (uv_ip4_addr(host, port, &address.v4) && uv_ip6_addr(host, port, &address.v6)) return -EINVAL;
  int family = address.any.sa_family;
  int descriptor = socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return -errno;
  if (configure(descriptor, family, is_wildcard(&address), buffer_bytes) == 0 &&
      bind(descriptor, &address.any, family == AF_INET ? sizeof address.v4 : sizeof address.v6) == 0)
    return descriptor;
  int error = -errno;
  close(descriptor);
  return error;
}

void start_polling(napi_env env, Poller *poller, int descriptor, uv_poll_cb callback,
                   napi_value on_batch) {
  uv_loop_t *loop;
  napi_value name;
  poller->env = env;
  if (napi_get_uv_event_loop(env, &loop) != napi_ok ||
      napi_create_string_utf8(env, "spillway:udp", NAPI_AUTO_LENGTH, &name) != napi_ok ||
      napi_async_init(env, NULL, name, &poller->context) != napi_ok ||
      napi_create_reference(env, on_batch, 1, &poller->on_batch) != napi_ok ||
      uv_poll_init(loop, &poller->poll, descriptor) ||
      uv_poll_start(&poller->poll, UV_READABLE, callback))
    napi_fatal_error("udp.c", NAPI_AUTO_LENGTH, "Cannot poll the socket", NAPI_AUTO_LENGTH);
}

napi_value number_or_error(napi_env env, int result) {
  napi_value number = NULL;
  if (result < 0) napi_throw_error(env, uv_err_name(result), uv_strerror(result));
  else napi_create_int32(env, result, &number);
  return number;
}

// open(host, port, bufferBytes) gives the descriptor of a bound socket.
static napi_value open_udp(napi_env env, napi_callback_info call) {
  size_t count = 3;
  napi_value arguments[3];
  char host[128];
  int32_t port, buffer_bytes;
  if (napi_get_cb_info(env, call, &count, arguments, NULL, NULL) != napi_ok ||
      napi_get_value_string_utf8(env, arguments[0], host, sizeof host, NULL) != napi_ok ||
      napi_get_value_int32(env, arguments[1], &port) != napi_ok ||
      napi_get_value_int32(env, arguments[2], &buffer_bytes) != napi_ok) {
    napi_throw_type_error(env, NULL, "Expected a host, a port and a buffer size");
    return NULL;
  }
  return number_or_error(env, open_socket(host, port, buffer_bytes));
}

// listen(descriptor, onBatch). The socket lasts as long as the process.
static napi_value listen_udp(napi_env env, napi_callback_info call) {
  size_t count = 2;
  napi_value arguments[2];
  int32_t descriptor;
  Peer address;
  socklen_t address_bytes = sizeof address;
  if (napi_get_cb_info(env, call, &count, arguments, NULL, NULL) != napi_ok ||
      napi_get_value_int32(env, arguments[0], &descriptor) != napi_ok ||
      getsockname(descriptor, &address.any, &address_bytes)) {
    napi_throw_type_error(env, NULL, "Expected a socket and a function");
    return NULL;
  }
  // libuv sets this on a socket that it is handed, which would let any program share the port.
  set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 0);
  Listener *listener = malloc(sizeof *listener);
  if (!listener) return number_or_error(env, -ENOMEM);
  *listener =
      (Listener){.next = listeners, .descriptor = descriptor, .wildcard = is_wildcard(&address)};
  listener->poller.poll.data = listeners = listener;
  start_polling(env, &listener->poller, descriptor, on_readable, arguments[1]);
  return NULL;
}

static napi_value stop_udp(napi_env env, napi_callback_info call) {
  (void)env, (void)call;
  for (Listener *listener = listeners; listener; listener = listener->next)
    uv_poll_stop(&listener->poller.poll);
  return NULL;
}

// The kernel kills this process when its parent ends, even if it is frozen.
static napi_value end_with_parent(napi_env env, napi_callback_info call) {
  (void)env, (void)call;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  return NULL;
}

static napi_value trim_memory(napi_env env, napi_callback_info call) {
  (void)env, (void)call;
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  return NULL;
}

int offer(napi_env env, napi_value exports, const char *name, napi_callback callback) {
  napi_value function;
  return napi_create_function(env, name, NAPI_AUTO_LENGTH, callback, NULL, &function) == napi_ok &&
         napi_set_named_property(env, exports, name, function) == napi_ok;
}

int share(napi_env env, napi_value exports, const char *name, napi_typedarray_type type, void *memory,
          size_t bytes, size_t element_bytes) {
  napi_value buffer, array;
  return napi_create_external_arraybuffer(env, memory, bytes, NULL, NULL, &buffer) == napi_ok &&
         napi_create_typedarray(env, type, bytes / element_bytes, buffer, 0, &array) == napi_ok &&
         napi_set_named_property(env, exports, name, array) == napi_ok;
}

NAPI_MODULE_INIT() {
  reset_headers(BATCH);
  int ready =
      share(env, exports, "queries", napi_uint8_array, queries, sizeof queries, 1) &&
      share(env, exports, "replies", napi_uint8_array, replies, sizeof replies, 1) &&
      share(env, exports, "sources", napi_uint8_array, sources, sizeof sources, 1) &&
      share(env, exports, "lengths", napi_int32_array, lengths, sizeof lengths, 4) &&
      share(env, exports, "counts", napi_float64_array, counts, sizeof counts, 8) &&
      share(env, exports, "sourceLengths", napi_uint8_array, source_lengths, BATCH, 1) &&
      napi_set_named_property(env, exports, "slotBytes", number_or_error(env, SLOT_BYTES)) == napi_ok &&
      offer(env, exports, "open", open_udp) && offer(env, exports, "listen", listen_udp) &&
      offer(env, exports, "stop", stop_udp) && offer(env, exports, "trimMemory", trim_memory) &&
      offer(env, exports, "endWithParent", end_with_parent) && offer_tcp(env, exports);
#ifdef WITH_XDP
  ready = ready && offer_xdp(env, exports);
#endif
  if (!ready) napi_throw_error(env, NULL, "Cannot share the buffers");
  return exports;
}
