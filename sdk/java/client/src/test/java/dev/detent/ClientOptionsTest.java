package dev.detent;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClientOptionsTest {
  @Test
  void addressesAreReadAsPeopleWriteThem() {
    var expected = List.of(
        new Address("a:7420", ""), new Address("b_1:80", ""), new Address("c:443", "https"),
        new Address("[::1]:9", "grpc"));
    assertEquals(expected, Address.parseAll(" a, b_1:80,HTTPS://c/\n grpc://[::1]:9,"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " , ", "a:", "a:99999", "a/path", "mysql://a", "http://user:secret@a"})
  void aBadAddressIsRefusedWithoutItsPassword(String address) {
    var error = assertThrows(IllegalArgumentException.class, () -> Detent.builder(address));
    assertFalse(error.getMessage().contains("secret"));
  }

  @Test
  void settingsThatCannotWorkAreRefused() {
    assertThrows(IllegalArgumentException.class, () -> Detent.builder("http://localhost").tls().build());
    assertThrows(IllegalArgumentException.class, () -> Detent.builder("localhost").token("Bearer x"));
    assertThrows(IllegalArgumentException.class, () -> Detent.builder("localhost").caCert("ca.pem"));
    assertEquals("x", Detent.builder("localhost").token(" x\r\n").token);
  }
}
