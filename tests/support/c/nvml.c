/* Stands in for libnvidia-ml.so.1, under the real nvidia-ml-py. */
#include "state.h"

enum { UNINITIALIZED = 1, INVALID_ARGUMENT, NOT_SUPPORTED, NO_PERMISSION, NOT_FOUND = 6, TOO_SMALL };

/* A device's place in the state plus one, so that it is never null. */
typedef unsigned long Handle;
typedef struct { unsigned long long total, free, used; } Memory;
typedef struct { unsigned version; unsigned long long total, reserved, free, used; } Memory2;
typedef struct { unsigned pid; unsigned long long size; unsigned gpu, compute; } ProcessInfo;

static int users;

static void count_call(const char *call, int device) {
  if (ledger || open_ledger()) tally(&ledger->calls, call, device, 1);
}

#define ENTER(device)               \
  count_call(__func__, device);     \
  if (!users) return UNINITIALIZED; \
  LOAD(device)
#define ENTER_DEVICE(handle)                                        \
  int at = (int)handle - 1;                                         \
  ENTER(at);                                                        \
  if (at < 0 || at >= state->device_count) return INVALID_ARGUMENT; \
  const Device *device __attribute__((unused)) = &state->devices[at]
#define HAS_INSTANCES (nth_child(state, at, 0) != NONE)

static int initialize(const char *call) {
  const State *state;
  int failure = load(&state, call, NONE);
  count_call(call, NONE);
  users += !failure;
  return failure;
}

int nvmlInitWithFlags(unsigned flags) { return initialize(__func__); }

int nvmlShutdown(void) {
  ENTER(NONE);
  users--;
  return 0;
}

const char *nvmlErrorString(int code) { return "an error of the stand-in driver"; }

int nvmlDeviceGetCount_v2(unsigned *count) {
  ENTER(NONE);
  for (*count = 0; nth_child(state, NONE, *count) != NONE;) ++*count;
  return 0;
}

static int open_device(const char *call, int at, Handle *handle) {
  const State *state;
  if (at == NONE) return NOT_FOUND;
  count_call(call, at);
  *handle = at + 1;
  return load(&state, call, at);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle *handle) {
  ENTER(NONE);
  return open_device(__func__, nth_child(state, NONE, index), handle);
}

int nvmlDeviceGetHandleByUUID(const char *uuid, Handle *handle) {
  ENTER(NONE);
  for (int at = 0; at < state->device_count; at++)
    if (!strcmp(state->devices[at].uuid, uuid)) return open_device(__func__, at, handle);
  return NOT_FOUND;
}

int nvmlDeviceGetUUID(Handle handle, char *text, unsigned size) {
  ENTER_DEVICE(handle);
  snprintf(text, size, "%s", device->uuid);
  return 0;
}

int nvmlDeviceGetName(Handle handle, char *text, unsigned size) {
  ENTER_DEVICE(handle);
  snprintf(text, size, "%s", device->name);
  return 0;
}

int nvmlDeviceGetMigMode(Handle handle, unsigned *current, unsigned *pending) {
  ENTER_DEVICE(handle);
  if (!HAS_INSTANCES) return NOT_SUPPORTED;
  *current = *pending = 1;
  return 0;
}

int nvmlDeviceGetMaxMigDeviceCount(Handle handle, unsigned *count) {
  ENTER_DEVICE(handle);
  *count = HAS_INSTANCES ? 7 : 0;
  return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(Handle handle, unsigned index, Handle *instance) {
  ENTER_DEVICE(handle);
  return open_device(__func__, nth_child(state, at, index), instance);
}

int nvmlDeviceGetGpuInstanceId(Handle handle, unsigned *id) {
  ENTER_DEVICE(handle);
  *id = at;
  return device->parent == NONE ? NOT_SUPPORTED : 0;
}

int nvmlDeviceGetComputeInstanceId(Handle handle, unsigned *id) {
  ENTER_DEVICE(handle);
  *id = 0;
  return device->parent == NONE ? NOT_SUPPORTED : 0;
}

int nvmlDeviceGetMemoryInfo(Handle handle, Memory *memory) {
  ENTER_DEVICE(handle);
  if (HAS_INSTANCES) return NO_PERMISSION;
  unsigned long long used = device->reserved + used_on(state, at);
  *memory = (Memory){device->total, device->total - used, used};
  return 0;
}

int nvmlDeviceGetMemoryInfo_v2(Handle handle, Memory2 *memory) {
  ENTER_DEVICE(handle);
  if (HAS_INSTANCES) return NO_PERMISSION;
  unsigned long long used = used_on(state, at), reserved = device->reserved;
  *memory = (Memory2){memory->version, device->total, reserved, device->total - reserved - used, used};
  return 0;
}

int nvmlDeviceGetUtilizationRates(Handle handle, unsigned rates[2]) {
  ENTER_DEVICE(handle);
  if (HAS_INSTANCES || device->parent != NONE) return NOT_SUPPORTED;
  rates[0] = rates[1] = device->utilization;
  return 0;
}

static int list_processes(const State *state, int at, unsigned *count, ProcessInfo *list) {
  if (nth_child(state, at, 0) != NONE) return NO_PERMISSION;
  unsigned room = *count;
  Process found[MAX_PROCESSES];
  *count = processes_on(state, at, found);
  for (unsigned i = 0; i < *count && i < room; i++)
    list[i] = (ProcessInfo){found[i].pid + state->pid_offset,
                            state->has_wrong_size ? state->wrong_size : found[i].size};
  return *count > room ? TOO_SMALL : 0;
}

int nvmlDeviceGetComputeRunningProcesses_v2(Handle handle, unsigned *count, ProcessInfo *list) {
  ENTER_DEVICE(handle);
  return list_processes(state, at, count, list);
}

int nvmlDeviceGetComputeRunningProcesses_v3(Handle handle, unsigned *count, ProcessInfo *list) {
  ENTER_DEVICE(handle);
  return list_processes(state, at, count, list);
}

/* Only PyTorch calls the rest: to count cards, and to word an out-of-memory error. */
int nvmlInit(void) { return initialize(__func__); }
int nvmlInit_v2(void) { return initialize(__func__); }
int nvmlSystemGetCudaDriverVersion_v2(int *version) { return *version = 13000, 0; }
int nvmlDeviceGetNvLinkRemoteDeviceType(void) { return NOT_SUPPORTED; }
int nvmlDeviceGetNvLinkRemotePciInfo_v2(void) { return NOT_SUPPORTED; }
int nvmlDeviceGetComputeRunningProcesses(Handle handle, unsigned *count) { return *count = 0; }

/* runtime.c gives a device its handle as its bus. */
int nvmlDeviceGetHandleByPciBusId_v2(const char *address, Handle *handle) {
  return sscanf(address, "%*x:%lx", handle) == 1 ? 0 : INVALID_ARGUMENT;
}
