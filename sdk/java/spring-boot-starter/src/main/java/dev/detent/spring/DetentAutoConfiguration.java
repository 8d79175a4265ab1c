package dev.detent.spring;

import dev.detent.Detent;
import dev.detent.JobScheduler;
import dev.detent.Json;
import io.opentelemetry.api.OpenTelemetry;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import javax.sql.DataSource;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.util.ResourceUtils;

/** The beans {@link Detent} and {@link JobScheduler}, and a worker for the {@link JobHandler} methods. */
@AutoConfiguration(afterName = {
  "org.springframework.boot.autoconfigure.jackson.JacksonAutoConfiguration",
  "org.springframework.boot.jackson.autoconfigure.JacksonAutoConfiguration",
  "org.springframework.boot.jackson2.autoconfigure.Jackson2AutoConfiguration"
})
@EnableConfigurationProperties(DetentProperties.class)
@Import({JsonConfiguration.Jackson3.class, JsonConfiguration.Jackson2.class, HealthConfiguration.class})
public class DetentAutoConfiguration {
  @Bean
  @ConditionalOnMissingBean
  Json detentDefaultJson() {
    return Json.DEFAULT;
  }

  @Bean
  @ConditionalOnMissingBean
  Detent detent(DetentProperties properties, Json json, ObjectProvider<OpenTelemetry> telemetry) throws IOException {
    var options = Detent.builder(String.join(",", properties.server()))
        .namespace(properties.namespace())
        .token(properties.token())
        .retryFor(properties.retryFor())
        .json(json);
    telemetry.ifUnique(options::openTelemetry);
    if (properties.tls()) options.tls();
    if (!properties.caCert().isEmpty()) options.caCert(read(properties.caCert()));
    if (properties.clientCert().isEmpty() != properties.clientKey().isEmpty()) {
      throw new IllegalArgumentException("give both detent.client-cert and detent.client-key, or neither");
    }
    if (!properties.clientCert().isEmpty()) {
      options.clientCert(read(properties.clientCert()), read(properties.clientKey()));
    }
    return options.build();
  }

  /** Where there are no JDBC transactions to join. */
  @Bean
  @ConditionalOnMissingBean
  JobScheduler directJobScheduler(Detent detent) {
    return detent.scheduler();
  }

  @Bean
  DetentLifecycle detentLifecycle(Detent detent, DetentProperties properties, ConfigurableApplicationContext context) {
    return new DetentLifecycle(detent, properties, context);
  }

  /** Takes a path, or a "file:" or "classpath:" location. */
  private static String read(String location) throws IOException {
    try (var bytes = ResourceUtils.getURL(location.strip()).openStream()) {
      return new String(bytes.readAllBytes(), StandardCharsets.UTF_8);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.springframework.jdbc.core.JdbcTemplate")
  @ConditionalOnProperty(name = "detent.inbox.enabled", matchIfMissing = true)
  static class InboxConfiguration {
    /** Several data sources with no primary fail the start-up, so that no edit slips out of its transaction unseen. */
    @Bean
    @ConditionalOnMissingBean
    JobScheduler transactionalJobScheduler(
        Detent detent, DetentProperties properties, Json json, ObjectProvider<DataSource> dataSources) {
      DataSource dataSource = dataSources.getIfAvailable();
      if (dataSource == null) return detent.scheduler();
      var inbox = detent.inbox().withSchema(properties.inbox().schema());
      return new TransactionalScheduler(detent.scheduler(), inbox, dataSource, json);
    }
  }
}
