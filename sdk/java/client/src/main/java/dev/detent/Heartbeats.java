package dev.detent;

import dev.detent.v1.Cancellation;
import dev.detent.v1.HeartbeatRequest;
import dev.detent.v1.HeartbeatRequest.Beat;
import dev.detent.v1.SchedulerServiceGrpc;
import io.grpc.CallOptions;
import io.grpc.Channel;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/** Sends the beats that are due, one round at a time. It is used only on the worker's thread. */
final class Heartbeats {
  private static final int MAX_BEATS = 100;
  private static final int MAX_BYTES = 1 << 20;
  private static final long CALL_MS = 60_000;

  private final Channel channel;
  private final CallOptions options;
  private final long keepAliveMs;
  private final ErrorListener errors;
  private int calls;
  private long restUntilMs = Threads.nowMs();

  Heartbeats(Channel channel, Executor loop, long keepAliveMs, ErrorListener errors) {
    this.channel = channel;
    this.options = CallOptions.DEFAULT.withExecutor(loop).withOption(ApiChannel.RETRY_FOR_MS, CALL_MS);
    this.keepAliveMs = keepAliveMs;
    this.errors = errors;
  }

  void sendDue(Collection<Attempt> attempts, long nowMs) {
    if (calls > 0 || nowMs < restUntilMs) return;
    var batch = new LinkedHashMap<Attempt, Beat>();
    int bytes = 0;
    for (var attempt : attempts) {
      var beat = attempt.takeBeat(nowMs, keepAliveMs);
      if (beat == null) continue;
      batch.put(attempt, beat);
      bytes += beat.getSerializedSize();
      if (batch.size() < MAX_BEATS && bytes < MAX_BYTES) continue;
      send(batch);
      batch = new LinkedHashMap<>();
      bytes = 0;
    }
    if (!batch.isEmpty()) send(batch);
  }

  private void send(Map<Attempt, Beat> batch) {
    calls++;
    var request = HeartbeatRequest.newBuilder().addAllBeats(batch.values()).build();
    var limited = options.withDeadlineAfter(CALL_MS, TimeUnit.MILLISECONDS);
    Calls.start(channel, SchedulerServiceGrpc.getHeartbeatMethod(), limited, request).whenComplete((answer, error) -> {
      calls--;
      if (error != null) {
        restUntilMs = Threads.nowMs() + Backoff.LONGEST_MS;
        errors.onError("a heartbeat failed", error, null);
        return;
      }
      batch.forEach((attempt, beat) -> {
        attempt.onBeatAnswered(beat);
        for (Cancellation cancellation : answer.getCancellationsList()) {
          if (cancellation.getToken().equals(beat.getToken())) attempt.interrupt(cancellation.getReason(), false);
        }
      });
    });
  }
}
