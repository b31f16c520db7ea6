package dashboard_test

import (
	"strconv"

	"github.com/go-rod/rod/lib/input"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/test/scripted"
)

const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`

var _ = Describe("A Run's page", func() {
	It("draws a workflow's graph, waterfall and cost", func() {
		d := newDesk(GinkgoT(), saysHi)
		d.execute(d.harness(), plainAgent, object("Run", "r", "workflow: w"), object("Workflow", "w", "harness: h", "delegation: {agents: [a]}", `steps: [
			{name: each, forEach: "${['p', 'q']}", agent: a, input: "${item}"},
			{name: never, when: "false", value: 1, after: [each]},
			{name: group, after: [each], steps: [{name: inner, agent: a, input: x}]},
			{name: side, value: 1},
			{name: last, value: 2, after: [each, never, group, side]}]`))
		page := visit(d.NewLink()).GoTo("#/runs/default/r")

		page.Shows(".figures", "Tokens\n45", "$0.0450")
		page.Shows(".step[data-phase=Succeeded]", "each", "2/2")
		page.Shows(".step[data-phase=Skipped]", "never")
		page.Shows(".group .step[data-phase=Succeeded]", "inner")
		Expect(page.MustElements(".edges path")).To(HaveLen(5), "the edge from each to last is implied")
		left := func(step string) float64 { return page.MustElement(`[data-step="` + step + `"]`).MustShape().Box().X }
		Expect(left("group")).To(And(BeNumerically(">", left("each")), BeNumerically("<", left("last"))))

		Eventually(page.Texts(".bar[data-kind=item]")).Should(HaveLen(2))
		page.Shows(".waterfall .row", "model", "15", "$0.0150")
		page.Click("^each")
		page.Shows(".inspector", "step:each", "$0.0300")
		page.MustElement(".waterfall").MustFocus()
		page.Keyboard.MustType(input.ArrowLeft)
		Eventually(page.Texts(".bar[data-kind=item]")).Should(BeEmpty())

		page.Click("^Cost$")
		page.Shows("tr", "each", "20", "10", "$0.0300")
		page.Keyboard.MustType(input.ArrowRight)
		page.Shows(".panel", "Harness", "Conditions")
	})

	It("keeps what models and tools wrote as text, and files as downloads", func() {
		d := newDesk(GinkgoT(), scripted.Sequence(
			scripted.Call("write", `{"path":"page.html","content":`+strconv.Quote(markup)+`}`),
			scripted.Call("read", `{"path":"page.html"}`),
			scripted.Text(markup+"\u202egnp.exe")))
		d.execute(d.harness(), object("Agent", "a", "harness: h", "instructions: x", "builtinTools: [read, write]"),
			object("Run", "r", "agent: a", "input: "+strconv.Quote(markup), "collect: ['*.html']", "metadata: {note: "+strconv.Quote(markup)+"}"))
		page := visit(d.NewLink()).GoTo("#/runs/default/r")
		staysText := func(selector string, parts ...string) {
			GinkgoHelper()
			page.Shows(selector, parts...)
			Expect(page.MustElements("main img, main script")).To(BeEmpty())
			Expect(page.MustEval(`() => window.ran`).Nil()).To(BeTrue())
		}

		page.MustElementR(".waterfall .row", "write").MustClick()
		staysText(".inspector", "<img src=x")
		page.Click("^Transcript$")
		staysText("[data-role=tool]", "<script>window.ran=1</script>")
		staysText("[data-role=assistant]", markup+"U+202Egnp.exe")
		page.Click("^Output$")
		staysText(".output", markup)
		page.Click("^Details$")
		staysText(".facts", markup)

		page.Click("^Files$")
		name, content := page.Download(`[aria-label="Download page.html"]`)
		Expect([]string{name, content}).To(HaveExactElements("page.html", markup))
		Expect(callerOf(d.NewLink()).signIn().call("GET", "/api/runs/default/r/file?path=page.html").Header).To(And(
			HaveKeyWithValue("Content-Type", ConsistOf("application/octet-stream")),
			HaveKeyWithValue("Content-Disposition", ConsistOf(HavePrefix("attachment")))))
	})

	It("shows large integers and nulls of an output that only the store holds", func() {
		d := newDesk(GinkgoT(), saysHi)
		d.execute(d.harness(), object("Workflow", "w", "harness: h", "inputSchema: {type: object}", `steps: [{name: s, value: "${input}"}]`, `result: "${steps.s.output}"`),
			object("Run", "r", "workflow: w", "outputPolicy: StoreOnly", "input: {id: 9007199254740993, none: null}"))
		visit(d.NewLink()).GoTo("#/runs/default/r?tab=Output").Shows(".output", `"id": 9007199254740993`, `"none": null`)
	})

	It("streams a reply, and shows each piece once across a reload", func() {
		proceed := make(chan struct{})
		d := newDesk(GinkgoT(), func(r *scripted.Request) scripted.Reply {
			return scripted.Reply{Deltas: func(yield func(string) bool) {
				for _, piece := range []string{"one ", "two "} {
					yield(piece)
					await(r, proceed)
				}
			}}
		})
		d.attend(d.harness(), object("Agent", "a", "harness: h", "instructions: x", "stream: true"), plainRun)
		Eventually(d.run).Should(inPhase(v1alpha1.RunRunning))
		page := visit(d.NewLink()).GoTo("#/runs/default/r?tab=Transcript")

		Eventually(page.Texts(".draft p")).Should(ConsistOf("one "))
		page.MustReload().MustElement(".draft")
		proceed <- struct{}{}
		Eventually(page.Texts(".draft p")).Should(ConsistOf("one two "))
		proceed <- struct{}{}
		page.Shows("h1", "Succeeded")
		Eventually(page.Texts(".message p")).Should(HaveExactElements("hello", "one two "))
	})

	It("cancels a Run once that is confirmed", func() {
		d := newDesk(GinkgoT(), scripted.Hang)
		d.attend(d.harness(), plainAgent, plainRun)
		Eventually(d.run).Should(inPhase(v1alpha1.RunRunning))
		page := visit(d.NewLink()).GoTo("#/runs/default/r")
		page.Shows("h1", "Running")

		page.Click("^Cancel$")
		page.Click("^Keep it going$")
		Expect(d.run()).To(HaveField("Spec.Cancel", false))
		page.Click("^Cancel$")
		page.Click("^Cancel the Run$")
		page.Shows("h1", "Cancelled")
	})

	It("closes the dialog when the Run ends by itself", func() {
		proceed := make(chan struct{})
		d := newDesk(GinkgoT(), func(r *scripted.Request) scripted.Reply {
			await(r, proceed)
			return scripted.Text("line \"one\"\nline two")
		})
		d.attend(d.harness(), plainAgent, plainRun)
		Eventually(d.run).Should(inPhase(v1alpha1.RunRunning))
		page := visit(d.NewLink()).GoTo("#/runs/default/r")
		page.Shows("h1", "Running")
		page.Click("^Cancel$")
		close(proceed)
		page.Shows("h1", "Succeeded")
		page.Click("^Output$")

		By("downloading a text as the text")
		name, content := page.Download(".download")
		Expect([]string{name, content}).To(HaveExactElements("r.txt", "line \"one\"\nline two"))
	})

	It("says why a Run failed, and that another does not exist", func() {
		d := newDesk(GinkgoT(), scripted.Sequence(scripted.Fail(400, markup)))
		d.execute(d.harness(), plainAgent, plainRun)
		page := visit(d.NewLink()).GoTo("#/runs/default/r")
		page.Shows("[role=alert]", "MODEL_ERROR", "<img src=x")
		page.GoTo("#/runs/default/other").Shows("[role=alert]", "This Run does not exist")
	})
})
