// Decides whose hits count, where the link itself cannot.
//
// User space names the first processes by pid. Their descendants are known by
// the address of their task, which needs no knowledge of kernel structures.
#pragma once
#include "kernel.h"

SETTING u32 only_members;
// Set where the links decide, and the members are only watched.
SETTING u32 watch_members;
SETTING u32 follow_children;
SETTING u64 only_cgroup;
// The pid namespace of utrace; 0 for the initial one.
SETTING u64 namespace_device;
SETTING u64 namespace_inode;

// A probe with this bit in its cookie belongs to utrace's own calibration.
#define COOKIE_ANYONE (1ULL << 63)
// What a task is to the scope. One with OWN_LINKS is counted through those, by
// another copy of the program, but its children are members.
#define MEMBER 0
#define OWN_LINKS 1
#define OUTSIDER 2
#define CLONE_THREAD 0x10000
#define MAX_CGROUP_DEPTH 32

// From pid to the time at which it was admitted, with its standing in the lowest bit.
TYPED_MAP(roots, HASH, 0, u32, u64);
// From task to its standing, or to the time at which an outsider was born.
TYPED_MAP(tasks, HASH, 0, u64, u64);

u64 unfollowed_children;
u64 thread_execs;
u64 handled_faults;

// Both ids are 0 for a task that is not directly in utrace's pid namespace.
INLINE struct task_ids visible_ids(void)
{
	struct task_ids ids = {};
	if (namespace_inode) {
		namespace_ids(namespace_device, namespace_inode, &ids, sizeof(ids));
		return ids;
	}
	u64 both = current_pid_tid();
	ids.tid = both;
	ids.pid = both >> 32;
	return ids;
}

INLINE u64 standing(void)
{
	u64 born = 0;
	if (follow_children) {
		u64 task = current_task();
		u64 *known = map_lookup(&tasks, &task);
		if (known) {
			born = *known;
			if (born < OUTSIDER)
				return born;
		}
	}
	u32 pid = visible_ids().pid;
	u64 *admitted = map_lookup(&roots, &pid);
	// An outsider born after the admission has only reused the pid.
	return admitted && born < *admitted ? *admitted & OWN_LINKS : OUTSIDER;
}

INLINE int is_member(void)
{
	return standing() == MEMBER;
}

INLINE int in_cgroup(void)
{
#pragma nounroll
	for (int level = 0; level < MAX_CGROUP_DEPTH; level++) {
		u64 id = ancestor_cgroup(level);
		if (id == only_cgroup)
			return 1;
		if (!id)
			break;
	}
	return 0;
}

INLINE int in_scope(u64 cookie)
{
	if (only_members)
		return (cookie & COOKIE_ANYONE) || is_member();
	if (only_cgroup)
		return (cookie & COOKIE_ANYONE) || in_cgroup();
	return 1;
}

struct new_task {
	u64 task, clone_flags;
};

SEC("raw_tp/task_newtask")
int task_born(struct new_task *new)
{
	u64 parent = standing();
	int member = parent != OUTSIDER, is_thread = new->clone_flags & CLONE_THREAD;
	if (!follow_children) {
		if (member && !is_thread)
			ADD(unfollowed_children, 1);
		return 0;
	}
	u64 task = new->task, value = !member ? monotonic_ns() : is_thread ? parent : MEMBER;
	if (map_update(&tasks, &task, &value, ANY) && member)
		ADD(unfollowed_children, 1);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int task_ended(void *context)
{
	u64 task = current_task();
	map_delete(&tasks, &task);
	return 0;
}

struct exec {
	u64 task, former_tid;
};

// A link to one process holds on to its main thread, which such an exec replaces.
SEC("raw_tp/sched_process_exec")
int task_execed(struct exec *exec)
{
	if ((u32)exec->former_tid != (u32)current_pid_tid() && is_member())
		ADD(thread_execs, 1);
	return 0;
}

struct delivery {
	u64 signal, info, action;
};

#define SIGBUS 7
#define SIGFPE 8
#define SIGSEGV 11
#define SIG_IGN 1

// A handler may resume the instruction that faulted, and a probe on it then fires again.
SEC("raw_tp/signal_deliver")
int signal_delivered(struct delivery *delivery)
{
	u32 signal = delivery->signal;
	if (signal != SIGSEGV && signal != SIGBUS && signal != SIGFPE)
		return 0;
	// The handler comes first in a struct k_sigaction.
	u64 handler = 0;
	read_kernel(&handler, sizeof(handler), delivery->action);
	if (handler > SIG_IGN && (watch_members ? is_member() : in_scope(0)))
		ADD(handled_faults, 1);
	return 0;
}
