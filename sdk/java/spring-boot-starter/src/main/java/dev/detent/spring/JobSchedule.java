package dev.detent.spring;

import dev.detent.v1.MisfirePolicy;
import dev.detent.v1.OverlapPolicy;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Gives a {@link JobHandler} a job that runs on this schedule, on one instance of the application each time. Give one
 * of {@code cron}, {@code every} and {@code recurrence}. Text may hold ${…} placeholders, and "-" turns the job off.
 */
@Documented
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
public @interface JobSchedule {
  /** An expression of Quartz, Spring or Unix cron. */
  String cron() default "";

  /** An interval, such as "5m" or "PT5M". */
  String every() default "";

  /** An iCalendar recurrence rule. */
  String recurrence() default "";

  /** For {@code cron} and {@code recurrence}. The default is UTC, since instances may differ in their own zones. */
  String zone() default "";

  /** The name of a calendar of excluded times. */
  String calendar() default "";

  /** How long an attempt may go without a result or a heartbeat. The server's default is 15 minutes. */
  String timeout() default "";

  /** How many attempts may fail, the first included. 0 leaves that to the server. */
  int maxAttempts() default 0;

  /** As with Spring's {@code @Scheduled}, runs do not overlap by default. */
  OverlapPolicy overlap() default OverlapPolicy.OVERLAP_POLICY_SKIP;

  MisfirePolicy misfire() default MisfirePolicy.MISFIRE_POLICY_FIRE_ONCE;
}
