// Preloaded into a node, since a veth always has room and the kernel may be new. AF_XDP then sends
// as before Linux 6.17: 32 frames a call, and the ring shows no progress until it is empty.
// While the file $FULL has any bytes, a call takes one and finds the card full.
#include <errno.h>
#include <linux/if_xdp.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SEND_BUDGET_OPTION = 9 };

static uint32_t *consumers[1024];

int setsockopt(int descriptor, int level, int name, const void *value, socklen_t bytes) {
  if (level == SOL_XDP && name == SEND_BUDGET_OPTION) return errno = ENOPROTOOPT, -1;
  return syscall(SYS_setsockopt, descriptor, level, name, value, bytes);
}

void *mmap(void *wanted, size_t bytes, int protection, int flags, int descriptor, off_t page) {
  char *base = (char *)syscall(SYS_mmap, wanted, bytes, protection, flags, descriptor, page);
  struct xdp_mmap_offsets at;
  if (page == XDP_PGOFF_TX_RING &&
      !getsockopt(descriptor, SOL_XDP, XDP_MMAP_OFFSETS, &at, &(socklen_t){sizeof at}))
    consumers[descriptor] = (uint32_t *)(base + at.tx.consumer);
  return base;
}

ssize_t send(int descriptor, const void *message, size_t bytes, int flags) {
  if (message) return sendto(descriptor, message, bytes, flags, NULL, 0);
  struct stat full;
  if (!stat(getenv("FULL"), &full) && !truncate(getenv("FULL"), full.st_size - 1))
    return errno = EAGAIN, -1;
  uint32_t shown = *consumers[descriptor];
  if (sendto(descriptor, NULL, 0, flags, NULL, 0) == 0) return 0;
  *consumers[descriptor] = shown;
  return -1;
}
