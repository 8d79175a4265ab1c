package dev.detent.spring;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.detent.v1.CompleteRunsRequest;
import dev.detent.v1.RunResult;
import dev.detent.v1.SchedulerServiceGrpc.SchedulerServiceBlockingStub;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends results in batches, and keeps each until it is answered. */
final class Reporter {
  private static final Logger log = LoggerFactory.getLogger(Reporter.class);
  private static final int MAX_MESSAGE_BYTES = 4 << 20;

  private final BlockingQueue<RunResult> waiting = new LinkedBlockingQueue<>();
  private final ManagedChannel channel;
  private final SchedulerServiceBlockingStub stub;
  private final String namespace;

  Reporter(ManagedChannel channel, SchedulerServiceBlockingStub stub, String namespace) {
    this.channel = channel;
    this.stub = stub;
    this.namespace = namespace;
  }

  void add(RunResult result) {
    waiting.add(result);
  }

  /** Runs until interrupted, and passes on the token of each answered result. */
  Void run(Consumer<String> onAnswered) throws InterruptedException {
    while (true) {
      var batch = new ArrayList<>(List.of(waiting.take()));
      waiting.drainTo(batch, 200);
      complete(batch);
      batch.forEach(result -> onAnswered.accept(result.getToken()));
    }
  }

  private void complete(List<RunResult> batch) throws InterruptedException {
    for (; !Thread.interrupted(); Backoff.pause(channel)) {
      var request = CompleteRunsRequest.newBuilder().setNamespace(namespace).addAllResults(batch).build();
      try {
        for (var answer : stub.withDeadlineAfter(30, SECONDS).completeRuns(request).getAnswersList()) {
          if (!answer.getWarning().isEmpty()) log.warn(answer.getWarning());
        }
        return;
      } catch (StatusRuntimeException error) {
        log.warn("Results were not accepted: {}", error.getMessage());
        boolean tooLarge = request.getSerializedSize() > MAX_MESSAGE_BYTES;
        if (error.getStatus().getCode() != Status.Code.INVALID_ARGUMENT && !tooLarge) continue;
        // One bad result must not hold up the others: it is found, and reported as a failure.
        if (batch.size() > 1) {
          for (var result : batch) complete(List.of(result));
          return;
        }
        var failed = JobRun.failure("the result was refused: " + error.getMessage());
        batch = List.of(RunResult.newBuilder().setToken(batch.get(0).getToken()).setFailed(failed).build());
      }
    }
    throw new InterruptedException();
  }
}
