/* Stands in for libcuda.so.1: which card has which number, and which have a context. */
#include <sys/syscall.h>

#include "state.h"

enum { NOT_INITIALIZED = 3, NO_DEVICE = 100, INVALID_DEVICE };

/* Fixed by the first cuInit: later changes to the environment do nothing. */
static int visible[MAX_DEVICES], visible_count, is_started;

#define ENTER(ordinal)                                                \
  if (!is_started) return NOT_INITIALIZED;                            \
  if (ordinal < 0 || ordinal >= visible_count) return INVALID_DEVICE; \
  LOAD(visible[ordinal])

/* Fastest first, unless the user asks for the order of the bus. */
static int order_cards(const State *state, int *cards) {
  const char *order = getenv("CUDA_DEVICE_ORDER");
  int by_bus = order && !strcmp(order, "PCI_BUS_ID"), count = 0;
  for (int card; (card = nth_child(state, NONE, count)) != NONE; count++) {
    int i = count;
    for (; !by_bus && i && state->devices[cards[i - 1]].speed < state->devices[card].speed; i--)
      cards[i] = cards[i - 1];
    cards[i] = card;
  }
  return count;
}

static int find(const State *state, const char *entry, const int *cards, int count) {
  if (strncmp(entry, "GPU-", 4) && strncmp(entry, "MIG-", 4)) {
    char *end;
    long index = strtol(entry, &end, 10);
    return end != entry && index >= 0 && index < count ? cards[index] : NONE;
  }
  int found = NONE, matches = 0;
  for (int i = 0; i < state->device_count; i++)
    if (!strncmp(state->devices[i].uuid, entry, strlen(entry))) found = i, matches++;
  return matches == 1 ? found : NONE;
}

/* Returns 0 if the list ends here. A card that is split shows its first instance. */
static int show(const State *state, int device) {
  if (device == NONE) return 0;
  if (nth_child(state, device, 0) != NONE) device = nth_child(state, device, 0);
  for (int i = 0; i < visible_count; i++)
    if (visible[i] == device) return visible_count = 0;
  visible[visible_count++] = device;
  return 1;
}

/* The real one maps a device file and reserves gigabytes, which is how others see that it has started. */
static void leave_marks(void) {
#ifdef __linux__
  int device = syscall(SYS_memfd_create, "/dev/nvidiactl", 0);
  mmap(NULL, 2UL << 30, PROT_NONE, MAP_PRIVATE, device, 0);
  close(device);
#endif
}

int cuInit(unsigned flags) {
  LOAD(NONE);
  if (!is_started) {
    int cards[MAX_DEVICES], count = order_cards(state, cards);
    const char *setting = getenv("CUDA_VISIBLE_DEVICES");
    char *copy = setting ? strdup(setting) : NULL, *rest = copy;
    for (int i = 0; !setting && i < count; i++) show(state, cards[i]);
    while (rest && show(state, find(state, strsep(&rest, ","), cards, count))) continue;
    free(copy);
    leave_marks();
    is_started = 1;
  }
  return visible_count ? 0 : NO_DEVICE;
}

int cuDeviceGetCount(int *count) {
  *count = visible_count;
  return is_started ? 0 : NOT_INITIALIZED;
}

int cuDeviceGet(int *device, int ordinal) {
  ENTER(ordinal);
  *device = ordinal;
  return 0;
}

static int copy_uuid(unsigned char *bytes, const Device *device) {
  const char *text = device->uuid + strlen("GPU-");
  for (int i = 0; i < 16; i++, text += 2) {
    if (*text == '-') text++;
    sscanf(text, "%2hhx", &bytes[i]);
  }
  return 0;
}

/* The first version gives a MIG instance its card's UUID. */
int cuDeviceGetUuid(unsigned char *bytes, int ordinal) {
  ENTER(ordinal);
  const Device *device = &state->devices[visible[ordinal]];
  return copy_uuid(bytes, device->parent == NONE ? device : &state->devices[device->parent]);
}

int cuDeviceGetUuid_v2(unsigned char *bytes, int ordinal) {
  ENTER(ordinal);
  return copy_uuid(bytes, &state->devices[visible[ordinal]]);
}

int cuDevicePrimaryCtxGetState(int ordinal, unsigned *flags, int *active) {
  ENTER(ordinal);
  Process list[MAX_PROCESSES];
  *flags = *active = 0;
  for (int i = processes_on(state, visible[ordinal], list); i--;) *active |= list[i].pid == getpid();
  return 0;
}

/* A context is its device's number plus one. Retaining one that does not exist would create it. */
static __thread long current, below;
static int retained, waits[MAX_DEVICES];

int cuDevicePrimaryCtxRetain(long *context, int ordinal) {
  unsigned flags;
  int active = 0;
  cuDevicePrimaryCtxGetState(ordinal, &flags, &active);
  if (!active) abort();
  *context = ordinal + 1;
  retained++;
  return 0;
}

int cuDevicePrimaryCtxRelease(int ordinal) { return retained--, 0; }
int cuCtxPushCurrent_v2(long context) { return below = current, current = context, 0; }
int cuCtxPopCurrent_v2(long *context) { return *context = current, current = below, 0; }
int cuCtxSetCurrent(long context) { return current = context, 0; }
int cuCtxGetCurrent(long *context) { return *context = current, 0; }

int cuCtxSynchronize(void) {
  int ordinal = current - 1;
  ENTER(ordinal);
  waits[ordinal]++;
  return 0;
}

int cuGetErrorName(int code, const char **name) {
  *name = code == 700 ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL;
  return !*name;
}

/* For runtime.c. */
int place_in_state(int ordinal) {
  return ordinal >= 0 && ordinal < visible_count ? visible[ordinal] : NONE;
}

/* For tests. */
int current_device(void) { return current - 1; }
int retained_contexts(void) { return retained; }
int waits_for(int ordinal) { return waits[ordinal]; }
