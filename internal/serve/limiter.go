package serve

import (
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"mcpcart/cartcore"
)

// A limiter gives each caller a bucket of tool calls that fills in one second.
type limiter struct {
	perSecond int // 0 is no limit

	mu      sync.Mutex
	buckets map[caller]*rate.Limiter
	pruned  time.Time
}

type caller struct{ subject, address string }

func newLimiter(perSecond int) *limiter {
	return &limiter{perSecond: perSecond, buckets: map[caller]*rate.Limiter{}}
}

func (l *limiter) admit(r *http.Request) *Refusal {
	who := caller{subject: cartcore.Shopper(r.Context())}
	if who.subject == "" {
		// Not X-Forwarded-For, which the caller can write.
		who.address, _, _ = net.SplitHostPort(r.RemoteAddr)
	}
	if l.perSecond == 0 || l.allow(who, time.Now()) {
		return nil
	}
	return Refuse(http.StatusTooManyRequests, CodeBusy,
		"over the limit of %d tool calls a second (RATE_LIMIT); try again in a second", l.perSecond)
}

func (l *limiter) allow(who caller, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.pruned) > 10*time.Second {
		l.pruned = now // a full bucket is as good as none
		maps.DeleteFunc(l.buckets, func(_ caller, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(l.perSecond) })
	}
	bucket := l.buckets[who]
	if bucket == nil {
		bucket = rate.NewLimiter(rate.Limit(l.perSecond), l.perSecond)
		l.buckets[who] = bucket
	}
	return bucket.AllowN(now, 1)
}
