package dev.detent;

import dev.detent.v1.Key;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.OptionalLong;

/**
 * One attempt of a run, as its handler sees it. Any thread may use it.
 *
 * <p>When the run is cancelled, times out, or outlasts the grace of a stopping worker, the handler's thread is
 * interrupted. The attempt has then neither succeeded nor failed, however the handler ends.
 */
public interface Run {
  /** The same across attempts, so it serves as an idempotency key. */
  String runId();

  /** From 1. */
  int attempt();

  String handler();

  Key jobKey();

  Key triggerKey();

  /** Empty if the job has none. */
  String tenant();

  Instant scheduledTime();

  /** The job's data, with the trigger's laid over it. */
  Map<String, String> data();

  /**
   * The data as a record, with an entry for each component.
   *
   * @throws IllegalArgumentException if an entry does not fit its component
   */
  <T extends Record> T data(Class<T> type);

  byte[] payload();

  /** The caller's version of the job at delivery. */
  OptionalLong version();

  /** Whether the handler should stop. Unlike the thread's own flag, it stays set. */
  boolean isInterrupted();

  /** Restarts the timeout and records progress. It returns at once, and calls made close together share a request. */
  void heartbeat(String progress);

  /** Adds text to the attempt's output. Past 64 KiB both ends are kept. It does not restart the timeout. */
  void write(String text);

  /** Adds a line to the attempt's output. */
  default void log(String line) {
    write(line + "\n");
  }

  /** When the handler returns, the run is delivered again after the delay instead of succeeding. */
  void snooze(Duration delay);

  /** Sets entries of the job's data for later attempts and runs, whether this one succeeds or fails. */
  void setData(Map<String, String> entries);

  /** Sets an entry for each component that is not null. */
  void setData(Record entries);

  /** The trigger that fired this run fires no more. */
  void endTrigger();

  /** None of this job's triggers fires again. */
  void endJob();
}
