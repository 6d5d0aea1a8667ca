/* The other processes of a stand-in for macOS or Windows. Tests move them with these calls. */
#include <stdint.h>

#define MOST 2000

static struct child {
  int pid, parent, is_zombie, is_foreign;
  uint32_t faults;
  uint64_t bytes, started, seconds;
} children[MOST];
static uint64_t now = 100;
static int listings, can_list = 1;

static struct child *find(int pid) {
  for (int i = 0; i < MOST; i++)
    if (children[i].pid == pid) return &children[i];
  return 0;
}

void child_use(int pid, int megabytes) {
  struct child *child = find(pid);
  uint64_t bytes = (uint64_t)megabytes << 20;
  if (bytes > child->bytes) child->faults += (bytes - child->bytes) >> 12;
  child->bytes = bytes;
}

void spawn(int pid, int parent, int megabytes) {
  *find(0) = (struct child){.pid = pid, .parent = parent, .started = ++now};
  child_use(pid, megabytes);
}

void compute(int pid, int seconds) { find(pid)->seconds += seconds; }
void backdate(int pid) { find(pid)->started = 1; }
void make_foreign(int pid) { find(pid)->is_foreign = 1; }
void end(int pid) { find(pid)->is_zombie = 1; }
void reap(int pid) { find(pid)->pid = 0; }
void refuse_listing(void) { can_list = 0; }
int count_listings(void) { return listings; }
