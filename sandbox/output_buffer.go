package sandbox

import (
	"os"
	"slices"
	"sync"
	"time"
)

// outputBuffer passes the output of a process on to conduct, and holds what conduct has not read yet. It runs in the
// supervisor, which Ctrl-Z does not stop.
type outputBuffer struct {
	// stdout and stderr are the files that the process writes to.
	stdout, stderr *os.File

	readEnds, writeEnds []*os.File
	copies              sync.WaitGroup
}

// startOutputBuffer takes over the outputs that the request wants buffered. The process gets the others directly.
func startOutputBuffer(request execRequest) (b *outputBuffer, err error) {
	b = &outputBuffer{stdout: os.Stdout, stderr: os.Stderr}
	if request.Buffer == 0 {
		return b, nil
	}
	if b.stderr, err = b.pipeTo(os.Stderr, request.Buffer); err != nil || request.TTY {
		return b, err
	}
	b.stdout, err = b.pipeTo(os.Stdout, request.Buffer)
	return b, err
}

// pipeTo returns a pipe whose content goes to out. It blocks its writer only while limit bytes are waiting.
func (b *outputBuffer) pipeTo(out *os.File, limit int64) (*os.File, error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	b.readEnds = append(b.readEnds, readEnd)
	b.writeEnds = append(b.writeEnds, writeEnd)
	chunks := make(chan []byte)
	go readChunks(readEnd, chunks)
	b.copies.Go(func() {
		for chunk := range queued(chunks, limit) {
			_, _ = out.Write(chunk) // this fails only if conduct has died
		}
	})
	return writeEnd, nil
}

func readChunks(in *os.File, chunks chan<- []byte) {
	defer close(chunks)
	buffer := make([]byte, 64<<10)
	for {
		n, err := in.Read(buffer)
		if err != nil {
			return
		}
		chunks <- slices.Clone(buffer[:n])
	}
}

// queued returns a channel with the bytes of in. It keeps receiving from in until limit bytes are waiting.
func queued(in <-chan []byte, limit int64) <-chan []byte {
	out := make(chan []byte)
	go func() {
		defer close(out)
		var waiting [][]byte
		var size int64
		for in != nil || len(waiting) > 0 {
			receive := in
			if size >= limit {
				receive = nil
			}
			var send chan<- []byte
			var next []byte
			if len(waiting) > 0 {
				send, next = out, waiting[0]
			}
			select {
			case chunk, open := <-receive:
				if !open {
					in = nil
					continue
				}
				waiting = append(waiting, chunk)
				size += int64(len(chunk))
			case send <- next:
				waiting[0] = nil
				waiting = waiting[1:]
				size -= int64(len(next))
			}
		}
	}()
	return out
}

// finish returns when conduct has been sent all the output. Call it after the processes have ended.
func (b *outputBuffer) finish() {
	for _, file := range b.writeEnds {
		file.Close()
	}
	for _, file := range b.readEnds {
		// A process that could not be ended may keep the pipe open.
		_ = file.SetReadDeadline(time.Now().Add(killTimeout))
	}
	b.copies.Wait()
}
