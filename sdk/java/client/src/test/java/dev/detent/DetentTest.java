package dev.detent;

import static dev.detent.FakeServer.answer;
import static dev.detent.JobSpec.job;
import static dev.detent.Keys.key;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.detent.v1.Event;
import dev.detent.v1.ListRunsRequest;
import dev.detent.v1.ListRunsResponse;
import dev.detent.v1.PauseRequest;
import dev.detent.v1.PauseResponse;
import dev.detent.v1.Refusal;
import dev.detent.v1.ScheduleJobRequest;
import dev.detent.v1.ScheduleJobResponse;
import dev.detent.v1.ScheduleJobsRequest;
import dev.detent.v1.ScheduleJobsResponse;
import dev.detent.v1.SchedulerServiceGrpc.AsyncService;
import dev.detent.v1.WatchEventsRequest;
import dev.detent.v1.WatchEventsResponse;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class DetentTest {
  private static final PauseRequest PAUSE = PauseRequest.getDefaultInstance();

  @Test
  void aCallGoesToAnotherServerWithTheSameRequestId() throws Exception {
    var requests = new CopyOnWriteArrayList<PauseRequest>();
    var sickOne = new AtomicReference<AsyncService>();
    // Whichever server is tried first is the one that has lost its database.
    Supplier<AsyncService> services = () -> new AsyncService() {
      @Override
      public void pause(PauseRequest request, StreamObserver<PauseResponse> caller) {
        requests.add(request);
        sickOne.compareAndSet(null, this);
        if (sickOne.get() == this) caller.onError(Status.UNAVAILABLE.asException());
        else answer(caller, PauseResponse.getDefaultInstance());
      }
    };
    try (var one = new FakeServer(services.get());
        var other = new FakeServer(services.get());
        var detent = Detent.builder(one.address() + "," + other.address()).namespace("shop").build()) {
      detent.api().pause(PAUSE);
      assertEquals(1, requests.stream().distinct().count());
      assertEquals("shop", requests.get(0).getNamespace());
      assertFalse(requests.get(0).getRequestId().isEmpty());

      requests.clear();
      for (int call = 0; call < 5; call++) detent.api().pause(PAUSE);
      assertEquals(5, requests.size(), "later calls stay with the server that answered");
      assertEquals(5, requests.stream().distinct().count());
    }
  }

  @Test
  void aCallThatAFrozenServerHoldsIsSentAgain() throws Exception {
    var requests = new CopyOnWriteArrayList<PauseRequest>();
    var service = new AsyncService() {
      @Override
      public void pause(PauseRequest request, StreamObserver<PauseResponse> caller) {
        requests.add(request);
        if (requests.size() > 1) answer(caller, PauseResponse.getDefaultInstance());
      }
    };
    try (var server = new FakeServer(service, FakeServer.silentHealth());
        var detent = Detent.builder(server.address()).build()) {
      detent.api().pause(PAUSE);
      assertEquals(requests.get(0), requests.get(1));
    }
  }

  @Test
  void retriesEndAtTheDeadlineAtTheirLimitAndWithTheClient() throws Exception {
    // It answers UNIMPLEMENTED, as a proxy's 404 is read.
    try (var sick = new FakeServer(new AsyncService() {});
        var impatient = Detent.builder(sick.address()).retryFor(Duration.ofMillis(100)).build()) {
      assertEquals(Status.Code.UNAVAILABLE, codeOf(() -> impatient.api().pause(PAUSE)));
      var detent = Detent.builder(sick.address()).retryFor(Duration.ofDays(1)).build();
      var limited = detent.api().withDeadlineAfter(200, TimeUnit.MILLISECONDS);
      assertEquals(Status.Code.DEADLINE_EXCEEDED, codeOf(() -> limited.pause(PAUSE)));
      var waiting = CompletableFuture.supplyAsync(() -> codeOf(() -> detent.api().pause(PAUSE)));
      detent.close();
      assertEquals(Status.Code.CANCELLED, waiting.get());
    }
  }

  @Test
  void concurrentSchedulesShareCallsAndEachHasItsOwnAnswer() throws Exception {
    var gate = new CompletableFuture<Void>();
    var service = new AsyncService() {
      @Override
      public void scheduleJob(ScheduleJobRequest request, StreamObserver<ScheduleJobResponse> caller) {
        gate.join();
        var result = resultOf(request);
        if (result.hasRefused()) caller.onError(Status.ALREADY_EXISTS.asException());
        else answer(caller, result.getScheduled());
      }

      @Override
      public void scheduleJobs(ScheduleJobsRequest request, StreamObserver<ScheduleJobsResponse> caller) {
        gate.join();
        var results = request.getRequestsList().stream().map(DetentTest::resultOf).toList();
        answer(caller, ScheduleJobsResponse.newBuilder().addAllResults(results).build());
      }
    };
    try (var server = new FakeServer(service); var detent = Detent.builder(server.address()).build()) {
      var calls = IntStream.range(0, 500).mapToObj(index -> detent.scheduleAsync(job(key("" + index), "h"))).toList();
      gate.complete(null);
      for (int index = 0; index < calls.size(); index++) {
        var call = calls.get(index).handle((done, error) -> error == null ? done.getEtag() : "" + Errors.codeOf(error));
        assertEquals(index % 100 == 99 ? "ALREADY_EXISTS" : "" + index, call.get());
      }
      assertTrue(server.headers.size() < calls.size(), "there were " + server.headers.size() + " calls");
    }
  }

  @Test
  void pagesAreFetchedAsTheyAreReached() {
    var tokens = new CopyOnWriteArrayList<String>();
    Function<ListRunsRequest, ListRunsResponse> list = request -> {
      tokens.add(request.getPageToken());
      var page = ListRunsResponse.newBuilder().setNextPageToken(tokens.size() < 3 ? "page " + tokens.size() : "");
      if (tokens.size() != 2) page.addRunsBuilder().setRunId("run " + tokens.size());
      return page.build();
    };
    var runs = Pages.stream(ListRunsRequest.getDefaultInstance(), list, ListRunsResponse::getRunsList).iterator();
    assertEquals("run 1", runs.next().getRunId());
    assertEquals(List.of(""), tokens);
    assertEquals("run 3", runs.next().getRunId());
    assertFalse(runs.hasNext());
    assertEquals(List.of("", "page 1", "page 2"), tokens);
  }

  @Test
  void eventsGoOnFromTheCursorAfterABreak() throws Exception {
    var service = new AsyncService() {
      @Override
      public void watchEvents(WatchEventsRequest request, StreamObserver<WatchEventsResponse> caller) {
        if (request.getCursor().equals("xx")) {
          caller.onError(Status.OUT_OF_RANGE.asException());
          return;
        }
        var batch = WatchEventsResponse.newBuilder().addEvents(Event.getDefaultInstance());
        answer(caller, batch.setCursor(request.getCursor() + "x").build());
      }
    };
    try (var server = new FakeServer(service); var detent = Detent.builder(server.address()).build()) {
      var cursors = new LinkedBlockingQueue<String>();
      var watch = detent.watchEvents(WatchEventsRequest.getDefaultInstance(), batch -> cursors.add(batch.getCursor()));
      assertEquals(Status.Code.OUT_OF_RANGE, watch.done().handle((none, error) -> Errors.codeOf(error)).get());
      assertEquals(List.of("x", "xx"), List.copyOf(cursors));
    }
  }

  private static ScheduleJobsResponse.Result resultOf(ScheduleJobRequest request) {
    String name = request.getJob().getKey().getName();
    var result = ScheduleJobsResponse.Result.newBuilder();
    if (name.endsWith("99")) return result.setRefused(Refusal.getDefaultInstance()).build();
    return result.setScheduled(ScheduleJobResponse.newBuilder().setEtag(name)).build();
  }

  private static Status.Code codeOf(Runnable call) {
    return assertThrows(StatusRuntimeException.class, call::run).getStatus().getCode();
  }
}
