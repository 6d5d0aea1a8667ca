/* The stand-in driver's state: a text that driver.py writes, and a ledger that all processes map. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_DEVICES = 32, MAX_PROCESSES = 128, MAX_FAULTS = 32, PID_LIMIT = 4194304, NONE = -1 };

/* A card, or a MIG instance if it has a parent. */
typedef struct {
  char uuid[64], name[96];
  int parent, speed;
  unsigned utilization;
  unsigned long long total, reserved;
} Device;

typedef struct {
  int device, pid;
  unsigned long long size;
} Process;

typedef struct {
  char prefix[96];
  int device, code;
} Fault;

typedef struct {
  Device devices[MAX_DEVICES];
  Process processes[MAX_PROCESSES];
  Fault faults[MAX_FAULTS];
  int device_count, process_count, fault_count;
  /* How the driver misreports processes. */
  unsigned pid_offset, has_wrong_size;
  unsigned long long wrong_size;
} State;

/* ledger.py has the same layout. Entries are only ever added, so there is no lock. */
enum { MAX_TALLIES = 4096 };

typedef struct {
  _Atomic int pid; /* written last */
  int device;
  _Atomic long long amount;
  char name[48];
} Tally;

typedef struct {
  _Atomic long long length;
  Tally entries[MAX_TALLIES];
} Tallies;

typedef struct {
  _Atomic long long version; /* of the text */
  Tallies bytes, calls;
} Ledger;

static Ledger *ledger;

static inline int open_ledger(void) {
  const char *text = getenv("STAND_IN_DRIVER");
  char path[4096];
  if (!text) return 0;
  snprintf(path, sizeof path, "%s.ledger", text);
  int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return 0;
  ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return 1;
}

/* Adds to this process's entry. Threads that race make one each, so readers take the sum. */
static inline void tally(Tallies *tallies, const char *name, int device, long long amount) {
  int pid = getpid();
  for (Tally *entry = tallies->entries + tallies->length; entry-- > tallies->entries;)
    if (entry->pid == pid && entry->device == device && !strcmp(entry->name, name)) {
      entry->amount += amount;
      return;
    }
  Tally *entry = &tallies->entries[tallies->length++];
  if (tallies->length >= MAX_TALLIES) abort();
  snprintf(entry->name, sizeof entry->name, "%s", name);
  entry->device = device;
  entry->amount = amount;
  entry->pid = pid;
}

static inline void parse(State *state) {
  FILE *file = fopen(getenv("STAND_IN_DRIVER") ?: "", "re");
  char line[512];
  state->device_count = state->process_count = state->fault_count = 0;
  while (file && fgets(line, sizeof line, file)) {
    Device d;
    Process p;
    Fault f;
    if (sscanf(line, "device %63s %d %d %u %llu %llu %95[^\n]", d.uuid, &d.parent, &d.speed,
               &d.utilization, &d.total, &d.reserved, d.name) == 7) {
      if (state->device_count < MAX_DEVICES) state->devices[state->device_count++] = d;
    } else if (sscanf(line, "process %d %d %llu", &p.device, &p.pid, &p.size) == 3) {
      if (state->process_count < MAX_PROCESSES) state->processes[state->process_count++] = p;
    } else if (sscanf(line, "error %95s %d %d", f.prefix, &f.device, &f.code) == 3) {
      if (state->fault_count < MAX_FAULTS) state->faults[state->fault_count++] = f;
    } else {
      sscanf(line, "listing %u %u %llu", &state->pid_offset, &state->has_wrong_size,
             &state->wrong_size);
    }
  }
  if (file) fclose(file);
}

/* Returns the error that is set for this call on this device, or 0. */
static inline int load(const State **loaded, const char *call, int device) {
  static __thread State state;
  static __thread long long parsed_version;
  int error = 0;
  *loaded = &state;
  if (!ledger && !open_ledger()) return 999;
  long long version = ledger->version;
  if (version != parsed_version) parse(&state);
  parsed_version = version;
  for (const Fault *fault = state.faults; fault < state.faults + state.fault_count; fault++)
    if (!strncmp(call, fault->prefix, strlen(fault->prefix)) &&
        (fault->device == NONE || fault->device == device))
      error = fault->code;
  return error;
}

#define LOAD(device)                            \
  const State *state;                           \
  int failure = load(&state, __func__, device); \
  if (failure) return failure

/* The nth device with this parent: the nth card for NONE. */
static inline int nth_child(const State *state, int parent, unsigned n) {
  for (int i = 0; i < state->device_count; i++)
    if (state->devices[i].parent == parent && n-- == 0) return i;
  return NONE;
}

/* Ids that no real process can have stand for other users', which never exit. */
static inline int is_alive(int pid) {
  return pid > PID_LIMIT || kill(pid, 0) == 0 || errno != ESRCH;
}

static inline int add_process(Process *list, int count, Process process) {
  for (int i = 0; i < count; i++)
    if (list[i].pid == process.pid) return list[i].size += process.size, count;
  if (count < MAX_PROCESSES && is_alive(process.pid)) list[count++] = process;
  return count;
}

/* Who has a context on a device, with what tests gave them and what they took through CUDA. */
static inline int processes_on(const State *state, int device, Process list[MAX_PROCESSES]) {
  int count = 0;
  for (int i = 0; i < state->process_count; i++)
    if (state->processes[i].device == device) count = add_process(list, count, state->processes[i]);
  for (int i = 0; i < ledger->bytes.length; i++) {
    const Tally *entry = &ledger->bytes.entries[i];
    if (entry->pid && entry->device == device)
      count = add_process(list, count, (Process){device, entry->pid, entry->amount});
  }
  return count;
}

static inline unsigned long long used_on(const State *state, int device) {
  Process list[MAX_PROCESSES];
  unsigned long long sum = 0;
  for (int i = processes_on(state, device, list); i--;) sum += list[i].size;
  return sum;
}
