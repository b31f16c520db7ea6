package dashboard_test

import (
	"strconv"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/test/scripted"
)

// numbers is a list of the first n, as strings.
func numbers(n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = strconv.Quote(strconv.Itoa(i))
	}
	return "[" + strings.Join(all, ",") + "]"
}

var _ = Describe("The timeline", func() {
	DescribeTable("marks a nested step that failed for one item, and opens that item",
		func(limits, outer string) {
			d := newDesk(GinkgoT(), failsOn("1"))
			d.execute(d.harness(), plainAgent, object("Run", "r", "workflow: w", "input: "+numbers(6)), object("Workflow", "w", "harness: h", "delegation: {}",
				`steps: [{name: each, forEach: "${input}", `+limits+`, steps: [{name: inner, agent: a, input: "${item}"}]}]`))
			page := visit(d.NewLink()).GoTo("#/runs/default/r")
			page.Shows(".group .step[data-phase=Failed]", "inner", "1 failed")
			page.Shows(".group[data-phase="+outer+"] > button", "each", "/6", "1 failed")
			page.MustElement(`[data-step="each/inner"]`).MustClick()
			page.Shows(".inspector", "step:each/item:1/", "no such thing")
			page.Refresh()
			page.Shows(".inspector", "step:each/item:1/")
		},
		Entry("which fails the Run", "parallelism: 6", "Failed"),
		Entry("which is tolerated", "maxFailures: 1", "Partial"),
	)

	It("shows the input, the output and the prompt of every kind of row", func() {
		memo := strings.Repeat("word ", 200) + "end"
		d := newDesk(GinkgoT(), scripted.Sequence(scripted.Call("write", `{"path":"a","content":"`+memo+`"}`), scripted.Text("noted")))
		d.execute(d.harness(), object("Agent", "a", "harness: h", "instructions: Take notes.", "builtinTools: [write]"), object("Run", "r", "workflow: w"),
			object("Workflow", "w", "harness: h", "delegation: {}", `steps: [{name: each, forEach: "${['milk']}", agent: a, input: "buy ${item}"}]`))
		page := visit(d.NewLink()).GoTo("#/runs/default/r")
		page.MustElement(".row[aria-expanded=false] .fold").MustClick()
		for _, row := range []struct{ kind, input, output string }{
			{"step", "buy milk", "noted"}, {"item", "buy milk", "noted"}, {"agent", "buy milk", "noted"}, {"model", "", memo}, {"tool", memo, `"bytesWritten": 1003`},
		} {
			page.MustElement(".bar[data-kind=" + row.kind + "]").MustClick()
			page.Shows(".inspector .facts", "Kind\n"+row.kind)
			page.Shows(".inspector .result", row.output)
			if row.input != "" {
				page.Shows(".inspector .input", row.input)
			}
			if row.kind != "tool" {
				page.Shows(".inspector .prompt", "Take notes.", "Tools: write", "buy milk")
			}
		}
	})

	It("follows a fan-out of 200, and jumps to its failures and retries", func() {
		proceed, retried, failed := make(chan struct{}), make(chan struct{}), make(chan struct{})
		var stumbled atomic.Bool
		d := newDesk(GinkgoT(), func(r *scripted.Request) scripted.Reply {
			// Items may overtake each other, and the jumps follow the order in which calls began.
			switch item, _ := strconv.Atoi(r.Prompt); {
			case item == 7 && !stumbled.Swap(true):
				close(retried)
				return scripted.Fail(500, "try again")
			case item == 120:
				close(failed)
				fallthrough
			case item == 170:
				return scripted.Fail(400, "no "+r.Prompt)
			case item == 199:
				await(r, proceed)
			case item > 120:
				await(r, failed)
			case item > 7:
				await(r, retried)
			}
			return scripted.Text("re: " + r.Prompt)
		})
		d.attend(d.harness(), plainAgent, object("Run", "r", "workflow: w", "input: "+numbers(200)), object("Workflow", "w", "harness: h",
			"delegation: {maxChildAgentCalls: 200}", `steps: [{name: each, forEach: "${input}", maxFailures: 2, agent: a, input: "${item}"}]`))
		Eventually(d.run).Should(inPhase(v1alpha1.RunRunning))
		page := visit(d.NewLink())
		page.Shows(".runs .row", "Running", "$2.96")
		page.Click("^r$")
		page.Shows(".figures", "199 of 200", "Model calls\n200", "$2.96")
		page.Shows(".step", "197/200", "2 failed")
		// The events come after the status, and the first failure moves the other button aside.
		page.Shows(".timeline .chips", "Go to 2 failures", "Go to 1 retry")
		page.Click("Go to 1 retry")
		page.Shows(".inspector", "item:7/")
		for _, item := range []string{"120", "170", "120"} {
			page.Click("Go to 2 failures")
			page.Shows(".inspector", "no "+item)
		}

		page.Click("^Transcript$")
		page.Shows("[data-role=assistant]", "re: 198")
		close(proceed)
		page.Shows("[data-role=assistant]", "re: 199")
		page.Shows(".banner", "2 items failed")
		page.Click("^Timeline$")
		page.Shows(".step[data-phase=Partial]", "198/200", "2 failed")
		page.Shows(".inspector", "no 120")

		By("reaching a late failure in the transcript of the finished Run")
		other := visit(d.NewLink()).GoTo("#/runs/default/r?tab=Transcript")
		other.Shows(".transcript", "200 more follow")
		other.Click("Go to 2 failures")
		other.Shows("[data-failed]", "no 170")

		By("keeping that place across a change of tabs and a reload")
		scrolled := func() int { return other.MustEval(`() => document.querySelector('.transcript')?.scrollTop`).Int() }
		place := scrolled()
		Expect(place).To(BeNumerically(">", 0))
		other.Click("^Details$")
		other.Click("^Transcript$")
		Eventually(scrolled).Should(Equal(place))
		other.Refresh()
		Eventually(scrolled).Should(Equal(place))
	})

	It("keeps the focus on the jump to a retry when the first failure comes", func() {
		proceed := make(chan struct{})
		var stumbled atomic.Bool
		d := newDesk(GinkgoT(), func(r *scripted.Request) scripted.Reply {
			if r.Prompt == "1" {
				await(r, proceed)
			} else if !stumbled.Swap(true) {
				return scripted.Fail(500, "try again")
			}
			return failsOn("1")(r)
		})
		d.attend(d.harness(), plainAgent, object("Run", "r", "workflow: w", "input: "+numbers(2)), object("Workflow", "w", "harness: h",
			"delegation: {}", `steps: [{name: each, forEach: "${input}", maxFailures: 1, agent: a, input: "${item}"}]`))
		Eventually(d.run).Should(inPhase(v1alpha1.RunRunning))
		page := visit(d.NewLink()).GoTo("#/runs/default/r")
		page.MustElementR("button", "Go to 1 retry").MustFocus()
		Expect(page.Texts(".timeline .chips")()).To(ConsistOf("Go to 1 retry"))
		close(proceed)
		page.Shows(".timeline .chips", "Go to 1 failure")
		Expect(page.Texts(":focus")()).To(ConsistOf("Go to 1 retry"))
	})

	It("draws an old Run as it was pinned", func() {
		d := newDesk(GinkgoT(), saysHi)
		d.execute(d.harness(), object("Run", "r", "workflow: w"), object("Workflow", "w", "harness: h", "steps: [{name: old, value: 1}]"))
		d.execute(d.harness(), object("Run", "later", "workflow: w"), object("Workflow", "w", "harness: h", "steps: [{name: new, value: 1}]"))
		page := visit(d.NewLink()).GoTo("#/runs/default/r")
		Eventually(page.Texts(".step b")).Should(ConsistOf("old"))
	})
})

