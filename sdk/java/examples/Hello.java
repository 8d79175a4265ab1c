import static dev.detent.JobSpec.job;
import static dev.detent.Keys.key;
import static dev.detent.TriggerSpec.after;

import dev.detent.Detent;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;

/** Schedules a job, handles it, and exits. */
public class Hello {
  record Greeting(String name) {}

  public static void main(String[] args) throws InterruptedException {
    var greeted = new CountDownLatch(1);
    try (var detent = Detent.builder(System.getenv().getOrDefault("DETENT_SERVER", "localhost:7420")).build()) {
      detent.worker().handle("greet-java", Greeting.class, (greeting, run) -> {
        System.out.println("Hello, " + greeting.name() + "!");
        greeted.countDown();
      }).start();

      detent.schedule(job(key("greet-" + UUID.randomUUID()), "greet-java")
          .data(new Greeting("world"))
          .trigger(after(Duration.ofSeconds(1))));
      greeted.await(); // A real worker stays until the program is told to stop.
    }
  }
}
