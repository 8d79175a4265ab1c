package dev.detent;

import com.google.protobuf.ByteString;
import dev.detent.v1.Job;
import dev.detent.v1.Key;
import dev.detent.v1.OverlapPolicy;
import dev.detent.v1.ScheduleJobRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * A job with its triggers, as it is to be scheduled. Each method changes this object and returns it. job.proto and
 * edits.proto give the rules and defaults.
 */
public final class JobSpec {
  private final ScheduleJobRequest.Builder request = ScheduleJobRequest.newBuilder();
  private final List<TriggerSpec> triggers = new ArrayList<>();
  private Record typedData;

  private JobSpec() {}

  /** A job whose runs go to the workers that have this handler. */
  public static JobSpec job(Key key, String handler) {
    var spec = new JobSpec();
    spec.message().setKey(key).setHandler(handler);
    return spec;
  }

  /** Adds a trigger. */
  public JobSpec trigger(TriggerSpec trigger) {
    triggers.add(trigger);
    return this;
  }

  /** Adds entries to the data that each run gets. */
  public JobSpec data(Map<String, String> entries) {
    message().putAllData(entries);
    return this;
  }

  /** Gives the data an entry for each component that is not null. */
  public JobSpec data(Record data) {
    typedData = data;
    return this;
  }

  public JobSpec payload(byte[] bytes) {
    message().setPayload(ByteString.copyFrom(bytes));
    return this;
  }

  /** Within a handler, tenants take turns. */
  public JobSpec tenant(String tenant) {
    message().setTenant(tenant);
    return this;
  }

  /** How long an attempt may go without a result or a heartbeat. */
  public JobSpec timeout(Duration timeout) {
    message().setTimeout(Times.toProto(timeout));
    return this;
  }

  /** A run that has not started this long after its time expires. */
  public JobSpec deliverWithin(Duration limit) {
    message().setDeliverWithin(Times.toProto(limit));
    return this;
  }

  /** How many attempts may fail, the first included. */
  public JobSpec maxAttempts(int count) {
    message().getRetryBuilder().setMaxAttempts(count);
    return this;
  }

  /** The first and the longest wait between attempts. */
  public JobSpec backoff(Duration initial, Duration longest) {
    message().getRetryBuilder().setInitialBackoff(Times.toProto(initial)).setMaxBackoff(Times.toProto(longest));
    return this;
  }

  public JobSpec overlap(OverlapPolicy policy) {
    message().setOverlap(policy);
    return this;
  }

  /** Never delivers a run twice. */
  public JobSpec atMostOnce() {
    message().setAtMostOnce(true);
    return this;
  }

  /** Keeps the job when it has no trigger left. */
  public JobSpec durable() {
    message().setDurable(true);
    return this;
  }

  /** Overwrites a different definition, which is otherwise ALREADY_EXISTS. */
  public JobSpec replace() {
    request.setReplace(true);
    return this;
  }

  /** New triggers leave out the times that are already past. */
  public JobSpec skipPast() {
    request.setSkipPast(true);
    return this;
  }

  /** Your own version of what the job is about. An edit with a lower one changes nothing. */
  public JobSpec version(long version) {
    request.setVersion(version);
    return this;
  }

  /** Sets any other field of the request. */
  public JobSpec with(Consumer<ScheduleJobRequest.Builder> change) {
    change.accept(request);
    return this;
  }

  /** For use with the generated API. */
  public ScheduleJobRequest toRequest(Json json) {
    var whole = request.clone();
    if (typedData != null) whole.getJobBuilder().putAllData(RecordData.write(typedData, json));
    for (var trigger : triggers) whole.addTriggers(trigger.toMessage(json));
    return whole.build();
  }

  private Job.Builder message() {
    return request.getJobBuilder();
  }
}
