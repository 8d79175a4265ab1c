package bench;

import java.time.Instant;
import java.util.function.IntFunction;

/** Another scheduler, with its tables made. Its jobs do nothing but report to a {@link Tally}. */
interface Peer {
  String DATA = "x".repeat(200);

  /** Stores one job, in one call. */
  void schedule(int job, Instant due) throws Exception;

  /** Stores the jobs from {@code first} up to {@code end}, in one call. */
  void scheduleAll(int first, int end, IntFunction<Instant> due) throws Exception;

  void start() throws Exception;

  /** Has a row for each stored job. */
  String jobTable();

  /** Is empty once every job that ran has had its end committed. */
  String unfinishedTable();
}
