//go:build e2e

package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"bridle.dev/bridle/test/browser"
	"bridle.dev/bridle/test/scripted"
)

// troubledModel fails in one way for each prompt, and holds back its answer to the last item until proceed is closed.
func troubledModel(proceed <-chan struct{}) scripted.Script {
	delegates := scripted.Sequence(scripted.Call("agent_worker", `{"input":"bad"}`).AndCall("agent_worker", `{"input":"good"}`), scripted.Text("done"))
	return func(r *scripted.Request) scripted.Reply {
		switch {
		case r.Model == "down":
			return scripted.Fail(503, "overloaded")
		case r.Prompt == "item 120" || r.Prompt == "bad":
			return scripted.Fail(400, "no such thing")
		case r.Prompt == "broken":
			return scripted.Reply{Text: "Half a", FinishReason: "error"}
		case r.Prompt == "item 170":
			return scripted.Reply{Text: "Once upon", FinishReason: "length"}
		case r.Prompt == "delegate":
			return delegates(r)
		case r.Prompt == "endless":
			return scripted.Reply{Deltas: func(yield func(string) bool) {
				yield("So far")
				<-r.Context.Done()
			}}
		case r.Prompt == "item 199":
			select {
			case <-proceed:
			case <-r.Context.Done():
			}
		}
		return scripted.Text("re: " + r.Prompt)
	}
}

