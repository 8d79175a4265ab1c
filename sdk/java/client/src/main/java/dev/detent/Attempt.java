package dev.detent;

import dev.detent.v1.EndScope;
import dev.detent.v1.FiredRun;
import dev.detent.v1.HeartbeatRequest.Beat;
import dev.detent.v1.Key;
import dev.detent.v1.RunResult;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;

/** An attempt from its delivery until its result is answered. It is open until it has a result, and then finished. */
final class Attempt implements Run {
  private static final int MAX_MESSAGE_LENGTH = 8192;
  private static final long OUTPUT_INTERVAL_MS = 1000;
  /** A result is not held back this close to its attempt's deadline. */
  private static final long DEADLINE_MARGIN_MS = 1000;

  private final FiredRun fired;
  private final Json json;
  private final long receivedAtMs = Threads.nowMs();
  private final long timeoutMs;
  private final RunResult.Builder draft;
  private long renewedAtMs = receivedAtMs;
  private long outputSentAtMs = receivedAtMs;
  /** Set while the handler runs. */
  private Thread thread;
  private OutputBuffer output;
  private String progress = "";
  private boolean wantsBeat;
  private RunResult.Interrupted interruption;
  private RunResult result;

  Attempt(FiredRun fired, Json json) {
    this.fired = fired;
    this.json = json;
    timeoutMs = fired.hasTimeout() ? Times.toDuration(fired.getTimeout()).toMillis() : Long.MAX_VALUE;
    draft = RunResult.newBuilder().setToken(fired.getToken()).setSucceeded(RunResult.Succeeded.getDefaultInstance());
  }

  @Override
  public String runId() {
    return fired.getRunId();
  }

  @Override
  public int attempt() {
    return fired.getAttempt();
  }

  @Override
  public String handler() {
    return fired.getHandler();
  }

  @Override
  public Key jobKey() {
    return fired.getJobKey();
  }

  @Override
  public Key triggerKey() {
    return fired.getTriggerKey();
  }

  @Override
  public String tenant() {
    return fired.getTenant();
  }

  @Override
  public Instant scheduledTime() {
    return Times.toInstant(fired.getScheduledTime());
  }

  @Override
  public Map<String, String> data() {
    return fired.getDataMap();
  }

  @Override
  public <T extends Record> T data(Class<T> type) {
    return RecordData.read(data(), type, json);
  }

  @Override
  public byte[] payload() {
    return fired.getPayload().toByteArray();
  }

  @Override
  public OptionalLong version() {
    return fired.hasVersion() ? OptionalLong.of(fired.getVersion()) : OptionalLong.empty();
  }

  @Override
  public synchronized boolean isInterrupted() {
    return interruption != null;
  }

  @Override
  public synchronized void heartbeat(String text) {
    progress = cut(Objects.requireNonNullElse(text, ""));
    wantsBeat = true;
  }

  @Override
  public synchronized void write(String text) {
    if (result != null) return;
    if (output == null) output = new OutputBuffer();
    output.write(text);
  }

  @Override
  public synchronized void snooze(Duration delay) {
    openDraft().setSnoozed(RunResult.Snoozed.newBuilder().setDelay(Times.toProto(delay)));
  }

  @Override
  public synchronized void setData(Map<String, String> entries) {
    openDraft().putAllSetData(entries);
  }

  @Override
  public void setData(Record entries) {
    setData(RecordData.write(entries, json));
  }

  @Override
  public synchronized void endTrigger() {
    if (openDraft().getEnd() != EndScope.END_SCOPE_JOB) draft.setEnd(EndScope.END_SCOPE_TRIGGER);
  }

  @Override
  public synchronized void endJob() {
    openDraft().setEnd(EndScope.END_SCOPE_JOB);
  }

  /** It leaves out the token, which must stay out of logs. */
  @Override
  public String toString() {
    return "run " + runId() + " of " + jobKey().getGroup() + "/" + jobKey().getName() + ", attempt " + attempt();
  }

  String token() {
    return fired.getToken();
  }

  /** Runs the handler on this thread. Says whether that finished the attempt, which an earlier hand-back prevents. */
  boolean execute(Handler handler, Tracing tracing, ErrorListener errors) {
    Throwable failure = null;
    try {
      if (enter()) tracing.handleInSpan(handler, this, fired.getTraceparent());
    } catch (Throwable thrown) {
      failure = thrown;
    }
    if (!leave(failure)) return false;
    if (result().hasFailed()) errors.onError("the handler failed", failure, this);
    return true;
  }

