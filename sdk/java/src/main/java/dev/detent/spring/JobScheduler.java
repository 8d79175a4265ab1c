package dev.detent.spring;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.protobuf.Timestamp;
import dev.detent.v1.CronSchedule;
import dev.detent.v1.DeleteJobRequest;
import dev.detent.v1.Job;
import dev.detent.v1.Key;
import dev.detent.v1.OnceSchedule;
import dev.detent.v1.RescheduleJobRequest;
import dev.detent.v1.RescheduleJobResponse;
import dev.detent.v1.ScheduleJobRequest;
import dev.detent.v1.ScheduleJobResponse;
import dev.detent.v1.SchedulerServiceGrpc.SchedulerServiceBlockingStub;
import dev.detent.v1.Trigger;
import io.grpc.Deadline;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import org.springframework.stereotype.Service;

/** Takes the place of Quartz's Scheduler. Each call returns once the edit is committed. */
@Service
public class JobScheduler {
  private final ManagedChannel channel;
  private final SchedulerServiceBlockingStub stub;
  private final String namespace;

  JobScheduler(ManagedChannel detentChannel, SchedulerServiceBlockingStub stub, DetentProperties properties) {
    this.channel = detentChannel;
    this.stub = stub;
    this.namespace = properties.namespace();
  }

  public static Key key(String name, String group) {
    return Key.newBuilder().setName(name).setGroup(group).build();
  }

  public static Trigger once(Instant at) {
    var time = Timestamp.newBuilder().setSeconds(at.getEpochSecond()).setNanos(at.getNano());
    return Trigger.newBuilder().setOnce(OnceSchedule.newBuilder().setAt(time)).build();
  }

  /** The zone is an IANA name, such as "Asia/Seoul". */
  public static Trigger cron(String expression, String zone) {
    var cron = CronSchedule.newBuilder().setExpression(expression).setTimeZone(zone);
    return Trigger.newBuilder().setCron(cron).build();
  }

  /** Stores a job with its triggers. Submitting the same definition again changes nothing. */
  public ScheduleJobResponse scheduleJob(Job job, Trigger... triggers) {
    var request = ScheduleJobRequest.newBuilder().setNamespace(namespace).setJob(job).addAllTriggers(List.of(triggers));
    return call(server -> server.scheduleJob(request.build()));
  }

  /** Replaces one trigger. A job's only trigger has the job's key. */
  public RescheduleJobResponse rescheduleJob(Key triggerKey, Trigger trigger) {
    var request = RescheduleJobRequest.newBuilder().setNamespace(namespace).setTriggerKey(triggerKey).setTrigger(trigger);
    request.setRequestId(UUID.randomUUID().toString());
    return call(server -> server.rescheduleJob(request.build()));
  }

  /** Removes a job and cancels its runs. As in Quartz, returns whether there was such a job. */
  public boolean deleteJob(Key key) {
    var request = DeleteJobRequest.newBuilder().setNamespace(namespace).setKey(key);
    request.setRequestId(UUID.randomUUID().toString());
    try {
      call(server -> server.deleteJob(request.build()));
      return true;
    } catch (StatusRuntimeException error) {
      if (error.getStatus().getCode() == Status.Code.NOT_FOUND) return false;
      throw error;
    }
  }

  /** Retrying is safe: ScheduleJob is idempotent, and the others carry a request id. */
  private <T> T call(Function<SchedulerServiceBlockingStub, T> rpc) {
    var deadline = Deadline.after(15, SECONDS);
    while (true) {
      try {
        return rpc.apply(stub.withDeadline(deadline));
      } catch (StatusRuntimeException error) {
        if (error.getStatus().getCode() != Status.Code.UNAVAILABLE || deadline.timeRemaining(SECONDS) < 1) throw error;
        Backoff.pause(channel);
      }
    }
  }
}
