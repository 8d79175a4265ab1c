package dev.detent;

import java.time.Duration;

/** Thrown by a handler, it is a failure whose retry, if the job's policy gives one, waits at least this long. */
public class RetryAfterException extends RuntimeException {
  private static final long serialVersionUID = 1;

  final com.google.protobuf.Duration delay;

  public RetryAfterException(String message, Duration delay) {
    super(message);
    this.delay = Times.toProto(delay);
  }
}
