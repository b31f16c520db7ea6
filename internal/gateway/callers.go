package gateway

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bridle.dev/bridle/internal/protocol"
	"bridle.dev/bridle/internal/record"
)

// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create

const (
	// A review is trusted for trustFor. After reviewAfter it is repeated in the
	// background, so that no call of a working runner waits for the API server.
	trustFor    = 2 * time.Minute
	reviewAfter = time.Minute
	// distrustFor is how long a refusal is cached. It is short, since an API server may not yet have heard of a new pod.
	distrustFor   = time.Second
	reviewTimeout = 10 * time.Second
	// reviewsPerSecond keeps strangers' tokens from flooding the API server.
	reviewsPerSecond = 500
	maxTokenBytes    = 16 << 10

	// CallsPerSecond is the rate limit of one pod, and also its burst.
	CallsPerSecond = 5000
)

var errUnauthenticated = &rejection{http.StatusUnauthorized, protocol.ErrUnauthenticated.Error()}

// caller is the outcome of a review. A refused token has no pod.
type caller struct {
	pod      record.Pod
	reviewed time.Time
	*podLimits
}

// podLimits are shared by all tokens of a pod.
type podLimits struct {
	calls *rate.Limiter
	// large and page let the pod have one large call and one journal page under way.
	large, page *semaphore.Weighted
}

// callers finds out which pod a token belongs to.
type callers struct {
	client   client.Writer
	byToken  *cache.Expiring
	byPod    *cache.Expiring
	inFlight singleflight.Group
	reviews  *rate.Limiter
}

func newCallers(reviews client.Writer) *callers {
	return &callers{
		client: reviews, byToken: cache.NewExpiring(), byPod: cache.NewExpiring(),
		reviews: rate.NewLimiter(reviewsPerSecond, reviewsPerSecond),
	}
}

func (c *callers) identify(ctx context.Context, token string) (*caller, error) {
	if token == "" || len(token) > maxTokenBytes {
		return nil, errUnauthenticated
	}
	digest := sha256.Sum256([]byte(token))
	key := string(digest[:])
	review := func() <-chan singleflight.Result {
		return c.inFlight.DoChan(key, func() (any, error) { return c.review(context.WithoutCancel(ctx), key, token) })
	}

	known, found := c.byToken.Get(key)
	if !found {
		result := <-review()
		if result.Err != nil {
			return nil, result.Err
		}
		known = result.Val
	}
	identified := known.(*caller)
	if identified.pod.UID == "" {
		return nil, errUnauthenticated
	}
	if time.Since(identified.reviewed) > reviewAfter {
		review()
	}
	return identified, nil
}

func (c *callers) review(ctx context.Context, key, token string) (*caller, error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{protocol.Audience}}}
	err := c.reviews.Wait(ctx)
	if err == nil {
		err = c.client.Create(ctx, review)
	}
	if err != nil {
		return nil, fmt.Errorf("reviewing a runner's token: %w", err)
	}

	reviewed := &caller{pod: podOf(review.Status), reviewed: time.Now()}
	if reviewed.pod.UID == "" {
		c.byToken.Set(key, reviewed, distrustFor)
		return reviewed, nil
	}
	reviewed.podLimits = &podLimits{calls: rate.NewLimiter(CallsPerSecond, CallsPerSecond), large: semaphore.NewWeighted(1), page: semaphore.NewWeighted(1)}
	if known, found := c.byPod.Get(reviewed.pod.UID); found {
		reviewed.podLimits = known.(*podLimits)
	}
	c.byPod.Set(reviewed.pod.UID, reviewed.podLimits, trustFor)
	c.byToken.Set(key, reviewed, trustFor)
	return reviewed, nil
}

func podOf(status authenticationv1.TokenReviewStatus) record.Pod {
	namespace, _, err := serviceaccount.SplitUsername(status.User.Username)
	name, uid := status.User.Extra[serviceaccount.PodNameKey], status.User.Extra[serviceaccount.PodUIDKey]
	if !status.Authenticated || !slices.Contains(status.Audiences, protocol.Audience) || err != nil || len(name) != 1 || len(uid) != 1 {
		return record.Pod{}
	}
	return record.Pod{Namespace: namespace, Name: name[0], UID: uid[0]}
}
