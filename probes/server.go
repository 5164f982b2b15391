package probes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"conduct/harness"
	"conduct/harness/dialect"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

const serverTimeout = 20 * time.Second

// checkServer fills in what a local harness's server offers, and reports whether a call could be made.
func checkServer(ctx context.Context, d *harness.Definition, r *Report) bool {
	models, err := listModels(ctx, d)
	r.Models = localModelNames(models)
	endpoint, _ := d.EndpointURL()
	switch {
	case fault.Is(err, fault.Refusal):
		r.MarkRefused(err)
	case errors.Is(err, syscall.ECONNREFUSED):
		r.State = Missing
		r.Hint = fmt.Sprintf("no server answers at %s: %s", endpoint.Redacted(), serverHint(d))
	case err != nil:
		r.State = Broken
		r.Hint = fmt.Sprintf("the server at %s does not list its models: %s", endpoint.Redacted(), plain.Truncate(err.Error(), 200))
	case d.Server != "" && len(r.Models) == 0:
		r.State = Broken
		r.Hint = fmt.Sprintf("the server at %s has no model that runs on this machine: %s", endpoint.Redacted(), serverHint(d))
	default:
		r.Basis = "the local server at " + endpoint.Redacted()
	}
	return r.State == Ready
}

// MarkRefused marks the harness as broken because its endpoint or its model was refused with err.
func (r *Report) MarkRefused(err error) {
	r.State = Broken
	r.Basis = ""
	r.Hint = err.Error() + "; " + fault.HintOf(err)
}

func serverHint(d *harness.Definition) string {
	return cmp.Or(d.ServerHint, "start it with a model, or change the harness's endpoint")
}

// listModels asks the harness's server for its models, but only if the server is on loopback. If the definition names
// no kind of server, the server only has to accept a connection. Each known API is then tried, and any list of models
// that it returns is used.
func listModels(ctx context.Context, d *harness.Definition) ([]dialect.Model, error) {
	if err := d.CheckLocal(); err != nil {
		return nil, err
	}
	endpoint, err := d.EndpointURL()
	if err != nil || endpoint == nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	if server, ok := dialect.GetServer(d.Server); ok {
		return server.Models(ctx, endpoint.String())
	}
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", endpoint.Host)
	if err != nil {
		return nil, err
	}
	_ = connection.Close()
	ctx, cancel = context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for _, kind := range dialect.ServerNames() {
		server, _ := dialect.GetServer(kind)
		if models, err := server.Models(ctx, endpoint.String()); err == nil && len(models) > 0 {
			return models, nil
		}
	}
	return nil, nil
}

func localModelNames(models []dialect.Model) []string {
	var names []string
	for _, model := range models {
		if !model.Relayed {
			names = append(names, plain.Line(strings.TrimSuffix(model.Name, ":latest")))
		}
	}
	return names
}

// CheckModel returns the model that a seat will use. For a local harness that is model if it is set, or else the
// definition's model, or else the server's first. A model that the server lacks, or would relay to a cloud, is
// refused.
func CheckModel(ctx context.Context, d *harness.Definition, model string) (string, error) {
	if !d.Local() {
		return model, nil
	}
	model = cmp.Or(model, d.Model)
	relayed := fault.Refused("%s would relay the model %q to a cloud", d.Name, model).
		Hint("seat a model that runs on this machine; `conduct probe %s` lists them", d.Name)
	if dialect.HasCloudName(model) {
		return "", relayed
	}
	models, err := listModels(ctx, d)
	if err != nil && !fault.Is(err, fault.Refusal) {
		err = fault.Refused("the server of %s does not list its models: %s", d.Name, plain.Truncate(err.Error(), 200)).Hint("%s", serverHint(d))
	}
	if err != nil {
		return "", err
	}
	names := localModelNames(models)
	i := slices.IndexFunc(models, func(m dialect.Model) bool {
		return strings.EqualFold(strings.TrimSuffix(m.Name, ":latest"), strings.TrimSuffix(model, ":latest"))
	})
	switch {
	case i >= 0 && models[i].Relayed:
		return "", relayed
	case i >= 0 || d.Server == "":
		return model, nil
	case len(names) == 0:
		return "", fault.Refused("the server of %s has no model that runs on this machine", d.Name).Hint("%s", serverHint(d))
	case model == "":
		return names[0], nil
	default:
		return "", fault.Refused("the server of %s has no model %q, and conduct never fetches one", d.Name, model).
			Hint("it has %s", strings.Join(names, ", "))
	}
}
