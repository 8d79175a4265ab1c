package dev.detent;

import com.google.protobuf.Empty;
import dev.detent.v1.SchedulerServiceGrpc;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A server on loopback, for what a real one cannot be made to do on cue. */
final class FakeServer implements AutoCloseable {
  final List<Metadata> headers = new CopyOnWriteArrayList<>();
  private final io.grpc.Server server;

  FakeServer(SchedulerServiceGrpc.AsyncService service, ServerServiceDefinition... others) throws IOException {
    var recorder = new ServerInterceptor() {
      @Override
      public <I, O> ServerCall.Listener<I> interceptCall(
          ServerCall<I, O> call, Metadata received, ServerCallHandler<I, O> next) {
        headers.add(received);
        return next.startCall(call, received);
      }
    };
    server = NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0))
        .addService(SchedulerServiceGrpc.bindService(service))
        .addServices(List.of(others))
        .intercept(recorder)
        .build()
        .start();
  }

  static <T> void answer(StreamObserver<T> caller, T response) {
    caller.onNext(response);
    caller.onCompleted();
  }

  /** Health checks get no answer, so a server whose call is silent too looks frozen. */
  static ServerServiceDefinition silentHealth() {
    var empty = ProtoUtils.marshaller(Empty.getDefaultInstance());
    var check = MethodDescriptor.newBuilder(empty, empty)
        .setType(MethodDescriptor.MethodType.UNARY)
        .setFullMethodName("grpc.health.v1.Health/Check")
        .build();
    return ServerServiceDefinition.builder("grpc.health.v1.Health")
        .addMethod(check, (call, received) -> new ServerCall.Listener<>() {})
        .build();
  }

  String address() {
    return "127.0.0.1:" + server.getPort();
  }

  @Override
  public void close() {
    server.shutdownNow();
  }
}
