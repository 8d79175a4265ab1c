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
 * Lets concurrent ScheduleJob calls share one ScheduleJobs, in which each succeeds or fails alone. A call goes at once
 * unless MAX_CALLS are in flight. It then gathers with others until one of those is answered, or for LINGER_MS at most.
 */
final class Gatherer {
  private static final int MAX_CALLS = 2;
  private static final long LINGER_MS = 20;
  private static final int MAX_BYTES = 256 * 1024;
  /** What a request counts besides its own bytes. It keeps a call under a thousand jobs. */
  private static final int MEMBER_BYTES = 300;

  private final Channel channel;
  private final Tracing tracing;
  private List<Member> waiting = new ArrayList<>();
  private int waitingBytes;
  private int calls;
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
    if (calls < MAX_CALLS || waitingBytes >= MAX_BYTES) return take();
    if (timer == null) timer = Threads.TIMER.schedule(() -> send(take()), LINGER_MS, TimeUnit.MILLISECONDS);
    return List.of();
  }

  private synchronized List<Member> take() {
    if (waiting.isEmpty()) return List.of();
    if (timer != null) timer.cancel(false);
    timer = null;
    var taken = waiting;
    waiting = new ArrayList<>();
    waitingBytes = 0;
    calls++;
    return taken;
  }

  private synchronized List<Member> endCall() {
    return --calls < MAX_CALLS ? take() : List.of();
  }

  private void send(List<Member> members) {
    if (members.isEmpty()) return;
    var call = members.size() == 1 ? sendAlone(members.get(0)) : sendTogether(members);
    call.whenComplete((answer, error) -> send(endCall()));
  }

  private CompletableFuture<?> sendAlone(Member member) {
    return Calls.start(channel, SchedulerServiceGrpc.getScheduleJobMethod(), CallOptions.DEFAULT, member.request)
        .whenComplete((answer, error) -> {
          if (error == null) member.answer.complete(answer);
          else member.answer.completeExceptionally(error);
        });
  }

  /**
   * A member that is refused has stored nothing, and is sent again alone. So is each member of a call that is refused
   * as a whole. That gives it the very error, with all its details, that it would have had without company.
   */
  private CompletableFuture<?> sendTogether(List<Member> members) {
    var request = ScheduleJobsRequest.newBuilder().setIndependent(true);
    for (var member : members) request.addRequests(member.request);
    return Calls.start(channel, SchedulerServiceGrpc.getScheduleJobsMethod(), CallOptions.DEFAULT, request.build())
        .whenComplete((answer, error) -> {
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
