import { randomUUID } from "node:crypto";
import { type ActionOptions, asApproved, describe, perform } from "./actions.js";
import type { Commands } from "./api.js";
import { type Abortable, Entry } from "./entry.js";
import { Pending, Rejected, YourCallError } from "./errors.js";
import { Http } from "./http.js";

export type GoalOptions = Pick<Commands["open_goal"]["body"], "title" | "budget" | "team"> & {
  /** The same key resumes the same goal. */
  key?: string;
  /** Calls replay only within the same run. */
  run?: string;
  /** A call that has waited this many seconds for a person throws `Pending`. */
  wait?: number;
};
type Question = Extract<Commands["file_request"]["body"], { type: "clarification" }>;
type Message = Commands["read_messages"]["reply"]["messages"][number];

export class Client {
  private readonly http: Http;

  constructor({
    url = process.env.YOURCALL_URL || "http://127.0.0.1:8642",
    token = process.env.YOURCALL_TOKEN,
  }: { url?: string; token?: string } = {}) {
    if (!token) throw new YourCallError("unauthorized", "Set YOURCALL_TOKEN to an agent's token.");
    this.http = new Http(url.replace(/\/+$/, ""), token.trim());
  }

  /** Do the work in this goal, and then complete the goal, unless a call is still waiting. */
  async goal<T>({ wait, ...opening }: GoalOptions, work: (goal: Goal) => Promise<T>): Promise<T> {
    const once = opening.key ? {} : { idempotency_key: randomUUID() };
    const opened = await this.http.call("open_goal", { ...opening, ...once });
    const place = { goal_id: opened.goal_id, run: opening.run };
    const entry = new Entry(this.http, place, opened.entry, wait);
    let result: T;
    try {
      result = await work(new Goal(entry));
    } catch (error) {
      const how = error instanceof Rejected ? "rejected" : "interrupted";
      if (!(error instanceof Pending))
        await this.http
          .call("leave_goal", { ...place, how, error: describe(error) }, 2)
          .catch(String); // the caller's own error matters more
      throw error;
    }
    if (!entry.pending.size) await this.http.call("leave_goal", place);
    return result;
  }
}

export class Goal {
  constructor(readonly entry: Entry) {}

  get id(): string {
    return this.entry.place.goal_id;
  }

  /** The pages of the calls whose `wait` has run out. */
  get pending(): string[] {
    return [...this.entry.pending.values()];
  }

  /** Run `body` once it may, with the arguments as approved. A replay gives its stored result. */
  async action<Args extends object, Result>(
    name: string,
    args: Args,
    body: (args: Args) => Result | Promise<Result>,
    options: ActionOptions = {},
  ): Promise<Result> {
    const run = (_: unknown, approved: unknown) => body(asApproved(approved, args) as Args);
    return (await perform(this.entry, name, args, run, options)).result;
  }

  /** Ask a person. The answer is one of the `options`, a filled `form`, or text. */
  async ask(
    question: string,
    options: Omit<Question, "type" | "question" | "goal_id" | "key" | "run"> & Abortable = {},
  ): Promise<unknown> {
    const { place } = this.entry;
    const { abortSignal, ...fields } = options;
    const { urgency, timeout_seconds, ...asked } = fields;
    const request = await this.entry.numbered(["ask", question, asked], abortSignal, async (call) => {
      const where = { ...place, key: call.key, parent_id: call.parentId };
      const body = { ...fields, ...where, question, type: "clarification" as const };
      let view = await call.send("file_request", body);
      while (view.status === "pending") {
        const wait = call.wait(view.url);
        view = await call.send("get_request", { request_id: view.id, wait });
      }
      return view;
    });
    if (request.status === "expired") throw new YourCallError("expired", "Nobody answered in time.");
    if (request.status === "cancelled")
      throw new YourCallError("cancelled", "The request was withdrawn.");
    return request.outcome?.answer;
  }

  /** What people have written since the last call. A replay gets what it got before. */
  messages(): Promise<Message[]> {
    const { http, place } = this.entry;
    return this.entry.numbered("messages", undefined, async ({ key }) => {
      return (await http.call("read_messages", { ...place, key })).messages;
    });
  }

  /** Wait for the next message, as `ask` does for an answer. People are sent the `prompt`. */
  waitForMessage(prompt?: string, { abortSignal }: Abortable = {}): Promise<Message> {
    const { place } = this.entry;
    return this.entry.numbered("a message", abortSignal, async (call) => {
      const body = { ...place, key: call.key, limit: 1, at_least_one: true, prompt };
      for (let wait = 0; ; ) {
        const read = await call.send("read_messages", { ...body, wait });
        if (read.messages.length) return read.messages[0];
        wait = call.wait(read.url);
      }
    });
  }
}
