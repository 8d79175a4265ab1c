// Package output keeps what an attempt writes until a server has taken it.
package output

import (
	"slices"

	pb "detent/gen/detent/v1"
)

// endBytes is how much of each end is kept. The server keeps no more, so nothing that it would show is dropped here.
const endBytes = 32 << 10

// Buffer holds both ends of an output. Its zero value is empty. It is not safe for concurrent use.
type Buffer struct {
	head, tail     []byte
	written, taken int64
}

// Add appends to the output.
func (b *Buffer) Add(data []byte) {
	b.written += int64(len(data))
	room := min(endBytes-len(b.head), len(data))
	b.head = append(b.head, data[:room]...)
	b.tail = lastBytes(append(b.tail, lastBytes(data[room:])...))
}

func lastBytes(data []byte) []byte { return data[max(0, len(data)-endBytes):] }

// Unsent gives copies of what is kept and has not been taken.
func (b *Buffer) Unsent() []*pb.OutputChunk {
	var chunks []*pb.OutputChunk
	add := func(offset int64, data []byte) {
		if skip := max(0, b.taken-offset); skip < int64(len(data)) {
			chunks = append(chunks, &pb.OutputChunk{Offset: offset + skip, Content: &pb.OutputChunk_Data{Data: slices.Clone(data[skip:])}})
		}
	}
	add(0, b.head)
	add(b.written-int64(len(b.tail)), b.tail)
	return chunks
}

// MarkTaken records that a server has answered the call that carried these chunks.
func (b *Buffer) MarkTaken(chunks []*pb.OutputChunk) {
	for _, chunk := range chunks {
		b.taken = max(b.taken, chunk.Offset+int64(len(chunk.GetData())))
	}
}
