package dev.detent;

import io.grpc.ChannelCredentials;
import io.grpc.ConnectivityState;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** Chooses among the servers. Calls stay with one until it fails, and then go to another that is connected. */
final class Servers {
  private static final long CONNECT_MS = 5000;
  private static final long REVIEW_MS = 500;

  private final Future<?> reviews;
  /** In order of preference. */
  private volatile List<Server> servers;
  private volatile boolean closed;
  private CompletableFuture<Server> connecting = CompletableFuture.completedFuture(null);

  Servers(List<Address> addresses, Function<Address, ChannelCredentials> credentials) {
    var all = new ArrayList<Server>();
    for (var address : addresses) all.add(new Server(address.target(), credentials.apply(address), this::offer));
    // The order is random, so that clients which share a list spread over the nodes, and again when one fails.
    Collections.shuffle(all);
    servers = all;
    reviews = Threads.TIMER.scheduleWithFixedDelay(this::review, REVIEW_MS, REVIEW_MS, TimeUnit.MILLISECONDS);
  }

  /** A connected server, or a failed one if all have failed: a call on it reports the cause. */
  CompletableFuture<Server> pick() {
    if (closed) return CompletableFuture.failedFuture(closedStatus().asRuntimeException());
    var server = usable();
    if (server != null) return CompletableFuture.completedFuture(server);
    var awaited = awaitConnection();
    offer();
    return awaited;
  }

  /** Makes a server the last choice. It may be connected and still of no use, as when it has lost its database. */
  synchronized void demote(Server server) {
    var order = new ArrayList<>(servers);
    order.remove(server);
    order.add(server);
    servers = order;
  }

  CompletableFuture<Boolean> isAnyServing() {
    var verdict = new CompletableFuture<Boolean>();
    var checks = servers.stream().map(server -> server.isServing().thenAccept(isServing -> {
      if (isServing) verdict.complete(true);
    }));
    CompletableFuture.allOf(checks.toArray(CompletableFuture<?>[]::new)).thenRun(() -> verdict.complete(false));
    return verdict;
  }

  boolean isClosed() {
    return closed;
  }

  static Status closedStatus() {
    return Status.CANCELLED.withDescription("the client is closed");
  }

  void close() {
    closed = true;
    reviews.cancel(false);
    servers.forEach(Server::close);
    awaited().completeExceptionally(closedStatus().asRuntimeException());
  }

  private Server usable() {
    var order = servers;
    boolean haveAllFailed = true;
    for (var server : order) {
      var state = server.state();
      if (state == ConnectivityState.READY) return server;
      haveAllFailed &= state == ConnectivityState.TRANSIENT_FAILURE;
    }
    return haveAllFailed ? order.get(0) : null;
  }

  private synchronized CompletableFuture<Server> awaitConnection() {
    if (!connecting.isDone()) return connecting;
    var awaited = new CompletableFuture<Server>();
    var silence = Status.UNAVAILABLE.withDescription("no answer from " + servers);
    Threads.TIMER.schedule(
        () -> awaited.completeExceptionally(silence.asRuntimeException()), CONNECT_MS, TimeUnit.MILLISECONDS);
    connecting = awaited;
    return awaited;
  }

  private synchronized CompletableFuture<Server> awaited() {
    return connecting;
  }

  /** Hands a server to the calls that wait for one. */
  private void offer() {
    var awaited = awaited();
    var server = awaited.isDone() ? null : usable();
    if (server != null) awaited.complete(server);
  }

  private void review() {
    for (var server : servers) {
      server.probeIfQuiet();
      // The channel's own backoff grows to two minutes.
      if (server.channel().getState(false) == ConnectivityState.TRANSIENT_FAILURE) {
        server.channel().resetConnectBackoff();
      }
    }
  }
}
