package dev.detent.spring;

import dev.detent.Detent;
import dev.detent.Worker;
import java.util.LinkedHashMap;
import java.util.Map;

/** What Actuator is told, apart from its own classes, which Spring Boot 4 has moved. */
record DetentHealth(String status, Map<String, String> details) {
  /** The worker and the declaration are null where the application has none. */
  static DetentHealth of(Detent detent, Worker worker, Declaration declaration) {
    var details = new LinkedHashMap<String, String>();
    boolean isUp = detent.isAvailable();
    details.put("namespace", detent.namespace());
    details.put("server", isUp ? "ready" : "unavailable");
    if (worker != null) {
      boolean isConnected = worker.isConnected();
      details.put("worker", isConnected ? "connected" : worker.done().isDone() ? "stopped" : "connecting");
      isUp &= isConnected;
    }
    if (declaration != null) {
      var sent = declaration.done();
      String state = sent.thenApply(done -> "declared").exceptionally(error -> "refused").getNow("pending");
      details.put("schedules", state);
      isUp &= state.equals("declared");
    }
    return new DetentHealth(isUp ? "UP" : "DOWN", details);
  }
}
