package dev.detent;

import com.google.protobuf.Message;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import java.util.UUID;

/** The channel under every stub. It gives each call the token, the trace, the namespace, a request id and retries. */
final class ApiChannel extends Channel {
  /** How long a call is retried, in place of the client's setting. */
  static final CallOptions.Key<Long> RETRY_FOR_MS = CallOptions.Key.create("detent.retryForMs");

  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);

  private final Servers servers;
  private final String namespace;
  private final String token;
  private final long retryForMs;
  private final Tracing tracing;

  ApiChannel(Servers servers, String namespace, String token, long retryForMs, Tracing tracing) {
    this.servers = servers;
    this.namespace = namespace;
    this.token = token;
    this.retryForMs = retryForMs;
    this.tracing = tracing;
  }

  @Override
  public <I, O> ClientCall<I, O> newCall(MethodDescriptor<I, O> method, CallOptions options) {
    var headers = new Metadata();
    if (!token.isEmpty()) headers.put(AUTHORIZATION, "Bearer " + token);
    tracing.headers()
        .forEach((name, value) -> headers.put(Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER), value));
    Long patienceMs = options.getOption(RETRY_FOR_MS);
    return new RetryingCall<>(
        servers, method, options, headers, this::withDefaults, patienceMs == null ? retryForMs : patienceMs);
  }

  @Override
  public String authority() {
    return "detent";
  }

  /**
   * Even an idempotent edit needs a request id: without it, a retry would undo whatever another caller did after the
   * first try. The id begins with the time, so that new ones share a page of the server's index.
   */
  @SuppressWarnings("unchecked") // A message's builder builds the same type.
  private <I> I withDefaults(I request) {
    if (!(request instanceof Message message)) return request;
    var builder = message.toBuilder();
    var namespaceField = message.getDescriptorForType().findFieldByName("namespace");
    if (namespaceField != null && !message.hasField(namespaceField)) builder.setField(namespaceField, namespace);
    var idField = message.getDescriptorForType().findFieldByName("request_id");
    if (idField != null && !message.hasField(idField)) {
      builder.setField(idField, Long.toString(System.currentTimeMillis(), 36) + "-" + UUID.randomUUID());
    }
    return (I) builder.build();
  }
}
