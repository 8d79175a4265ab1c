package example;

import static dev.detent.JobSpec.job;
import static dev.detent.Keys.key;
import static dev.detent.TriggerSpec.at;

import dev.detent.JobScheduler;
import dev.detent.spring.JobHandler;
import java.time.Instant;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

/** Tasks with deadlines. A task and its reminder are stored in one transaction, so they never disagree. */
@SpringBootApplication
@RestController
public class Reminders {
  record Task(String title, Instant deadline) {}

  record Reminder(long task) {}

  private final JdbcTemplate database;
  private final JobScheduler scheduler;

  Reminders(JdbcTemplate database, JobScheduler scheduler) {
    this.database = database;
    this.scheduler = scheduler;
  }

  @PutMapping("/tasks/{id}")
  @Transactional
  void save(@PathVariable long id, @RequestBody Task task) {
    var reminder = job(key("tasks", Long.toString(id)), "remind").data(new Reminder(id));
    scheduler.schedule(reminder.trigger(at(task.deadline())).replace());
    database.update("REPLACE INTO tasks (id, title, deadline) VALUES (?, ?, ?)", id, task.title(), task.deadline());
  }

  @PostMapping("/tasks/{id}/complete")
  @Transactional
  void complete(@PathVariable long id) {
    scheduler.delete(key("tasks", Long.toString(id)));
    database.update("UPDATE tasks SET done = TRUE WHERE id = ?", id);
  }

  @JobHandler("remind")
  void remind(Reminder reminder) {
    database.update("UPDATE tasks SET reminded = TRUE WHERE id = ?", reminder.task());
  }

  public static void main(String[] args) {
    SpringApplication.run(Reminders.class, args);
  }
}
