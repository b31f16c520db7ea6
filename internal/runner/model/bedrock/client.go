// Package bedrock speaks Amazon Bedrock's Converse API, and its embedding models' own.
package bedrock

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/runner/model/provider"
)

// Client is the adapter for one alias.
type Client struct {
	spec   *v1alpha1.Model
	claude provider.Claude
	// base is nil unless the alias has a baseURL.
	base *url.URL
}

// New returns the Client of an alias.
func New(spec *v1alpha1.Model) (client *Client, err error) {
	client = &Client{spec: spec, claude: provider.ClaudeNamed(spec.Model)}
	if spec.BaseURL != "" {
		client.base, err = provider.BaseURL(spec.BaseURL)
	}
	return client, err
}

// chains holds the credential chain of each region. It is the pod's, so its credentials serve every Run.
var chains sync.Map

func chain(ctx context.Context, region string) (aws.Config, error) {
	if loaded, ok := chains.Load(region); ok {
		return loaded.(aws.Config), nil //nolint:forcetypeassert // Only this function stores.
	}
	loaded, err := config.LoadDefaultConfig(ctx, config.WithRegion(region))
	if err == nil {
		chains.Store(region, loaded)
	}
	return loaded, err
}

// credentials returns the pod's credentials, and the region that its configuration completes.
func credentials(ctx context.Context, region string, access *provider.Access) (aws.Credentials, string, error) {
	loaded, err := chain(ctx, region)
	if err != nil {
		return aws.Credentials{}, "", provider.Failf(provider.Misconfigured, "the AWS configuration can't be read: %v", err)
	}
	found, err := loaded.Credentials.Retrieve(ctx)
	if err != nil {
		return found, "", provider.Failf(provider.Misconfigured,
			"there is no apiKey and the pod has no AWS credentials (%v); set apiKey or sandbox.serviceAccountName", err)
	}
	// AWS quotes the signed headers when it refuses a signature.
	access.Secrets = append(access.Secrets, found.AccessKeyID, found.SecretAccessKey, found.SessionToken)
	return found, loaded.Region, nil
}

// endpoint returns the alias's baseURL, or else the address of the region, which depends on its partition.
func (c *Client) endpoint(ctx context.Context, region string) (*url.URL, error) {
	if c.base != nil {
		return c.base, nil
	}
	resolved, err := bedrockruntime.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, bedrockruntime.EndpointParameters{Region: &region})
	return &resolved.URI, err
}

// post sends a body to an operation of the model, such as "converse". The SDK finds the endpoint and the
// credentials, and signs. Its request types aren't used: they would sort the keys of schemas, whose order models follow.
func (c *Client) post(ctx context.Context, access *provider.Access, operation string, body ...[]byte) (_ *http.Response, err error) {
	region := cmp.Or(c.spec.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	signed := access.Key == "" && access.Header.Get("Authorization") == ""
	var identity aws.Credentials
	if signed {
		if identity, region, err = credentials(ctx, region, access); err != nil {
			return nil, err
		}
	}
	if region == "" && (signed || c.base == nil) {
		return nil, provider.Failf(provider.Misconfigured, "Bedrock needs a region; set region")
	}
	base, err := c.endpoint(ctx, region)
	if err != nil {
		return nil, err
	}
	request, err := provider.NewPost(ctx, base, "model/"+httpbinding.EscapePath(c.spec.Model, true)+"/"+operation, body...)
	if err != nil {
		return nil, err
	}
	if access.Key != "" {
		request.Header.Set("Authorization", "Bearer "+access.Key)
	}
	maps.Copy(request.Header, access.Header)
	if signed {
		digest := sha256.New()
		for _, part := range body {
			digest.Write(part)
		}
		if err := signer.SignHTTP(ctx, identity, request, hex.EncodeToString(digest.Sum(nil)), "bedrock", region, time.Now()); err != nil {
			return nil, err
		}
	}
	return access.Do(request)
}

// signer caches the keys that it derives.
var signer = v4.NewSigner()
