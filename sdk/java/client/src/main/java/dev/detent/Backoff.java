package dev.detent;

import java.util.concurrent.ThreadLocalRandom;

/** The wait between tries. It stays under a second, because attempts are valid for only 10 s after a break. */
final class Backoff {
  static final long LONGEST_MS = 1000;

  private Backoff() {}

  static long delayMs(int failures) {
    long ceilingMs = Math.min(LONGEST_MS, 25L << Math.min(failures, 10));
    return ThreadLocalRandom.current().nextLong(ceilingMs / 2, ceilingMs);
  }
}
