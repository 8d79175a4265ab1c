package dev.detent;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A stream that is opened again whenever it ends, fails or falls silent. It is used only on its loop's thread. */
final class ReopeningStream<I, O> {
  /** The server sends a keepalive every 10 s. */
  private static final long SILENCE_MS = 30_000;
  /** How long an urgent stream waits for its first message, at first. Attempts stay valid for 10 s after a break. */
  private static final long FIRST_MESSAGE_MS = 5000;
  /** Errors that the same request would meet again, on any node. */
  private static final Set<Status.Code> FINAL_CODES = Set.of(
      Status.Code.INVALID_ARGUMENT, Status.Code.OUT_OF_RANGE, Status.Code.UNAUTHENTICATED,
      Status.Code.PERMISSION_DENIED);

  /** The user of a stream. Any of its methods may close the stream. */
  interface Reader<I, O> {
    /** Called for each opening. */
    I request();

    void onMessage(O message);

    /** Reopening cannot mend this error. */
    void onRefusal(StatusRuntimeException error);

    /** One break is routine, so this hears of the second, and then about once a minute. */
    void onOutage(StatusRuntimeException error);

    default void onBreak() {}

    /** Whether to try another server when one is slow to answer. Each that is slow doubles the wait for the next. */
    default boolean isUrgent() {
      return false;
    }
  }

  private final Channel channel;
  private final MethodDescriptor<I, O> method;
  private final ScheduledExecutorService loop;
  private final Reader<I, O> reader;
  /** Null between openings. Nothing more is read from an earlier call. */
  private ClientCall<I, O> call;
  /** The watch for silence while a call is open, and otherwise the backoff. */
  private Future<?> timer;
  private long urgentMs = FIRST_MESSAGE_MS;
  private int failures;
  private boolean closed;

  ReopeningStream(Channel channel, MethodDescriptor<I, O> method, ScheduledExecutorService loop, Reader<I, O> reader) {
    this.channel = channel;
    this.method = method;
    this.loop = loop;
    this.reader = reader;
  }

  void open() {
    if (closed) return;
    var options = CallOptions.DEFAULT.withExecutor(loop).withOption(ApiChannel.RETRY_FOR_MS, 0L);
    var opened = channel.newCall(method, options);
    call = opened;
    watchForSilence(reader.isUrgent() ? urgentMs : SILENCE_MS);
    opened.start(new ClientCall.Listener<>() {
      private int received;

      @Override
      public void onMessage(O message) {
        if (call != opened) return;
        // A stream that breaks right after its first message does not count as a recovery.
        if (++received > 1) failures = 0;
        urgentMs = FIRST_MESSAGE_MS;
        reader.onMessage(message);
        if (call != opened) return;
        watchForSilence(SILENCE_MS);
        opened.request(1);
      }

      @Override
      public void onClose(Status status, Metadata trailers) {
        if (call != opened) return;
        var cause = status.isOk() ? Status.UNAVAILABLE.withDescription("the server ended the stream") : status;
        onEnd(cause.asRuntimeException(trailers));
      }
    }, new Metadata());
    opened.request(1);
    opened.sendMessage(reader.request());
    opened.halfClose();
  }

  void close() {
    closed = true;
    if (timer != null) timer.cancel(false);
    if (call != null) call.cancel("the stream is closed", null);
    call = null;
  }

  private void watchForSilence(long limitMs) {
    setTimer(limitMs, () -> {
      urgentMs = Math.min(2 * urgentMs, SILENCE_MS);
      String cause = "the server has been silent for " + limitMs / 1000 + " s";
      call.cancel(cause, new TimeoutException());
      onEnd(Status.UNAVAILABLE.withDescription(cause).asRuntimeException());
    });
  }

  private void onEnd(StatusRuntimeException error) {
    call = null;
    if (FINAL_CODES.contains(error.getStatus().getCode())) {
      close();
      reader.onRefusal(error);
      return;
    }
    if (++failures % 60 == 2) reader.onOutage(error);
    setTimer(Backoff.delayMs(failures), this::open);
    reader.onBreak();
  }

  private void setTimer(long delayMs, Runnable task) {
    if (timer != null) timer.cancel(false);
    timer = loop.schedule(task, delayMs, TimeUnit.MILLISECONDS);
  }
}
