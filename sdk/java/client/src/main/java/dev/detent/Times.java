package dev.detent;

import com.google.protobuf.Timestamp;
import java.time.Duration;
import java.time.Instant;

/** Converts between java.time and the times in the API's messages. */
public final class Times {
  private Times() {}

  public static Timestamp toProto(Instant time) {
    return Timestamp.newBuilder().setSeconds(time.getEpochSecond()).setNanos(time.getNano()).build();
  }

  /** Refuses a negative duration, which no field of the API takes. */
  public static com.google.protobuf.Duration toProto(Duration duration) {
    return com.google.protobuf.Duration.newBuilder()
        .setSeconds(requireNotNegative("a duration", duration).getSeconds())
        .setNanos(duration.getNano())
        .build();
  }

  public static Instant toInstant(Timestamp time) {
    return Instant.ofEpochSecond(time.getSeconds(), time.getNanos());
  }

  public static Duration toDuration(com.google.protobuf.Duration duration) {
    return Duration.ofSeconds(duration.getSeconds(), duration.getNanos());
  }

  /** For a setting. A duration that means "for ever" is cut to about a century, so that sums cannot overflow. */
  static long toMs(String name, Duration duration) {
    var longest = Duration.ofDays(36_500);
    return (requireNotNegative(name, duration).compareTo(longest) > 0 ? longest : duration).toMillis();
  }

  private static Duration requireNotNegative(String name, Duration duration) {
    if (duration.isNegative()) throw new IllegalArgumentException(name + " must not be negative, but is " + duration);
    return duration;
  }
}
