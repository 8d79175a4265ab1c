package dev.detent.spring;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.convert.DurationUnit;

/** The "detent.*" properties, which docs/java.md describes. A duration without a unit is in seconds. */
@ConfigurationProperties("detent")
public record DetentProperties(
    @DefaultValue("localhost:7420") List<String> server,
    @DefaultValue("default") String namespace,
    @DefaultValue("") String token,
    @DefaultValue("false") boolean tls,
    @DefaultValue("") String caCert,
    @DefaultValue("") String clientCert,
    @DefaultValue("") String clientKey,
    @DefaultValue("60s") @DurationUnit(ChronoUnit.SECONDS) Duration retryFor,
    @DefaultValue("true") boolean autoStartup,
    @DefaultValue("10s") @DurationUnit(ChronoUnit.SECONDS) Duration startupWait,
    String workerName,
    @DefaultValue("10") int capacity,
    @DefaultValue("25s") @DurationUnit(ChronoUnit.SECONDS) Duration grace,
    @DefaultValue("0s") @DurationUnit(ChronoUnit.SECONDS) Duration keepAliveFor,
    @DefaultValue InboxProperties inbox,
    @DefaultValue ScheduleProperties schedules) {

  /** The "detent.inbox.*" properties. */
  public record InboxProperties(@DefaultValue("true") boolean enabled, @DefaultValue("") String schema) {}

  /** The "detent.schedules.*" properties. */
  public record ScheduleProperties(
      @DefaultValue("true") boolean enabled, @DefaultValue("") String group, Long version) {}

  /** It leaves out the token. */
  @Override
  public String toString() {
    return "DetentProperties[server=" + server + ", namespace=" + namespace + "]";
  }
}
