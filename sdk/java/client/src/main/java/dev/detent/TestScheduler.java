package dev.detent;

import com.google.protobuf.Message;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** For your own tests: checks each edit as the inbox does, and records it. It needs no server. */
public final class TestScheduler extends JobScheduler {
  private final List<Message> requests = new CopyOnWriteArrayList<>();

  public TestScheduler() {
    this(Json.DEFAULT);
  }

  public TestScheduler(Json json) {
    super(json);
  }

  @Override
  public void submit(Message request) {
    new Inbox().statement(request);
    requests.add(request);
  }

  /** The requests of one type, such as {@code ScheduleJobRequest}, in order. {@code Message} gives them all. */
  public <T extends Message> List<T> requests(Class<T> type) {
    return requests.stream().filter(type::isInstance).map(type::cast).toList();
  }

  public void clear() {
    requests.clear();
  }
}
