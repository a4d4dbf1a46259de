// One AF_XDP socket: its frames, and the four rings that pass them to and from the kernel.
#pragma once
#include <errno.h>
#include <linux/if_xdp.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { FRAME_BYTES = 2048, RECEIVE_FRAMES = 4096, SEND_FRAMES = 1024, SEND_BUFFER_BYTES = 4 << 20 };
enum { MEMORY_BYTES = (RECEIVE_FRAMES + SEND_FRAMES) * FRAME_BYTES };
// XDP_MAX_TX_SKB_BUDGET, from Linux 6.17. Without it or zero-copy, one call sends 32 frames.
enum { SEND_BUDGET_OPTION = 9, LEAST_SEND_BUDGET = 32 };

typedef struct {
  uint32_t *producer, *consumer, *flags;
  void *items, *mapping;
  size_t mapping_bytes;
} Ring;

// Sending has frames of its own, so a card that stops sending cannot starve receiving.
typedef struct {
  int descriptor;
  uint8_t *memory;
  Ring fill, receive, send, completion;
  uint64_t spare[SEND_FRAMES];
  uint32_t spare_count, unsent;
  // The last send may have left frames behind.
  int blocked;
} Rings;

static inline uint32_t ring_length(const Ring *ring) {
  return __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE) -
         __atomic_load_n(ring->consumer, __ATOMIC_ACQUIRE);
}

static inline void advance(uint32_t *index, uint32_t count) {
  __atomic_store_n(index, *index + count, __ATOMIC_RELEASE);
}

static inline int map_ring(Ring *ring, int descriptor, const struct xdp_ring_offset *at,
                           size_t item_bytes, off_t page) {
  size_t bytes = at->desc + item_bytes;
  uint8_t *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, page);
  if (base == MAP_FAILED) return -1;
  *ring = (Ring){(void *)(base + at->producer), (void *)(base + at->consumer),
                 (void *)(base + at->flags), base + at->desc, base, bytes};
  return 0;
}

static inline int create_rings(Rings *rings) {
  int xdp = rings->descriptor, receiving = RECEIVE_FRAMES, sending = SEND_FRAMES;
  size_t address = sizeof(uint64_t), frame = sizeof(struct xdp_desc);
  static struct xdp_umem_reg memory = {.len = MEMORY_BYTES, .chunk_size = FRAME_BYTES};
  memory.addr = (uintptr_t)rings->memory;
  struct xdp_mmap_offsets at;
  return setsockopt(xdp, SOL_XDP, XDP_UMEM_REG, &memory, sizeof memory) ||
         setsockopt(xdp, SOL_XDP, XDP_UMEM_FILL_RING, &receiving, sizeof(int)) ||
         setsockopt(xdp, SOL_XDP, XDP_RX_RING, &receiving, sizeof(int)) ||
         setsockopt(xdp, SOL_XDP, XDP_TX_RING, &sending, sizeof(int)) ||
         setsockopt(xdp, SOL_XDP, XDP_UMEM_COMPLETION_RING, &sending, sizeof(int)) ||
         getsockopt(xdp, SOL_XDP, XDP_MMAP_OFFSETS, &at, &(socklen_t){sizeof at}) ||
         map_ring(&rings->fill, xdp, &at.fr, receiving * address, XDP_UMEM_PGOFF_FILL_RING) ||
         map_ring(&rings->receive, xdp, &at.rx, receiving * frame, XDP_PGOFF_RX_RING) ||
         map_ring(&rings->send, xdp, &at.tx, sending * frame, XDP_PGOFF_TX_RING) ||
         map_ring(&rings->completion, xdp, &at.cr, sending * address, XDP_UMEM_PGOFF_COMPLETION_RING);
}

static inline void close_rings(Rings *rings) {
  Ring *all[] = {&rings->fill, &rings->receive, &rings->send, &rings->completion};
  for (int index = 0; index < 4; index++)
    if (all[index]->mapping) munmap(all[index]->mapping, all[index]->mapping_bytes);
  if (rings->memory != MAP_FAILED) munmap(rings->memory, MEMORY_BYTES);
  close(rings->descriptor);
}

