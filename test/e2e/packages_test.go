//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"bridle.dev/bridle/test/cluster"
	"bridle.dev/bridle/test/scripted"
)

var _ = DescribeTable("The packages alone install Bridle and run an agent", Serial, func(ctx SpecContext, install string) {
	dist := os.Getenv("BRIDLE_TEST_DIST")
	if dist == "" {
		Skip("run make dist test-dist")
	}
	outside := GinkgoT().TempDir()
	Expect(os.CopyFS(outside, os.DirFS(dist))).To(Succeed())
	shell := func(script string) string {
		GinkgoHelper()
		command := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", `PATH=$PWD:$PATH; `+script)
		command.Dir, command.Stderr = outside, GinkgoWriter
		output, err := command.Output()
		Expect(err).NotTo(HaveOccurred(), "%s\n%s", script, output)
		return string(output)
	}
	// The packages' images take the version's tag from the checkout's.
	DeferCleanup(func(ctx SpecContext) {
		loadImages("bin/images/*.tar")
		if strings.Contains(install, "install.yaml") {
			Expect(cluster.HandOverToHelm(ctx, "--filename="+filepath.Join(dist, "install.yaml"))).To(Succeed())
		}
		installChart()
	})
	sh("helm", "uninstall", "bridle", "--namespace", cluster.SystemNamespace, "--wait")
	sh("kubectl", "delete", "--kustomize=config/default", "--ignore-not-found")

	shell(fmt.Sprintf("shasum --check SHA256SUMS; tar -xzf kubectl-bridle-*-%s-%s.tar.gz; gunzip image-*-%[2]s.tar.gz", runtime.GOOS, runtime.GOARCH))
	Expect(shell("grep '^=====' THIRD_PARTY_NOTICES")).To(And(ContainSubstring("k8s.io/client-go@"), ContainSubstring("go1.27.")))
	loadImages(filepath.Join(outside, "image-*.tar"))
	shell(install + "; kubectl wait --for=condition=Available apiservice/v1alpha1.state.bridle.dev --timeout=3m")

	s := newSpace(func(request *scripted.Request) scripted.Reply {
		if request.Round == 0 {
			return bash("grep -c '^- ' notes.md")
		}
		return scripted.Text(request.Results[0].Text)
	})
	s.kubectl("create", "secret", "generic", "openai", "--from-literal=apiKey="+s.endpoint.Key)
	// With commands, the Run needs all three images.
	Expect(shell(`kubectl bridle init - --base-url ` + s.endpoint.BaseURL + ` |
		sed -e 's/^  models:/  sandbox: {exec: true}\'$'\n''&/' -e 's/builtinTools: .*/builtinTools: [bash]/' >bridle.yaml
		kubectl bridle run -f bridle.yaml --namespace ` + s.namespace)).To(ContainSubstring(`"stdout":"2\n"`))
	Eventually(func() string { return shell("kubectl bridle doctor --namespace " + s.namespace + " || true") }).ShouldNot(ContainSubstring("✗"))
	Expect(shell("kubectl bridle logs hello --namespace " + s.namespace)).To(ContainSubstring("tool.finished bash"))
},
	Entry("by the chart", "helm install bridle bridle-*.tgz --namespace bridle-system --create-namespace"),
	Entry("by install.yaml", "kubectl apply --filename install.yaml"),
)

func loadImages(pattern string) {
	GinkgoHelper()
	archives, err := filepath.Glob(pattern)
	Expect(archives, err).To(HaveLen(3))
	sh("hack/cluster.sh", append([]string{"load"}, archives...)...)
}
