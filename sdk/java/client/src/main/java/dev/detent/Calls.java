package dev.detent;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** Unary calls as futures. */
final class Calls {
  private Calls() {}

  /**
   * The future completes on a network thread, unless the options name an executor. The call is the library's own, so
   * it does not end with the gRPC request that the thread may be serving.
   */
  static <I, O> CompletableFuture<O> start(
      Channel channel, MethodDescriptor<I, O> method, CallOptions options, I request) {
    var answer = new CompletableFuture<O>();
    var observer = new StreamObserver<O>() {
      private O response;

      @Override
      public void onNext(O value) {
        response = value;
      }

      @Override
      public void onError(Throwable error) {
        answer.completeExceptionally(error);
      }

      @Override
      public void onCompleted() {
        answer.complete(response);
      }
    };
    var direct = options.getExecutor() == null ? options.withExecutor(Runnable::run) : options;
    Context.ROOT.run(() -> ClientCalls.asyncUnaryCall(channel.newCall(method, direct), request, observer));
    return answer;
  }

  /** Waits as a blocking stub does: an error has the caller's stack, and an interrupt is CANCELLED. */
  static <T> T await(Future<T> future) {
    try {
      return future.get();
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      throw Status.CANCELLED.withDescription("the thread was interrupted").withCause(interrupt).asRuntimeException();
    } catch (ExecutionException failure) {
      throw Status.fromThrowable(failure).asRuntimeException(Status.trailersFromThrowable(failure));
    }
  }
}
