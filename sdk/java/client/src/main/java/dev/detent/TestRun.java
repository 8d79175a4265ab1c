package dev.detent;

import com.google.protobuf.ByteString;
import dev.detent.v1.FiredRun;
import dev.detent.v1.OutputChunk;
import dev.detent.v1.RunResult;
import dev.detent.v1.ScheduleJobRequest;
import io.opentelemetry.api.OpenTelemetry;
import java.time.Instant;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** For your own tests: runs a handler as a worker would, on this thread and with no server. */
public final class TestRun {
  private final Json json;
  private final FiredRun.Builder fired = FiredRun.newBuilder()
      .setRunId(UUID.randomUUID().toString())
      .setAttempt(1)
      .setHandler("test")
      .setJobKey(Keys.key("DEFAULT", "test"))
      .setTriggerKey(Keys.key("DEFAULT", "test"))
      .setScheduledTime(Times.toProto(Instant.now()));
  private boolean isInterrupted;

  /**
   * What came of a handler.
   *
   * @param result what a worker would report
   * @param progress that of the last heartbeat
   * @param failure what the handler threw, if that failed the attempt, and otherwise null
   */
  public record Outcome(RunResult result, String progress, Throwable failure) {
    /** What the handler wrote, of which both ends are kept. */
    public String output() {
      return ByteString.copyFrom(result.getOutputChunksList().stream().map(OutputChunk::getData).toList())
          .toStringUtf8();
    }
  }

  public TestRun() {
    this(Json.DEFAULT);
  }

  public TestRun(Json json) {
    this.json = json;
  }

  public TestRun data(Map<String, String> entries) {
    fired.putAllData(entries);
    return this;
  }

  public TestRun data(Record data) {
    return data(RecordData.write(data, json));
  }

  /** Takes what a run would get from a job that a {@link TestScheduler} has recorded. */
  public TestRun job(ScheduleJobRequest request) {
    var job = request.getJob();
    var key = job.getKey().getGroup().isEmpty() ? Keys.key("DEFAULT", job.getKey().getName()) : job.getKey();
    fired.setJobKey(key).setTriggerKey(key).setHandler(job.getHandler()).setPayload(job.getPayload());
    fired.setTenant(job.getTenant());
    if (request.hasVersion()) fired.setVersion(request.getVersion());
    return data(job.getDataMap());
  }

  public TestRun attempt(int number) {
    fired.setAttempt(number);
    return this;
  }

  /** Interrupts the handler as it begins, as a stopping worker would. */
  public TestRun interrupted() {
    isInterrupted = true;
    return this;
  }

  /** Sets any other field of the run. */
  public TestRun with(Consumer<FiredRun.Builder> change) {
    change.accept(fired);
    return this;
  }

  public Outcome run(Handler handler) {
    var attempt = new Attempt(fired.build(), json);
    var failure = new AtomicReference<Throwable>();
    Handler tested = run -> {
      if (isInterrupted) attempt.interrupt("the worker is stopping", false);
      handler.handle(run);
    };
    attempt.execute(tested, new Tracing(OpenTelemetry.noop()), (message, cause, run) -> failure.set(cause));
    return new Outcome(attempt.result(), attempt.progress(), failure.get());
  }
}