  synchronized void interrupt(String reason, boolean timedOut) {
    if (interruption != null || result != null) return;
    interruption = RunResult.Interrupted.newBuilder().setMessage(reason).setTimedOut(timedOut).build();
    if (thread != null) thread.interrupt();
  }

  synchronized void interruptIfOverdue(long nowMs) {
    if (nowMs - renewedAtMs >= timeoutMs) interrupt("the attempt timed out", true);
  }

  /** Finishes an attempt whose handler has not been called. */
  synchronized void release() {
    draft.setReleased(RunResult.Released.getDefaultInstance());
    finish();
  }

  /** Finishes an interrupted attempt whose handler is still running. Says whether it was still open. */
  synchronized boolean abandon() {
    if (result != null) return false;
    finishAsInterrupted();
    return true;
  }

  synchronized RunResult result() {
    return result;
  }

  /** For a result that the server has refused. */
  synchronized void replaceResult(RunResult replacement) {
    result = replacement;
  }

  /** Whether the result is a plain success, for which the server says that nothing waits. */
  synchronized boolean resultMayWait() {
    boolean isPlain =
        result.hasSucceeded() && result.getSetDataCount() == 0 && result.getEnd() == EndScope.END_SCOPE_UNSPECIFIED;
    return isPlain && fired.getResultMayWait() && Threads.nowMs() - renewedAtMs < timeoutMs - DEADLINE_MARGIN_MS;
  }

  synchronized String progress() {
    return progress;
  }

  /** The beat that is due, or null. Automatic beats end when the attempt is {@code keepAliveMs} old. */
  synchronized Beat takeBeat(long nowMs, long keepAliveMs) {
    if (result != null) return null;
    boolean isKeptAlive = nowMs - receivedAtMs < keepAliveMs && nowMs - renewedAtMs >= timeoutMs / 3;
    boolean renews = wantsBeat || isKeptAlive;
    boolean hasOutput = output != null && output.hasUnsent();
    if (!renews && !(hasOutput && nowMs - outputSentAtMs >= OUTPUT_INTERVAL_MS)) return null;
    wantsBeat = false;
    outputSentAtMs = nowMs;
    var beat = Beat.newBuilder().setToken(token()).setOutputOnly(!renews).setProgress(renews ? progress : "");
    return (hasOutput ? beat.addAllOutputChunks(output.unsent()) : beat).build();
  }

  synchronized void onBeatAnswered(Beat beat) {
    if (output != null) output.markTaken(beat.getOutputChunksList());
    if (!beat.getOutputOnly()) renewedAtMs = Threads.nowMs();
  }

  static RunResult.Failed failureOf(Throwable error) {
    var failed = RunResult.Failed.newBuilder().setMessage(cut(Errors.describe(error)));
    if (error instanceof RetryAfterException later) failed.setRetryAfter(later.delay);
    return failed.setPermanent(error instanceof PermanentException).build();
  }

  private synchronized boolean enter() {
    thread = Thread.currentThread();
    return interruption == null;
  }

  private synchronized boolean leave(Throwable failure) {
    thread = null;
    // The thread goes on to other attempts, which this one's interrupt must not reach.
    Thread.interrupted();
    if (result != null) return false;
    if (failure != null) draft.setFailed(failureOf(failure));
    // A snooze is the handler's own way to hand the run back, so it stands.
    if (interruption == null || draft.hasSnoozed()) finish();
    else finishAsInterrupted();
    return true;
  }

  /** An interrupted attempt keeps the data that it set, as a checkpoint. It ends no trigger: its work is not done. */
  private void finishAsInterrupted() {
    draft.setInterrupted(interruption).clearEnd();
    finish();
  }

  private void finish() {
    if (output != null) draft.addAllOutputChunks(output.unsent());
    output = null;
    result = draft.build();
  }

  private RunResult.Builder openDraft() {
    if (result != null) throw new IllegalStateException("the attempt is over, and its result is already on its way");
    return draft;
  }

  private static String cut(String text) {
    if (text.length() <= MAX_MESSAGE_LENGTH) return text;
    return text.substring(0, text.offsetByCodePoints(MAX_MESSAGE_LENGTH + 1, -1));
  }
}
