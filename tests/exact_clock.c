/* Preloaded by the fixture `exact_clock`. In a worker, a sleep returns at once and moves the clock on.
   From the first sleep, all else counts for a ten-thousandth of its time, so other programs spoil no sample. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000
#define SLOWED 10000

static int (*real_gettime)(clockid_t, struct timespec *);
static int (*real_sleep)(clockid_t, int, const struct timespec *, struct timespec *);
static int64_t first_sleep, slept;

__attribute__((constructor)) static void find_real_functions(void) {
    real_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    real_sleep = dlsym(RTLD_NEXT, "clock_nanosleep");
}

static int64_t nanoseconds(const struct timespec *time) { return time->tv_sec * (int64_t)SECOND + time->tv_nsec; }

static int64_t now(void) {
    struct timespec real;
    real_gettime(CLOCK_MONOTONIC, &real);
    return first_sleep ? first_sleep + slept + (nanoseconds(&real) - first_sleep) / SLOWED : nanoseconds(&real);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (!real_gettime) find_real_functions(); /* another library's constructor came first */
    if (clock != CLOCK_MONOTONIC) return real_gettime(clock, time);
    int64_t at = now();
    *time = (struct timespec){at / SECOND, at % SECOND};
    return 0;
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
    if (!getenv("BENCHBENCH_RUN")) return real_sleep(clock, flags, time, left);
    if (!first_sleep) first_sleep = now();
    int64_t length = nanoseconds(time) - (flags & TIMER_ABSTIME ? now() : 0);
    if (length > 0) slept += length;
    return 0;
}

int usleep(useconds_t length) {
    return clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){length / 1000000, length % 1000000 * 1000}, NULL);
}
