/* Stands in for macOS's libproc. Tests move the footprint with `use`. */
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "children.h"

#define TICKS_PER_SECOND 24000000

struct rusage_info_v4 {
  uint8_t uuid[16];
  uint64_t user_time, system_time, counts[4], resident_size, phys_footprint;
  uint64_t proc_start_abstime, proc_exit_abstime, more_counts[18];
  uint64_t lifetime_max_phys_footprint, energy[4], interval_max_phys_footprint, runnable_time;
};
_Static_assert(sizeof(struct rusage_info_v4) == 296, "the size that macOS fills");

struct proc_taskinfo {
  uint64_t sizes_and_times[6];
  int32_t policy, faults, more_counts[10];
};

static uint64_t footprint, lifetime_max, interval_max;
static int is_failing, can_reset = 1, resets_to_zero;

void use(int megabytes) {
  footprint = (uint64_t)megabytes << 20;
  if (footprint > lifetime_max) lifetime_max = footprint;
  if (footprint > interval_max) interval_max = footprint;
}

void fail(void) { is_failing = 1; }
void refuse_resets(void) { can_reset = 0; }
void be_before_13_3(void) { resets_to_zero = 1; }

int proc_pid_rusage(int pid, int flavor, struct rusage_info_v4 *usage) {
  struct child *child = find(pid);
  if (child && !child->is_foreign && flavor == 4) {
    *usage = (struct rusage_info_v4){
        .user_time = child->seconds * TICKS_PER_SECOND / 4 * 3,
        .system_time = child->seconds * TICKS_PER_SECOND / 4,
        .phys_footprint = child->bytes,
        .proc_start_abstime = child->started,
        .proc_exit_abstime = child->is_zombie ? now : 0,
    };
    return 0;
  }
  if (is_failing || pid != getpid() || flavor != 4) return errno = EPERM, -1;
  *usage = (struct rusage_info_v4){
      .resident_size = 3 * footprint,
      .phys_footprint = footprint,
      .lifetime_max_phys_footprint = lifetime_max,
      .interval_max_phys_footprint = interval_max,
  };
  return 0;
}

int proc_reset_footprint_interval(int pid) {
  if (!can_reset || pid != getpid()) return errno = EPERM, -1;
  interval_max = resets_to_zero ? 0 : footprint;
  return 0;
}

int proc_listchildpids(int parent, int *pids, int size) {
  int count = 0;
  listings += parent == getpid();
  if (!can_list) return errno = EPERM, 0;
  for (int i = 0; i < MOST && count < size / (int)sizeof *pids; i++)
    if (children[i].pid && children[i].parent == parent) pids[count++] = children[i].pid;
  return count;
}

int proc_pidinfo(int pid, int flavor, uint64_t argument, struct proc_taskinfo *task, int size) {
  struct child *child = find(pid);
  if (!child || child->is_zombie || flavor != 4 || size != sizeof *task) return errno = ESRCH, 0;
  *task = (struct proc_taskinfo){.faults = child->faults};
  return size;
}

int sysctlbyname(const char *name, uint64_t *value, size_t *size, void *new, size_t new_size) {
  if (strcmp(name, "hw.tbfrequency") || *size != sizeof *value) return errno = ENOENT, -1;
  *value = TICKS_PER_SECOND;
  return 0;
}
