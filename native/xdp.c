// The AF_XDP transport. Like udp.c it knows no DNS: it moves datagrams between frames and the batch.
// src/dns/serve/xdp/addon.ts has the types.
#define _GNU_SOURCE
#include <net/if.h>
#include <net/if_arp.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "addon.h"
#include "bpf.h"
#include "frames.h"
#include "rings.h"

// It lasts as long as the process. The kernel then takes it out of the filter's map.
typedef struct Queue {
  struct Queue *next;
  Poller poller;
  uv_timer_t retry;
  Rings rings;
  int map;
  int32_t number;
} Queue;

// Each send is a system call, and wakes the card or a thread. So what is already waiting is answered
// first, up to the 256 frames that a small transmit ring holds.
enum { BATCHES_PER_SEND = 4, RETRY_MS = 1 };

static Queue *queues;
static Datagram datagrams[BATCH];

static int receive_batch(Rings *rings, int frames) {
  int count = 0;
  for (int index = 0; index < frames; index++) {
    uint8_t *frame = rings->memory + received_frame(rings, index)->addr;
    __builtin_prefetch(frame);
    __builtin_prefetch(frame + 64);
  }
  for (int index = 0; index < frames; index++) {
    const struct xdp_desc *frame = received_frame(rings, index);
    Datagram *datagram = &datagrams[count];
    if (!read_frame(datagram, rings->memory + frame->addr, frame->len)) {
      counts[BAD_FRAMES]++;
      continue;
    }
    memcpy(queries[count], datagram->udp + UDP_BYTES, lengths[count] = datagram->payload_bytes);
    memcpy(sources[count], datagram->source, SOURCE_BYTES);
    source_lengths[count++] = datagram->address_bytes;
  }
  return count;
}

static void queue_replies(Rings *rings, int count) {
  reclaim_frames(rings);
  for (int slot = 0; slot < count; slot++) {
    if (lengths[slot] <= 0) continue;
    uint8_t *frame = spare_frame(rings);
    if (!frame || lengths[slot] > SEND_ROOM - header_bytes(&datagrams[slot])) counts[XDP_SEND_ERRORS]++;
    else queue_frame(rings, write_reply(frame, &datagrams[slot], replies[slot], lengths[slot]));
  }
}

// No event says when a full interface has room again, and no further query may come to prompt a send.
static void send_replies(uv_timer_t *retry) {
  Rings *rings = retry->data;
  counts[XDP_SEND_ERRORS] += send_frames(rings);
  if (rings->blocked) uv_timer_start(retry, send_replies, RETRY_MS, 0);
}

static void on_readable(uv_poll_t *poll, int status, int events) {
  (void)status, (void)events;
  Queue *queue = poll->data;
  Rings *rings = &queue->rings;
  for (int turn = 0, frames; turn < BATCHES_PER_SEND && (frames = ring_length(&rings->receive)); turn++) {
    if (frames > BATCH) frames = BATCH;
    int count = receive_batch(rings, frames);
    if (count > 0 && call_handler(&queue->poller, count)) queue_replies(rings, count);
    release_frames(rings, frames);
  }
  send_replies(&queue->retry);
}

static napi_value find_interface(napi_env env, napi_callback_info call) {
  char name[2 * IF_NAMESIZE] = "";
  napi_get_value_string_utf8(env, arguments_of(env, call).values[0], name, sizeof name, NULL);
  int index = if_nametoindex(name);
  return number_or_error(env, index ? index : -ENODEV);
}

static void set_number(napi_env env, napi_value object, const char *name, int number) {
  napi_set_named_property(env, object, name, number_or_error(env, number));
}

static napi_value describe_interface(napi_env env, napi_callback_info call) {
  struct ifreq request = {0};
  struct ethtool_channels channels = {.cmd = ETHTOOL_GCHANNELS};
  struct ethtool_value offloads = {.cmd = ETHTOOL_GFLAGS};
  napi_value result;
  if (!if_indextoname(arguments_of(env, call).numbers[0], request.ifr_name))
    return number_or_error(env, errno == ENXIO ? -ENODEV : -errno);
  int asker = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (asker < 0) return number_or_error(env, -errno);
  napi_create_object(env, &result);
  set_number(env, result, "mtu", ioctl(asker, SIOCGIFMTU, &request) ? 0 : request.ifr_mtu);
  set_number(env, result, "ethernet",
             !ioctl(asker, SIOCGIFHWADDR, &request) && request.ifr_hwaddr.sa_family == ARPHRD_ETHER);
  // A driver that cannot answer these has one queue, and strips no tags.
  request.ifr_data = (void *)&channels;
  ioctl(asker, SIOCETHTOOL, &request);
  request.ifr_data = (void *)&offloads;
  ioctl(asker, SIOCETHTOOL, &request);
  close(asker);
  // A reply leaves by the queue of the same number.
  int pairs = channels.combined_count +
              (channels.rx_count < channels.tx_count ? channels.rx_count : channels.tx_count);
  set_number(env, result, "queues", pairs ? pairs : 1);
  set_number(env, result, "stripsTags", !!(offloads.data & ETH_FLAG_RXVLAN));
  return result;
}

