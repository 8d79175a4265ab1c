package example;

import static dev.detent.JobSpec.job;
import static dev.detent.Keys.key;
import static dev.detent.TriggerSpec.at;

import dev.detent.JobScheduler;
import dev.detent.spring.JobHandler;
import dev.detent.spring.JobSchedule;
import java.time.Instant;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.PatchMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Free trials, which end at their time and are purged each night. docs/java.md shows this moving from Quartz. */
@SpringBootApplication
@RestController
public class Trials {
  private final JdbcTemplate database;
  private final JobScheduler scheduler;

  Trials(JdbcTemplate database, JobScheduler scheduler) {
    this.database = database;
    this.scheduler = scheduler;
  }

  record Trial(long id) {}

  @JobHandler("end-trial")
  void end(Trial trial) {
    database.update("UPDATE trials SET ended = TRUE WHERE id = ?", trial.id());
  }

  @JobHandler("purge")
  @JobSchedule(cron = "0 0 3 * * ?", zone = "Europe/Berlin")
  void purge() {
    database.update("DELETE FROM trials WHERE ended");
  }

  @PostMapping("/trials/{id}")
  @Transactional
  void begin(@PathVariable long id, @RequestParam Instant until) {
    database.update("INSERT INTO trials (id) VALUES (?)", id);
    scheduler.schedule(job(key("trials", "trial-" + id), "end-trial").data(new Trial(id)).trigger(at(until)));
  }

  @PatchMapping("/trials/{id}")
  @Transactional
  void move(@PathVariable long id, @RequestParam Instant until) {
    scheduler.reschedule(key("trials", "trial-" + id), at(until));
  }

  @DeleteMapping("/trials/{id}")
  @Transactional
  void cancel(@PathVariable long id) {
    database.update("DELETE FROM trials WHERE id = ?", id);
    scheduler.delete(key("trials", "trial-" + id));
  }

  public static void main(String[] args) {
    SpringApplication.run(Trials.class, args);
  }
}
