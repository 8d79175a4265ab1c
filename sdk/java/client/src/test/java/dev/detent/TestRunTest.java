package dev.detent;

import static dev.detent.JobSpec.job;
import static dev.detent.Keys.key;
import static dev.detent.TriggerSpec.after;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.detent.v1.EndScope;
import dev.detent.v1.ScheduleJobRequest;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TestRunTest {
  private record Greeting(String name) {}

  @Test
  void aRecordedJobCanBeRun() {
    var scheduler = new TestScheduler();
    scheduler.schedule(job(key("welcome"), "greet").data(new Greeting("world")).trigger(after(Duration.ofDays(1))));

    var request = scheduler.requests(ScheduleJobRequest.class).get(0);
    var outcome = new TestRun().job(request).run(run -> run.log("Hello, " + run.data(Greeting.class).name()));
    assertTrue(outcome.result().hasSucceeded());
    assertEquals("Hello, world\n", outcome.output());
  }

  @Test
  void anInterruptedHandlerKeepsItsDataAndEndsNothing() {
    var result = new TestRun().interrupted().run(run -> {
      run.setData(new Greeting("half"));
      run.endJob();
    }).result();
    assertTrue(result.hasInterrupted());
    assertEquals(Map.of("name", "half"), result.getSetDataMap());
    assertEquals(EndScope.END_SCOPE_UNSPECIFIED, result.getEnd());
    assertFalse(Thread.currentThread().isInterrupted());
  }

  @Test
  void aSnoozeStandsThroughAnInterrupt() {
    assertTrue(new TestRun().interrupted().run(run -> run.snooze(Duration.ofSeconds(1))).result().hasSnoozed());
  }

  @Test
  void aFailureHasItsCausesOnceEach() {
    var cause = new RuntimeException(new IOException("refused"));
    var outcome = new TestRun().run(run -> {
      throw new PermanentException("cannot send", cause);
    });
    assertEquals("cannot send: java.io.IOException: refused", outcome.result().getFailed().getMessage());
    assertTrue(outcome.result().getFailed().getPermanent());
    assertEquals(cause, outcome.failure().getCause());
  }

  @Test
  void aFailureMayAskForALaterRetry() {
    var outcome = new TestRun().run(run -> {
      throw new RetryAfterException("busy", Duration.ofMinutes(2));
    });
    assertEquals(120, outcome.result().getFailed().getRetryAfter().getSeconds());
  }
}
