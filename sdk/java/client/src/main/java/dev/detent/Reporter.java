package dev.detent;

import dev.detent.v1.CompleteRunsRequest;
import dev.detent.v1.CompleteRunsResponse;
import dev.detent.v1.ResultStatus;
import dev.detent.v1.SchedulerServiceGrpc;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Status;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * Keeps each result until it is answered. Results that gather while calls are in flight share the next call. Those for
 * which nothing waits also linger until LINGER_MS after the last call, since a call costs the server far more than a
 * result. So a lone result is never delayed. It is used only on the worker's thread.
 */
final class Reporter {
  private static final int MAX_RESULTS = 1000;
  private static final int MAX_BYTES = 1 << 20;
  private static final int MAX_CALLS = 2;
  private static final long LINGER_MS = 100;
  private static final long CALL_MS = 30_000;

  /** What the reporter needs of its worker. */
  interface Owner {
    /** The result needs no more sending. */
    void onSettled(Attempt attempt);

    /** No result will ever be accepted. */
    void onFatal(Throwable error);

    /** Whether the worker is taking work, and has most of its capacity free. Results linger only then. */
    boolean hasRoomToSpare();
  }

  private final Channel channel;
  private final ScheduledExecutorService loop;
  private final Owner owner;
  private final ErrorListener errors;
  private final CallOptions options;
  private final Queue<Attempt> waiting = new ArrayDeque<>();
  private int calls;
  /** One of the waiting results may not linger. */
  private boolean isUrgent;
  private boolean hasLingerTimer;
  private long lastCallAtMs = Threads.nowMs() - LINGER_MS;

  Reporter(Channel channel, ScheduledExecutorService loop, Owner owner, ErrorListener errors) {
    this.channel = channel;
    this.loop = loop;
    this.owner = owner;
    this.errors = errors;
    this.options = CallOptions.DEFAULT.withExecutor(loop).withOption(ApiChannel.RETRY_FOR_MS, 0L);
  }

  /** The result goes with a later {@link #flush}. */
  void add(Attempt attempt) {
    waiting.add(attempt);
    isUrgent |= !attempt.resultMayWait();
  }

  /** Sends what may linger no more. */
  void flush() {
    while (calls < MAX_CALLS && !waiting.isEmpty() && !lingers()) {
      calls++;
      lastCallAtMs = Threads.nowMs();
      deliver(takeBatch(), 0, () -> {
        calls--;
        flush();
      });
    }
  }

  /** Whether the waiting results stay for now. If so, a timer comes back for them. */
  private boolean lingers() {
    long leftMs = lastCallAtMs + LINGER_MS - Threads.nowMs();
    if (isUrgent || leftMs <= 0 || !owner.hasRoomToSpare()) return false;
    if (!hasLingerTimer) {
      hasLingerTimer = true;
      after(leftMs, () -> {
        hasLingerTimer = false;
        flush();
      });
    }
    return true;
  }

  private List<Attempt> takeBatch() {
    var batch = new ArrayList<Attempt>();
    long bytes = 0;
    while (!waiting.isEmpty() && batch.size() < MAX_RESULTS) {
      bytes += waiting.peek().result().getSerializedSize();
      if (bytes > MAX_BYTES && !batch.isEmpty()) break;
      batch.add(waiting.remove());
    }
    isUrgent = !waiting.isEmpty();
    return batch;
  }

  private void deliver(List<Attempt> batch, int failures, Runnable then) {
    var request = CompleteRunsRequest.newBuilder();
    for (var attempt : batch) request.addResults(attempt.result());
    var limited = options.withDeadlineAfter(CALL_MS, TimeUnit.MILLISECONDS);
    Calls.start(channel, SchedulerServiceGrpc.getCompleteRunsMethod(), limited, request.build())
        .whenComplete((response, error) -> {
          if (error == null) {
            for (int index = 0; index < batch.size(); index++) settle(batch.get(index), response.getAnswers(index));
            then.run();
          } else {
            onFailure(batch, error, failures + 1, then);
          }
        });
  }

  private void settle(Attempt attempt, CompleteRunsResponse.Answer answer) {
    if (!answer.getWarning().isEmpty()) errors.onError(answer.getWarning(), null, attempt);
    if (answer.getStatus() == ResultStatus.RESULT_STATUS_STALE && !attempt.isInterrupted()) {
      errors.onError("the result came too late: the attempt had timed out or been lost", null, attempt);
    }
    owner.onSettled(attempt);
  }

  private void onFailure(List<Attempt> batch, Throwable error, int failures, Runnable then) {
    var code = Errors.codeOf(error);
    if (code == Status.Code.UNAUTHENTICATED || code == Status.Code.PERMISSION_DENIED) {
      owner.onFatal(error);
    } else if (isPassing(code, batch)) {
      if (failures == 3) errors.onError("results are waiting for a server", error, null);
      after(Backoff.delayMs(failures), () -> deliver(batch, failures, then));
    } else if (batch.size() > 1) {
      // A refused batch is halved until the result at fault is alone, so that it cannot hold up the others.
      int half = batch.size() / 2;
      deliver(batch.subList(0, half), 0, () -> deliver(batch.subList(half, batch.size()), 0, then));
    } else {
      mend(batch.get(0), error);
      then.run();
    }
  }

  /** Whether the same call may succeed later. RESOURCE_EXHAUSTED is a busy server, unless the message is too large. */
  private static boolean isPassing(Status.Code code, List<Attempt> batch) {
    if (code == Status.Code.RESOURCE_EXHAUSTED) return batch.get(0).result().getSerializedSize() <= MAX_BYTES;
    return code == Status.Code.UNAVAILABLE || code == Status.Code.DEADLINE_EXCEEDED;
  }

  private void mend(Attempt attempt, Throwable error) {
    errors.onError("the result was refused", error, attempt);
    var code = Errors.codeOf(error);
    var result = attempt.result();
    if (code != Status.Code.INVALID_ARGUMENT && code != Status.Code.RESOURCE_EXHAUSTED) {
      // The server failed, and may recover, so the result is kept.
      after(Backoff.LONGEST_MS, () -> {
        add(attempt);
        flush();
      });
    } else if (result.getSetDataCount() > 0) {
      // The work was done, so the outcome matters more than the data.
      attempt.replaceResult(result.toBuilder().clearSetData().build());
      add(attempt);
    } else if (result.hasSnoozed() || result.getFailed().hasRetryAfter()) {
      // The delay is what was refused.
      attempt.replaceResult(result.toBuilder().setFailed(Attempt.failureOf(error)).build());
      add(attempt);
    } else {
      owner.onSettled(attempt);
    }
  }

  private void after(long delayMs, Runnable task) {
    loop.schedule(task, delayMs, TimeUnit.MILLISECONDS);
  }
}
