package output

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestBothEndsReachTheServerAtTheirOffsets(t *testing.T) {
	for seed := range uint64(200) {
		source := rand.NewChaCha8([32]byte{byte(seed)})
		random := rand.New(source)
		var buffer Buffer
		var written, received []byte
		send := func(answered bool) {
			chunks := buffer.Unsent()
			if !answered {
				return
			}
			for _, chunk := range chunks {
				if chunk.Offset < int64(len(received)) {
					t.Fatalf("seed %d: what was taken is sent again, at %d", seed, chunk.Offset)
				}
				received = append(received, make([]byte, int(chunk.Offset)-len(received))...)
				received = append(received, chunk.GetData()...)
			}
			buffer.MarkTaken(chunks)
		}
		for range random.IntN(20) {
			data := make([]byte, random.IntN(1<<random.IntN(18)))
			_, _ = source.Read(data)
			buffer.Add(data)
			written = append(written, data...)
			send(random.IntN(3) == 0)
		}
		send(true)

		end := min(endBytes, len(written))
		if len(received) != len(written) || !bytes.Equal(received[:end], written[:end]) || !bytes.Equal(lastBytes(received), lastBytes(written)) {
			t.Fatalf("seed %d: the ends of %d bytes differ", seed, len(written))
		}
		if kept := len(buffer.head) + len(buffer.tail); kept > 2*endBytes {
			t.Fatalf("seed %d: %d bytes are kept", seed, kept)
		}
	}
}
