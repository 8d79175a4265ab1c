package dev.detent.spring;

import dev.detent.Detent;
import dev.detent.Errors;
import dev.detent.v1.EditOutcome;
import dev.detent.v1.ReplaceGroupRequest;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Sends the declared jobs in the background, for as long as no server is available. */
final class Declaration {
  private static final Log LOG = LogFactory.getLog(Declaration.class);
  private static final Pattern JOB_PATH = Pattern.compile("jobs\\[(\\d+)]");

  private final CompletableFuture<Void> done = new CompletableFuture<>();
  private final Detent detent;
  private final ReplaceGroupRequest request;
  private final Thread thread = new Thread(this::sendUntilAnswered, "detent-schedules");

  Declaration(Detent detent, ReplaceGroupRequest request) {
    this.detent = detent;
    this.request = request;
    thread.setDaemon(true);
    thread.start();
  }

  /** Fails if the server refuses the jobs. */
  CompletableFuture<Void> done() {
    return done;
  }

  void cancel() {
    thread.interrupt();
  }

  private void sendUntilAnswered() {
    while (!done.isDone() && !thread.isInterrupted()) {
      try {
        if (detent.api().replaceGroup(request).getOutcome() == EditOutcome.EDIT_OUTCOME_STALE) {
          LOG.warn("The group " + request.getGroup() + " has a newer version, so its schedules are left as they are");
        }
        done.complete(null);
      } catch (StatusRuntimeException error) {
        if (!thread.isInterrupted()) onFailure(error);
      }
    }
  }

  private void onFailure(StatusRuntimeException error) {
    if (Errors.isUnavailable(error)) {
      LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1));
    } else if (request.getJobsCount() == 0 && error.getStatus().getCode() == Status.Code.PERMISSION_DENIED) {
      // An application that declares nothing needs no token that may schedule.
      done.complete(null);
    } else {
      var path = JOB_PATH.matcher(error.getMessage());
      String what = path.find()
          ? "the @JobSchedule of \"" + request.getJobs(Integer.parseInt(path.group(1))).getJob().getHandler() + "\""
          : "the declared schedules";
      done.completeExceptionally(new IllegalStateException("Detent refused " + what + ": " + error.getMessage()));
    }
  }
}
