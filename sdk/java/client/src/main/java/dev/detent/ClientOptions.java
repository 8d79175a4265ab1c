package dev.detent;

import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.TlsChannelCredentials;
import io.opentelemetry.api.OpenTelemetry;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Objects;

/** A client's settings. {@link Detent#builder} makes one. */
public final class ClientOptions {
  final List<Address> addresses;
  String namespace = Detent.DEFAULT_NAMESPACE;
  String token = "";
  /** Group Replication takes over 20 s to replace a primary that was killed. */
  long retryForMs = 60_000;
  Json json = Json.DEFAULT;
  OpenTelemetry openTelemetry = OpenTelemetry.noop();
  ErrorListener errors = ErrorListener.LOGGING;
  private final TlsChannelCredentials.Builder tls = TlsChannelCredentials.newBuilder();
  private boolean wantsTls;

  ClientOptions(String servers) {
    addresses = Address.parseAll(Objects.requireNonNull(servers, "servers"));
  }

  /** For every request that names none. Null or empty means "default". */
  public ClientOptions namespace(String name) {
    namespace = Detent.namespaceOf(name);
    return this;
  }

  /** An access token, sent with every call. Null or empty means none. */
  public ClientOptions token(String accessToken) {
    String stripped = accessToken == null ? "" : accessToken.strip();
    if (!stripped.matches("[!-~]*")) {
      throw new IllegalArgumentException("a token may hold only printable ASCII, without spaces");
    }
    token = stripped;
    return this;
  }

  /** Turns on TLS, as an https:// address does. The JVM's trust store is used. */
  public ClientOptions tls() {
    wantsTls = true;
    return this;
  }

  /** Turns on TLS, and trusts only this certificate authority, given as PEM text. */
  public ClientOptions caCert(String pem) {
    try {
      tls.trustManager(bytesOf(pem));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    return tls();
  }

  /** Turns on mutual TLS. Both are PEM text, and the key is PKCS #8, which begins "BEGIN PRIVATE KEY". */
  public ClientOptions clientCert(String certPem, String keyPem) {
    try {
      tls.keyManager(bytesOf(certPem), bytesOf(keyPem));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    return tls();
  }

  /** How long a call is retried while no server is available. Default: 60 s. */
  public ClientOptions retryFor(Duration patience) {
    retryForMs = Times.toMs("retryFor", patience);
    return this;
  }

  /** Converts the components of typed data. Default: {@link Json#DEFAULT}. */
  public ClientOptions json(Json library) {
    json = Objects.requireNonNull(library, "library");
    return this;
  }

  /** Records a span for each handler. Default: none is recorded, but traces still pass through. */
  public ClientOptions openTelemetry(OpenTelemetry telemetry) {
    openTelemetry = Objects.requireNonNull(telemetry, "telemetry");
    return this;
  }

  /** Default: {@link ErrorListener#LOGGING}. */
  public ClientOptions onError(ErrorListener listener) {
    Objects.requireNonNull(listener, "listener");
    errors = (message, cause, run) -> {
      try {
        listener.onError(message, cause, run);
      } catch (RuntimeException | Error failure) {
        ErrorListener.LOGGING.onError("the error listener threw, when told that " + message, failure, run);
      }
    };
    return this;
  }

  /** Makes the client, which connects on first use. */
  public Detent build() {
    for (var address : addresses) {
      if (wantsTls && address.asksForCleartext()) {
        throw new IllegalArgumentException("server \"" + address.target() + "\" is cleartext, but TLS was asked for");
      }
    }
    return new Detent(this);
  }

  ChannelCredentials credentialsFor(Address address) {
    return wantsTls || address.asksForTls() ? tls.build() : InsecureChannelCredentials.create();
  }

  private static InputStream bytesOf(String pem) {
    if (!pem.contains("-----BEGIN ")) throw new IllegalArgumentException("give the PEM text itself, not a file's name");
    return new ByteArrayInputStream(pem.substring(pem.indexOf("-----BEGIN ")).getBytes(StandardCharsets.UTF_8));
  }
}
