package dev.detent;

import com.google.common.util.concurrent.MoreExecutors;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.SynchronizationContext;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.UnaryOperator;

/**
 * A call with one request, which is sent again, to the best server of the moment, while servers are unavailable. It
 * alternates between waiting, for a connection or a backoff, and trying, until it is closed. A stream is tried again
 * only until its first message. All its state is changed in {@code serial}.
 */
final class RetryingCall<I, O> extends ClientCall<I, O> {
  private final Servers servers;
  private final MethodDescriptor<I, O> method;
  private final CallOptions options;
  private final Metadata headers;
  private final UnaryOperator<I> withDefaults;
  private final long giveUpAtMs;
  private final Executor callbacks;
  private final Context context = Context.current();
  private final SynchronizationContext serial =
      new SynchronizationContext((thread, error) -> close(Status.fromThrowable(error), new Metadata()));
  private Listener<O> listener;
  private I request;
  private Future<?> deadlineTimer;
  /** Null while the call waits. */
  private Try current;
  private Status lastFailure;
  private int wantedMessages;
  private int failures;
  private boolean hasDelivered;
  private boolean closed;

  RetryingCall(
      Servers servers,
      MethodDescriptor<I, O> method,
      CallOptions options,
      Metadata headers,
      UnaryOperator<I> withDefaults,
      long retryForMs) {
    this.servers = servers;
    this.method = method;
    this.options = options.withExecutor(null);
    this.headers = headers;
    this.withDefaults = withDefaults;
    this.giveUpAtMs = Threads.nowMs() + retryForMs;
    this.callbacks =
        MoreExecutors.newSequentialExecutor(Objects.requireNonNullElse(options.getExecutor(), Threads.CALLBACKS));
  }

  @Override
  public void start(Listener<O> responseListener, Metadata ownHeaders) {
    listener = responseListener;
    headers.merge(ownHeaders);
  }

  @Override
  public void sendMessage(I message) {
    request = withDefaults.apply(message);
  }

  @Override
  public void halfClose() {
    serial.execute(() -> {
      Deadline deadline = options.getDeadline();
      if (deadline != null) deadlineTimer = deadline.runOnExpiration(() -> serial.execute(this::expire), Threads.TIMER);
      pickServer();
    });
  }

  @Override
  public void request(int count) {
    serial.execute(() -> {
      wantedMessages = (int) Math.min(Integer.MAX_VALUE, (long) wantedMessages + count);
      if (current != null) current.call.request(count);
    });
  }

  /** A TimeoutException as the cause says that the server is too slow, so other servers are preferred from then on. */
  @Override
  public void cancel(String message, Throwable cause) {
    serial.execute(() -> {
      if (current != null && cause instanceof TimeoutException) servers.demote(current.server);
      close(Status.CANCELLED.withDescription(message).withCause(cause), new Metadata());
    });
  }

  /** A try has its own timer for the deadline, so this one is for the waits. */
  private void expire() {
    if (current != null) return;
    var status = Status.DEADLINE_EXCEEDED.withDescription("no server was available in time");
    close(lastFailure == null ? status : status.withCause(lastFailure.asException()), new Metadata());
  }

  private void pickServer() {
    servers.pick().whenComplete((server, error) -> serial.execute(() -> {
      if (closed) return;
      if (error == null) send(server);
      else onFailure(Status.fromThrowable(error), new Metadata());
    }));
  }

  private void send(Server server) {
    // A call takes its headers over, so each try has a copy.
    var copy = new Metadata();
    copy.merge(headers);
    context.run(() -> {
      current = new Try(server, server.channel().newCall(method, options));
      server.callBegan();
      current.call.start(current, copy);
      if (wantedMessages > 0) current.call.request(wantedMessages);
      current.call.sendMessage(request);
      current.call.halfClose();
    });
  }

  private void onFailure(Status status, Metadata trailers) {
    lastFailure = status;
    if (hasDelivered || !Errors.isUnavailable(status, trailers) || Threads.nowMs() >= giveUpAtMs) {
      close(status, trailers);
    } else {
      Threads.TIMER.schedule(this::pickServer, Backoff.delayMs(++failures), TimeUnit.MILLISECONDS);
    }
  }

  private void deliver(Metadata responseHeaders, O message) {
    if (closed) return;
    boolean isFirst = !hasDelivered;
    hasDelivered = true;
    callbacks.execute(() -> {
      try {
        if (isFirst) listener.onHeaders(responseHeaders);
        listener.onMessage(message);
      } catch (RuntimeException error) {
        cancel("the listener failed on a message", error);
      }
    });
  }

  private void close(Status status, Metadata trailers) {
    if (closed) return;
    closed = true;
    if (deadlineTimer != null) deadlineTimer.cancel(false);
    if (current != null) current.call.cancel("the call is closed", null);
    if (listener != null) callbacks.execute(() -> listener.onClose(status, trailers));
  }

  /** One try, on one server. */
  private final class Try extends Listener<O> {
    private final Server server;
    private final ClientCall<I, O> call;
    private Metadata responseHeaders;
    /** A unary call's answer is held until its status, so that a break between the two can be retried. */
    private O answer;

    Try(Server server, ClientCall<I, O> call) {
      this.server = server;
      this.call = call;
    }

    @Override
    public void onHeaders(Metadata received) {
      responseHeaders = received;
    }

    @Override
    public void onMessage(O message) {
      server.heard();
      if (method.getType().serverSendsOneMessage()) answer = message;
      else serial.execute(() -> deliver(responseHeaders, message));
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      server.callEnded();
      serial.execute(() -> settle(status, trailers));
    }

    private void settle(Status raw, Metadata trailers) {
      current = null;
      if (closed) return;
      if (raw.isOk()) {
        if (answer != null) deliver(responseHeaders, answer);
        close(raw, trailers);
      } else if (servers.isClosed() || context.isCancelled()) {
        close(servers.isClosed() ? Servers.closedStatus() : Contexts.statusFromCancelled(context), trailers);
      } else {
        var status = Errors.normalize(raw, trailers);
        if (Errors.isUnavailable(status, trailers) || status.getCode() == Status.Code.DEADLINE_EXCEEDED) {
          servers.demote(server);
        }
        onFailure(status, trailers);
      }
    }
  }
}
