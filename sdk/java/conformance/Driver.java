import static dev.detent.JobSpec.job;
import static dev.detent.Keys.key;
import static dev.detent.TriggerSpec.at;

import dev.detent.Detent;
import dev.detent.Inbox;
import dev.detent.JobScheduler;
import dev.detent.PermanentException;
import dev.detent.Run;
import dev.detent.WorkerOptions;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

/** The program that the conformance suite drives. test/conformance/driver.ts describes it. */
public final class Driver {
  private static final Duration DAY = Duration.ofDays(1);

  private record Script(String say, Integer times, String gate, String snoozed, String ending) {}

  private Driver() {}

  public static void main(String[] args) {
    try {
      run(args);
    } catch (Exception error) {
      error.printStackTrace();
      System.exit(1);
    }
  }

  private static void run(String[] args) throws Exception {
    if (args[0].equals("inbox")) {
      inbox(args[1], args[2], Instant.ofEpochSecond(Long.parseLong(args[3])));
      return;
    }
    var options = Detent.builder(System.getenv("DETENT_SERVER"))
        .namespace(System.getenv("DETENT_NAMESPACE"))
        .token(System.getenv("DETENT_TOKEN"));
    try (var detent = options.build()) {
      Runtime.getRuntime().addShutdownHook(new Thread(detent::close));
      switch (args[0]) {
        case "produce" -> produce(detent.scheduler(), args[1], args[2], Instant.ofEpochSecond(Long.parseLong(args[3])));
        case "work" -> {
          var worker = detent.worker().handle(args[1], Script.class, Driver::act).capacity(4);
          work(args.length > 2 ? worker.grace(Duration.ofMillis(Long.parseLong(args[2]))) : worker);
        }
        case "bench-work" -> work(detent.worker().handle(args[1], run -> {}).capacity(Integer.parseInt(args[2])));
        case "bench-schedule" ->
            benchSchedule(detent, args[1], Integer.parseInt(args[2]), Arrays.copyOfRange(args, 3, args.length));
        default -> throw new IllegalArgumentException("there is no command " + args[0]);
      }
    }
  }

  private static void work(WorkerOptions worker) {
    worker.start().done().join();
  }

  private static void produce(JobScheduler scheduler, String name, String handler, Instant time) {
    for (var key : List.of(key(name), key(name + "-deleted"))) {
      scheduler.schedule(job(key, handler).data(Map.of("say", "안녕 🌍")).trigger(at(time.plus(DAY))));
      scheduler.reschedule(key, at(time));
    }
    scheduler.delete(key(name + "-deleted"));
  }

  private static void inbox(String name, String handler, Instant time) throws SQLException {
    var database = URI.create(System.getenv("DETENT_DATABASE"));
    String url = "jdbc:mysql://" + database.getHost() + ":" + database.getPort() + database.getPath();
    try (var connection = DriverManager.getConnection(url + "?sslMode=DISABLED", database.getUserInfo(), "")) {
      connection.setAutoCommit(false);
      var scheduler = new Inbox().withNamespace(System.getenv("DETENT_NAMESPACE")).on(connection);
      produce(scheduler, name + "-rolled-back", handler, time);
      connection.rollback();

      for (var incomplete : List.of(job(key(name), ""), job(key(""), handler))) {
        try {
          scheduler.schedule(incomplete.trigger(at(time)));
        } catch (IllegalArgumentException refusal) {
          System.out.println("refused " + refusal.getMessage());
        }
      }
      produce(scheduler, name, handler, time);
      connection.commit();
    }
  }

  private static void act(Script script, Run run) {
    String say = script.say == null ? "" : script.say;
    int times = script.times == null ? 1 : script.times;
    System.out.println("started " + run.jobKey().getName() + " " + run.attempt() + " " + say);
    switch (run.data().getOrDefault("do", "")) {
      case "fail" -> {
        if (run.attempt() == 1) throw new IllegalStateException("boom".repeat(times));
      }
      case "give-up" -> throw new PermanentException("no use");
      case "end" -> run.endJob();
      case "snooze" -> {
        if (script.snoozed == null) {
          run.setData(Map.of("snoozed", "yes"));
          run.snooze(Duration.ofMillis(100));
        }
      }
      case "oversize" -> run.setData(Map.of("large", "x".repeat(5 << 20)));
      case "print" -> {
        for (int line = 0; line < times; line++) run.log("line " + line + " " + say);
      }
      case "wait" -> waitForGate(run, Path.of(script.gate), false);
      case "beat" -> waitForGate(run, Path.of(script.gate), true);
      case "hang" -> new CompletableFuture<Void>().join();
      default -> { }
    }
    if ("throw".equals(script.ending)) throw new IllegalStateException("thrown");
  }

  private static void waitForGate(Run run, Path gate, boolean beats) {
    try {
      for (int round = 0; !Files.exists(gate); round++) {
        run.log("waiting " + round);
        Thread.sleep(100);
        if (beats) run.heartbeat("halfway");
      }
      System.out.println("finished " + run.jobKey().getName());
    } catch (InterruptedException interrupt) {
      run.setData(Map.of("checkpoint", "saved"));
      System.out.println("cancelled " + run.jobKey().getName());
    }
  }

  private static void benchSchedule(Detent detent, String handler, int callers, String[] counts) throws Exception {
    var data = Map.of("payload", "x".repeat(200));
    var threads = Executors.newFixedThreadPool(callers);
    for (int round = 0; round < counts.length; round++) {
      int count = Integer.parseInt(counts[round]);
      String prefix = "job-" + round + "-";
      var due = Instant.now().plus(DAY);
      var next = new AtomicInteger();
      Callable<Void> caller = () -> {
        for (int index = next.getAndIncrement(); index < count; index = next.getAndIncrement()) {
          detent.schedule(job(key(prefix + index), handler).data(data).trigger(at(due)));
        }
        return null;
      };
      long startedAt = System.nanoTime();
      for (var call : threads.invokeAll(Collections.nCopies(callers, caller))) call.get();
      System.out.println("scheduled " + count + " " + (System.nanoTime() - startedAt) / 1_000_000);
    }
    threads.shutdown();
  }
}
