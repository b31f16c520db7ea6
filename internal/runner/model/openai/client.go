// Package openai speaks OpenAI's Chat Completions, Responses and Embeddings
// APIs, to OpenAI, to Azure AI Foundry and to compatible servers.
package openai

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/runner/model/provider"
)

// DefaultBaseURL is OpenAI's own service.
const DefaultBaseURL = "https://api.openai.com/v1"

// Client reaches the server of one alias.
type Client struct {
	spec *v1alpha1.Model
	base *url.URL
	// model is the name to send, and version its GPT version.
	model   string
	version provider.Version
	// firstParty says that OpenAI's own service is behind the URL, rather than a compatible server.
	firstParty bool
	// original is the Client that forResponses made this one from, if it did.
	original *Client
}

// New returns the Client of an alias, which goes to defaultBaseURL unless it names its own.
func New(spec *v1alpha1.Model, defaultBaseURL string) (*Client, error) {
	base, err := provider.BaseURL(cmp.Or(spec.BaseURL, defaultBaseURL))
	if err != nil {
		return nil, err
	}
	client := &Client{spec: spec, base: base, model: spec.Model, version: gptVersion(spec.Model)}
	client.firstParty = isOpenAIHost(base.Hostname()) || client.version > 0 || strings.HasPrefix(spec.Model, "chatgpt-")
	if spec.Provider == v1alpha1.ProviderAzureFoundry {
		base.Path = azurePath(base.Path)
	}
	// A deployment's name hides its model, so the path has to tell.
	client.firstParty = client.firstParty || client.isAzure() && strings.Contains(base.Path, "/openai")
	return client, nil
}

func isOpenAIHost(host string) bool { return strings.HasSuffix("."+host, ".api.openai.com") }

func (c *Client) isAzure() bool {
	return c.spec.Provider == v1alpha1.ProviderAzureFoundry || isAzureHost(c.base.Hostname())
}

// issuerFor includes the model, since one server may route to many that refuse each other's reasoning.
func (c *Client) issuerFor(api string) string { return api + ":" + c.base.Host + ":" + c.spec.Model }

func (c *Client) traits(issuer string) provider.Traits {
	// Azure serves other makers' models under the same path.
	unsure := !c.firstParty || c.isAzure() && isForeignModel(c.spec.Model)
	return provider.Traits{Issuer: issuer, Format: true, FormatUnsure: unsure}
}

// BasePath is the path of the base URL.
func (c *Client) BasePath() string { return c.base.Path }

// Post sends a body to a path below the base URL, with the alias's credentials.
func (c *Client) Post(ctx context.Context, access *provider.Access, path string, body ...[]byte) (*http.Response, error) {
	request, err := provider.NewPost(ctx, c.base, path, body...)
	if err != nil {
		return nil, err
	}
	if c.spec.Provider == v1alpha1.ProviderAzureFoundry {
		if err := authorizeAtAzure(ctx, access, request.Header); err != nil {
			return nil, err
		}
	} else if access.Key != "" {
		request.Header.Set("Authorization", "Bearer "+access.Key)
	}
	if c.spec.Organization != "" {
		request.Header.Set("OpenAI-Organization", c.spec.Organization)
	}
	if c.spec.Project != "" {
		request.Header.Set("OpenAI-Project", c.spec.Project)
	}
	return access.Send(request)
}
