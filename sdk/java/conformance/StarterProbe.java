package example;

import static dev.detent.JobSpec.job;
import static dev.detent.Keys.key;
import static dev.detent.TriggerSpec.at;
import static dev.detent.TriggerSpec.recurrence;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.detent.JobScheduler;
import dev.detent.Run;
import dev.detent.spring.JobHandler;
import dev.detent.spring.JobSchedule;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.event.TransactionalEventListener;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** test/artifacts/java.test.ts adds this to an example, for what differs between Spring Boot's versions. */
@RestController
@ConditionalOnProperty("probe")
class StarterProbe {
  record Line(@JsonProperty("item_name") String name, int count) {}

  record Order(long id, Instant due, DayOfWeek day, List<Line> lines, Optional<String> note) {}

  private static final Order ORDER = new Order(
      Long.MAX_VALUE, Instant.parse("2030-01-31T09:00:00Z"), DayOfWeek.FRIDAY, List.of(new Line("차", 2)),
      Optional.of("[1]"));

  private final JobScheduler scheduler;
  private final ApplicationEventPublisher events;

  StarterProbe(JobScheduler scheduler, ApplicationEventPublisher events) {
    this.scheduler = scheduler;
    this.events = events;
  }

  @PostMapping("/probe")
  @Transactional
  void order() {
    events.publishEvent(ORDER);
  }

  @TransactionalEventListener
  void afterCommit(Order order) {
    scheduler.schedule(job(key("order"), "ship").data(order).trigger(at(Instant.now())).durable());
  }

  @JobHandler("ship")
  void ship(Run run, Order order) {
    run.write(order.equals(ORDER) ? "as it was sent" : order.toString());
  }

  /** It schedules from a handler's own transaction, which its first attempt rolls back. */
  @JobHandler("tick")
  @JobSchedule(every = "${probe}")
  @Transactional
  void tick(Run run) {
    var leapDays = recurrence("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29", ZoneOffset.ofHours(9));
    scheduler.schedule(job(key("ticks", "attempt-" + run.attempt()), "none").tenant("acme").trigger(leapDays));
    if (run.attempt() == 1) throw new IllegalStateException("rolled back");
  }
}
