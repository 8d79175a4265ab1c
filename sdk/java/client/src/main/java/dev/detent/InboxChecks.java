package dev.detent;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.Timestamp;
import com.google.protobuf.util.Timestamps;
import dev.detent.v1.ResumeRequest;
import dev.detent.v1.ScheduleJobRequest;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;

/**
 * Checks that a request is whole before it goes into the inbox, where a refusal would come only after the commit. What
 * its values mean, such as a cron expression, is for the server alone to judge.
 */
final class InboxChecks {
  /** By message, the fields and oneofs that the contract calls required. */
  private static final Map<String, List<String>> REQUIRED = Map.ofEntries(
      Map.entry("ScheduleJobRequest", List.of("job")),
      Map.entry("AddTriggerRequest", List.of("job_key", "trigger")),
      Map.entry("RescheduleJobRequest", List.of("trigger_key", "trigger")),
      Map.entry("UnscheduleJobRequest", List.of("trigger_key")),
      Map.entry("DeleteJobRequest", List.of("key")),
      Map.entry("DeleteGroupRequest", List.of("group")),
      Map.entry("DeleteTenantRequest", List.of("tenant")),
      Map.entry("ReplaceGroupRequest", List.of("group")),
      Map.entry("PauseRequest", List.of("target")),
      Map.entry("RunJobRequest", List.of("key")),
      Map.entry("Key", List.of("name")),
      Map.entry("Job", List.of("key", "handler")),
      Map.entry("Target", List.of("target")),
      Map.entry("Trigger", List.of("schedule")),
      Map.entry("OnceSchedule", List.of("at")),
      Map.entry("IntervalSchedule", List.of("every")),
      Map.entry("CronSchedule", List.of("expression")),
      Map.entry("CalendarIntervalSchedule", List.of("every", "unit")),
      Map.entry("DailyWindowSchedule", List.of("every")),
      Map.entry("RecurrenceSchedule", List.of("rule")));

  private InboxChecks() {}

  /** Throws an IllegalArgumentException that names the field at fault. */
  static void check(Message request) {
    check("", request);
  }

  private static void check(String path, Message message) {
    for (String name : REQUIRED.getOrDefault(message.getDescriptorForType().getName(), List.of())) {
      if (!has(message, name)) throw invalid(path + name, "is required");
    }
    message.getAllFields().forEach((field, value) -> checkField(path + field.getName(), field, value));
    if (message instanceof ScheduleJobRequest job && job.getTriggersCount() == 0 && !job.getJob().getDurable()) {
      throw invalid(path + "triggers", "give at least one, or make the job durable");
    }
    if (message instanceof ResumeRequest resume && resume.getAll() == resume.hasTarget()) {
      throw invalid(path + "target", "give either this or all");
    }
  }

  private static void checkField(String path, FieldDescriptor field, Object value) {
    if (value instanceof List<?> items) {
      for (int index = 0; index < items.size(); index++) {
        checkField(field.isMapField() ? path : path + "[" + index + "]", field, items.get(index));
      }
    } else if (value instanceof String text && !StandardCharsets.UTF_8.newEncoder().canEncode(text)) {
      throw invalid(path, "is not well-formed Unicode");
    } else if (value instanceof Timestamp time && !Timestamps.isValid(time)) {
      throw invalid(path, "must be a time in the years 1 to 9999; check that its seconds are not milliseconds");
    } else if (value instanceof Message nested) {
      check(path + ".", nested);
    }
  }

  private static boolean has(Message message, String name) {
    var type = message.getDescriptorForType();
    var field = type.findFieldByName(name);
    if (field != null) return message.hasField(field);
    var oneof = type.getOneofs().stream().filter(each -> each.getName().equals(name)).findFirst().orElseThrow();
    var chosen = message.getOneofFieldDescriptor(oneof);
    return chosen != null && !List.of("", false).contains(message.getField(chosen));
  }

  private static IllegalArgumentException invalid(String path, String problem) {
    return new IllegalArgumentException(path + ": " + problem);
  }
}
