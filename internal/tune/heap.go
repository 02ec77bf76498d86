// Package tune makes a server on go-sdk faster. The SDK still dispatches every
// request, and a well-formed one gets the reply that it would have without.
// docs/performance.md says what each piece is worth.
package tune

import "os"

// Ballast is how much garbage may gather between collections, at least.
const Ballast = 11 << 20

var ballast []byte

// RoomForGarbage makes a small heap collect less often, unless the operator has
// tuned the collector.
//
// A stateless server holds almost nothing and makes garbage fast, so by default
// it collects every few dozen requests. A high GOGC would mend that too, but
// would multiply a large heap. The ballast is never touched, so it takes no
// memory itself, provided that this is called first thing, on a fresh heap.
func RoomForGarbage() {
	if ballast == nil && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, Ballast)
	}
}