// Serial for the same reason as the other specs of the dashboard. Its Runs start together, to keep it short.
var _ = Describe("kubectl bridle ui", Serial, func() {
	It("shows what went wrong in Runs, while they go on and afterwards", func() {
		chromium := browser.Start(GinkgoT())
		DeferCleanup(chromium.Stop)
		const longName = "nightly-nightly-nightly-nightly-nightly-nightly-"
		proceed := make(chan struct{})
		s := newSpace(troubledModel(proceed))
		s.apply(object("Harness", "main", noWarmPods, "governance: {approval: {timeout: 1s}}", "models:",
			"- {name: fast, provider: OpenAI, model: scripted, price: {input: 1000, output: 1000}}",
			"- {name: first, provider: OpenAI, model: down, price: {}, retry: {maxAttempts: 1}, fallbacks: [fast]}"),
			agent("stream: true"), object("Agent", "lead", "harness: main", "instructions: x", "subagents: [worker]"),
			object("Workflow", "mixed", "harness: main", "delegation: {agents: [lead, worker], maxDepth: 2}", `result: "line \"one\"\nline two"`, "steps:",
				"- {name: far, agent: worker, input: x, sandbox: Dedicated}",
				"- {name: own, model: {alias: first}, input: x}",
				"- {name: team, agent: lead, input: delegate}",
				`- {name: each, after: [far, own, team], forEach: "${lists.range(200)}", maxFailures: 2, steps: [{name: inner, model: {}, input: "item ${item}"}]}`),
			object("Workflow", "unheard", "harness: main", "steps: [{name: signoff, approval: {message: Go}}]"),
			object("Run", "mixed", "workflow: mixed"), object("Run", "unheard", "workflow: unheard"), run("endless"), run("broken"),
			object("Run", longName+"1", "workflow: missing"), object("Run", longName+"2", "workflow: missing"))
		link, stop := s.startDashboard(s.kubeconfigOf("otto", "bridle-operator"))
		page, runs := chromium.Visit(link), "#/runs/"+s.namespace+"/"

		By("following a fan-out of 200, and opening the item that failed in a nested step")
		page.GoTo(runs+"mixed").Shows(".figures", "199 of 200")
		page.Shows(".group .step[data-phase=Failed]", "inner", "2 failed")
		// The status lags behind the events, and its banners move what is below them.
		Eventually(page.Texts(".banner")).Should(ConsistOf(ContainSubstring("answered in place")))
		page.MustElement(`[data-step="each/inner"]`).MustClick()
		page.Shows(".inspector", "step:each/item:120/", "no such thing")
		page.Click("Go to 1 retry")
		page.Shows(".inspector", "step:own", "fallback for first")

		By("closing the Cancel dialog when the Run ends")
		page.Click("^Cancel$")
		close(proceed)
		page.Shows("h1", "Succeeded")
		page.Shows(".group[data-phase=Partial] > button", "198/200", "2 failed")
		photograph(page, "fan-out")
		page.Click("^Output$")
		_, content := page.Download(".download")
		Expect(content).To(Equal("line \"one\"\nline two"))

		By("putting each result beside its call, and marking a reply that was cut off")
		page.Click("^Transcript$")
		Eventually(page.Texts(".call")).Should(HaveExactElements(browser.Holding(`"bad"`, "no such thing"), browser.Holding(`"good"`, "re: good")))
		page.Shows(".timeline:not([hidden]) .chip", "Go to 4 failures")
		page.MustElement(".timeline:not([hidden]) .chip").MustClick()
		page.Shows("[data-failed]", "Once upon", "incomplete")

		By("summing each table to the total, also on a phone")
		page.MustSetViewport(390, 800, 1, false)
		page.Click("^Cost$")
		page.Shows(".card", "Total", "$3.06", "Model calls\n207")
		page.Shows("tr", "fast", "207", "$3.06")
		page.Shows("tr", "far", "$0.0150")
		page.Shows("tr", "Steps’ own calls", "202", "$3.00")
		Expect(page.Overflowing("html, main, td")).To(BeEmpty())
		page.Click("^Timeline$")
		page.Shows(".inspector", "step:own")
		Expect(page.Overflowing("html, main, .waterfall, .inspector")).To(BeEmpty())
		page.MustSetViewport(1360, 900, 1, false)

		By("keeping the text so far of a reply that was cancelled")
		page.GoTo(runs+"endless?tab=Transcript").Shows(".draft", "So far")
		page.Click("^Cancel$")
		page.Click("^Cancel the Run$")
		page.Shows("h1", "Cancelled")
		page.Refresh().Shows(".message:not(.draft)", "So far", "incomplete")

		By("keeping the text so far of a stream that broke")
		page.GoTo(runs+"broken?tab=Transcript").Shows(".message:not(.draft)", "Half a", "incomplete")

		By("showing a request as expired")
		page.GoTo(runs+"unheard").Shows(".approval", "signoff", "Expired")

		By("telling apart names that differ only at the end")
		page.GoTo("#/")
		Eventually(page.Texts(`.row .name[title^="` + longName + `"] > :last-child`)).Should(ConsistOf(HaveSuffix("-1"), HaveSuffix("-2")))

		By("keeping a filter across a reload, and saying that the dashboard has stopped")
		page.MustElement(".search").MustInput("unheard")
		Eventually(page.Refresh().Texts(".runs .row a")).Should(ConsistOf("unheard"))
		stop()
		page.Shows("[role=alert]", "The dashboard has stopped")
	})

	It("keeps the order of requests, and the place among them, across a reload and Back", func() {
		chromium := browser.Start(GinkgoT())
		DeferCleanup(chromium.Stop)
		s := newSpace(scripted.Hang)
		s.apply(harness("sandbox: {isolation: Shared}"), object("Workflow", "signoff", "harness: main", "steps: [{name: signoff, approval: {message: Go}}]"))
		names := strings.Fields("a b c d e f g h i j k l")
		for _, name := range names {
			s.apply(object("Run", "run-"+name, "workflow: signoff"))
		}
		page := s.visitAs(chromium, "ada", "bridle-approver").GoTo("#/approvals")
		order := page.Texts(".approval a")
		place := func() int { return page.MustEval(`() => document.querySelector('main').scrollTop`).Int() }
		Eventually(order).Should(HaveLen(len(names)))
		before := order()
		page.MustEval(`async () => { document.querySelector('main').scrollTop = 300; await new Promise(requestAnimationFrame) }`)

		page.Refresh()
		Eventually(order).Should(Equal(before))
		Eventually(place).Should(Equal(300))

		page.GoTo("#/runs/"+s.namespace+"/run-a").Shows("h1", "run-a")
		page.MustEval(`() => history.back()`)
		Eventually(order).Should(Equal(before))
		Eventually(place).Should(Equal(300))
	})
})
