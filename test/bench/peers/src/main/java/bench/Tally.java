package bench;

import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicIntegerArray;

/** Which jobs have run, and how late. */
final class Tally {
  private final AtomicIntegerArray runs;
  private final long[] latenessMs;
  private final CountDownLatch remaining;

  Tally(int jobs) {
    runs = new AtomicIntegerArray(jobs);
    latenessMs = new long[jobs];
    remaining = new CountDownLatch(jobs);
  }

  static String nameOf(int job) {
    return "job-" + job;
  }

  void record(String name, long dueMs) {
    int job = Integer.parseInt(name.substring("job-".length()));
    latenessMs[job] = System.currentTimeMillis() - dueMs;
    runs.incrementAndGet(job);
    remaining.countDown();
  }

  long ran() {
    return runs.length() - remaining.getCount();
  }

  void awaitAll() throws InterruptedException {
    if (!remaining.await(10, TimeUnit.MINUTES)) throw new IllegalStateException("not every job ran");
    for (int job = 0; job < runs.length(); job++) {
      if (runs.get(job) != 1) throw new IllegalStateException(nameOf(job) + " ran " + runs.get(job) + " times");
    }
  }

  String percentiles() {
    long[] sorted = Arrays.stream(latenessMs).sorted().toArray();
    int n = sorted.length;
    return "\"minMs\":%d,\"p50Ms\":%d,\"p99Ms\":%d,\"maxMs\":%d"
        .formatted(sorted[0], sorted[n / 2], sorted[n * 99 / 100], sorted[n - 1]);
  }
}
