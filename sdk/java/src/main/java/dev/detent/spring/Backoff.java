package dev.detent.spring;

import io.grpc.ManagedChannel;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

final class Backoff {
  private Backoff() {}

  /** Waits before the next try. Left alone, the channel's own wait between connections grows to two minutes. */
  static void pause(ManagedChannel channel) {
    channel.resetConnectBackoff();
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(ThreadLocalRandom.current().nextLong(100, 500)));
  }
}
