// The few BPF calls that steering frames needs. Each returns a descriptor, 0 or a negative errno.
#pragma once
#include <errno.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// The kernel insists that every unused byte is zero, which an initialiser does not promise.
#define ATTRIBUTES(name) \
  union bpf_attr name;   \
  memset(&name, 0, sizeof name)

static inline int call_bpf(int command, union bpf_attr *given) {
  int result = syscall(SYS_bpf, command, given, sizeof *given);
  return result < 0 ? -errno : result;
}

// Its keys are of four bytes.
static inline int create_map(int type, int value_bytes, int entries) {
  ATTRIBUTES(given);
  given.map_type = type;
  given.key_size = sizeof(int32_t);
  given.value_size = value_bytes;
  given.max_entries = entries;
  return call_bpf(BPF_MAP_CREATE, &given);
}

// With no value, it deletes the key.
static inline int set_entry(int map, const int32_t *key, const void *value) {
  ATTRIBUTES(given);
  given.map_fd = map;
  given.key = (uintptr_t)key;
  given.value = (uintptr_t)value;
  return call_bpf(value ? BPF_MAP_UPDATE_ELEM : BPF_MAP_DELETE_ELEM, &given);
}

static inline int load_program(const void *instructions, size_t bytes) {
  ATTRIBUTES(given);
  given.prog_type = BPF_PROG_TYPE_XDP;
  given.expected_attach_type = BPF_XDP;
  given.insns = (uintptr_t)instructions;
  given.insn_cnt = bytes / sizeof(struct bpf_insn);
  given.license = (uintptr_t) "MIT";
  strcpy(given.prog_name, "spillway");
  return call_bpf(BPF_PROG_LOAD, &given);
}

// The program stays attached only while the descriptor is open, so it cannot outlast the process.
static inline int attach_program(int program, int interface) {
  ATTRIBUTES(given);
  given.link_create.prog_fd = program;
  given.link_create.target_ifindex = interface;
  given.link_create.attach_type = BPF_XDP;
  return call_bpf(BPF_LINK_CREATE, &given);
}
