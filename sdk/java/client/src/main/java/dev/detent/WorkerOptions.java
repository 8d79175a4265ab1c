package dev.detent;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ThreadFactory;
import java.util.function.Function;

/** A worker's handlers and settings. {@link Detent#worker} makes one. */
public final class WorkerOptions {
  final Map<String, Handler> handlers = new LinkedHashMap<>();
  int capacity = 10;
  long graceMs = 25_000;
  long keepAliveMs;
  ThreadFactory threads = Threads.named("detent-handler", true);
  private String name;
  private final Function<WorkerOptions, Worker> starter;

  WorkerOptions(Function<WorkerOptions, Worker> starter) {
    this.starter = starter;
  }

  /** Runs the jobs that name this handler. */
  public WorkerOptions handle(String handlerName, Handler handler) {
    if (handlers.putIfAbsent(handlerName, Objects.requireNonNull(handler, "handler")) != null) {
      throw new IllegalArgumentException("there are two handlers named \"" + handlerName + "\"");
    }
    return this;
  }

  /** Runs the jobs that name this handler, with their data as a record. */
  public <T extends Record> WorkerOptions handle(String handlerName, Class<T> type, Handler.Typed<T> handler) {
    return handle(handlerName, Handler.of(type, handler));
  }

  /** How many handlers run at once. Default: 10. */
  public WorkerOptions capacity(int count) {
    if (count < 1) throw new IllegalArgumentException("capacity must be at least 1, but is " + count);
    capacity = count;
    return this;
  }

  /** Shown in listings and history. Default: the host's name and the process id. */
  public WorkerOptions name(String workerName) {
    name = workerName;
    return this;
  }

  /** How long a stopping worker lets handlers run before it interrupts them. Default: 25 s. */
  public WorkerOptions grace(Duration grace) {
    graceMs = Times.toMs("grace", grace);
    return this;
  }

  /**
   * Sends heartbeats for each attempt until it has run this long. Its timeout then applies, so that a hung handler
   * does not live for ever. Default: only handlers send heartbeats.
   */
  public WorkerOptions keepAliveFor(Duration ceiling) {
    keepAliveMs = Times.toMs("keepAliveFor", ceiling);
    return this;
  }

  /** Makes the threads that run handlers, which may be virtual. Default: daemon threads. */
  public WorkerOptions threadFactory(ThreadFactory factory) {
    threads = Objects.requireNonNull(factory, "factory");
    return this;
  }

  /** Starts the worker, which connects in the background and keeps the JVM alive until it has stopped. */
  public Worker start() {
    if (handlers.isEmpty()) throw new IllegalStateException("a worker needs at least one handler");
    return starter.apply(this);
  }

  String workerName() {
    if (name != null) return name;
    try {
      return InetAddress.getLocalHost().getHostName() + ":" + ProcessHandle.current().pid();
    } catch (UnknownHostException unresolved) {
      // The server then shows the worker's address.
      return "";
    }
  }
}
