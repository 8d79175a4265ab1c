package dev.detent.example;

import static dev.detent.spring.JobScheduler.key;
import static dev.detent.spring.JobScheduler.once;

import dev.detent.spring.DetentConfiguration;
import dev.detent.spring.JobHandler;
import dev.detent.spring.JobScheduler;
import dev.detent.v1.Job;
import java.time.Instant;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;

/** Schedules a job, handles it, and exits. */
@SpringBootApplication
@Import(DetentConfiguration.class)
public class Example {
  private static final CountDownLatch greeted = new CountDownLatch(1);

  @Bean("greet-java")
  JobHandler greet() {
    return run -> {
      System.out.println("Hello, " + run.fired().getDataOrThrow("name") + "!");
      greeted.countDown();
    };
  }

  public static void main(String[] args) throws InterruptedException {
    try (var application = SpringApplication.run(Example.class, args)) {
      var job = Job.newBuilder().setKey(key("greet-" + UUID.randomUUID(), "examples")).setHandler("greet-java");
      var scheduler = application.getBean(JobScheduler.class);
      scheduler.scheduleJob(job.putData("name", "world").build(), once(Instant.now().plusSeconds(1)));
      greeted.await(); // A real worker stays until SIGTERM.
    }
  }
}
