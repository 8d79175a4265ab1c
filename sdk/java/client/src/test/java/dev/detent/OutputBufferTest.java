package dev.detent;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import java.util.BitSet;
import java.util.Random;
import org.junit.jupiter.api.Test;

class OutputBufferTest {
  private static final int END = 32 * 1024;

  @Test
  void whateverIsWrittenAndLostTheServerGetsBothEndsAtTheirTrueOffsets() {
    for (int seed = 0; seed < 100; seed++) {
      var random = new Random(seed);
      var buffer = new OutputBuffer();
      var written = ByteString.EMPTY;
      var received = new BitSet();
      for (int step = random.nextInt(30); step >= 0; step--) {
        String text = (step + "가🌍").repeat(random.nextInt(1 << random.nextInt(14)));
        buffer.write(text);
        written = written.concat(ByteString.copyFromUtf8(text));
        var chunks = buffer.unsent();
        assertTrue(chunks.stream().mapToInt(chunk -> chunk.getData().size()).sum() <= 2 * END, "seed " + seed);
        if (step > 0 && random.nextInt(3) > 0) continue;
        for (var chunk : chunks) {
          int from = (int) chunk.getOffset();
          int to = from + chunk.getData().size();
          assertEquals(written.substring(from, to), chunk.getData(), "seed " + seed);
          assertTrue(received.get(from, to).isEmpty(), "seed " + seed);
          received.set(from, to);
        }
        buffer.markTaken(chunks);
      }
      int size = written.size();
      assertFalse(buffer.hasUnsent());
      assertTrue(received.nextClearBit(0) >= Math.min(size, END), "seed " + seed);
      assertEquals(size, received.nextClearBit(Math.max(0, size - END)), "seed " + seed);
    }
  }
}
