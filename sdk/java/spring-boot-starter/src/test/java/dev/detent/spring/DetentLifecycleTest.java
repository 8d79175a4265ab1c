package dev.detent.spring;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.detent.v1.ReplaceGroupRequest;
import dev.detent.v1.ReplaceGroupResponse;
import dev.detent.v1.SchedulerServiceGrpc;
import dev.detent.v1.WatchTriggersRequest;
import dev.detent.v1.WatchTriggersResponse;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;

@Timeout(120)
class DetentLifecycleTest {
  private volatile Status workerAnswer = Status.OK;
  private volatile Status declarationAnswer = Status.PERMISSION_DENIED;
  private Server server;

  static class Reports {
    @JobHandler("report")
    @JobSchedule(cron = "${cron}")
    void report() {}
  }

  @BeforeEach
  void startServer() throws IOException {
    var service = new SchedulerServiceGrpc.SchedulerServiceImplBase() {
      @Override
      public void watchTriggers(WatchTriggersRequest request, StreamObserver<WatchTriggersResponse> worker) {
        var hello = WatchTriggersResponse.Hello.newBuilder().setResumeToken("resume");
        if (workerAnswer.isOk()) worker.onNext(WatchTriggersResponse.newBuilder().setHello(hello).build());
        else worker.onError(workerAnswer.asException());
      }

      @Override
      public void replaceGroup(ReplaceGroupRequest request, StreamObserver<ReplaceGroupResponse> caller) {
        caller.onError(declarationAnswer.asException());
      }
    };
    server = NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0)).addService(service).build().start();
  }

  @AfterEach
  void stopServer() {
    server.shutdownNow();
  }

  @Test
  void aRefusedWorkerFailsTheStartUp() {
    workerAnswer = Status.UNAUTHENTICATED;
    failsWith("UNAUTHENTICATED", "-");
  }

  @Test
  void aRefusedScheduleFailsTheStartUpByItsHandlersName() {
    declarationAnswer = Status.INVALID_ARGUMENT.withDescription("jobs[0].triggers[0].cron.expression: is wrong");
    failsWith("the @JobSchedule of \"report\"", "often");
  }

  @Test
  void anApplicationThatDeclaresNothingNeedsNoRightToScheduleAndCanBeRestarted() {
    try (var context = start("-")) {
      var lifecycle = context.getBean(DetentLifecycle.class);
      context.stop();
      assertFalse(lifecycle.health().details().containsKey("worker"));
      context.start();
      assertTrue(lifecycle.health().details().values().containsAll(List.of("connected", "declared")));
    }
  }

  private void failsWith(String cause, String cron) {
    String message = assertThrows(RuntimeException.class, () -> start(cron)).getCause().getMessage();
    assertTrue(message.contains(cause), message);
  }

  private AnnotationConfigApplicationContext start(String cron) {
    var context = new AnnotationConfigApplicationContext();
    Map<String, Object> properties = Map.of(
        "spring.application.name", "shop",
        "detent.server", "127.0.0.1:" + server.getPort(),
        "detent.startup-wait", "100s",
        "cron", cron);
    context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("test", properties));
    context.register(Reports.class, DetentAutoConfiguration.class);
    context.refresh();
    return context;
  }
}
