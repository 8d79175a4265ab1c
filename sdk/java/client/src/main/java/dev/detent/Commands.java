package dev.detent;

import com.google.protobuf.Message;
import dev.detent.v1.InboxCommand;
import dev.detent.v1.SchedulerServiceGrpc;
import io.grpc.MethodDescriptor;
import java.util.List;

/** The edits that a {@link JobScheduler} can make, which are those that the contract lists for the inbox. */
final class Commands {
  private static final String SUFFIX = "Request";
  private static final List<String> REQUESTS =
      InboxCommand.getDescriptor().getFields().stream().map(field -> field.getMessageType().getName()).toList();

  private Commands() {}

  /** The name of the method that takes this request. */
  static String nameOf(Message request) {
    String type = request.getDescriptorForType().getName();
    if (!REQUESTS.contains(type)) throw new IllegalArgumentException(type + " is not one of " + REQUESTS);
    return type.substring(0, type.length() - SUFFIX.length());
  }

  @SuppressWarnings("unchecked") // The method is the one that takes this request.
  static MethodDescriptor<Message, Message> methodOf(Message request) {
    String name = nameOf(request);
    return (MethodDescriptor<Message, Message>) SchedulerServiceGrpc.getServiceDescriptor().getMethods().stream()
        .filter(method -> name.equals(method.getBareMethodName()))
        .findFirst()
        .orElseThrow();
  }
}
