package dev.detent;

import dev.detent.v1.ScheduleJobRequest;
import dev.detent.v1.ScheduleJobResponse;
import dev.detent.v1.ScheduleJobsRequest;
import dev.detent.v1.SchedulerServiceGrpc;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Lets concurrent ScheduleJob calls share one ScheduleJobs, in which each succeeds or fails alone. A call waits for
 * company while another is in flight, and then while the callers that were just answered have not all come back. So
 * threads that schedule in a loop come to share one commit, and a lone thread never waits.
 */
final class Gatherer {
  /** The longest wait for a call that is in flight. */
  private static final long BUSY_MS = 50;
  /** The longest wait for answered callers to come back. */
  private static final long RETURN_MS = 5;
  private static final int MAX_BYTES = 256 * 1024;
  /** What a request counts besides its own bytes. It keeps a call under a thousand jobs. */
  private static final int MEMBER_BYTES = 300;

  private final Channel channel;
  private final Tracing tracing;
  private List<Member> waiting = new ArrayList<>();
  private int waitingBytes;
  /** Any answer clears it, so that one slow call does not delay all that follow. */
  private boolean isBusy;
  /** How many callers were answered at about {@code answeredAtMs}, and have made no call since. */
  private int expected;
  private long answeredAtMs;
  private Future<?> timer;

  private record Member(ScheduleJobRequest request, CompletableFuture<ScheduleJobResponse> answer) {}

  Gatherer(Channel channel, Tracing tracing) {
    this.channel = channel;
    this.tracing = tracing;
  }

  /** The future completes on a network thread. */
  CompletableFuture<ScheduleJobResponse> schedule(ScheduleJobRequest request) {
    var member = new Member(request, new CompletableFuture<>());
    int bytes = MEMBER_BYTES + request.getSerializedSize();
    // A call has one trace and one namespace.
    if (bytes > MAX_BYTES || !request.getNamespace().isEmpty() || !tracing.headers().isEmpty()) sendAlone(member);
    else send(add(member, bytes));
    return member.answer;
  }

  /** Returns the members that are to be sent now. */
  private synchronized List<Member> add(Member member, int bytes) {
    waiting.add(member);
    waitingBytes += bytes;
    expected = Math.max(0, stillExpected() - 1);
    if (!isBusy && expected == 0 || waitingBytes >= MAX_BYTES) return take();
    if (timer == null) sendWithin(isBusy ? BUSY_MS : RETURN_MS);
    return List.of();
  }

  private synchronized List<Member> take() {
    if (waiting.isEmpty()) return List.of();
    if (timer != null) timer.cancel(false);
    timer = null;
    var taken = waiting;
    waiting = new ArrayList<>();
    waitingBytes = 0;
    isBusy = true;
    return taken;
  }

  /** It comes before the callers have their answers, and so before any of them is back. */
  private synchronized void endCall(int callers) {
    isBusy = false;
    expected = stillExpected() + callers;
    answeredAtMs = Threads.nowMs();
    if (timer != null && timer.cancel(false)) sendWithin(RETURN_MS);
  }

  private void sendWithin(long delayMs) {
    timer = Threads.TIMER.schedule(() -> send(take()), delayMs, TimeUnit.MILLISECONDS);
  }

  private int stillExpected() {
    return Threads.nowMs() - answeredAtMs > RETURN_MS ? 0 : expected;
  }

  private void send(List<Member> members) {
    if (members.size() == 1) sendAlone(members.get(0), () -> endCall(1));
    if (members.size() > 1) sendTogether(members);
  }

  private void sendAlone(Member member) {
    sendAlone(member, () -> {});
  }

  private void sendAlone(Member member, Runnable onEnd) {
    Calls.start(channel, SchedulerServiceGrpc.getScheduleJobMethod(), CallOptions.DEFAULT, member.request)
        .whenComplete((answer, error) -> {
          onEnd.run();
          if (error == null) member.answer.complete(answer);
          else member.answer.completeExceptionally(error);
        });
  }

  /**
   * A member that is refused has stored nothing, and is sent again alone. So is each member of a call that is refused
   * as a whole. That gives it the very error, with all its details, that it would have had without company.
   */
  private void sendTogether(List<Member> members) {
    var request = ScheduleJobsRequest.newBuilder().setIndependent(true);
    for (var member : members) request.addRequests(member.request);
    Calls.start(channel, SchedulerServiceGrpc.getScheduleJobsMethod(), CallOptions.DEFAULT, request.build())
        .whenComplete((answer, error) -> {
          endCall(members.size());
          for (int index = 0; index < members.size(); index++) {
            var member = members.get(index);
            if (error != null && Errors.codeOf(error) != Status.Code.INVALID_ARGUMENT) {
              member.answer.completeExceptionally(error);
            } else if (error == null && answer.getResults(index).hasScheduled()) {
              member.answer.complete(answer.getResults(index).getScheduled());
            } else {
              sendAlone(member);
            }
          }
        });
  }
}
