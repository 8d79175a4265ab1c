package dev.detent;

import dev.detent.v1.FiredRun;
import dev.detent.v1.SchedulerServiceGrpc;
import dev.detent.v1.WatchTriggersRequest;
import dev.detent.v1.WatchTriggersResponse;
import io.grpc.Channel;
import io.grpc.StatusRuntimeException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** Runs handlers for the attempts that a server delivers. It installs no shutdown hook: close it, or its client. */
public final class Worker implements AutoCloseable {
  /** How often timeouts and heartbeats are looked at. */
  private static final long TICK_MS = 50;
  /** After the grace, the time that interrupted handlers have to return and be reported. */
  private static final long LAST_CALL_MS = 3000;
  /** After that, the time to hand back the attempts of handlers that have not returned. */
  private static final long HAND_BACK_MS = 1000;

  private enum State {
    /** The stream is open with the worker's capacity, and is reopened when it breaks. */
    TAKING,
    /** It has been told to stop, and waits for the hello whose resume token hands back runs that are on their way. */
    STOPPING,
    /** The stream is reopened with no capacity, as the lease on what is still held. */
    DRAINING,
    /** Nothing is held, the grace has run out, or there was an error that retrying cannot mend. */
    CLOSED
  }

  /** Only this thread changes the worker's state. */
  private final ScheduledExecutorService loop = Threads.loop(Threads.named("detent-worker", false));
  private final CompletableFuture<Void> ready = new CompletableFuture<>();
  private final CompletableFuture<Void> done = new CompletableFuture<>();
  /** By token, every attempt whose result has not been answered. */
  private final Map<String, Attempt> held = new HashMap<>();
  /** Handlers' threads leave finished attempts here for the loop, which takes all that have gathered. */
  private final Queue<Attempt> finished = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean isCollectDue = new AtomicBoolean();
  private final Channel channel;
  private final Json json;
  private final Tracing tracing;
  private final ErrorListener errors;
  private final Map<String, Handler> handlers;
  private final String name;
  private final int capacity;
  private final long graceMs;
  private final HandlerThreads threads;
  private final Reporter reporter;
  private final Heartbeats heartbeats;
  private ReopeningStream<WatchTriggersRequest, WatchTriggersResponse> stream;
  private State state = State.TAKING;
  private String resumeToken = "";
  /** A stream has been asked for, and has neither said hello nor failed. */
  private boolean isOpening;
  private volatile boolean isConnected;

  Worker(Channel channel, Json json, Tracing tracing, ErrorListener errors, WorkerOptions options) {
    this.channel = channel;
    this.json = json;
    this.tracing = tracing;
    this.errors = errors;
    handlers = Map.copyOf(options.handlers);
    name = options.workerName();
    capacity = options.capacity;
    graceMs = options.graceMs;
    threads = new HandlerThreads(options.threads);
    reporter = new Reporter(channel, loop, new Results(), errors);
    heartbeats = new Heartbeats(channel, loop, options.keepAliveMs, errors);
    loop.execute(this::watch);
    loop.scheduleWithFixedDelay(this::tick, TICK_MS, TICK_MS, TimeUnit.MILLISECONDS);
  }

  /** Completes once a server has accepted the worker, or it has stopped. Fails if it is refused, as for a bad token. */
  public CompletableFuture<Void> ready() {
    return ready.copy();
  }

  /** Completes when the worker has stopped. Fails if a server has refused it. */
  public CompletableFuture<Void> done() {
    return done.copy();
  }

  /** Whether the worker has a stream to a server at this moment. */
  public boolean isConnected() {
    return isConnected;
  }

  /** Begins to stop: it takes no more work, lets running handlers finish, and reports their results. */
  public CompletableFuture<Void> stop() {
    loop.execute(this::beginStop);
    return done();
  }

  /** Stops, and waits for that. It takes at most the grace and 4 s. */
  @Override
  public void close() {
    stop().exceptionally(alreadyReported -> null).join();
  }

  private void watch() {
    stream = new ReopeningStream<>(channel, SchedulerServiceGrpc.getWatchTriggersMethod(), loop, new Deliveries());
    stream.open();
  }

  private void tick() {
    long nowMs = Threads.nowMs();
    for (var attempt : held.values()) attempt.interruptIfOverdue(nowMs);
    heartbeats.sendDue(held.values(), nowMs);
  }

  private void take(Iterable<FiredRun> runs) {
    var tasks = new ArrayList<Runnable>();
    for (var fired : runs) {
      var attempt = new Attempt(fired, json);
      if (held.putIfAbsent(fired.getToken(), attempt) != null) continue;
      var handler = handlers.get(fired.getHandler());
      if (state == State.TAKING && handler != null) {
        tasks.add(() -> execute(handler, attempt));
      } else {
        attempt.release();
        reporter.add(attempt);
      }
    }
    threads.runAll(tasks);
    reporter.flush();
  }

