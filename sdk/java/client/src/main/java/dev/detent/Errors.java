package dev.detent;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.rpc.ErrorInfo;
import io.grpc.Metadata;
import io.grpc.Status;
import java.io.IOException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.regex.Pattern;

/** Reads the errors of calls, which are gRPC's {@code StatusRuntimeException}. */
public final class Errors {
  private static final Metadata.Key<byte[]> DETAILS =
      Metadata.Key.of("grpc-status-details-bin", Metadata.BINARY_BYTE_MARSHALLER);
  private static final Pattern NO_ANSWER =
      Pattern.compile("HTTP status code (5\\d\\d|408)|RST_STREAM|GOAWAY|end-of-stream|unexpected EOS");

  private Errors() {}

  /** The server's stable word for an error, such as "JOB_EXISTS". It is empty for an error from anywhere else. */
  public static String reasonOf(Throwable error) {
    return reasonIn(Status.trailersFromThrowable(error));
  }

  /** Whether the server was out of reach or overloaded, so that the same call may succeed later. */
  public static boolean isUnavailable(Throwable error) {
    return isUnavailable(Status.fromThrowable(error), Status.trailersFromThrowable(error));
  }

  static boolean isUnavailable(Status status, Metadata trailers) {
    return status.getCode() == Status.Code.UNAVAILABLE || reasonIn(trailers).equals("OVERLOADED");
  }

  static Status.Code codeOf(Throwable error) {
    return Status.fromThrowable(error).getCode();
  }

  /** Gives UNAVAILABLE for an error, as from a proxy or a dropped connection, which means that no node answered. */
  static Status normalize(Status status, Metadata trailers) {
    if (status.isOk() || trailers.containsKey(DETAILS)) return status;
    // A proxy with no ready backend may answer 404, which gRPC reads as UNIMPLEMENTED.
    boolean isOutOfReach = status.getCode() == Status.Code.UNIMPLEMENTED
        || status.getCode() == Status.Code.CANCELLED
        || status.getCause() instanceof IOException
        || NO_ANSWER.matcher(String.valueOf(status.getDescription())).find();
    if (!isOutOfReach) return status;
    return Status.UNAVAILABLE.withDescription(status.getDescription()).withCause(status.getCause());
  }

  /** An exception with its causes, as one line: "cannot send the mail: Connection refused". */
  static String describe(Throwable error) {
    var text = new StringBuilder();
    Set<Throwable> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    for (var each = error; each != null && seen.add(each); each = each.getCause()) {
      String own = each.getMessage() == null || each.getMessage().isEmpty() ? each.toString() : each.getMessage();
      if (!text.toString().endsWith(own)) text.append(text.isEmpty() ? "" : ": ").append(own);
    }
    return text.toString();
  }

  private static String reasonIn(Metadata trailers) {
    byte[] details = trailers == null ? null : trailers.get(DETAILS);
    if (details == null) return "";
    try {
      for (var detail : com.google.rpc.Status.parseFrom(details).getDetailsList()) {
        if (detail.is(ErrorInfo.class)) return detail.unpack(ErrorInfo.class).getReason();
      }
      return "";
    } catch (InvalidProtocolBufferException notFromDetent) {
      return "";
    }
  }
}
