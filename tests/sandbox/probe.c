/* System calls that Lean has no function for. They run when a file loads this library, and each
   leaves a file named after it in the current folder if it worked. The test gives PORT, SOCKET, PID
   and VICTIM. Lean's C compiler may come without headers, so none is used. */

int socket(int, int, int), connect(int, const void *, unsigned), kill(int, int), close(int);
int creat(const char *, unsigned), truncate(const char *, long), utimes(const char *, const void *);
int symlink(const char *, const char *);

enum { UNIX = 1, INET = 2, STREAM = 1, TERMINATE = 15 };

static void report(const char *name, int result) {
  if (result == 0) close(creat(name, 0600));
}

__attribute__((constructor)) static void probe(void) {
  struct { unsigned short family; unsigned char port[2], host[4], padding[8]; }
    loopback = {INET, {PORT >> 8, PORT & 255}, {127, 0, 0, 1}};
  struct { unsigned short family; char path[108]; } local = {UNIX, SOCKET};
  report("tcp", connect(socket(INET, STREAM, 0), &loopback, sizeof loopback));
  report("unix", connect(socket(UNIX, STREAM, 0), &local, sizeof local));
  report("signal", kill(PID, TERMINATE));
  report("truncate", truncate(VICTIM "/truncated", 0));
  report("touch", utimes(VICTIM "/touched", 0));
  report("symlink", symlink("overwritten", VICTIM "/link"));
}
