/* Stands in for the CUDA runtime, preloaded under PyTorch's CUDA build.
 *
 * It hands out addresses and keeps the books. No kernel runs, so tensors have sizes and no values.
 * cuda_runtime.py adds every other call that PyTorch makes, as one that does nothing.
 */
#define _GNU_SOURCE
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>

#include "state.h"

static const long long CONTEXT = 300 << 20;

/* Like the real runtime, this loads the driver only at the first call that needs it. */
static void *driver_function(const char *name) {
  static void *library;
  if (!library) library = dlopen("libcuda.so.1", RTLD_LAZY);
  return dlsym(library, name);
}

#define DRIVER(name, ...)                             \
  ({                                                  \
    static int (*function)();                         \
    if (!function) function = driver_function(#name); \
    function(__VA_ARGS__);                            \
  })

#define ENTER(ordinal)                           \
  int started = DRIVER(cuInit, 0);               \
  if (started) return started;                   \
  int at = DRIVER(place_in_state, ordinal);      \
  if (at == NONE) return cudaErrorInvalidDevice; \
  LOAD(at)
#define ENTER_CONTEXT(ordinal)                   \
  ENTER(ordinal);                                \
  int opened = open_context(state, ordinal, at); \
  if (opened) return opened

typedef struct Block {
  struct Block *next;
  void *address;
  long long size;
  int device;
} Block;

static Block *blocks;
static int has_context[MAX_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread int current;

static long long room_on(const State *state, int at) {
  long long room = state->devices[at].total - state->devices[at].reserved - used_on(state, at);
  return room > 0 ? room : 0;
}

static int take(const State *state, int at, long long size) {
  if (size > room_on(state, at)) return 0;
  tally(&ledger->bytes, "", at, size);
  return 1;
}

static cudaError_t open_context(const State *state, int ordinal, int at) {
  pthread_mutex_lock(&lock);
  if (!has_context[at]) has_context[at] = take(state, at, CONTEXT);
  pthread_mutex_unlock(&lock);
  if (!has_context[at]) return cudaErrorMemoryAllocation;
  return DRIVER(cuCtxSetCurrent, ordinal + 1L);
}

cudaError_t cudaMalloc(void **address, size_t size) {
  ENTER_CONTEXT(current);
  pthread_mutex_lock(&lock);
  int fits = take(state, at, size);
  if (fits) {
    /* Never touched, so that it takes none of the machine's memory. */
    *address = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    Block *block = malloc(sizeof *block);
    *block = (Block){blocks, *address, size, at};
    blocks = block;
  }
  pthread_mutex_unlock(&lock);
  return fits ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void *address) {
  if (!address) return cudaSetDevice(current); /* the customary way to create a context */
  pthread_mutex_lock(&lock);
  Block **link = &blocks;
  while (*link && (*link)->address != address) link = &(*link)->next;
  Block *block = *link;
  if (block) *link = block->next;
  pthread_mutex_unlock(&lock);
  if (!block) return cudaErrorInvalidValue;
  munmap(address, block->size);
  tally(&ledger->bytes, "", block->device, -block->size);
  free(block);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *room, size_t *total) {
  ENTER_CONTEXT(current);
  *room = room_on(state, at);
  *total = state->devices[at].total;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
  int started = DRIVER(cuInit, 0);
  DRIVER(cuDeviceGetCount, count);
  return started;
}

cudaError_t cudaGetDevice(int *ordinal) {
  ENTER(current);
  *ordinal = current;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal) {
  ENTER_CONTEXT(ordinal);
  current = ordinal;
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void) {
  ENTER_CONTEXT(current);
  return DRIVER(cuCtxSynchronize);
}

/* Those of an Ampere card, as far as PyTorch sizes its launches by them. */
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int ordinal) {
  ENTER(ordinal);
  *properties = (struct cudaDeviceProp){
      .totalGlobalMem = state->devices[at].total,
      .pciBusID = at + 1,
      .major = 8,
      .minor = 6,
      .warpSize = 32,
      .multiProcessorCount = 16,
      .regsPerMultiprocessor = 64 << 10,
      .maxThreadsPerMultiProcessor = 1536,
      .maxThreadsPerBlock = 1024,
      .maxThreadsDim = {1024, 1024, 64},
      .maxGridSize = {INT_MAX, 65535, 65535},
      .sharedMemPerBlock = 48 << 10,
      .sharedMemPerBlockOptin = 99 << 10,
      .sharedMemPerMultiprocessor = 100 << 10,
  };
  strcpy(properties->name, state->devices[at].name);
  return DRIVER(cuDeviceGetUuid, &properties->uuid, ordinal);
}

static int do_nothing(void) { return 0; }

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *result) {
  *function = driver_function(name) ?: (void *)do_nothing;
  if (result) *result = cudaDriverEntryPointSuccess;
  return cudaSuccess;
}

/* The rest only fill in what PyTorch would otherwise read uninitialized. */
cudaError_t cudaDriverGetVersion(int *version) { return *version = CUDART_VERSION, cudaSuccess; }
cudaError_t cudaFreeHost(void *address) { return free(address), cudaSuccess; }

cudaError_t cudaHostAlloc(void **address, size_t size, unsigned flags) {
  return *address = malloc(size), cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *lowest, int *highest) {
  return *lowest = 0, *highest = -1, cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
  return *status = cudaStreamCaptureStatusNone, cudaSuccess;
}

int cublasLtMatmulAlgoGetHeuristic(void *handle, void *operation, void *a, void *b, void *c,
                                   void *d, void *preference, int room, void *results, int *count) {
  return *count = 1, 0;
}
