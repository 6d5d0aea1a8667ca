/* Stands in for Windows's kernel32 and ntdll. Tests move the working set with `use`. */
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include "children.h"

typedef struct {
  uint32_t NextEntryOffset, NumberOfThreads;
  int64_t WorkingSetPrivateSize;
  uint32_t HardFaultCount, NumberOfThreadsHighWatermark;
  int64_t CycleTime, CreateTime, UserTime, KernelTime;
  struct { uint16_t Length, MaximumLength; void *Buffer; } ImageName;
  int32_t BasePriority;
  uintptr_t UniqueProcessId, InheritedFromUniqueProcessId;
  char counters[160], one_thread[80];
} SYSTEM_PROCESS_INFORMATION;

typedef struct {
  uint32_t cb, PageFaultCount;
  size_t PeakWorkingSetSize, WorkingSetSize, quotas[4], PagefileUsage, PeakPagefileUsage;
} PROCESS_MEMORY_COUNTERS;

typedef struct {
  uint32_t dwLength, dwMemoryLoad;
  uint64_t ullTotalPhys, ullAvailPhys, page_file[2], address_space[3];
} MEMORYSTATUSEX;

/* An address, so that a handle cut down to an int is no longer valid. */
static char process;
static size_t working_set, peak;
static int handles, is_failing;

void use(int megabytes) {
  working_set = (size_t)megabytes << 20;
  if (working_set > peak) peak = working_set;
}

void fail(void) { is_failing = 1; }
int open_handles(void) { return handles; }

void *OpenProcess(uint32_t access, int inherit, uint32_t pid) {
  struct child *child = find(pid);
  if (pid != (uint32_t)getpid() && (!child || child->is_foreign)) return NULL;
  __sync_fetch_and_add(&handles, 1);
  return child ? (void *)child : &process;
}

static struct child *child_of(void *handle) {
  struct child *child = handle;
  return child >= children && child < children + MOST ? child : NULL;
}

int CloseHandle(void *handle) {
  int is_valid = handle == &process || child_of(handle);
  __sync_fetch_and_sub(&handles, is_valid);
  return is_valid;
}

int K32GetProcessMemoryInfo(void *handle, PROCESS_MEMORY_COUNTERS *counters, uint32_t size) {
  struct child *child = child_of(handle);
  if (child) {
    *counters = (PROCESS_MEMORY_COUNTERS){size, child->faults, 0, child->bytes};
    return 1;
  }
  if (is_failing || handle != &process || size != sizeof *counters) return 0;
  *counters = (PROCESS_MEMORY_COUNTERS){size, 1, peak, working_set};
  return 1;
}

int GetProcessTimes(void *handle, uint64_t *start, uint64_t *exit, uint64_t *system, uint64_t *user) {
  struct child *child = child_of(handle);
  if (!child) return 0;
  *start = child->started;
  *system = child->seconds * 2500000;
  *user = child->seconds * 7500000;
  return 1;
}

uint32_t NtQuerySystemInformation(int kind, SYSTEM_PROCESS_INFORMATION *entry, uint32_t size,
                                  uint32_t *needed) {
  listings++;
  if (!can_list || kind != 5) return 0xC0000022;
  *needed = sizeof *entry;
  for (int i = 0; i < MOST; i++) *needed += children[i].pid ? sizeof *entry : 0;
  if (size < *needed) return 0xC0000004;
  for (struct child *child = children; child < children + MOST; child++)
    if (child->pid)
      *entry++ = (SYSTEM_PROCESS_INFORMATION){
          sizeof *entry, !child->is_zombie, .CreateTime = child->started,
          .UniqueProcessId = child->pid, .InheritedFromUniqueProcessId = child->parent};
  *entry = (SYSTEM_PROCESS_INFORMATION){0, 1, .CreateTime = 100, .UniqueProcessId = getpid()};
  return 0;
}

int GlobalMemoryStatusEx(MEMORYSTATUSEX *status) {
  if (status->dwLength != sizeof *status) return 0;
  status->ullTotalPhys = 24ULL << 30;
  status->ullAvailPhys = 8ULL << 30;
  return 1;
}
