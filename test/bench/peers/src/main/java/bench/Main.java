package bench;

import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Times one scenario on one peer, and prints the figures as JSON. Arguments: PEER SCENARIO COUNT SCHEMA_URL. */
public record Main(Peer peer, Tally tally, Connection sql, int count) {
  private static final int CALLERS = 32;
  private static final int BATCH = 1000;
  /** As in whole-life.ts: storing stays at most this many jobs ahead of running. */
  private static final int AHEAD = 10_000;
  private static final int STEADY_SECONDS = 10;
  /** The exit code when storing ran into the time that was to be measured. */
  private static final int OVERRUN = 75;

  public static void main(String[] args) {
    try {
      String scenario = args[1];
      int count = Integer.parseInt(args[2]);
      Mysql mysql = Mysql.parse(args[3]);
      Tally tally = new Tally(count);
      Peer peer = args[0].equals("quartz")
          ? new QuartzPeer(mysql, tally, scenario.equals("cron-burst"))
          : new DbSchedulerPeer(mysql, tally);
      System.out.printf("{\"count\":%s,%s}%n", count, new Main(peer, tally, mysql.connect(), count).run(scenario));
      System.exit(0);
    } catch (Throwable failure) {
      // The peers' threads would keep the process alive.
      failure.printStackTrace();
      System.exit(1);
    }
  }

  private String run(String scenario) throws Exception {
    Instant tomorrow = Instant.now().plus(Duration.ofDays(1));
    return switch (scenario) {
      case "burst", "cron-burst" -> burst();
      case "whole-life" -> wholeLife();
      case "steady" -> steady();
      case "schedule" -> storing(CALLERS, 1, job -> peer.schedule(job, tomorrow));
      case "schedule-batch" -> storing(4, BATCH, first -> storeBatch(first, job -> tomorrow));
      default -> throw new IllegalArgumentException("there is no scenario " + scenario);
    };
  }

  /** The jobs are due before the scheduler starts, so no polling interval counts against it. */
  private String burst() throws Exception {
    Instant due = Instant.now().truncatedTo(ChronoUnit.SECONDS).minusSeconds(2);
    storeAll(job -> due);
    long startedAt = System.nanoTime();
    peer.start();
    tally.awaitAll();
    while (Mysql.count(sql, peer.unfinishedTable()) > 0) Thread.sleep(5);
    return rateSince(startedAt);
  }

  /** Jobs are stored for now while earlier ones run. The peers keep no history, so a job's row goes as it ends. */
  private String wholeLife() throws Exception {
    peer.start();
    long startedAt = System.nanoTime();
    for (int first = 0; first < count; first += BATCH) {
      while (first - tally.ran() > AHEAD) Thread.sleep(5);
      Instant now = Instant.now();
      storeBatch(first, job -> now);
    }
    tally.awaitAll();
    while (Mysql.count(sql, peer.jobTable()) > 0) Thread.sleep(5);
    return rateSince(startedAt);
  }

  private String steady() throws Exception {
    Instant first = Instant.now().plusMillis(4000 + count * 3L);
    storeAll(job -> first.plusMillis(job * 1000L * STEADY_SECONDS / count));
    peer.start();
    if (Instant.now().isAfter(first)) System.exit(OVERRUN);
    tally.awaitAll();
    return tally.percentiles();
  }

  private interface Call {
    void make(int job) throws Exception;
  }

  private String storing(int callers, int jobsPerCall, Call call) throws Exception {
    peer.start();
    var calls = IntStream.iterate(0, job -> job < count, job -> job + jobsPerCall)
        .mapToObj(job -> (Callable<Void>) () -> {
          call.make(job);
          return null;
        })
        .toList();
    long startedAt = System.nanoTime();
    for (var answer : Executors.newFixedThreadPool(callers).invokeAll(calls)) answer.get();
    String rate = rateSince(startedAt);
    if (Mysql.count(sql, peer.jobTable()) != count) throw new IllegalStateException("not every job was stored");
    return rate;
  }

  private void storeAll(IntFunction<Instant> due) throws Exception {
    for (int first = 0; first < count; first += BATCH) storeBatch(first, due);
  }

  private void storeBatch(int first, IntFunction<Instant> due) throws Exception {
    peer.scheduleAll(first, Math.min(first + BATCH, count), due);
  }

  private String rateSince(long startedAt) {
    return "\"perSecond\":" + count * 1e9 / (System.nanoTime() - startedAt);
  }
}
