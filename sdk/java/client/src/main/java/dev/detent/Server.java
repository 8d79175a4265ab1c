package dev.detent;

import com.google.protobuf.Empty;
import com.google.protobuf.Int32Value;
import io.grpc.CallOptions;
import io.grpc.ChannelCredentials;
import io.grpc.ConnectivityState;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.protobuf.ProtoUtils;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The connection to one address.
 *
 * <p>A frozen server must be noticed before its peers take over its attempts at 10 s, and grpc-java sends no keepalive
 * sooner than that. So a server that has calls open and is quiet gets a health check, and one that does not answer it
 * loses its connection.
 */
final class Server {
  private static final long QUIET_MS = 2500;
  private static final long ANSWER_MS = 3000;
  private static final int SERVING = 1;
  /** The standard health check, whose messages are the same on the wire as these two. */
  private static final MethodDescriptor<Empty, Int32Value> HEALTH = MethodDescriptor.newBuilder(
          ProtoUtils.marshaller(Empty.getDefaultInstance()), ProtoUtils.marshaller(Int32Value.getDefaultInstance()))
      .setType(MethodDescriptor.MethodType.UNARY)
      .setFullMethodName("grpc.health.v1.Health/Check")
      .build();
  /** Clients also spread over the addresses of one name, as of a headless Kubernetes service. */
  private static final Map<String, ?> SERVICE_CONFIG =
      Map.of("loadBalancingConfig", List.of(Map.of("pick_first", Map.of("shuffleAddressList", true))));

  private final String target;
  private final ChannelCredentials credentials;
  private final Runnable onStateChange;
  private final AtomicInteger openCalls = new AtomicInteger();
  private volatile ManagedChannel channel;
  private volatile long heardAtMs;
  private volatile boolean isProbing;
  private boolean closed;

  Server(String target, ChannelCredentials credentials, Runnable onStateChange) {
    this.target = target;
    this.credentials = credentials;
    this.onStateChange = onStateChange;
    this.channel = openChannel();
  }

  ManagedChannel channel() {
    return channel;
  }

  /** Also starts to connect, if the channel is idle. */
  ConnectivityState state() {
    return channel.getState(true);
  }

  void callBegan() {
    if (openCalls.getAndIncrement() == 0) heard();
  }

  void callEnded() {
    openCalls.decrementAndGet();
  }

  void heard() {
    heardAtMs = Threads.nowMs();
  }

  /** Whether the server says that it is ready. It never fails. */
  CompletableFuture<Boolean> isServing() {
    channel.resetConnectBackoff();
    return checkHealth(CallOptions.DEFAULT.withWaitForReady())
        .handle((answer, error) -> error == null && answer.getValue() == SERVING);
  }

  void probeIfQuiet() {
    long askedAtMs = Threads.nowMs();
    if (isProbing || openCalls.get() == 0 || askedAtMs - heardAtMs < QUIET_MS) return;
    isProbing = true;
    checkHealth(CallOptions.DEFAULT).whenComplete((answer, error) -> {
      if (error != null && Errors.codeOf(error) == Status.Code.DEADLINE_EXCEEDED && heardAtMs < askedAtMs) reconnect();
      heard();
      isProbing = false;
    });
  }

  synchronized void close() {
    closed = true;
    channel.shutdownNow();
  }

  @Override
  public String toString() {
    return target;
  }

  private synchronized void reconnect() {
    if (closed) return;
    var frozen = channel;
    channel = openChannel();
    frozen.shutdownNow();
  }

  private CompletableFuture<Int32Value> checkHealth(CallOptions options) {
    var limited = options.withDeadlineAfter(ANSWER_MS, TimeUnit.MILLISECONDS);
    return Calls.start(channel, HEALTH, limited, Empty.getDefaultInstance());
  }

  private ManagedChannel openChannel() {
    var opened = Grpc.newChannelBuilder("dns:///" + target.replace("[", "%5B").replace("]", "%5D"), credentials)
        .directExecutor()
        .disableRetry()
        .disableServiceConfigLookUp()
        .defaultServiceConfig(SERVICE_CONFIG)
        .maxInboundMessageSize(256 << 20)
        // A proxy is set for the internet's sake, and would swallow calls within the network.
        .proxyDetector(address -> null)
        .build();
    follow(opened, ConnectivityState.IDLE);
    return opened;
  }

  private void follow(ManagedChannel followed, ConnectivityState known) {
    if (known == ConnectivityState.SHUTDOWN) return;
    followed.notifyWhenStateChanged(known, () -> {
      follow(followed, followed.getState(false));
      Threads.TIMER.execute(onStateChange);
    });
  }
}
