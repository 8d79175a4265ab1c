package dev.detent;

import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** The library's threads. The shared ones end when they are idle, so no client has to close them. */
final class Threads {
  /** For timers, whose tasks must not block. */
  static final ScheduledExecutorService TIMER = loop(named("detent-timer", true));
  /** For callbacks into the user's code, which may block. */
  static final Executor CALLBACKS = Executors.newCachedThreadPool(named("detent-callback", true));

  private Threads() {}

  /** One thread that runs tasks in order. After its shutdown it drops them. */
  static ScheduledExecutorService loop(ThreadFactory factory) {
    var loop = new ScheduledThreadPoolExecutor(1, factory, new ThreadPoolExecutor.DiscardPolicy());
    loop.setRemoveOnCancelPolicy(true);
    loop.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
    loop.setKeepAliveTime(1, TimeUnit.MINUTES);
    loop.allowCoreThreadTimeOut(true);
    return loop;
  }

  /** The threads take the maker's class loader, so that handlers find the application's classes. */
  static ThreadFactory named(String name, boolean daemon) {
    var count = new AtomicInteger();
    var loader = Thread.currentThread().getContextClassLoader();
    return task -> {
      var thread = new Thread(null, task, name + "-" + count.incrementAndGet(), 0, false);
      thread.setDaemon(daemon);
      thread.setContextClassLoader(loader);
      return thread;
    };
  }

  /** Milliseconds on a clock that never steps. */
  static long nowMs() {
    return System.nanoTime() / 1_000_000;
  }
}