  /** Runs on a handler's thread. */
  private void execute(Handler handler, Attempt attempt) {
    if (!attempt.execute(handler, tracing, errors)) return;
    finished.add(attempt);
    if (isCollectDue.compareAndSet(false, true)) loop.execute(this::collect);
  }

  private void collect() {
    isCollectDue.set(false);
    for (var attempt = finished.poll(); attempt != null; attempt = finished.poll()) reporter.add(attempt);
    reporter.flush();
  }

  private void beginStop() {
    if (state != State.TAKING) return;
    state = State.STOPPING;
    loop.schedule(() -> interruptAll("the worker is stopping"), graceMs, TimeUnit.MILLISECONDS);
    loop.schedule(this::handBack, graceMs + LAST_CALL_MS, TimeUnit.MILLISECONDS);
    loop.schedule(() -> end(null), graceMs + LAST_CALL_MS + HAND_BACK_MS, TimeUnit.MILLISECONDS);
    reporter.flush();
    advanceStop();
  }

  private void interruptAll(String reason) {
    for (var attempt : held.values()) attempt.interrupt(reason, false);
  }

  /**
   * Reports the handlers that are still running as interrupted. No later result of theirs could be sent, so their runs
   * would be delivered again in any case, but 10 s later and counted as lost.
   */
  private void handBack() {
    for (var attempt : held.values()) {
      if (!attempt.abandon()) continue;
      reporter.add(attempt);
      errors.onError("the handler was still running when the worker stopped, so its run is handed back", null, attempt);
    }
    reporter.flush();
  }

  private void advanceStop() {
    if (isOpening) return;
    if (state == State.STOPPING && !resumeToken.isEmpty()) {
      state = State.DRAINING;
      stream.close();
      watch();
    } else if (state != State.TAKING && held.isEmpty()) {
      end(null);
    }
  }

  private void end(Throwable refusal) {
    if (state == State.CLOSED) return;
    state = State.CLOSED;
    isConnected = false;
    stream.close();
    interruptAll("the worker has stopped");
    threads.close();
    loop.shutdown();
    if (refusal != null) errors.onError("the worker has stopped, because a server refused it", refusal, null);
    if (!held.isEmpty()) {
      errors.onError("the worker stopped with " + held.size() + " results unsent, which may count as lost", null, null);
    }
    Threads.CALLBACKS.execute(() -> {
      if (refusal != null) {
        ready.completeExceptionally(refusal);
        done.completeExceptionally(refusal);
      }
      ready.complete(null);
      done.complete(null);
    });
  }

  private final class Deliveries implements ReopeningStream.Reader<WatchTriggersRequest, WatchTriggersResponse> {
    @Override
    public WatchTriggersRequest request() {
      isOpening = true;
      return WatchTriggersRequest.newBuilder()
          .addAllHandlers(handlers.keySet())
          .setCapacity(state == State.TAKING ? capacity : 0)
          .setWorker(name)
          .addAllHeldTokens(held.keySet())
          .setResumeToken(resumeToken)
          .setResumes(true)
          .build();
    }

    @Override
    public void onMessage(WatchTriggersResponse message) {
      if (message.hasHello()) {
        resumeToken = message.getHello().getResumeToken();
        isOpening = false;
        isConnected = true;
        // What the user has chained to the future must not hold up the loop.
        ready.completeAsync(() -> null, Threads.CALLBACKS);
      }
      take(message.getFiredList());
      for (var cancellation : message.getCancellationsList()) {
        var attempt = held.get(cancellation.getToken());
        if (attempt != null) attempt.interrupt(cancellation.getReason(), false);
      }
      advanceStop();
    }

    @Override
    public void onRefusal(StatusRuntimeException error) {
      end(error);
    }

    @Override
    public void onOutage(StatusRuntimeException error) {
      errors.onError("the worker has no stream; still trying: " + Errors.describe(error), null, null);
    }

    @Override
    public void onBreak() {
      isOpening = false;
      isConnected = false;
      advanceStop();
    }

    @Override
    public boolean isUrgent() {
      return !held.isEmpty();
    }
  }

  private final class Results implements Reporter.Owner {
    @Override
    public void onSettled(Attempt attempt) {
      held.remove(attempt.token());
      advanceStop();
    }

    @Override
    public void onFatal(Throwable error) {
      end(error);
    }

    @Override
    public boolean hasRoomToSpare() {
      return state == State.TAKING && held.size() <= capacity / 2;
    }
  }
}
