package dev.detent;

import dev.detent.v1.SchedulerServiceGrpc;
import dev.detent.v1.WatchEventsRequest;
import dev.detent.v1.WatchEventsResponse;
import io.grpc.Channel;
import io.grpc.StatusRuntimeException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;

/** Follows events across reconnections, with no gap, until it is closed. */
public final class EventWatch implements AutoCloseable {
  private final ScheduledExecutorService loop = Threads.loop(Threads.named("detent-events", false));
  private final CompletableFuture<Void> done = new CompletableFuture<>();
  private final ReopeningStream<WatchEventsRequest, WatchEventsResponse> stream;

  EventWatch(Channel channel, WatchEventsRequest first, Consumer<WatchEventsResponse> listener, ErrorListener errors) {
    var request = first.toBuilder();
    var reader = new ReopeningStream.Reader<WatchEventsRequest, WatchEventsResponse>() {
      @Override
      public WatchEventsRequest request() {
        return request.build();
      }

      @Override
      public void onMessage(WatchEventsResponse message) {
        try {
          if (message.getEventsCount() > 0) listener.accept(message);
          if (!message.getCursor().isEmpty()) request.setCursor(message.getCursor());
        } catch (RuntimeException | Error error) {
          fail(error);
        }
      }

      @Override
      public void onRefusal(StatusRuntimeException error) {
        fail(error);
      }

      @Override
      public void onOutage(StatusRuntimeException error) {
        errors.onError("there is no event stream; still trying", error, null);
      }

      private void fail(Throwable error) {
        errors.onError("events are followed no more", error, null);
        done.completeExceptionally(error);
        end();
      }
    };
    stream = new ReopeningStream<>(channel, SchedulerServiceGrpc.getWatchEventsMethod(), loop, reader);
    loop.execute(stream::open);
  }

  /** Completes when the watch is closed. Fails if the server refuses it, or the listener throws. */
  public CompletableFuture<Void> done() {
    return done.copy();
  }

  @Override
  public void close() {
    loop.execute(this::end);
  }

  private void end() {
    stream.close();
    loop.shutdown();
    done.complete(null);
  }
}
