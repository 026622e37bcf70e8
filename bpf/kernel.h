// The part of the kernel's stable BPF interface that the programs use. It is
// spelt out here so that the objects depend on no installed header. Nothing is
// newer than Linux 5.15, unless a constant set at load time guards it.
#pragma once

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int s32;
typedef long long s64;

#define NULL ((void *)0)
#define SEC(name) __attribute__((section(name), used))
#define INLINE static inline __attribute__((always_inline))
// A global function is verified once, whoever calls it, but takes only scalars.
#define GLOBAL __attribute__((noinline))
// A setting is fixed at load time, so the verifier drops the code it rules out.
#define SETTING volatile const
// Stops the compiler from testing a copy of x, which would teach the verifier nothing.
#define OPAQUE(x) asm volatile("" : "+r"(x))
// Shows the verifier a bound that user space has seen to, on the very register
// that is used next. Older verifiers lose a bound that passes through the stack.
#define BOUNDED(x, limit)                                                                     \
	({                                                                                    \
		u64 bounded = (x);                                                            \
		asm volatile("if %0 <= %1 goto +1; %0 = 0" : "+r"(bounded) : "r"((u64)(limit))); \
		bounded;                                                                      \
	})
// The result is not used: arm64 cannot fetch and add before Linux 5.18.
#define ADD(cell, n) ((void)__sync_fetch_and_add(&(cell), (n)))

#define MAP_NUMBER(name, value) int(*name)[value]
#define MAP_TYPE(name, type) type *name
// A map whose sizes are set at load time.
#define MAP(name, kind, flags, key_bytes, value_bytes) \
	struct {                                       \
		MAP_NUMBER(type, kind);                \
		MAP_NUMBER(map_flags, flags);          \
		MAP_NUMBER(key_size, key_bytes);       \
		MAP_NUMBER(value_size, value_bytes);   \
		MAP_NUMBER(max_entries, 1);            \
	} name SEC(".maps")
#define TYPED_MAP(name, kind, flags, key_type, value_type) \
	struct {                                           \
		MAP_NUMBER(type, kind);                    \
		MAP_NUMBER(map_flags, flags);              \
		MAP_TYPE(key, key_type);                   \
		MAP_TYPE(value, value_type);               \
		MAP_NUMBER(max_entries, 1);                \
	} name SEC(".maps")

#define HASH 1
#define ARRAY 2
#define LRU_HASH 9
#define RINGBUF 27
#define MMAPABLE (1 << 10)
#define ANY 0
#define IF_ABSENT 1
#define PAGE_SIZE 4096

#if defined(__TARGET_ARCH_x86)
#define REGISTER_COUNT 21
#define REGISTER_GOROUTINE 1
#define REGISTER_FP 4
#define REGISTER_PC 16
#define REGISTER_SP 19
#else
#define REGISTER_COUNT 34
#define REGISTER_GOROUTINE 28
#define REGISTER_FP 29
#define REGISTER_LINK 30
#define REGISTER_SP 31
#define REGISTER_PC 32
#endif

struct registers {
	u64 word[REGISTER_COUNT];
};

struct task_ids {
	u32 tid, pid;
};

static void *(*const map_lookup)(void *map, const void *key) = (void *)1;
static long (*const map_update)(void *map, const void *key, const void *value, u64 flags) = (void *)2;
static long (*const map_delete)(void *map, const void *key) = (void *)3;
static u64 (*const monotonic_ns)(void) = (void *)5;
static u32 (*const current_cpu)(void) = (void *)8;
static long (*const tail_call)(void *context, void *map, u32 index) = (void *)12;
static u64 (*const current_pid_tid)(void) = (void *)14;
static long (*const current_comm)(void *to, u32 size) = (void *)16;
static u64 (*const current_task)(void) = (void *)35;
static long (*const read_user)(void *to, u32 size, u64 from) = (void *)112;
static long (*const read_kernel)(void *to, u32 size, u64 from) = (void *)113;
static long (*const read_user_string)(void *to, u32 size, u64 from) = (void *)114;
static long (*const namespace_ids)(u64 device, u64 inode, struct task_ids *to, u32 size) = (void *)120;
static u64 (*const ancestor_cgroup)(int level) = (void *)123;
static long (*const ring_output)(void *ring, void *data, u64 size, u64 flags) = (void *)130;
static u64 (*const ring_query)(void *ring, u64 what) = (void *)134;
static long (*const read_user_sleeping)(void *to, u32 size, u64 from) = (void *)148;
static void *(*const current_task_typed)(void) = (void *)158;
static u64 (*const attach_cookie)(void *context) = (void *)174;
static void *(*const task_registers)(void *task) = (void *)175;
static long (*const find_mapping)(void *task, u64 address, void *callback, void *context, u64 flags) = (void *)180;
static long (*const read_task)(void *to, u32 size, u64 from, void *task, u64 flags) = (void *)191;

// The kernel keeps the helpers that read memory for programs under this licence.
char licence[] SEC("license") = "Dual MIT/GPL";
