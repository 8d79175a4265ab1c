package dev.detent.spring;

import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The health indicator "detent", for whichever Actuator the application has. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnProperty(name = "management.health.detent.enabled", matchIfMissing = true)
class HealthConfiguration {
  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
  static class Boot3 {
    @Bean
    @ConditionalOnMissingBean(name = "detentHealthIndicator")
    org.springframework.boot.actuate.health.HealthIndicator detentHealthIndicator(DetentLifecycle lifecycle) {
      return () -> {
        var now = lifecycle.health();
        return org.springframework.boot.actuate.health.Health.status(now.status()).withDetails(now.details()).build();
      };
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.springframework.boot.health.contributor.HealthIndicator")
  static class Boot4 {
    @Bean
    @ConditionalOnMissingBean(name = "detentHealthIndicator")
    org.springframework.boot.health.contributor.HealthIndicator detentHealthIndicator(DetentLifecycle lifecycle) {
      return () -> {
        var now = lifecycle.health();
        var health = org.springframework.boot.health.contributor.Health.status(now.status());
        return health.withDetails(now.details()).build();
      };
    }
  }
}
