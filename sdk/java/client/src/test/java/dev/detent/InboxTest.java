package dev.detent;

import static dev.detent.JobSpec.job;
import static dev.detent.Keys.key;
import static dev.detent.TriggerSpec.at;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.Message;
import dev.detent.v1.GetJobRequest;
import dev.detent.v1.InboxCommand;
import dev.detent.v1.PauseRequest;
import dev.detent.v1.ResumeRequest;
import dev.detent.v1.Target;
import dev.detent.v1.Trigger;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class InboxTest {
  private final TestScheduler scheduler = new TestScheduler();

  @Test
  void aStatementHasTheNamespaceTheCommandAndTheRequest() {
    var inbox = new Inbox().withSchema("a`b").withNamespace("shop");
    var statement = inbox.statement(job(key("k"), "h").tenant("acme").trigger(at(Instant.EPOCH)).toRequest(null));
    assertEquals("INSERT INTO `a``b`.DETENT_INBOX (SCHED_NAME, COMMAND, REQUEST) VALUES (?, ?, ?)", statement.sql());
    String json = "{'job':{'key':{'name':'k'},'handler':'h','tenant':'acme'},"
        + "'triggers':[{'once':{'at':'1970-01-01T00:00:00Z'}}]}";
    assertEquals(List.of("shop", "ScheduleJob", json.replace('\'', '"')), statement.values());
    var elsewhere = ResumeRequest.newBuilder().setAll(true).setNamespace("other").build();
    assertEquals("other", inbox.statement(elsewhere).values().get(0));
  }

  @Test
  void anIncompleteRequestIsRefusedByItsField() {
    var once = at(Instant.EPOCH);
    refuses("job.handler:", () -> scheduler.schedule(job(key("k"), "").trigger(once)));
    refuses("triggers:", () -> scheduler.schedule(job(key("k"), "h")));
    refuses("job.data.value:", () -> scheduler.schedule(job(key("k"), "h").durable().data(Map.of("a", "\ud83c"))));
    refuses("trigger.schedule:", () -> scheduler.addTrigger(key("k"), TriggerSpec.of(Trigger.getDefaultInstance())));
    refuses("trigger.once.at:", () -> scheduler.reschedule(key("k"), at(Instant.ofEpochSecond(1_900_000_000_000L))));
    refuses("jobs[0].job.key.name:", () -> scheduler.replaceGroup("g", List.of(job(key(""), "h").trigger(once))));
    var noGroup = PauseRequest.newBuilder().setTarget(Target.newBuilder().setGroup("")).build();
    refuses("target.target:", () -> scheduler.submit(noGroup));
    refuses("GetJobRequest is not one of", () -> scheduler.submit(GetJobRequest.getDefaultInstance()));
    assertEquals(List.of(), scheduler.requests(Message.class));
  }

  @Test
  void everyCommandOfTheContractHasAMethodAndChecks() {
    for (var field : InboxCommand.getDescriptor().getFields()) {
      var empty = (Message) InboxCommand.getDefaultInstance().getField(field);
      assertEquals(Commands.nameOf(empty), Commands.methodOf(empty).getBareMethodName());
      assertThrows(IllegalArgumentException.class, () -> scheduler.submit(empty), field.getName());
    }
  }

  @Test
  void aFixedOffsetHasOneName() {
    var zones = List.of(ZoneOffset.UTC, ZoneId.of("UTC+9"), ZoneId.of("Etc/GMT+8"), ZoneId.of("Asia/Seoul"));
    var names = zones.stream().map(zone -> TriggerSpec.cron("@daily", zone).toMessage(null).getCron().getTimeZone());
    assertEquals(List.of("UTC", "GMT+09:00", "GMT-08:00", "Asia/Seoul"), names.toList());
  }

  private static void refuses(String start, Executable edit) {
    String message = assertThrows(IllegalArgumentException.class, edit).getMessage();
    assertTrue(message.startsWith(start), message);
  }
}
