package dev.detent;

import static dev.detent.FakeServer.answer;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.detent.v1.CompleteRunsRequest;
import dev.detent.v1.CompleteRunsResponse;
import dev.detent.v1.FiredRun;
import dev.detent.v1.HeartbeatRequest;
import dev.detent.v1.HeartbeatResponse;
import dev.detent.v1.RunJobRequest;
import dev.detent.v1.RunJobResponse;
import dev.detent.v1.RunResult;
import dev.detent.v1.SchedulerServiceGrpc.AsyncService;
import dev.detent.v1.WatchTriggersRequest;
import dev.detent.v1.WatchTriggersResponse;
import io.grpc.Metadata;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class WorkerTest {
  private final BlockingQueue<RunResult> results = new LinkedBlockingQueue<>();

  @Test
  void handlersThatBlockEachGetAThread() throws Exception {
    var runs = IntStream.range(0, 200).mapToObj(index -> run().setToken("t" + index).build()).toList();
    var together = new CountDownLatch(runs.size());
    try (var server = serve(runs); var detent = Detent.builder(server.address()).build()) {
      detent.worker().capacity(runs.size()).handle("h", run -> {
        together.countDown();
        together.await();
      }).start();
      for (int count = 0; count < runs.size(); count++) assertTrue(results.take().hasSucceeded());
    }
  }

  @Test
  void automaticHeartbeatsEndAtTheirCeiling() {
    var attempt = new Attempt(run().setTimeout(Times.toProto(Duration.ofMinutes(3))).build(), Json.DEFAULT);
    long minute = 60_000;
    long startMs = Threads.nowMs();
    assertNull(attempt.takeBeat(startMs + minute / 2, 10 * minute));
    assertFalse(attempt.takeBeat(startMs + 2 * minute, 10 * minute).getOutputOnly());
    assertNull(attempt.takeBeat(startMs + 2 * minute, 0));
    assertNull(attempt.takeBeat(startMs + 10 * minute, 10 * minute));
  }

  @Test
  void aHungHandlerTimesOutOnceItIsKeptAliveNoMore() throws Exception {
    var runs = List.of(run().setTimeout(Times.toProto(Duration.ofMillis(300))).build());
    try (var server = serve(runs); var detent = Detent.builder(server.address()).build()) {
      detent.worker().keepAliveFor(Duration.ofMillis(500)).handle("h", run -> Thread.sleep(Long.MAX_VALUE)).start();
      assertTrue(results.take().getInterrupted().getTimedOut());
    }
  }

  @Test
  void aHandlersCallsGoOnInTheTraceThatScheduledIt() throws Exception {
    String traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    try (var server = serve(List.of(run().setTraceparent(traceparent).build()));
        var detent = Detent.builder(server.address()).build()) {
      detent.worker().handle("h", run -> detent.scheduler().runNow(Keys.key("next"))).start();
      assertTrue(results.take().hasSucceeded());
      var header = Metadata.Key.of("traceparent", Metadata.ASCII_STRING_MARSHALLER);
      var traces = server.headers.stream().map(headers -> headers.get(header)).filter(Objects::nonNull);
      assertEquals(List.of(traceparent), traces.toList());
    }
  }

  private static FiredRun.Builder run() {
    return FiredRun.newBuilder().setToken("t").setHandler("h");
  }

  private FakeServer serve(List<FiredRun> runs) throws Exception {
    return new FakeServer(new AsyncService() {
      @Override
      public void watchTriggers(WatchTriggersRequest request, StreamObserver<WatchTriggersResponse> worker) {
        var first = WatchTriggersResponse.newBuilder();
        first.getHelloBuilder().setResumeToken("resume");
        worker.onNext(first.addAllFired(request.getResumeToken().isEmpty() ? runs : List.of()).build());
      }

      @Override
      public void completeRuns(CompleteRunsRequest request, StreamObserver<CompleteRunsResponse> worker) {
        var response = CompleteRunsResponse.newBuilder();
        request.getResultsList().forEach(result -> response.addAnswersBuilder());
        results.addAll(request.getResultsList());
        answer(worker, response.build());
      }

      @Override
      public void heartbeat(HeartbeatRequest request, StreamObserver<HeartbeatResponse> worker) {
        answer(worker, HeartbeatResponse.getDefaultInstance());
      }

      @Override
      public void runJob(RunJobRequest request, StreamObserver<RunJobResponse> caller) {
        answer(caller, RunJobResponse.getDefaultInstance());
      }
    });
  }
}
