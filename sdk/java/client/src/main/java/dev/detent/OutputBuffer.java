package dev.detent;

import com.google.protobuf.ByteString;
import dev.detent.v1.OutputChunk;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** Both ends of what an attempt has written, which is all that the server keeps, and how much a server has taken. */
final class OutputBuffer {
  private static final int END_BYTES = 32 * 1024;

  private final ByteArrayOutputStream head = new ByteArrayOutputStream();
  /** It ends with the latest byte, and is cut back to END_BYTES whenever it has doubled. */
  private final ByteArrayOutputStream tail = new ByteArrayOutputStream();
  private long writtenBytes;
  private long takenBytes;

  void write(String text) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    writtenBytes += bytes.length;
    int inHead = Math.min(bytes.length, END_BYTES - head.size());
    head.write(bytes, 0, inHead);
    int inTail = Math.min(bytes.length - inHead, END_BYTES);
    if (inHead + inTail < bytes.length) tail.reset();
    tail.write(bytes, bytes.length - inTail, inTail);
    if (tail.size() < 2 * END_BYTES) return;
    byte[] grown = tail.toByteArray();
    tail.reset();
    tail.write(grown, grown.length - END_BYTES, END_BYTES);
  }

  boolean hasUnsent() {
    return writtenBytes > takenBytes;
  }

  List<OutputChunk> unsent() {
    var chunks = new ArrayList<OutputChunk>();
    addEnd(chunks, head, head.size());
    addEnd(chunks, tail, writtenBytes);
    return chunks;
  }

  /** A server has answered the call that carried these chunks. */
  void markTaken(List<OutputChunk> chunks) {
    for (var chunk : chunks) takenBytes = Math.max(takenBytes, chunk.getOffset() + chunk.getData().size());
  }

  private void addEnd(List<OutputChunk> chunks, ByteArrayOutputStream part, long endOffset) {
    long length = Math.min(endOffset - takenBytes, Math.min(part.size(), END_BYTES));
    if (length <= 0) return;
    var data = ByteString.copyFrom(part.toByteArray(), part.size() - (int) length, (int) length);
    chunks.add(OutputChunk.newBuilder().setOffset(endOffset - length).setData(data).build());
  }
}
