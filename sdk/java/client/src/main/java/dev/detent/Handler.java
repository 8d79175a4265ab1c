package dev.detent;

/** Does a job's work. It succeeds by returning. If it throws, the run is retried by its job's policy. */
@FunctionalInterface
public interface Handler {
  void handle(Run run) throws Exception;

  /** A handler that is given the run's data as a record. */
  static <T extends Record> Handler of(Class<T> type, Typed<T> handler) {
    return run -> handler.handle(run.data(type), run);
  }

  /** A handler of data of one type. */
  @FunctionalInterface
  interface Typed<T> {
    void handle(T data, Run run) throws Exception;
  }
}