static inline int bind_rings(Rings *rings, int interface, int queue) {
  for (int index = 0; index < RECEIVE_FRAMES; index++)
    ((uint64_t *)rings->fill.items)[index] = index * FRAME_BYTES;
  advance(rings->fill.producer, RECEIVE_FRAMES);
  // Staggered, so that the frames of a batch do not compete for one cache set.
  for (int index = 0; index < SEND_FRAMES; index++)
    rings->spare[rings->spare_count++] = (RECEIVE_FRAMES + index) * FRAME_BYTES + index % 4 * 128;
  setsockopt(rings->descriptor, SOL_SOCKET, SO_SNDBUFFORCE, &(int){SEND_BUFFER_BYTES}, sizeof(int));
  setsockopt(rings->descriptor, SOL_XDP, SEND_BUDGET_OPTION, &(int){SEND_FRAMES}, sizeof(int));
  // With no mode given, the kernel chooses zero-copy if the driver has it.
  struct sockaddr_xdp address = {AF_XDP, XDP_USE_NEED_WAKEUP, interface, queue, 0};
  return bind(rings->descriptor, (void *)&address, sizeof address);
}

// Returns 0 or a negative errno.
static inline int open_rings(Rings *rings, int interface, int queue) {
  *rings = (Rings){.descriptor = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0)};
  if (rings->descriptor < 0) return -errno;
  rings->memory = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (rings->memory != MAP_FAILED && !create_rings(rings) && !bind_rings(rings, interface, queue))
    return 0;
  int error = -errno;
  close_rings(rings);
  return error;
}

static inline const struct xdp_desc *received_frame(const Rings *rings, uint32_t index) {
  return (struct xdp_desc *)rings->receive.items + (*rings->receive.consumer + index) % RECEIVE_FRAMES;
}

static inline void release_frames(Rings *rings, uint32_t count) {
  for (uint32_t index = 0; index < count; index++)
    ((uint64_t *)rings->fill.items)[(*rings->fill.producer + index) % RECEIVE_FRAMES] =
        received_frame(rings, index)->addr & ~(uint64_t)(FRAME_BYTES - 1);
  advance(rings->receive.consumer, count);
  advance(rings->fill.producer, count);
  if (__atomic_load_n(rings->fill.flags, __ATOMIC_RELAXED) & XDP_RING_NEED_WAKEUP)
    recv(rings->descriptor, NULL, 0, MSG_DONTWAIT);
}

static inline void reclaim_frames(Rings *rings) {
  uint32_t count = ring_length(&rings->completion), first = *rings->completion.consumer;
  for (uint32_t index = 0; index < count; index++)
    rings->spare[rings->spare_count++] =
        ((uint64_t *)rings->completion.items)[(first + index) % SEND_FRAMES];
  advance(rings->completion.consumer, count);
}

enum { SEND_ROOM = FRAME_BYTES - 3 * 128 };

// Gives SEND_ROOM bytes for `queue_frame`, or NULL if the kernel has every frame.
static inline uint8_t *spare_frame(Rings *rings) {
  return rings->spare_count ? rings->memory + rings->spare[rings->spare_count - 1] : NULL;
}

static inline void queue_frame(Rings *rings, uint32_t length) {
  ((struct xdp_desc *)rings->send.items)[(*rings->send.producer + rings->unsent++) % SEND_FRAMES] =
      (struct xdp_desc){rings->spare[--rings->spare_count], length, 0};
}

// Gives how many frames the interface dropped. Any that it has no room for go with the next call.
static inline int send_frames(Rings *rings) {
  int dropped = 0;
  advance(rings->send.producer, rings->unsent);
  rings->unsent = rings->blocked = 0;
  // A call ends with EBUSY at a dropped frame, and with EAGAIN at its budget or a full interface.
  // Before Linux 6.17 the ring does not show how far it got, so this reckons what may be left.
  for (int left = ring_length(&rings->send); left > 0;) {
    int error = send(rings->descriptor, NULL, 0, MSG_DONTWAIT) ? errno : 0;
    rings->blocked = error == EAGAIN || error == EBUSY;
    if (!rings->blocked) break;
    dropped += error == EBUSY;
    left -= error == EBUSY ? 1 : LEAST_SEND_BUDGET;
  }
  return dropped;
}
