package dev.detent;

import java.lang.System.Logger.Level;

/** Hears of what has no caller to be thrown to: a handler's failure, an outage, a refused or late result. */
@FunctionalInterface
public interface ErrorListener {
  /** Logs warnings to the {@code System.Logger} "dev.detent". */
  ErrorListener LOGGING = (message, cause, run) -> System.getLogger("dev.detent")
      .log(Level.WARNING, run == null ? message : run + ": " + message, cause);

  /**
   * Called on the library's threads, so it should not block.
   *
   * @param cause null where no exception lies behind the message
   * @param run null where the trouble concerns no single run
   */
  void onError(String message, Throwable cause, Run run);
}
