package dev.detent.spring;

/** Takes the place of Quartz's Job. The bean's name is the handler that jobs name. */
@FunctionalInterface
public interface JobHandler {
  /** Return to succeed; throw to fail. The thread is interrupted when the run is cancelled or times out. */
  void execute(JobRun run) throws Exception;
}
