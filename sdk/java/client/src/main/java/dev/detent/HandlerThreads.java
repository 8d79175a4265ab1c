package dev.detent;

import java.util.Collection;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Runs handlers so that none waits for another, on as few threads as that takes. A thread that takes a task while more
 * are queued first calls one more thread. So handlers that block soon have a thread each, while a burst of quick ones
 * shares a few and costs no thread switch for each.
 */
final class HandlerThreads {
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  /** A thread has been called, and has not yet looked at the queue. */
  private final AtomicBoolean isOneComing = new AtomicBoolean();
  private final ExecutorService pool;

  HandlerThreads(ThreadFactory factory) {
    pool = Executors.newCachedThreadPool(factory);
  }

  void runAll(Collection<Runnable> batch) {
    tasks.addAll(batch);
    callThread();
  }

  void close() {
    tasks.clear();
    pool.shutdown();
  }

  private void callThread() {
    if (tasks.isEmpty() || !isOneComing.compareAndSet(false, true)) return;
    try {
      pool.execute(this::drain);
    } catch (RejectedExecutionException | OutOfMemoryError noThread) {
      // The tasks stay queued, for the threads that there are or for the next call.
      isOneComing.set(false);
    }
  }

  private void drain() {
    isOneComing.set(false);
    for (var task = tasks.poll(); task != null; task = tasks.poll()) {
      callThread();
      task.run();
    }
  }
}
