package dev.detent.spring;

import dev.detent.JobSpec;
import dev.detent.Json;
import dev.detent.Keys;
import dev.detent.Times;
import dev.detent.TriggerSpec;
import dev.detent.v1.ReplaceGroupRequest;
import dev.detent.v1.Trigger;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.env.Environment;

/**
 * Turns the {@link JobSchedule} annotations into one ReplaceGroup of a group that holds nothing else. That call is
 * atomic, changes nothing when it is repeated, and removes the jobs whose annotations are gone.
 */
final class DeclaredJobs {
  private static final String OFF = "-";

  private final DetentProperties.ScheduleProperties properties;
  private final Environment environment;

  DeclaredJobs(DetentProperties.ScheduleProperties properties, Environment environment) {
    this.properties = properties;
    this.environment = environment;
  }

  /** Empty if this application has no group to keep. */
  Optional<ReplaceGroupRequest> requestFor(Map<String, HandlerMethod> handlers) {
    if (!properties.enabled()) return Optional.empty();
    String application = environment.getProperty("spring.application.name", "").strip();
    String usualGroup = application.isEmpty() ? "" : application + ".schedules";
    String group = properties.group().isBlank() ? usualGroup : properties.group().strip();
    var request = ReplaceGroupRequest.newBuilder().setGroup(group).setSkipPast(true);
    if (properties.version() != null) request.setVersion(properties.version());
    handlers.forEach((name, handler) -> {
      if (handler.schedule() == null) return;
      if (group.isEmpty()) {
        throw handler.invalid("has a schedule, so set spring.application.name or detent.schedules.group");
      }
      jobOf(group, name, handler).ifPresent(job -> request.addJobs(job.toRequest(Json.DEFAULT)));
    });
    return group.isEmpty() ? Optional.empty() : Optional.of(request.build());
  }

  private Optional<JobSpec> jobOf(String group, String name, HandlerMethod handler) {
    var schedule = handler.schedule();
    String cron = resolve(schedule.cron());
    String every = resolve(schedule.every());
    String rule = resolve(schedule.recurrence());
    var given = Stream.of(cron, every, rule).filter(text -> !text.isEmpty()).toList();
    if (given.size() != 1) throw handler.invalid("needs exactly one of cron, every and recurrence in its @JobSchedule");
    if (given.contains(OFF)) return Optional.empty();

    var trigger = Trigger.newBuilder().setCalendar(resolve(schedule.calendar()));
    String zone = resolve(schedule.zone());
    if (!cron.isEmpty()) trigger.getCronBuilder().setExpression(cron).setTimeZone(zone);
    if (!rule.isEmpty()) trigger.getRecurrenceBuilder().setRule(rule).setTimeZone(zone);
    if (!every.isEmpty()) trigger.getIntervalBuilder().setEvery(Times.toProto(durationOf("every", every, handler)));
    var job = JobSpec.job(Keys.key(group, name), name)
        .trigger(TriggerSpec.of(trigger.build()).misfire(schedule.misfire()))
        .overlap(schedule.overlap())
        .maxAttempts(schedule.maxAttempts())
        .with(request -> request.getJobBuilder().setManagedBy("@JobSchedule"));
    String timeout = resolve(schedule.timeout());
    return Optional.of(timeout.isEmpty() ? job : job.timeout(durationOf("timeout", timeout, handler)));
  }

  private String resolve(String text) {
    return environment.resolveRequiredPlaceholders(text).strip();
  }

  /** A bare number is refused, because Spring's own annotations would read it as milliseconds. */
  private static Duration durationOf(String attribute, String text, HandlerMethod handler) {
    var problem = handler.invalid("has " + attribute + " = \"" + text + "\"; give a duration such as 30s or PT5M");
    if (!Character.isLetter(text.charAt(text.length() - 1)) || text.startsWith("-")) throw problem;
    try {
      return DurationStyle.detectAndParse(text.replace(" ", ""));
    } catch (IllegalArgumentException unreadable) {
      throw problem;
    }
  }
}
