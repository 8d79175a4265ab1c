package dev.detent;

import com.google.protobuf.Message;
import dev.detent.v1.AddTriggerRequest;
import dev.detent.v1.DeleteGroupRequest;
import dev.detent.v1.DeleteJobRequest;
import dev.detent.v1.DeleteTenantRequest;
import dev.detent.v1.Key;
import dev.detent.v1.PauseRequest;
import dev.detent.v1.ReplaceGroupRequest;
import dev.detent.v1.RescheduleJobRequest;
import dev.detent.v1.ResumeRequest;
import dev.detent.v1.RunJobRequest;
import dev.detent.v1.Target;
import dev.detent.v1.UnscheduleJobRequest;
import java.util.Collection;

/**
 * The edits that can be made either by a call or through the inbox, so that one piece of code serves both. They give
 * no answers, since the inbox has none until after the commit. {@link Detent#api} gives those.
 */
public abstract class JobScheduler {
  private final Json json;

  protected JobScheduler(Json json) {
    this.json = json;
  }

  /** Makes an edit from its request, such as a {@code DeleteJobRequest}. Every other method leads here. */
  public abstract void submit(Message request);

  /** Stores a job with its triggers. Submitting the same definition again changes nothing. */
  public void schedule(JobSpec job) {
    submit(job.toRequest(json));
  }

  /** Gives a job one more trigger. */
  public void addTrigger(Key job, TriggerSpec trigger) {
    submit(AddTriggerRequest.newBuilder().setJobKey(job).setTrigger(trigger.toMessage(json)).build());
  }

  /** Replaces one trigger. A job's only trigger has the job's key, unless it was given another. */
  public void reschedule(Key trigger, TriggerSpec replacement) {
    submit(RescheduleJobRequest.newBuilder().setTriggerKey(trigger).setTrigger(replacement.toMessage(json)).build());
  }

  /** Removes one trigger, and cancels its runs. */
  public void unschedule(Key trigger) {
    submit(UnscheduleJobRequest.newBuilder().setTriggerKey(trigger).build());
  }

  /** Removes a job, and cancels its runs. An unknown job is NOT_FOUND. */
  public void delete(Key job) {
    submit(DeleteJobRequest.newBuilder().setKey(job).build());
  }

  /** Removes a job unless it has a newer version. It succeeds for an unknown job too, and bars older versions. */
  public void delete(Key job, long version) {
    submit(DeleteJobRequest.newBuilder().setKey(job).setVersion(version).build());
  }

  public void deleteGroup(String group) {
    submit(DeleteGroupRequest.newBuilder().setGroup(group).build());
  }

  public void deleteTenant(String tenant) {
    submit(DeleteTenantRequest.newBuilder().setTenant(tenant).build());
  }

  /** Makes a group hold exactly these jobs, atomically. */
  public void replaceGroup(String group, Collection<JobSpec> jobs) {
    submit(replacement(group, jobs).build());
  }

  /** The same, unless the group has a newer version. */
  public void replaceGroup(String group, Collection<JobSpec> jobs, long version) {
    submit(replacement(group, jobs).setVersion(version).build());
  }

  /** Holds a job's triggers and waiting runs. */
  public void pause(Key job) {
    submit(PauseRequest.newBuilder().setTarget(Target.newBuilder().setJob(job)).build());
  }

  public void resume(Key job) {
    submit(ResumeRequest.newBuilder().setTarget(Target.newBuilder().setJob(job)).build());
  }

  /** Runs a job now, apart from its schedule. */
  public void runNow(Key job) {
    submit(RunJobRequest.newBuilder().setKey(job).build());
  }

  /** The same, with this data laid over the job's. */
  public void runNow(Key job, Record data) {
    submit(RunJobRequest.newBuilder().setKey(job).putAllData(RecordData.write(data, json)).build());
  }

  private ReplaceGroupRequest.Builder replacement(String group, Collection<JobSpec> jobs) {
    var request = ReplaceGroupRequest.newBuilder().setGroup(group);
    for (var job : jobs) request.addJobs(job.toRequest(json));
    return request;
  }
}
