package tune

// RoomForStacks makes new goroutines start with the stack that a request needs.
//
// The SDK starts three goroutines for each request, and each grows its stack by
// copying it, once or twice. Go starts a goroutine with the average size of the
// stacks at the last collection and has no setting for it, so a crowd of parked
// goroutines lifts that average to 8 KiB, for 1.6 MB.
func RoomForStacks() {
	for range 200 {
		go park(0)
	}
}

//go:noinline
func park(i int) byte {
	var frame [6000]byte
	frame[i] = 1
	<-make(chan struct{})
	return frame[i+1] // keeps the frame
}
