package dev.detent.spring;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.detent.PermanentException;
import dev.detent.Run;
import dev.detent.TestRun;
import dev.detent.v1.OverlapPolicy;
import dev.detent.v1.ReplaceGroupRequest;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.scheduling.annotation.Async;

class HandlerMethodsTest {
  private record Greeting(String name) {}

  @Test
  void aMethodGetsTheRunAndItsDataInAnyOrder() {
    var handlers = handlersOf(new Object() {
      @JobHandler("greet")
      void greet(Run run, Greeting greeting) {
        run.write(greeting.name());
      }
    });
    assertEquals("world", new TestRun().data(new Greeting("world")).run(handlers.get("greet")).output());
  }

  @Test
  void aFutureIsWaitedForAndItsFailureIsTheHandlers() {
    var handlers = handlersOf(new Object() {
      @JobHandler("later")
      CompletableFuture<Void> later() {
        return CompletableFuture.runAsync(() -> {
          throw new PermanentException("no use");
        });
      }
    });
    assertTrue(new TestRun().run(handlers.get("later")).result().getFailed().getPermanent());
  }

  @Test
  void whatCouldNotWorkIsRefusedAtStartUp() {
    refuses("takes a String", new Object() {
      @JobHandler("h")
      void handle(String data) {}
    });
    refuses("must not be private", new Object() {
      @JobHandler("h")
      private void handle() {}
    });
    refuses("must return void", new Object() {
      @JobHandler("h")
      Runnable handle() {
        return () -> {};
      }
    });
    refuses("is @Async", new Object() {
      @Async
      @JobHandler("h")
      void handle() {}
    });
    refuses("and so is", new Object() {
      @JobHandler("h")
      void one() {}

      @JobHandler("h")
      void other() {}
    });
    refuses("no @JobHandler", new Object() {
      @JobSchedule(every = "1m")
      void handle() {}
    });
    refuses("exactly one of", new Object() {
      @JobHandler("h")
      @JobSchedule(every = "1m", cron = "@daily")
      void handle() {}
    });
    refuses("give a duration", new Object() {
      @JobHandler("h")
      @JobSchedule(every = "60")
      void handle() {}
    });
  }

  @Test
  void schedulesBecomeTheWholeOfTheApplicationsGroup() {
    var bean = new Object() {
      @JobHandler("report")
      @JobSchedule(recurrence = "FREQ=WEEKLY", zone = "${zone:Asia/Seoul}", timeout = " PT1H ")
      void report() {}

      @JobHandler("off")
      @JobSchedule(cron = "${cron:-}")
      void off() {}
    };
    var request = declare("shop", bean).orElseThrow();
    assertEquals("shop.schedules", request.getGroup());
    assertEquals(1, request.getJobsCount());
    assertEquals("Asia/Seoul", request.getJobs(0).getTriggers(0).getRecurrence().getTimeZone());
    assertEquals(3600, request.getJobs(0).getJob().getTimeout().getSeconds());
    assertEquals(OverlapPolicy.OVERLAP_POLICY_SKIP, request.getJobs(0).getJob().getOverlap());

    assertEquals(0, declare("shop", new Object()).orElseThrow().getJobsCount(), "the last one goes away too");
    assertEquals(Optional.empty(), declare("", new Object()));
    var unnamed = assertThrows(IllegalStateException.class, () -> declare("", bean));
    assertTrue(unnamed.getMessage().contains("spring.application.name"));
  }

  private static Map<String, HandlerMethod> handlersOf(Object bean) {
    var beans = new DefaultListableBeanFactory();
    beans.registerSingleton("bean", bean);
    return HandlerMethods.find(beans);
  }

  private static Optional<ReplaceGroupRequest> declare(String application, Object bean) {
    var environment = new StandardEnvironment();
    var name = new MapPropertySource("test", Map.of("spring.application.name", application));
    environment.getPropertySources().addFirst(name);
    var properties = new DetentProperties.ScheduleProperties(true, "", null);
    return new DeclaredJobs(properties, environment).requestFor(handlersOf(bean));
  }

  private static void refuses(String problem, Object bean) {
    String message = assertThrows(IllegalStateException.class, () -> declare("shop", bean)).getMessage();
    assertTrue(message.contains(problem), message);
  }
}
