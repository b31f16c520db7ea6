// The first tab: the step graph above the waterfall, and the chosen piece of work beside that.
/** @import { Span, Story } from './story.js' */
import { h, redraw } from "./dom.js";
import { counted } from "./format.js";
import { stepGraph } from "./graph.js";
import { inspector } from "./inspector.js";
import { parameter, setParameter } from "./place.js";
import { waterfall } from "./waterfall.js";
import { emptyState, phaseIcon, problemBox } from "./widgets.js";

/** @param {Span} span @returns {boolean} */
const hasFailed = (span) => ["Failed", "Rejected", "Expired"].includes(span.phase);

/** A failure is shown where it arose, not in all that it went on to fail. @param {Span} span */
const isFailure = (span) => hasFailed(span) && !span.children.some(hasFailed);

/** @param {Span} span */
const isRetry = (span) => span.retries || span.pass?.includes("try") || (span.kind === "model" && (span.usage.modelCalls ?? 0) > 1);

/** @param {Story} story */
export function timelineTab(story) {
  /** @type {ReturnType<typeof inspector> | undefined} */
  let chosen;
  let wanted = Number(parameter("work"));
  const bars = waterfall(story, choose);
  const graph = stepGraph(story, reveal);
  const [notice, jumps] = [h("div"), h("div.chips")];
  const lower = h("div.split", h("section.card.fills", bars.element));

  /** @param {Span} [span] */
  function choose(span) {
    chosen?.element.remove();
    [chosen, wanted] = [span && inspector(story, span, () => choose()), 0];
    if (chosen) lower.append(chosen.element);
    setParameter("work", span ? String(span.id) : "");
    draw();
  }

  /** @param {Span} span */
  function reveal(span) {
    choose(span);
    bars.reveal(span);
  }

  /** @param {string} phase @param {Span[]} spans @param {string} one @param {string} [many] */
  function jump(phase, spans, one, many) {
    const onclick = () => reveal(spans.find(({ id }) => id > (chosen?.span.id ?? 0)) ?? spans[0]);
    // Hidden, not left out, since redraw would give its place and its focus to the other button.
    return h("button.chip", { onclick, hidden: !spans.length && "" }, phaseIcon(phase), `Go to ${counted(spans.length, one, many)}`);
  }

  function draw() {
    const spans = [...story.spans.values()];
    graph.draw();
    redraw(
      notice,
      story.stateProblem
        ? problemBox(story.stateProblem)
        : !story.root && emptyState("No events", story.atRest ? "The Run left none." : "They appear once the Run starts."),
    );
    redraw(jumps, jump("Failed", spans.filter(isFailure), "failure"), jump("Waiting", spans.filter(isRetry), "retry", "retries"));
    lower.hidden = !story.root;
    bars.draw();
    chosen?.draw();
    const earlier = story.spans.get(wanted);
    if (earlier) reveal(earlier);
  }
  return { element: h("div.timeline", graph.element, notice, jumps, lower), draw };
}
