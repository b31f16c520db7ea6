// Package google reaches the Gemini API and Vertex AI, and speaks Gemini's
// generateContent and embedding formats to both.
package google

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/runner/model/provider"
)

// Client reaches the model of one alias.
type Client struct {
	spec *v1alpha1.Model
	// model is the model's name, and models the URL below which it is found.
	model  string
	models *url.URL
}

// New returns the Client of an alias.
func New(spec *v1alpha1.Model) (*Client, error) {
	client := &Client{spec: spec, model: strings.TrimPrefix(spec.Model, "models/")}
	// The Gemini API serves preview models and the "latest" aliases only under v1beta.
	host, version, parent := "generativelanguage.googleapis.com", "v1beta", []string(nil)
	if client.isVertex() {
		region, publisher := cmp.Or(spec.Region, "global"), "google"
		if spec.IsClaudeOnVertex() {
			publisher = "anthropic"
		}
		host, version, parent = vertexHost(region), "v1", []string{"publishers", publisher}
		if spec.Project != "" { // An API key may stand for the project.
			parent = append([]string{"projects", url.PathEscape(spec.Project), "locations", region}, parent...)
		}
	}
	base, err := provider.BaseURL(cmp.Or(spec.BaseURL, "https://"+host))
	if err != nil {
		return nil, err
	}
	if base.Path = cmp.Or(base.Path, "/"); !slices.Contains([]string{"v1", "v1alpha", "v1beta", "v1beta1"}, path.Base(base.Path)) {
		base = base.JoinPath(version)
	}
	client.models = base.JoinPath(append(parent, "models")...)
	return client, nil
}

func vertexHost(region string) string {
	switch region {
	case "global":
		return "aiplatform.googleapis.com"
	case "us", "eu":
		return "aiplatform." + region + ".rep.googleapis.com"
	default:
		return region + "-aiplatform.googleapis.com"
	}
}

func (c *Client) isVertex() bool { return c.spec.Provider == v1alpha1.ProviderVertex }

// Host is the server that requests go to.
func (c *Client) Host() string { return c.models.Host }

// Post calls a method of the model, such as generateContent, with the alias's credentials.
func (c *Client) Post(ctx context.Context, access *provider.Access, method string, body ...[]byte) (*http.Response, error) {
	request, err := provider.NewPost(ctx, c.models, url.PathEscape(c.model)+":"+method, body...)
	if err != nil {
		return nil, err
	}
	if method == streamMethod {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&alt=sse", "&")
	}
	switch {
	case access.Key != "":
		request.Header.Set("X-Goog-Api-Key", access.Key)
	case c.isVertex() && access.Header.Get("Authorization") == "" && access.Header.Get("X-Goog-Api-Key") == "":
		token, err := accessToken(ctx, c.models)
		if err != nil {
			return nil, err
		}
		access.Secrets = append(access.Secrets, token)
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return access.Send(request)
}