var _ = Describe("The cost of a Run", func() {
	It("sums to the total in each table, under the model that answered, also on a phone", func() {
		d := newDesk(GinkgoT(), func(r *scripted.Request) scripted.Reply {
			if r.Model == "down" {
				return scripted.Fail(503, "overloaded")
			}
			return scripted.Text("hi")
		})
		model := `provider: OpenAI, baseURL: "` + d.modelURL + `", `
		d.execute(plainAgent, object("Run", "r", "workflow: w"), object("Harness", "h", `models: [
			{name: first, model: down, `+model+`retry: {maxAttempts: 1}, fallbacks: [spare], price: {input: 1, output: 1}},
			{name: spare, model: up, `+model+`price: {input: 1000, output: 1000}}]`),
			object("Workflow", "w", "harness: h", "delegation: {}", `steps: [
			{name: near, agent: a, input: x},
			{name: far, agent: a, input: x, sandbox: Dedicated},
			{name: own, model: {alias: spare}, input: x}]`))
		page := visit(d.NewLink()).GoTo("#/runs/default/r?tab=Cost")
		page.Shows(".card", "Total", "$0.045", "Model calls\n5")
		Expect(page.Texts("tbody tr")()).To(ConsistOf(
			HavePrefix("spare\t5\t30\t15\t$0.0450"),
			HavePrefix("a\t4\t20\t10\t$0.0300"), HavePrefix("Steps’ own calls\t1\t10\t5\t$0.0150"),
			HavePrefix("near\t2\t10\t5\t$0.0150"), HavePrefix("far\t2\t10\t5\t$0.0150"), HavePrefix("own\t1\t10\t5\t$0.0150")))

		page.MustSetViewport(390, 800, 1, false)
		Expect(page.Overflowing("html, main, td")).To(BeEmpty())
		photograph(page, "phone-cost")
		page.Click("^Timeline$")
		page.MustElementR(".waterfall .row", `model\s+spare`).MustClick()
		page.Shows(".inspector .result", "hi")
		Expect(page.Overflowing("html, main, .waterfall, .inspector")).To(BeEmpty())
		box := page.MustElement(".inspector").MustShape().Box()
		Expect(box.Y).To(BeNumerically(">", 0))
		Expect(box.Y + box.Height).To(BeNumerically("<=", 801))
		photograph(page, "phone-timeline")

		By("charting it by day, with the child Run counted once")
		page.GoTo("#/usage").Shows(".card", "Cost by day: $0.0450 in all")
		Expect(page.MustElements(".day")).To(HaveLen(30))
		Expect(*page.MustElement(".day:has([data-series])").MustAttribute("title")).To(ContainSubstring("spare: $0.0450"))
		page.MustElement("[name=by]").MustSelect("By agent")
		page.Shows("tr", "a", "$0.0300")
		Expect(page.Overflowing("html, main")).To(BeEmpty())
	})
})
