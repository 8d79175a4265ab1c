package dev.detent;

import dev.detent.v1.CronSchedule;
import dev.detent.v1.IntervalSchedule;
import dev.detent.v1.Key;
import dev.detent.v1.MisfirePolicy;
import dev.detent.v1.OnceSchedule;
import dev.detent.v1.RecurrenceSchedule;
import dev.detent.v1.Trigger;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Map;
import java.util.function.Consumer;

/** When a job runs. Each method changes this object and returns it. job.proto gives the rules and defaults. */
public final class TriggerSpec {
  private final Trigger.Builder trigger;
  private Record typedData;

  private TriggerSpec(Trigger.Builder trigger) {
    this.trigger = trigger;
  }

  /** Fires once. A time in the past fires at once. */
  public static TriggerSpec at(Instant time) {
    return new TriggerSpec(Trigger.newBuilder().setOnce(OnceSchedule.newBuilder().setAt(Times.toProto(time))));
  }

  /** Fires once, this long from now. */
  public static TriggerSpec after(Duration delay) {
    return at(Instant.now().plus(delay));
  }

  /** Fires at the start time, and then at this interval. */
  public static TriggerSpec every(Duration interval) {
    var schedule = IntervalSchedule.newBuilder().setEvery(Times.toProto(interval));
    return new TriggerSpec(Trigger.newBuilder().setInterval(schedule));
  }

  /** Takes the expressions of Quartz, Spring and Unix cron. */
  public static TriggerSpec cron(String expression, ZoneId zone) {
    var schedule = CronSchedule.newBuilder().setExpression(expression).setTimeZone(nameOf(zone));
    return new TriggerSpec(Trigger.newBuilder().setCron(schedule));
  }

  /** Takes an iCalendar rule, such as "FREQ=MONTHLY;BYDAY=2TU;BYHOUR=9;BYMINUTE=0". */
  public static TriggerSpec recurrence(String rule, ZoneId zone) {
    var schedule = RecurrenceSchedule.newBuilder().setRule(rule).setTimeZone(nameOf(zone));
    return new TriggerSpec(Trigger.newBuilder().setRecurrence(schedule));
  }

  /** For the other kinds of schedule, and for a trigger that has been read from the server. */
  public static TriggerSpec of(Trigger trigger) {
    return new TriggerSpec(trigger.toBuilder());
  }

  public TriggerSpec key(Key key) {
    trigger.setKey(key);
    return this;
  }

  public TriggerSpec startAt(Instant time) {
    trigger.setStartTime(Times.toProto(time));
    return this;
  }

  public TriggerSpec endAt(Instant time) {
    trigger.setEndTime(Times.toProto(time));
    return this;
  }

  public TriggerSpec jitter(Duration most) {
    trigger.setJitter(Times.toProto(most));
    return this;
  }

  /** Names a calendar of excluded times. */
  public TriggerSpec calendar(String name) {
    trigger.setCalendar(name);
    return this;
  }

  public TriggerSpec misfire(MisfirePolicy policy) {
    trigger.getMisfireBuilder().setPolicy(policy);
    return this;
  }

  /** Adds entries, which are laid over the job's data. */
  public TriggerSpec data(Map<String, String> entries) {
    trigger.putAllData(entries);
    return this;
  }

  /** Lays each component that is not null over the job's data. */
  public TriggerSpec data(Record data) {
    typedData = data;
    return this;
  }

  /** Sets any other field of the message. */
  public TriggerSpec with(Consumer<Trigger.Builder> change) {
    change.accept(trigger);
    return this;
  }

  /** For use with the generated API. */
  public Trigger toMessage(Json json) {
    if (typedData == null) return trigger.build();
    return trigger.clone().putAllData(RecordData.write(typedData, json)).build();
  }

  /** A fixed offset has several names in Java, such as "Z" and "UTC+9". The server is given one form. */
  private static String nameOf(ZoneId zone) {
    if (!(zone.normalized() instanceof ZoneOffset offset)) return zone.getId();
    return offset.equals(ZoneOffset.UTC) ? "UTC" : "GMT" + offset.getId();
  }
}