static napi_value read_mac(napi_env env, napi_callback_info call) {
  struct ifreq request = {0};
  uint8_t mac[MAC_BYTES] = {0};
  napi_value result = NULL;
  int asker = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (asker < 0) return number_or_error(env, -errno);
  if (if_indextoname(arguments_of(env, call).numbers[0], request.ifr_name) &&
      !ioctl(asker, SIOCGIFHWADDR, &request))
    memcpy(mac, request.ifr_hwaddr.sa_data, MAC_BYTES);
  close(asker);
  napi_create_buffer_copy(env, MAC_BYTES, mac, NULL, &result);
  return result;
}

static napi_value create_queue_map(napi_env env, napi_callback_info call) {
  int entries = arguments_of(env, call).numbers[0];
  return number_or_error(env, create_map(BPF_MAP_TYPE_XSKMAP, sizeof(int32_t), entries));
}

static napi_value create_array(napi_env env, napi_callback_info call) {
  Arguments given = arguments_of(env, call);
  return number_or_error(env, create_map(BPF_MAP_TYPE_ARRAY, given.numbers[0], given.numbers[1]));
}

static napi_value set_element(napi_env env, napi_callback_info call) {
  Arguments given = arguments_of(env, call);
  void *element = NULL;
  napi_get_buffer_info(env, given.values[2], &element, NULL);
  return number_or_error(env, set_entry(given.numbers[0], &given.numbers[1], element));
}

static napi_value load_filter(napi_env env, napi_callback_info call) {
  void *instructions = NULL;
  size_t bytes = 0;
  napi_get_buffer_info(env, arguments_of(env, call).values[0], &instructions, &bytes);
  return number_or_error(env, load_program(instructions, bytes));
}

static napi_value attach_filter(napi_env env, napi_callback_info call) {
  Arguments given = arguments_of(env, call);
  return number_or_error(env, attach_program(given.numbers[0], given.numbers[1]));
}

static napi_value take_queue(napi_env env, napi_callback_info call) {
  Arguments given = arguments_of(env, call);
  Queue *queue = malloc(sizeof *queue);
  if (!queue) return number_or_error(env, -ENOMEM);
  queue->map = given.numbers[0];
  queue->number = given.numbers[2];
  Rings *rings = &queue->rings;
  int error = open_rings(rings, given.numbers[1], queue->number);
  if (!error && (error = set_entry(queue->map, &queue->number, &rings->descriptor))) close_rings(rings);
  if (error) {
    free(queue);
    return number_or_error(env, error);
  }
  queue->next = queues;
  queue->poller.poll.data = queues = queue;
  start_polling(env, &queue->poller, rings->descriptor, on_readable, given.values[3]);
  uv_timer_init(queue->poller.poll.loop, &queue->retry);
  queue->retry.data = rings;
  struct xdp_options options = {0};
  getsockopt(rings->descriptor, SOL_XDP, XDP_OPTIONS, &options, &(socklen_t){sizeof options});
  return number_or_error(env, options.flags & XDP_OPTIONS_ZEROCOPY);
}

static napi_value leave_queues(napi_env env, napi_callback_info call) {
  (void)env, (void)call;
  for (Queue *queue = queues; queue; queue = queue->next) set_entry(queue->map, &queue->number, NULL);
  return NULL;
}

static napi_value flush_queues(napi_env env, napi_callback_info call) {
  (void)call;
  int waiting = 0;
  for (Queue *queue = queues; queue; queue = queue->next) {
    send_replies(&queue->retry);
    waiting += ring_length(&queue->rings.receive) + ring_length(&queue->rings.send);
  }
  return number_or_error(env, waiting);
}

static napi_value count_overflows(napi_env env, napi_callback_info call) {
  (void)call;
  double total = 0;
  napi_value result = NULL;
  for (Queue *queue = queues; queue; queue = queue->next) {
    struct xdp_statistics lost = {0};
    getsockopt(queue->rings.descriptor, SOL_XDP, XDP_STATISTICS, &lost, &(socklen_t){sizeof lost});
    total += lost.rx_dropped + lost.rx_ring_full;
  }
  napi_create_double(env, total, &result);
  return result;
}

int offer_xdp(napi_env env, napi_value exports) {
  napi_value xdp;
  return napi_create_object(env, &xdp) == napi_ok &&
         offer(env, xdp, "findInterface", find_interface) &&
         offer(env, xdp, "describeInterface", describe_interface) &&
         offer(env, xdp, "readMac", read_mac) &&
         offer(env, xdp, "createQueueMap", create_queue_map) &&
         offer(env, xdp, "createArray", create_array) &&
         offer(env, xdp, "setElement", set_element) &&
         offer(env, xdp, "loadFilter", load_filter) &&
         offer(env, xdp, "attachFilter", attach_filter) && offer(env, xdp, "takeQueue", take_queue) &&
         offer(env, xdp, "leaveQueues", leave_queues) &&
         offer(env, xdp, "flushQueues", flush_queues) &&
         offer(env, xdp, "countOverflows", count_overflows) &&
         napi_set_named_property(env, exports, "xdp", xdp) == napi_ok;
}
