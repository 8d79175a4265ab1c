package dev.detent.spring;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.detent.v1.SchedulerServiceGrpc;
import dev.detent.v1.SchedulerServiceGrpc.SchedulerServiceBlockingStub;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.TlsChannelCredentials;
import io.grpc.stub.MetadataUtils;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/** Import this to get a {@link JobScheduler}, and a worker for every {@link JobHandler} bean. */
@Configuration(proxyBeanMethods = false)
@EnableConfigurationProperties(DetentProperties.class)
@Import({JobScheduler.class, Worker.class})
public class DetentConfiguration {
  @Bean(destroyMethod = "shutdownNow")
  ManagedChannel detentChannel(DetentProperties properties) {
    var security = properties.tls() ? TlsChannelCredentials.create() : InsecureChannelCredentials.create();
    return Grpc.newChannelBuilder(properties.server(), security)
        // grpc-java allows no shorter time between pings.
        .keepAliveTime(10, SECONDS)
        .keepAliveTimeout(3, SECONDS)
        .build();
  }

  /** The whole API. */
  @Bean
  SchedulerServiceBlockingStub detentStub(ManagedChannel detentChannel, DetentProperties properties) {
    var headers = new Metadata();
    if (!properties.token().isEmpty()) {
      headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + properties.token());
    }
    return SchedulerServiceGrpc.newBlockingStub(detentChannel)
        .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers));
  }
}
