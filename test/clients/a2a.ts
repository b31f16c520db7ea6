// The A2A SDK finds an Agent by its card and gives it tasks.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { CancelTaskRequest, GetTaskRequest, ListTasksRequest, SendMessageRequest, SubscribeToTaskRequest, type Task, TaskState } from "@a2a-js/sdk";
import { type Client, ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { authorization, url } from "./env.ts";

const fetchImpl: typeof fetch = (input, init) =>
  fetch(input, { ...init, headers: { ...Object.fromEntries(new Headers(init?.headers)), ...authorization } });
const factory = new ClientFactory({
  transports: [new JsonRpcTransportFactory({ fetchImpl })],
  cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
});

function request(part: object, more: object = {}, configuration: object = {}): SendMessageRequest {
  return SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", parts: [part], ...more }, configuration });
}

async function send(to: Client, message: SendMessageRequest): Promise<Task> {
  const result = await to.sendMessage(message);
  assert.ok("status" in result);
  return result;
}

// Returns the task's context, and the text and the state that the updates leave.
async function streamed(events: ReturnType<Client["sendMessageStream"]>): Promise<[string, string, TaskState | undefined]> {
  let context = "";
  let text = "";
  let state: TaskState | undefined;
  for await (const { payload } of events) {
    if (payload?.$case === "task") {
      context = payload.value.contextId;
    } else if (payload?.$case === "artifactUpdate") {
      text = (payload.value.append ? text : "") + payload.value.artifact?.parts[0].content?.value;
    } else if (payload?.$case === "statusUpdate") {
      state = payload.value.status?.state;
    }
  }
  return [context, text, state];
}

const outputOf = (task: Task): unknown => task.artifacts[0].parts[0].content?.value;

const concierge = await factory.createFromUrl(`${url}/a2a/concierge/`);
assert.equal((await concierge.getAgentCard()).description, "Helps with orders.");

const hello = request({ text: "hello" });
const first = await send(concierge, hello);
assert.equal(first.status?.state, TaskState.TASK_STATE_COMPLETED);
assert.equal(outputOf(first), "You said hello after 0 messages, with 0 images.");
assert.equal((await send(concierge, hello)).id, first.id);
assert.equal(outputOf(await concierge.getTask(GetTaskRequest.fromJSON({ id: first.id }))), outputOf(first));

const again = request({ text: "again" }, { contextId: first.contextId });
const expected = [first.contextId, "You said again after 2 messages, with 0 images.", TaskState.TASK_STATE_COMPLETED];
assert.deepEqual(await streamed(concierge.sendMessageStream(again)), expected);
// This time the Run has ended before its stream opens, as a quick one may.
assert.deepEqual(await streamed(concierge.sendMessageStream(again)), expected);
assert.equal((await concierge.listTasks(ListTasksRequest.fromJSON({ contextId: first.contextId }))).tasks.length, 2);

const asking = await send(concierge, request({ text: "ask" }));
assert.equal(asking.status?.state, TaskState.TASK_STATE_INPUT_REQUIRED);
assert.match(asking.status?.message?.parts[0].content?.value, /Which order/);
const answered = await send(concierge, request({ text: "A-1" }, { taskId: asking.id }));
assert.equal(answered.id, asking.id);
assert.match(String(outputOf(answered)), /A-1/);

const context = randomUUID();
const question = request({ text: "ask" }, { contextId: context });
assert.deepEqual(await streamed(concierge.sendMessageStream(question)), [context, "", TaskState.TASK_STATE_INPUT_REQUIRED]);
const { id } = await send(concierge, question);
const resubscribed = concierge.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }));
assert.deepEqual(await streamed(resubscribed), [context, "", TaskState.TASK_STATE_INPUT_REQUIRED]);
const reply = concierge.sendMessageStream(request({ text: "A-1" }, { taskId: id }));
assert.deepEqual(await streamed(reply), [context, outputOf(answered), TaskState.TASK_STATE_COMPLETED]);

const hanging = await send(concierge, request({ text: "hang" }, {}, { returnImmediately: true }));
assert.equal((await concierge.cancelTask(CancelTaskRequest.fromJSON({ id: hanging.id }))).status?.state, TaskState.TASK_STATE_CANCELED);
await assert.rejects(concierge.cancelTask(CancelTaskRequest.fromJSON({ id: first.id })), /cancel/i);
await assert.rejects(concierge.getTask(GetTaskRequest.fromJSON({ id: "none" })), /not found/i);

const greet = await factory.createFromUrl(`${url}/a2a/greet/`);
assert.deepEqual(outputOf(await send(greet, request({ data: { name: "Ada" } }))), { greeting: "Hello, Ada" });
await assert.rejects(send(greet, request({ data: {} })), /name/);
